//! A folder of checkpoint lists, each named by its file's digest.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use crate::checkpoints::Checkpoints;
use crate::read::Location;

/// A shorter file is hashed in less time than its list would take to find and read.
const MIN_LENGTH: u64 = 1 << 20;

const PARTIAL_PREFIX: &str = ".partial-";

/// Where checkpoints are kept. Nothing in it is trusted, so it may be shared, copied or read-only.
#[derive(Clone, Debug, Default)]
pub struct Store {
    /// Where lists are saved, and looked for first. The default store has no such folder.
    own: Option<PathBuf>,
    published: Vec<PathBuf>,
    /// The size in bytes that `own` is trimmed to, and whether that has been done.
    cap: Option<(u64, Arc<Once>)>,
}

impl Store {
    /// A store in `folder`, which is created when the first list is saved.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            own: Some(folder.into()),
            ..Self::default()
        }
    }

    /// Before its first save, the store deletes its least recently used lists beyond `bytes`.
    #[must_use]
    pub fn capped(self, bytes: u64) -> Self {
        let cap = Some((bytes, Arc::new(Once::new())));
        Self { cap, ..self }
    }

    /// Also looks for lists in `folder`, such as a pool's published ones. It is never written to.
    #[must_use]
    pub fn with_published(mut self, folder: impl Into<PathBuf>) -> Self {
        self.published.push(folder.into());
        self
    }

    /// The name of the list for `digest`, in any store's folder.
    pub fn file_name(digest: &[u8; 32]) -> String {
        hex::encode(digest) + ".states"
    }

    /// Whether a file called `name` in a store's folder is one that the store writes.
    pub fn owns(name: &OsStr) -> bool {
        let name = name.as_encoded_bytes();
        let list = name.strip_suffix(b".states");
        list.is_some_and(|digest| hex::decode_to_slice(digest, &mut [0; 32]).is_ok())
            || name.starts_with(PARTIAL_PREFIX.as_bytes())
    }

    /// Saves `list` atomically, in place of any other for its digest. Files under 1 MiB get none.
    pub fn save(&self, list: &Checkpoints) -> io::Result<()> {
        let Some(folder) = self.own.as_ref().filter(|_| Self::suits(list.length())) else {
            return Ok(());
        };
        fs::create_dir_all(folder)?;
        if let Some((bytes, once)) = &self.cap {
            // A folder that cannot be trimmed may still take the list.
            once.call_once(|| _ = trim(folder, *bytes));
        }
        let mut partial = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        // There is no sync, since a list that a crash cuts short fails its checksum and is recorded
        // again.
        partial.write_all(&list.encode())?;
        partial.persist(folder.join(Self::file_name(&list.digest())))?;
        Ok(())
    }

    /// Whether a file of `length` bytes is long enough to have a list.
    pub fn suits(length: u64) -> bool {
        length >= MIN_LENGTH
    }

    /// Whether [`Self::load`] is likely to succeed, judging by sizes alone.
    pub fn holds(&self, digest: &[u8; 32], length: u64) -> bool {
        let size = Checkpoints::encoded_size(length) as u64;
        let fits = |path: PathBuf| path.metadata().is_ok_and(|list| list.len() == size);
        Self::suits(length) && self.paths(digest).any(fits)
    }

    /// The first intact list for a file of this digest and length. Its states may still be forged.
    pub fn load(&self, digest: &[u8; 32], length: u64) -> Option<Checkpoints> {
        self.paths(digest).find_map(|path| {
            let list = Location::of(&path).open().ok()?;
            let limit = Checkpoints::encoded_size(length) + 1;
            let mut bytes = Vec::with_capacity(limit);
            list.take(limit as u64).read_to_end(&mut bytes).ok()?;
            Checkpoints::decode(&bytes, digest, length)
        })
    }

    /// Where the list for `digest` may be, in the order of preference.
    pub(crate) fn paths(&self, digest: &[u8; 32]) -> impl Iterator<Item = PathBuf> {
        let folders = self.own.iter().chain(&self.published);
        folders.map(|folder| folder.join(Self::file_name(digest)))
    }
}

/// Deletes the least recently used lists in `folder` that do not fit in `room` bytes.
fn trim(folder: &Path, mut room: u64) -> io::Result<()> {
    let ours = (folder.read_dir()?.flatten()).filter(|entry| Store::owns(&entry.file_name()));
    let with_use = ours.filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((
            metadata.atime().max(metadata.mtime()),
            metadata.len(),
            entry.path(),
        ))
    });
    let mut lists: Vec<_> = with_use.collect();
    lists.sort_unstable();
    while let Some((_, length, _)) = lists.pop_if(|(_, length, _)| *length <= room) {
        room -= length;
    }
    // Another process may be trimming too.
    lists
        .iter()
        .for_each(|(.., path)| _ = fs::remove_file(path));
    Ok(())
}
