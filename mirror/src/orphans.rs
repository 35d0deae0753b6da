//! The files of a pool that nothing refers to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpusolve_archive::manifest::Manifest;
use gpusolve_archive::{Document, Error, Result};
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::layout::{OWN_NAMES, is_index, is_reserved};

/// The files under `pool` that are not among `known`, by their path from it, sorted.
///
/// People delete what this lists. So a file that any index under `dists/` names is no orphan,
/// whichever suite was asked about, and neither are a repository's own indexes and releases.
pub fn orphans(pool: &Path, known: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(pool).follow_links(true).sort_by_file_name() {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path().filter(|it| it.is_symlink() && !it.exists()) {
                Some(broken_link) => broken_link.into(),
                None => return Err(Error::new(pool.display(), error)),
            },
        };
        files.push(
            path.strip_prefix(pool)
                .expect("it is under the pool")
                .to_owned(),
        );
    }

    let listed_by = |index: &PathBuf| -> Result<Vec<PathBuf>> {
        let Some(root) = root_of(index).filter(|_| is_index(index)) else {
            return Ok(Vec::new());
        };
        let manifest = Manifest::read(Document::open(&pool.join(index))?)?;
        let entries = manifest.entries.iter();
        Ok(entries.map(|it| pool.join(root).join(&it.path)).collect())
    };
    let listed = files
        .par_iter()
        .map(listed_by)
        .collect::<Result<Vec<_>>>()?;
    // Paths are compared with their links resolved, since a link's target is needed as much as the
    // link.
    let real = |path: &PathBuf| path.canonicalize().ok();
    let known = known.par_iter().chain(listed.par_iter().flatten());
    let known: HashSet<PathBuf> = known.filter_map(real).collect();
    let is_orphan = |file: &PathBuf| {
        !is_metadata(file) && real(&pool.join(file)).is_none_or(|it| !known.contains(&it))
    };
    Ok(files.into_par_iter().filter(is_orphan).collect())
}

/// The repository whose `dists/` holds `file`.
fn root_of(file: &Path) -> Option<&Path> {
    file.ancestors().find(|it| it.ends_with("dists"))?.parent()
}

/// Whether `file` is one of a repository's own, and no package.
fn is_metadata(file: &Path) -> bool {
    let is_package = |it: &std::ffi::OsStr| ["deb", "udeb", "ddeb"].iter().any(|own| it == *own);
    is_index(file)
        || is_reserved(file)
        || OWN_NAMES.iter().any(|name| file.ends_with(name))
        || root_of(file).is_some() && !file.extension().is_some_and(is_package)
}
