//! How a lock names repositories and files: with no absolute path, so that it can move with them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::{Address, AddressError};

/// Whether a lock's name for a repository is a path from the lock's own folder.
fn is_path(repository: &str) -> bool {
    repository.starts_with(['.', '/'])
}

/// The folder that a lock's paths start from: that of the file itself, and not of a link to it.
fn folder(lock: &Path) -> PathBuf {
    let target = lock.canonicalize().ok().filter(|_| lock.is_symlink());
    target
        .unwrap_or(Path::new(".").join(lock))
        .with_file_name("")
}

/// The path from the folder of the lock at `lock` to `path`.
pub(super) fn path_from(lock: &Path, path: &Path) -> Option<String> {
    let own = folder(lock);
    let path = path.canonicalize().or_else(|_| std::path::absolute(path));
    let way = pathdiff::diff_paths(path.ok()?, own.canonicalize().ok()?)?;
    Some(match way.to_str()? {
        "" => ".".into(),
        up if way.starts_with("..") => up.into(),
        down => format!("./{down}"),
    })
}

/// The reverse of [`path_from`].
pub(super) fn path_in(lock: &Path, path: &str) -> PathBuf {
    folder(lock).join(path)
}

/// How the lock at `lock` names the repository of a list: an HTTP URL, or one with a variable, as it
/// is, and a folder by its path from the lock's own. It is `None` for a scheme that only apt can
/// read, such as `cdrom:`.
pub(super) fn repository_in(lock: &Path, repository: &str) -> Option<String> {
    if is_path(repository) {
        return path_from(lock, repository.as_ref());
    }
    if repository.contains("${") {
        return Some(repository.into());
    }
    let (scheme, rest) = repository.split_once(':')?;
    let path = || {
        Some(PathBuf::from(
            &*percent_decode_str(rest).decode_utf8().ok()?,
        ))
    };
    match scheme {
        "http" | "https" => Some(repository.into()),
        "file" | "copy" => path_from(lock, &path()?),
        "mirror+file" => first_mirror(&path()?),
        _ => None,
    }
}

/// The first URL in a list of mirrors, such as cloud images have. A list that other users may not
/// read could hold a token, and gives none.
fn first_mirror(list: &Path) -> Option<String> {
    let is_public = list.metadata().ok()?.permissions().mode() & 0o004 != 0;
    let text = std::fs::read_to_string(list).ok().filter(|_| is_public)?;
    let mut urls = text
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    let url = urls.find(|url| url.starts_with("http"))?;
    Some(url.parse::<Address>().ok()?.to_string())
}

/// The reverse of [`repository_in`], as a list's origin has it.
pub(super) fn resolve(lock: &Path, repository: &str) -> String {
    match is_path(repository) {
        true => path_in(lock, repository).display().to_string(),
        false => repository.into(),
    }
}

/// A lock's repository as a URL, in which variables are not yet filled in.
pub(super) fn url_in(lock: &Path, repository: &str) -> Result<String, AddressError> {
    match is_path(repository) {
        true => Ok(address_in(lock, repository)?.to_string()),
        false => Ok(repository.into()),
    }
}

/// A lock's repository as an address to download from.
pub(crate) fn address_in(lock: &Path, repository: &str) -> Result<Address, AddressError> {
    match is_path(repository) {
        true => Address::of_path(&path_in(lock, repository)),
        false => repository.parse(),
    }
}
