//! Packages, versions and providers under small numbers; states of a system, and terms about them.

mod bulk;
mod formula;
mod ids;
mod need;
mod packages;
mod paged;
mod resolve;
mod selection;

pub(crate) use formula::{Atom, Term, Variables};
pub(crate) use ids::{BuildId, PackageId, Span};
pub(crate) use need::{Need, Strength};
pub(crate) use packages::Universe;
pub(crate) use paged::Paged;
pub(crate) use resolve::provides_version;
pub(crate) use selection::Selection;
