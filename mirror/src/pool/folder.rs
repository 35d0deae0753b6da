//! The only way in which this crate writes to a pool: beside the final name, then a rename.
//!
//! Every path is resolved beneath the pool's open folder, so neither `..` nor a symbolic link can
//! lead out of it, even one that is made while we work.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use sha2::{Digest, Sha256};

use crate::layout::without_dots;
use crate::{Failure, FailureKind};

/// What stands before and after the key in a partial file's name.
const PARTIAL: [&str; 2] = [".gpusolve-", ".partial"];

pub(crate) struct Pool {
    path: PathBuf,
    folder: Dir,
}

/// The temporary file that is to become `target`. It is locked while this exists, and outlives a
/// killed process, so that the next run can resume it.
pub(crate) struct Partial {
    pub file: File,
    folder: Dir,
    name: PathBuf,
    target: PathBuf,
}

/// The lock on a pool's index, which is held until this is dropped.
pub(crate) struct IndexLock(Partial);

impl Drop for IndexLock {
    fn drop(&mut self) {
        self.0.discard();
    }
}

impl Pool {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let folder = Dir::open_ambient_dir(path, cap_std::ambient_authority());
        Ok(Self {
            folder: folder.map_err(|cause| FailureKind::Local.at(path.display(), cause))?,
            path: path.into(),
        })
    }

    /// The failure of an operation on the file `name`.
    pub fn fault(&self, name: &Path, cause: io::Error) -> Failure {
        let path = self.path.join(without_dots(name));
        // cap-std refuses a path that leaves the folder with an error that has no errno, unlike a
        // refusal by the kernel.
        match (cause.kind(), cause.raw_os_error()) {
            (ErrorKind::PermissionDenied, None) => FailureKind::Local.at(
                path.display(),
                "the path, or a symbolic link on it, leads out of the pool",
            ),
            _ => FailureKind::Local.at(path.display(), format_args!("cannot write: {cause}")),
        }
    }

    /// A regular file of the pool, to read.
    pub fn read(&self, name: &Path) -> io::Result<File> {
        match self.folder.metadata(name)?.is_file() {
            true => Ok(self.folder.open(name)?.into_std()),
            false => Err(io::Error::other("it is not a regular file")),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether there is a file at `name`, as apt would find it.
    pub fn has(&self, name: &Path) -> bool {
        self.path.join(name).exists()
    }

    /// All of a file, if it can be read.
    pub fn bytes(&self, name: &Path) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read(name).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// The regular files in a folder, each with the time when it was written.
    pub fn files_in(&self, folder: &Path) -> Vec<(SystemTime, PathBuf)> {
        let entries = self.folder.read_dir(folder).into_iter().flatten().flatten();
        let dated = entries.filter_map(|entry| {
            let modified = entry.metadata().ok().filter(|it| it.is_file())?.modified();
            Some((modified.ok()?.into_std(), folder.join(entry.file_name())))
        });
        dated.collect()
    }

    /// Replaces a file in one step.
    pub fn write(&self, name: &Path, bytes: &[u8]) -> Result<(), Failure> {
        let written = self.partial(name).and_then(|it| it.commit_as(bytes));
        written.map_err(|cause| self.fault(name, cause))
    }

    /// As [`write`](Self::write), unless the file has those bytes already.
    pub fn update(&self, name: &Path, bytes: &[u8]) -> Result<(), Failure> {
        let size = self.folder.metadata(name).map(|it| it.len()).ok();
        match size == Some(bytes.len() as u64) && self.bytes(name).is_some_and(|it| it == bytes) {
            true => Ok(()),
            false => self.write(name, bytes),
        }
    }

    /// Deletes a file, and says whether there was one.
    pub fn remove(&self, name: &Path) -> Result<bool, Failure> {
        match self.folder.remove_file(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => (removed.map(|()| true)).map_err(|cause| self.fault(name, cause)),
        }
    }

    pub fn remove_if_empty(&self, folder: &Path) {
        // The system refuses a folder that is not empty.
        let _ = self.folder.remove_dir(folder);
    }

    /// Whether `path` is a partial file that no process is at work on.
    pub fn is_abandoned_partial(&self, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str());
        let key = name.and_then(|it| it.strip_prefix(PARTIAL[0])?.strip_suffix(PARTIAL[1]));
        key.is_some() && self.read(path).is_ok_and(|it| it.try_lock_shared().is_ok())
    }

    /// Waits until no other run is changing the pool, and calls `waiting` first if one is.
    pub fn lock_index(&self, waiting: &dyn Fn()) -> Result<IndexLock, Failure> {
        let held = self.lock_partial(".gpusolve-turn".as_ref(), waiting);
        held.map(IndexLock)
            .map_err(|it| self.fault("".as_ref(), it))
    }

    /// The partial file for `path`, with whatever an earlier run left in it. If another process
    /// is at work on it, this waits.
    pub fn partial(&self, path: &Path) -> io::Result<Partial> {
        self.lock_partial(path, &|| {})
    }

    /// Opens and locks the partial file for `path`, and calls `waiting` first if another process
    /// has it.
    fn lock_partial(&self, path: &Path, waiting: &dyn Fn()) -> io::Result<Partial> {
        let path = without_dots(path);
        let inside = path
            .components()
            .all(|it| matches!(it, Component::Normal(_)));
        let target = (path.file_name().filter(|_| inside)).ok_or(ErrorKind::PermissionDenied)?;
        let parent = Path::new(".").join(path.with_file_name(""));
        let folder = match self.folder.open_dir(&parent) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.folder.create_dir_all(&parent)?;
                self.folder.open_dir(&parent)?
            }
            folder => folder?,
        };
        // The partial file is named after a hash of the final name, which may be too long to take a
        // suffix.
        let key = hex::encode(&Sha256::digest(target.as_encoded_bytes())[..16]);
        let name = PARTIAL.join(&key);
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true);
        loop {
            // A link of either kind under this name would have us write into some other file.
            if (folder.symlink_metadata(&name)).is_ok_and(|it| !it.is_file() || it.nlink() > 1) {
                folder.remove_file(&name)?;
            }
            let file = folder.open_with(&name, &options)?.into_std();
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                waiting();
            }
            file.lock()?;
            // Whoever held the lock may have given the file its final name since we opened it.
            let own = file.metadata()?.ino();
            if (folder.symlink_metadata(&name)).is_ok_and(|it| it.ino() == own) {
                return Ok(Partial {
                    file,
                    folder,
                    name: name.into(),
                    target: target.into(),
                });
            }
        }
    }
}

