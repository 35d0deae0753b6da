//! Manifests: documents that list files with their digests. Content tells which kind one is.

mod control;
mod entry;
pub(crate) mod file_lists;
mod page;
mod pool;
pub mod sums;
#[cfg(test)]
mod tests;
mod windows;

pub use entry::{Checksum, Entry};
pub use pool::Layout;

use std::path::Path;

use crate::{Document, Result};

/// The kinds of manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Stanzas: a `Packages` or `Sources` index, a `.buildinfo`, a `.changes` or a `.dsc`.
    Control,
    /// A `Packages` index that a browser flattened onto one line.
    Flattened,
    /// The text of the web page that shows a `.buildinfo`.
    BuildinfoPage,
    /// The output of `sha256sum`, one of its siblings, `certutil` or `Get-FileHash`.
    Sums,
}

/// The files that one document lists.
#[derive(Debug)]
pub struct Manifest {
    /// What the document was.
    pub kind: Kind,
    /// Whether it came inside an OpenPGP signature. Reading it does not check that.
    pub signed: bool,
    /// The files, in the document's order.
    pub entries: Vec<Entry>,
}

impl Manifest {
    /// Reads all of `document`. A line that cannot be understood is an error, never skipped: the
    /// file on it would go unchecked.
    pub fn read(mut document: Document) -> Result<Self> {
        let signed = document.strip_signature()?;
        let document = document.unflatten()?;
        let (kind, entries) = if let Some(entries) = sums::read(&document) {
            (Kind::Sums, entries?)
        } else if page::recognise(&document) {
            (Kind::BuildinfoPage, page::read(&document)?)
        } else if document.was_flattened() {
            (Kind::Flattened, control::read(&document)?)
        } else {
            (Kind::Control, control::read(&document)?)
        };
        Ok(Self {
            kind,
            signed,
            entries,
        })
    }
}

/// The lines of `text` that are not blank or comments, without indentation or line ends.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (text.split(|&byte| byte == b'\n'))
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line).trim_ascii_start())
        .filter(|line| !matches!(line, [] | [b'#', ..]))
}

/// `path` without a leading `./`, so that both spellings of a listed path compare equal.
fn undotted(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}
