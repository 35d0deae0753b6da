//! Where a manifest's files are on disk.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Entry, Kind, Manifest, undotted};

/// What a pool is, which decides where a file may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each file is at its path, since apt asks for no other.
    Repository,
    /// Packages that were downloaded into one folder, under their base names or apt's.
    Downloads,
}

impl Manifest {
    /// What `pool` is. A download folder has none of a repository's own files, and none of the
    /// folders that this manifest's paths start with.
    pub fn layout(&self, pool: &Path) -> Layout {
        let folders = self
            .entries
            .iter()
            .filter_map(|it| undotted(&it.path).parent());
        let mut marks: HashSet<&OsStr> = folders.filter_map(|it| it.iter().next()).collect();
        marks.extend(["dists", "InRelease", "Release"].map(OsStr::new));
        match marks.into_iter().any(|name| pool.join(name).exists()) {
            true => Layout::Repository,
            false => Layout::Downloads,
        }
    }

    /// The pool for this manifest when it was read from `path`: the repository's root for a
    /// suite's file under `dists/`, and otherwise its own folder. That of a pipe is the current
    /// folder.
    pub fn default_pool(&self, path: &Path) -> io::Result<PathBuf> {
        let folder = match path.parent() {
            Some(folder) if path.is_file() && !path.starts_with("/dev/fd") && folder != "/dev" => {
                folder
            }
            _ => return Ok(".".into()),
        };
        let folder = Path::new(".").join(folder);
        // The installer's images under `dists/` come with sums that start from their own folder.
        if self.kind == Kind::Sums && self.entries.iter().any(|it| folder.join(&it.path).exists()) {
            return Ok(folder);
        }
        // `dists` may be a link, and resolving it would lose its name. So links are resolved only
        // in a path with `..`, which needs that.
        let full = match folder.components().any(|part| part == Component::ParentDir) {
            true => folder.canonicalize()?,
            false => std::path::absolute(&folder)?,
        };
        // A flat repository has its index at its root, wherever that lies.
        let is_of_a_suite =
            (full.file_name()).is_some_and(|it| it.as_bytes().starts_with(b"binary-"));
        let indexes = ["Packages", "Packages.gz", "Packages.xz"];
        if !is_of_a_suite && indexes.iter().any(|name| folder.join(name).exists()) {
            return Ok(folder);
        }
        let dists = full.ancestors().skip(1).find(|it| it.ends_with("dists"));
        Ok(dists.and_then(Path::parent).map_or(folder, Path::to_owned))
    }

    /// Where each entry's file is, from `pool`: at its listed path if anything is there, else under
    /// another name that the manifest's kind and the layout allow. A missing file keeps its listed
    /// path.
    pub fn locate(&self, pool: &Path, layout: Layout) -> Vec<Cow<'_, Path>> {
        let absent = |name: &Path| matches!(pool.join(name).try_exists(), Ok(false));
        // A file that is listed itself must not be taken for a missing file with the same base
        // name.
        let listed: LazyLock<HashSet<_>, _> =
            LazyLock::new(|| self.entries.iter().map(|it| undotted(&it.path)).collect());
        let located = self.entries.par_iter().map(|entry| {
            let others = match (self.kind, layout) {
                (Kind::Sums, _) => other_spellings(&entry.path),
                (_, Layout::Downloads) => download_names(entry),
                (_, Layout::Repository) => [None, None],
            };
            let others = others.into_iter().flatten();
            let mut others = others
                .filter(|it| it.as_os_str() != entry.path.as_os_str() && !it.as_os_str().is_empty())
                .peekable();
            if others.peek().is_none() || !absent(&entry.path) {
                return Cow::Borrowed(&*entry.path);
            }
            others
                .find(|name| !absent(name) && !listed.contains(undotted(name)))
                .unwrap_or(Cow::Borrowed(&entry.path))
        });
        located.collect()
    }
}

/// What else a name in a list of sums may mean: an editor may have added the spaces at its end, and
/// its backslashes may be the separators of Windows.
fn other_spellings(path: &Path) -> [Option<Cow<'_, Path>>; 2] {
    let trimmed = path.as_os_str().as_bytes().trim_ascii_end();
    let turned = trimmed
        .contains(&b'\\')
        .then(|| super::windows::with_slashes(trimmed));
    [
        Some(Path::new(OsStr::from_bytes(trimmed)).into()),
        turned.map(|it| PathBuf::from(OsString::from_vec(it)).into()),
    ]
}

/// The names that a file may have in a folder of downloads: its base name, and apt's name for it.
fn download_names(entry: &Entry) -> [Option<Cow<'_, Path>>; 2] {
    let base = entry.path.file_name().map(Path::new);
    [base, entry.cache_name.as_deref()].map(|name| name.map(Cow::Borrowed))
}
