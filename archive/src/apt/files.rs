//! Finding an index's file, in whichever compression it is kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Origin;
use crate::{Error, Result};

/// Quickest to read first.
const EXTENSIONS: [&str; 6] = ["", ".lz4", ".zst", ".gz", ".xz", ".bz2"];

/// The file that holds the index `stem`.
pub(super) fn index_file(stem: &Path) -> Option<PathBuf> {
    let with = |extension| PathBuf::from([stem.as_os_str(), extension].join("".as_ref()));
    EXTENSIONS
        .iter()
        .map(|extension| with(extension.as_ref()))
        .find(|path| path.is_file())
}

/// `path` itself, or if it is a folder, one file for each index in it.
pub(super) fn index_files(path: &Path) -> Result<Vec<(PathBuf, Origin)>> {
    let with_origin = |file: PathBuf| Origin::of_index(&file).map(|origin| (file, origin));
    if !path.is_dir() {
        return Ok(vec![with_origin(path.into())?]);
    }
    let mut stems = BTreeSet::new();
    for entry in path.read_dir().map_err(Error::at(path))? {
        let name = entry.map_err(Error::at(path))?.file_name();
        let name = name.to_string_lossy();
        let mut stem = EXTENSIONS
            .iter()
            .filter_map(|extension| name.strip_suffix(extension));
        stems.extend(
            stem.find(|stem| stem.ends_with("Packages"))
                .map(|stem| path.join(stem)),
        );
    }
    match stems.is_empty() {
        true => Err(Error::new(
            path.display(),
            "no file in this folder has a name that ends in 'Packages'",
        )),
        false => stems
            .iter()
            .filter_map(|stem| index_file(stem))
            .map(with_origin)
            .collect(),
    }
}
