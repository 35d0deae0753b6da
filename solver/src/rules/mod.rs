//! Relations, policy, the request and the platform, as one list of rules.

mod forced;
mod goal;
mod order;
mod policy;
mod problem;
mod ranking;
mod relations;
mod roles;
mod rule;
mod scope;
mod targets;
mod wishes;

pub(crate) use goal::Goal;
pub use goal::Lack;
pub(crate) use policy::is_held;
pub(crate) use problem::{Aim, Problem, check_options};
pub(crate) use ranking::{Criterion, Line, Model};
pub(crate) use relations::Exclusions;
pub use rule::Guard;
pub(crate) use rule::{Rule, Rules};
pub(crate) use scope::{Breadth, Scope};
