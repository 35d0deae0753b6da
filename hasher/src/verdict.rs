//! A request to verify a file, and its verdict.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::read::{Fault, Folder, Location, Stamp};

/// A file's SHA-256, or why there is none.
pub type Hashed = Result<[u8; 32], Fault>;

/// The digest that a file should have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Digest<'a> {
    /// Checked on every lane, with checkpoints.
    Sha256(&'a [u8; 32]),
    /// Checked as one serial stream on the CPU.
    Sha512(&'a [u8; 64]),
}

/// A file to verify. Its path is in two parts, so that a large pool needs no copy of each.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The folder that a relative `name` starts from.
    pub folder: &'a Path,
    /// The file's path.
    pub name: &'a Path,
    /// The size that it should have, if that is known.
    pub size: Option<u64>,
    /// The digest that it should have. Without one, it cannot pass.
    pub digest: Option<Digest<'a>>,
}

impl<'a> Request<'a> {
    /// Where the file is.
    pub fn path(&self) -> PathBuf {
        self.folder.join(self.name)
    }

    pub(crate) fn location(&self) -> Location<'a> {
        Location {
            folder: Folder::Named(self.folder),
            name: self.name,
        }
    }

    /// Looks up the file at `location`. The error is its verdict, if that needs no hashing.
    pub(crate) fn examine(&self, location: Location<'_>) -> Result<Stamp, Verdict> {
        let stamp = location.stamp()?;
        match self.size {
            Some(size) if size != stamp.length => Err(Verdict::WrongSize {
                actual: stamp.length,
            }),
            _ if self.digest.is_none() => Err(Verdict::Unverifiable),
            _ => Ok(stamp),
        }
    }
}

/// The result of a [`Request`].
#[derive(Clone, Debug)]
pub enum Verdict {
    /// Every byte was hashed, and the digest is the expected one.
    Ok,
    /// The file has a different digest.
    Corrupt {
        /// The byte ranges that disagree with the file's checkpoints, in order; empty without
        /// checkpoints. They are a hint, as a forged list can misplace them.
        damaged: Vec<Range<u64>>,
    },
    /// The file has a different size, and was not hashed.
    WrongSize {
        /// The size found.
        actual: u64,
    },
    /// Nothing is at the path.
    Missing,
    /// Something is there, but it could not be hashed.
    Unreadable(Fault),
    /// The file is there, but the request has no digest to compare it with.
    Unverifiable,
}

impl From<Fault> for Verdict {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Missing => Self::Missing,
            fault => Self::Unreadable(fault),
        }
    }
}
