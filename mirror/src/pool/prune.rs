//! Deletes what a pool no longer needs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpusolve_archive::Result;
use gpusolve_archive::manifest::Checksum;
use gpusolve_hasher::Store;
use walkdir::WalkDir;

use super::catalogue::Catalogue;
use super::folder::Pool;
use crate::checkpoints;
use crate::layout::CHECKPOINTS;

/// Those of `paths` that do not lead to a file of `index`. Links can give one file several paths.
pub(crate) fn unneeded(pool: &Pool, mut paths: Vec<PathBuf>, index: &Catalogue) -> Vec<PathBuf> {
    let real = |path: &PathBuf| pool.path().join(path).canonicalize().ok();
    let needed: HashSet<_> = index.keys().filter_map(real).collect();
    paths.retain(|path| real(path).is_none_or(|it| !needed.contains(&it)));
    paths
}

/// Deletes the folders above `path` that are empty.
pub(crate) fn remove_empty_folders(pool: &Pool, path: &Path) {
    path.ancestors()
        .skip(1)
        .for_each(|it| pool.remove_if_empty(it));
}

/// Deletes the checkpoints that `index` has no use for, and the partial files that nobody is writing.
pub(crate) fn sweep(pool: &Pool, index: &Catalogue) -> Result<()> {
    let lists = index.values().filter_map(|it| match &it.file.checksum {
        Some(Checksum::Sha256(digest)) => Some(checkpoints::path(digest)),
        _ => None,
    });
    let lists: HashSet<_> = lists.collect();
    for (_, path) in pool.files_in(CHECKPOINTS.as_ref()) {
        if path.file_name().is_some_and(Store::owns) && !lists.contains(&path) {
            pool.remove(&path)?;
        }
    }
    for entry in WalkDir::new(pool.path()).into_iter().flatten() {
        let path = entry.path().strip_prefix(pool.path());
        let path = path.expect("it is under the pool");
        if pool.is_abandoned_partial(path) {
            pool.remove(path)?;
            remove_empty_folders(pool, path);
        }
    }
    Ok(())
}
