//! The names of a repository's own files.

use std::path::{Component, Path, PathBuf};

/// The compressions of an index, in the order in which they are asked for.
pub(crate) const EXTENSIONS: [&str; 6] = [".xz", ".zst", ".gz", ".bz2", ".lz4", ""];

/// The names of a release and of its signature.
pub(crate) const OWN_NAMES: [&str; 3] = ["InRelease", "Release", "Release.gpg"];

pub(crate) const INDEX: &str = "Packages";

/// The folder of the indexes' copies by digest.
pub(crate) const BY_HASH: &str = "by-hash/SHA256";

/// The folder of a pool's checkpoints.
pub const CHECKPOINTS: &str = "checkpoints";

/// The file that records which packages gpusolve downloaded, since pruning deletes only those. It
/// has an index's format. A package enters it before its download starts, so that a killed run
/// leaves no file unrecorded.
pub(crate) const DOWNLOADS: &str = ".gpusolve-downloads";

/// `path` without its `.` components.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let parts = path.components();
    parts.filter(|&part| part != Component::CurDir).collect()
}

/// An index's path without the ending of its compression.
pub(crate) fn stem(path: &Path) -> PathBuf {
    let compressed =
        |it: &std::ffi::OsStr| EXTENSIONS.iter().any(|own| own.get(1..) == it.to_str());
    match path.extension().is_some_and(compressed) {
        true => path.with_extension(""),
        false => path.into(),
    }
}

/// Whether a file's name is that of a list of packages or of source packages.
pub(crate) fn is_index(path: &Path) -> bool {
    let stem = stem(path);
    stem.ends_with("Packages") || stem.ends_with("Sources")
}

/// Whether a path from the top of a pool is kept for the pool's own files.
pub(crate) fn is_reserved(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_in = |folder: &str, owns: bool| owns && path.parent() == Some(folder.as_ref());
    stem(path) == *INDEX
        || OWN_NAMES.iter().any(|own| path == *own)
        || path == DOWNLOADS
        || is_in(BY_HASH, true)
        || is_in(CHECKPOINTS, gpusolve_hasher::Store::owns(name))
}
