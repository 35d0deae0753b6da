//! What one layer of an image does to the files that say what is installed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::compression::decoded;
use crate::tarball::each_entry;

/// dpkg's status, and apt's automatic marks.
pub(super) const WANTED: [&str; 2] = ["var/lib/dpkg/status", "var/lib/apt/extended_states"];

/// The largest file that is taken from a layer. A large desktop's status has 5 MB.
const MAX_FILE: u64 = 32 << 20;

/// The most bytes in the [`Spool`] of one archive or folder.
const MAX_SPOOL: u64 = 2 << 30;

/// A file whose name starts with this deletes the file with the rest of that name from the layers
/// below.
const WHITEOUT: &str = ".wh.";
/// A file with this name deletes all that the layers below have in its folder.
const OPAQUE: &str = ".wh..wh..opq";

/// What a layer leaves at a path.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Effect {
    /// What the layers below it have.
    #[default]
    Unchanged,
    Removed,
    /// A link, at the path itself or at one of its folders.
    Linked(String),
    /// A file with this part of the spool as its content.
    Written(Range<u64>),
}

/// A temporary file that holds the manifests and each layer's status until they are needed. An
/// archive gives the order of its layers only at its end, and a hundred statuses would take too
/// much memory.
pub(super) struct Spool(Mutex<File>);

impl Spool {
    pub(super) fn new() -> io::Result<Self> {
        let file = tempfile::tempfile()
            .map_err(|cause| io::Error::other(format!("no temporary file: {cause}")))?;
        Ok(Self(file.into()))
    }

    pub(super) fn add(&self, content: impl Read) -> io::Result<Range<u64>> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = file.seek(SeekFrom::End(0))?;
        match io::copy(&mut content.take(MAX_FILE + 1), &mut *file)? {
            length if length > MAX_FILE => Err(io::Error::other(format!(
                "a file that is needed is over the limit of {} MiB",
                MAX_FILE >> 20
            ))),
            _ if start > MAX_SPOOL => Err(io::Error::other(format!(
                "the files that are needed are over the limit of {} GiB",
                MAX_SPOOL >> 30
            ))),
            length => Ok(start..start + length),
        }
    }

    pub(super) fn get(&self, range: &Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut content = vec![0; (range.end - range.start) as usize];
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut content).map(|()| content)
    }
}

/// The effect of a layer on each of [`WANTED`].
pub(super) fn scan(layer: impl Read, spool: &Spool) -> io::Result<[Effect; 2]> {
    let mut effects = <[Effect; 2]>::default();
    each_entry(decoded(layer)?, |path, entry| {
        let kind = entry.header().entry_type();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        for (wanted, effect) in WANTED.into_iter().zip(&mut effects) {
            if let Some(hidden) = name.strip_prefix(WHITEOUT) {
                let hidden = match name {
                    OPAQUE => folder.into(),
                    _ => format!("{folder}/{hidden}"),
                };
                // A whiteout hides only what lower layers have, wherever it stands in its own.
                if leads_to(hidden.trim_start_matches('/'), wanted) && *effect == Effect::Unchanged
                {
                    *effect = Effect::Removed;
                }
            } else if path == wanted && (kind.is_file() || kind.is_contiguous()) {
                *effect = Effect::Written(spool.add(&mut *entry)?);
            } else if path == wanted || leads_to(path, wanted) && !path.is_empty() && !kind.is_dir()
            {
                *effect = match kind.is_symlink() || kind.is_hard_link() {
                    true => Effect::Linked(path.into()),
                    false => Effect::Removed,
                };
            }
        }
        Ok(())
    })?;
    Ok(effects)
}

/// Whether `path` is `wanted`, or one of the folders that it is in.
fn leads_to(path: &str, wanted: &str) -> bool {
    path.is_empty()
        || wanted
            .strip_prefix(path)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
