//! Finding apt's files: an index in whichever compression it is kept, and the parts of a `.d` folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Origin;
use crate::{Error, Result};

/// The endings that an index's file may have. Where several exist, the first is read, so the
/// quickest to decompress come first.
pub(super) const EXTENSIONS: [&str; 6] = ["", ".lz4", ".zst", ".gz", ".xz", ".bz2"];

/// The file that holds an index, whose path without a compression's ending is `stem`.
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
        stems.extend(index_stem(&name.to_string_lossy()).map(|stem| path.join(stem)));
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

/// The files of a `.d` folder that apt reads, in its order. An empty string among `extensions`
/// admits the names that have none.
pub(super) fn parts(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(Error::at(folder))? {
        let path = entry.map_err(Error::at(folder))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        if extensions.contains(&extension)
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-:.".contains(c))
            && !name.starts_with('.')
            && !name.ends_with('.')
            && path.is_file()
        {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Whether this user may not read a file or a folder.
pub(super) fn is_denied(path: &Path) -> bool {
    // Opening a FIFO would wait for ever.
    let opened =
        path.metadata()
            .and_then(|metadata| match metadata.is_file() || metadata.is_dir() {
                true => File::open(path).map(drop),
                false => Ok(()),
            });
    opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// The name of an index without the extension of its compression; `None` for any other file.
pub(super) fn index_stem(name: &str) -> Option<&str> {
    let mut stems = EXTENSIONS.iter().filter_map(|it| name.strip_suffix(it));
    stems.find(|stem| stem.ends_with("Packages"))
}