impl Partial {
    /// Gives the file its final name, and the mode and owner of one that it replaces.
    pub fn commit(self) -> io::Result<()> {
        let old = self.folder.symlink_metadata(&self.target);
        self.file.sync_all().inspect_err(|_| self.discard())?;
        if let Some(old) = old.ok().filter(|old| old.is_file()) {
            // Only root may give a file away, and some file systems have no modes.
            let _ = std::os::unix::fs::fchown(&self.file, Some(old.uid()), Some(old.gid()));
            let mode = std::os::unix::fs::PermissionsExt::from_mode(old.mode() & 0o777 | 0o400);
            let _ = self.file.set_permissions(mode);
        }
        let renamed = self.folder.rename(&self.name, &self.folder, &self.target);
        renamed.inspect_err(|_| self.discard())
    }

    /// Makes `bytes` the whole file, and commits it.
    pub fn commit_as(mut self, bytes: &[u8]) -> io::Result<()> {
        let written = self
            .file
            .set_len(0)
            .and_then(|()| self.file.write_all(bytes));
        written.inspect_err(|_| self.discard())?;
        // apt and web servers tell that a file has changed by its date, in whole seconds. So the
        // new file must be at least a second newer than the old one.
        let old = self
            .folder
            .metadata(&self.target)
            .and_then(|it| it.modified());
        let next = old.ok().map(|old| old.into_std() + Duration::from_secs(1));
        if let Some(next) = next.filter(|&next| next > SystemTime::now()) {
            let _ = self.file.set_modified(next);
        }
        self.commit()
    }

    /// Deletes the file, unless it is gone and another process has started one of that name.
    pub fn discard(&self) {
        if self.file.metadata().is_ok_and(|it| it.nlink() > 0) {
            // This follows another failure, which is the one to report.
            let _ = self.folder.remove_file(&self.name);
        }
    }
}
