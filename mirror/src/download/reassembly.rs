//! A partial file that several connections write to, and that is hashed once, in order.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Condvar, Mutex, MutexGuard};

use gpusolve_archive::manifest::Checksum;
use gpusolve_hasher::Store;
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use super::ranges::Ranges;
use crate::digest::DigestCheck;

pub(super) const BUFFER: usize = 256 << 10;

/// From this size on, a file has its disk space reserved, and is hashed by another thread while it
/// arrives.
pub(super) const LARGE: u64 = 2 << 20;

/// The file is flushed each time this many bytes have arrived, so that the flush before its rename
/// is short.
const FLUSH: u64 = 8 << 20;

/// A file that is being put together from ranges, which may arrive in any order.
pub(super) struct Reassembly<'a> {
    pub size: u64,
    file: &'a File,
    checksum: &'a Checksum,
    state: Mutex<State>,
    changed: Condvar,
    /// The digest of the file's first bytes, and their number.
    hashed: Mutex<(DigestCheck<'a>, u64)>,
    /// Told how many bytes of the file there are so far.
    progress: &'a (dyn Fn(u64) + Sync),
}

struct State {
    missing: Ranges,
    receiving: bool,
}

impl<'a> Reassembly<'a> {
    /// `file` has all of its `size` bytes but the `missing` ones.
    pub fn new(
        file: &'a File,
        size: u64,
        checksum: &'a Checksum,
        missing: Ranges,
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let receiving = false;
        Self {
            size,
            file,
            checksum,
            state: Mutex::new(State { missing, receiving }),
            changed: Condvar::new(),
            hashed: Mutex::new((DigestCheck::new(checksum), 0)),
            progress,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    fn hashed(&self) -> MutexGuard<'_, (DigestCheck<'a>, u64)> {
        self.hashed.lock().expect("no holder panics")
    }

    pub fn missing(&self) -> Ranges {
        self.state().missing.clone()
    }

    /// Discards what has arrived, so that the whole file is missing again.
    pub fn clear(&self) -> io::Result<()> {
        self.state().missing = Ranges::one(0..self.size);
        *self.hashed() = (DigestCheck::new(self.checksum), 0);
        // ext4 flushes a file on closing it once it was truncated, even if it was empty.
        match self.file.metadata()?.len() {
            0 => Ok(()),
            _ => self.file.set_len(0),
        }
    }

    /// Reserves the file's space, so that a full disk shows before the download. A file system that
    /// cannot do so is no error.
    pub fn reserve(&self) -> io::Result<()> {
        let reserve = || fallocate(self.file, FallocateFlags::KEEP_SIZE, 0, self.size);
        match (self.size >= LARGE).then(reserve) {
            Some(Err(full @ (Errno::NOSPC | Errno::DQUOT))) => Err(full.into()),
            _ => Ok(()),
        }
    }

    /// Writes bytes that were missing, at the offset `at`.
    pub fn write(&self, bytes: &[u8], at: u64) -> io::Result<()> {
        self.file.write_all_at(bytes, at)?;
        let mut state = self.state();
        let is_next = state.missing.start() == Some(at);
        state.missing.remove(at..at + bytes.len() as u64);
        (self.progress)(self.size - state.missing.bytes());
        if is_next {
            self.changed.notify_all();
        }
        Ok(())
    }

    /// Runs `receive`, which writes to the file. Meanwhile two other threads hash and flush what
    /// has arrived.
    pub fn while_hashing<T>(&self, receive: impl FnOnce() -> T) -> io::Result<T> {
        if self.size < LARGE {
            return Ok(receive());
        }
        self.state().receiving = true;
        std::thread::scope(|scope| {
            let spawn = |step, work: fn(&Self) -> io::Result<()>| {
                // Without the thread, the same work is done at the end.
                let thread = std::thread::Builder::new();
                thread
                    .spawn_scoped(scope, move || self.follow(step, work))
                    .ok()
            };
            let followers = [
                spawn(BUFFER as u64, Self::hash),
                spawn(FLUSH, |reassembly| reassembly.file.sync_data()),
            ];
            let result = receive();
            self.state().receiving = false;
            self.changed.notify_all();
            let mut followers = followers.into_iter().flatten();
            followers.try_for_each(|thread| thread.join().expect("it does not panic"))?;
            Ok(result)
        })
    }

    /// Does `work` whenever `step` more bytes have come, until no more are coming.
    fn follow(&self, step: u64, work: fn(&Self) -> io::Result<()>) -> io::Result<()> {
        let mut missing = self.size;
        loop {
            let idle = |it: &mut State| it.receiving && missing - it.missing.bytes() < step;
            let state = (self.changed.wait_while(self.state(), idle)).expect("no holder panics");
            if !state.receiving {
                return Ok(());
            }
            missing = state.missing.bytes();
            drop(state);
            work(self)?;
        }
    }

    /// Continues the hash up to the first byte that is missing. The bytes are read back, mostly
    /// from the page cache, so the digest is that of what the file really holds.
    fn hash(&self) -> io::Result<()> {
        let end = self.state().missing.start().unwrap_or(self.size);
        let (digest, length) = &mut *self.hashed();
        let mut buffer = vec![0; (end - *length).min(BUFFER as u64) as usize];
        while *length < end {
            let piece = &mut buffer[..(end - *length).min(BUFFER as u64) as usize];
            self.file.read_exact_at(piece, *length)?;
            digest.update(piece);
            *length += piece.len() as u64;
        }
        Ok(())
    }

    /// Checks the digest of a file that is complete. The inner error says how the digests differ.
    pub fn check(&self, store: Option<&Store>) -> io::Result<Result<(), String>> {
        self.hash()?;
        Ok(self.hashed().0.check(store))
    }

    /// Whether the file starts with `<`, as a server's error page does.
    pub fn looks_like_html(&self) -> bool {
        let mut first = [0];
        self.file.read_exact_at(&mut first, 0).is_ok() && first == *b"<"
    }
}
