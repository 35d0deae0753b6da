//! A file's bytes, mapped where that saves time. This crate's only `unsafe` is here.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;

use memmap2::{Mmap, MmapMut, RemapOptions};

use crate::MAX_DOCUMENT_SIZE;
use crate::mapped::Watch;

/// Below this, reading is cheaper than mapping.
const WORTH_MAPPING: u64 = 256 << 10;

/// A stream up to this size is read into a vector. A longer one goes to anonymous memory, which
/// grows in steps of this size.
const SMALL: usize = 4 << 20;

/// A stream that is longer than this goes to a temporary file in place of memory. Real indexes have
/// at most half of it.
const WORTH_HOLDING: usize = 128 << 20;

pub(crate) fn too_large() -> io::Error {
    let cause = format!(
        "its text is over the limit of {} MiB",
        MAX_DOCUMENT_SIZE >> 20
    );
    io::Error::new(io::ErrorKind::FileTooLarge, cause)
}

pub(crate) enum Bytes {
    Owned(Vec<u8>),
    /// Anonymous memory, which the kernel can extend without copying it, and the length that is in
    /// use.
    Grown(MmapMut, usize),
    /// A mapped file. Fields are dropped in order, so the watch makes its last check while the map
    /// still keeps the file's inode number from being reused.
    Mapped {
        _watch: Option<Watch>,
        map: Mmap,
    },
}

impl Bytes {
    /// All of a stream, up to the limit on a document's size.
    pub(crate) fn read(stream: impl Read) -> io::Result<Self> {
        let mut stream = stream.take(MAX_DOCUMENT_SIZE as u64 + 1);
        let mut start = Vec::new();
        stream.by_ref().take(SMALL as u64).read_to_end(&mut start)?;
        if start.len() < SMALL {
            start.shrink_to_fit();
            return Ok(Self::Owned(start));
        }
        let held = Self::grow(start, &mut stream)?;
        if held.len() < WORTH_HOLDING {
            return Ok(held);
        }
        let no_room = |cause| {
            io::Error::new(
                io::ErrorKind::StorageFull,
                format!("no temporary file for its text: {cause}"),
            )
        };
        let mut file =
            io::BufWriter::with_capacity(1 << 20, tempfile::tempfile().map_err(no_room)?);
        file.write_all(&held)?;
        drop(held);
        io::copy(&mut stream, &mut file)?;
        match stream.limit() {
            0 => Err(too_large()),
            _ => Self::of(&file.into_inner()?, None),
        }
    }

    /// `start` and the rest of `stream` in anonymous memory, up to [`WORTH_HOLDING`] bytes.
    #[allow(unsafe_code)]
    fn grow(start: Vec<u8>, stream: &mut impl Read) -> io::Result<Self> {
        let (mut memory, mut length) = (MmapMut::map_anon(start.len())?, start.len());
        memory.copy_from_slice(&start);
        drop(start);
        while length < WORTH_HOLDING {
            if length == memory.len() {
                // SAFETY: the map is anonymous, so all of it is backed, and nothing borrows it.
                unsafe { memory.remap(length + SMALL, RemapOptions::new().may_move(true)) }?;
            }
            match stream.read(&mut memory[length..]) {
                Ok(0) => break,
                Ok(count) => length += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self::Grown(memory, length))
    }

    /// All of a file. With its `path`, a change to it while it is mapped is [noticed](crate::mapped).
    #[allow(unsafe_code)]
    pub(crate) fn of(file: &File, path: Option<&Path>) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() < WORTH_MAPPING {
            return Self::read(file);
        }
        // SAFETY: a map is sound while nobody writes to its file. apt, dpkg and our cache all
        // replace a file by renaming another over it, which leaves the mapped one as it was. For
        // any other writer, the watch lets the program discard what it has read.
        let map = unsafe { Mmap::map(file) }?;
        let _watch = path.map(|path| Watch::new(path, &metadata, &map));
        Ok(Self::Mapped { _watch, map })
    }

    /// Stops a mapped file's pages from counting as this process's memory until they are next read.
    #[allow(unsafe_code)]
    pub(crate) fn release(&self) {
        if let Self::Mapped { map, .. } = self {
            // SAFETY: the map is shared and read-only, so a page comes back from the file as it was.
            let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Grown(memory, length) => &memory[..*length],
            Self::Mapped { map, .. } => map,
        }
    }
}
