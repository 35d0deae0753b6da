//! A pool on disk: a flat repository, and the record of what gpusolve put in it.

mod catalogue;
mod folder;
mod others;
pub(crate) mod prune;
pub(crate) mod publish;
pub(crate) mod sign;

use std::path::Path;

pub(crate) use catalogue::{Catalogue, Listed, Records};
pub(crate) use folder::{Partial, Pool, without_dots};
pub(crate) use others::Others;

use crate::CHECKPOINTS;
use crate::release::{OWN_NAMES, stem};

/// Whether a path from the top of a pool is kept for the pool's own files.
pub(crate) fn is_reserved(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_in = |folder: &str, owns: bool| owns && path.parent() == Some(folder.as_ref());
    stem(path) == *catalogue::INDEX
        || OWN_NAMES.iter().any(|own| path == *own)
        || path == catalogue::DOWNLOADS
        || is_in(publish::BY_HASH, true)
        || is_in(CHECKPOINTS, gpusolve_hasher::Store::owns(name))
}
