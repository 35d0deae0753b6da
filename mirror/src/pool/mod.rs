//! A pool on disk: a flat repository, and the record of what gpusolve put in it.

mod catalogue;
mod folder;
mod others;
pub(crate) mod prune;
pub(crate) mod publish;
pub(crate) mod sign;

pub(crate) use catalogue::{Catalogue, Listed, Records};
pub(crate) use folder::{Partial, Pool};
pub(crate) use others::Others;
