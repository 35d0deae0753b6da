//! Reading a tar archive from a stream that may be cut off or hostile, in bounded memory.

use std::cell::Cell;
use std::io::{self, Read};

use sha2::{Digest, Sha256};

/// The most that the headers of one entry may take, with its long name and its attributes. The
/// tar crate would read any amount of those into memory.
const MAX_HEADERS: u64 = 1 << 20;

/// A reader that fails once it has read more bytes than `allowance`, which its owner renews for
/// each entry.
pub(crate) struct Limited<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

/// One entry of an archive.
pub(crate) type Entry<'e, 'a, R> = tar::Entry<'e, Limited<'a, R>>;

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(
            left.ok_or_else(|| io::Error::other("an entry's headers are over the limit of 1 MiB"))?,
        );
        Ok(count)
    }
}

/// Calls `visit` with each entry's path and the entry, then reads the stream to its end, so that
/// its checksums are compared. Nothing is unpacked.
pub(crate) fn each_entry<R: Read>(
    stream: R,
    mut visit: impl FnMut(&str, &mut Entry<R>) -> io::Result<()>,
) -> io::Result<()> {
    let allowance = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(Limited {
        inner: stream,
        allowance: &allowance,
    });
    for entry in archive.entries()? {
        let mut entry = entry?;
        let stored = match entry.header().entry_type().is_gnu_sparse() {
            true => entry.header().entry_size()?,
            false => entry.size(),
        };
        allowance.set(stored.saturating_add(MAX_HEADERS));
        let path = clean(&String::from_utf8_lossy(&entry.path_bytes()));
        visit(&path, &mut entry)?;
    }
    io::copy(&mut archive.into_inner().inner, &mut io::sink()).map(drop)
}

/// A path from the archive's top, without `.` and `..`, which cannot lead out of it.
pub(crate) fn clean(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// A reader that computes the SHA-256 and the length of what passes through it.
pub(crate) struct Digesting<R> {
    inner: R,
    sha256: Sha256,
    length: u64,
}

impl<R: Read> Digesting<R> {
    pub(crate) fn new(inner: R) -> Self {
        Self {
            inner,
            sha256: Sha256::new(),
            length: 0,
        }
    }

    /// The digest in hexadecimal and the length, once the rest has been read too.
    pub(crate) fn finish(mut self) -> io::Result<(String, u64)> {
        io::copy(&mut self, &mut io::sink())?;
        Ok((hex::encode(self.sha256.finalize()), self.length))
    }
}

impl<R: Read> Read for Digesting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.sha256.update(&buffer[..count]);
        self.length += count as u64;
        Ok(count)
    }
}
