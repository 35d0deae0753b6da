//! Finding and opening files, and noticing when one changes or is not a regular file.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat};

/// Why a file could not be hashed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// Nothing is at its path.
    #[error("no such file")]
    Missing,
    /// Something else is at its path, such as "a folder".
    #[error("it is {0}, not a regular file")]
    NotRegular(&'static str),
    /// It was written to or replaced during the run.
    #[error("it changed while it was being read")]
    Changed,
    /// The system refused to open or read it.
    #[error(transparent)]
    Io(Arc<io::Error>),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Io(error.into()),
        }
    }
}

/// A regular file's identity, length and modification time. It detects a change during a run, and
/// is never a reason to skip a file. Stamps sort by inode, which is roughly the order on a disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    device: u64,
    inode: u64,
    pub length: u64,
    modified: (i64, u32),
}

impl Stamp {
    /// Fails unless the open `file` is still what this describes. Returns its owner.
    pub(super) fn confirm(&self, file: &File) -> Result<u32, Fault> {
        let status = rustix::fs::fstat(file).map_err(io::Error::from)?;
        match Self::of(&status)? == *self {
            true => Ok(status.st_uid),
            false => Err(Fault::Changed),
        }
    }

    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types differ between architectures"
    )]
    fn of(status: &Stat) -> Result<Self, Fault> {
        match FileType::from_raw_mode(status.st_mode) {
            FileType::RegularFile => Ok(Self {
                device: status.st_dev as u64,
                inode: status.st_ino as u64,
                length: status.st_size as u64,
                modified: (status.st_mtime as i64, status.st_mtime_nsec as u32),
            }),
            FileType::Directory => Err(Fault::NotRegular("a folder")),
            FileType::Fifo => Err(Fault::NotRegular("a FIFO")),
            FileType::Socket => Err(Fault::NotRegular("a socket")),
            _ => Err(Fault::NotRegular("a device")),
        }
    }
}

/// The folder that a relative name starts from.
#[derive(Clone, Copy)]
pub enum Folder<'a> {
    Named(&'a Path),
    /// An open folder, which saves resolving its path again for each file.
    Open(BorrowedFd<'a>),
}

/// Where a file is.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub folder: Folder<'a>,
    pub name: &'a Path,
}

impl<'a> Location<'a> {
    pub fn of(path: &'a Path) -> Self {
        Self {
            folder: Folder::Open(CWD),
            name: path,
        }
    }

    pub fn stamp(self) -> Result<Stamp, Fault> {
        Stamp::of(&self.call(|at, path| rustix::fs::statat(at, path, AtFlags::empty()))?)
    }

    /// Opens it for reading. A FIFO in its place would block a plain `open` for ever.
    pub fn open(self) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        (self.call(|at, path| rustix::fs::openat(at, path, flags, Mode::empty()))).map(File::from)
    }

    /// Makes a system `call` that takes a folder and a path within it.
    fn call<T>(
        self,
        call: impl FnOnce(BorrowedFd<'_>, &Path) -> rustix::io::Result<T>,
    ) -> io::Result<T> {
        Ok(match self.folder {
            Folder::Named(folder) => call(CWD, &folder.join(self.name))?,
            Folder::Open(folder) => call(folder, self.name)?,
        })
    }
}
