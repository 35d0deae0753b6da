//! An open file: how far it can be read without waiting, and what to evict afterwards.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::mem::take;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use rustix::io::Errno;

use super::file::{Fault, Location, Stamp};
use super::mapped_file::MappedFile;
use super::mapping::{Guarded, Mapping};
use super::page_cache;
use super::waits::Waits;

/// Pages are evicted in stretches of this length, each once all of it has been hashed.
const EVICTION: u64 = 2 << 20;

pub struct Input {
    file: File,
    length: u64,
    uncached: Option<Uncached>,
    mapped: Option<MappedFile>,
}

/// The progress of a file that was not all in the page cache. Its counters publish no other memory,
/// so relaxed ordering is enough.
struct Uncached {
    /// What was missing when the file was opened, in order. Nothing else is evicted.
    missing: Vec<Range<u64>>,
    /// Storage has been asked for the bytes up to here.
    requested: AtomicU64,
    /// Storage has delivered all the bytes up to here.
    arrived: AtomicU64,
    /// Ranges that have arrived before an earlier one, as a map from start to end.
    early: Mutex<BTreeMap<u64, u64>>,
    /// How many bytes have been hashed.
    released: AtomicU64,
    /// How many bytes have been hashed in each stretch of [`EVICTION`] bytes.
    released_by_stretch: Box<[AtomicU32]>,
    /// Stretches that are hashed and not yet evicted. The thread that makes the next request evicts
    /// them, since it has more time to spare than one that hashes.
    to_evict: Mutex<Vec<u64>>,
    /// The bytes that are requested and not yet hashed, summed over all the files of the run.
    outstanding: OnceLock<Arc<AtomicU64>>,
}

impl Input {
    /// Opens a file if it is still what `stamp` describes. With `may_map`, a cached one can be
    /// hashed where it lies.
    pub fn open(
        location: Location<'_>,
        stamp: &Stamp,
        may_map: Option<Guarded>,
        waits: &mut Waits,
    ) -> Result<Self, Fault> {
        let file = waits.during(0, || location.open()).0?;
        let owner = stamp.confirm(&file)?;
        let missing = page_cache::missing(&file, stamp.length, owner);
        let mut input = Self::new(file, stamp.length, missing);
        if let Some(guarded) = may_map.filter(|_| input.is_cached()) {
            input.mapped = MappedFile::new(&input.file, stamp.length, guarded);
        }
        Ok(input)
    }

    pub(super) fn new(file: File, length: u64, missing: Vec<Range<u64>>) -> Self {
        let uncached = (!missing.is_empty()).then(|| Uncached {
            missing,
            requested: 0.into(),
            arrived: 0.into(),
            early: Mutex::default(),
            released: 0.into(),
            released_by_stretch: (0..length.div_ceil(EVICTION)).map(|_| 0.into()).collect(),
            to_evict: Mutex::default(),
            outstanding: OnceLock::new(),
        });
        Self {
            file,
            length,
            uncached,
            mapped: None,
        }
    }

    pub fn is_cached(&self) -> bool {
        self.uncached.is_none()
    }

    /// The offset up to which a read does not have to wait.
    pub fn arrived(&self) -> u64 {
        (self.uncached.as_ref()).map_or(self.length, |it| it.arrived.load(Relaxed))
    }

    /// Reads `count` bytes at `offset` into `buffer`. At the file's expected end it asks for one
    /// byte more, to notice a file that has grown, and `buffer` needs room for that.
    pub fn read(&self, offset: u64, count: usize, buffer: &mut [u8]) -> Result<(), Fault> {
        let last = offset + count as u64 == self.length;
        read_exactly(&self.file, offset, count, last, buffer)
    }

    /// A mapping that holds the byte at `offset`, if one can be had.
    pub fn map(&self, offset: u64) -> Option<Arc<Mapping>> {
        self.mapped.as_ref()?.at(&self.file, offset)
    }

    /// Says that `count` bytes at `offset`, which lie in one piece, will not be read again.
    pub fn release(&self, offset: u64, count: usize) {
        let Some(uncached) = &self.uncached else {
            return;
        };
        uncached.released.fetch_add(count as u64, Relaxed);
        (uncached.outstanding.get()).map(|total| total.fetch_sub(count as u64, Relaxed));
        let stretch = offset / EVICTION;
        let before =
            uncached.released_by_stretch[stretch as usize].fetch_add(count as u32, Relaxed);
        if u64::from(before) + count as u64 == EVICTION {
            uncached.to_evict.lock().unwrap().push(stretch);
        }
    }

    /// Evicts the stretches that have been hashed.
    pub(super) fn evict_hashed(&self) {
        let to_evict = (self.uncached.as_ref()).map(|it| take(&mut *it.to_evict.lock().unwrap()));
        for stretch in to_evict.into_iter().flatten() {
            self.evict(stretch * EVICTION..(stretch + 1) * EVICTION);
        }
    }

    /// Counts this file's requests in `outstanding`. It returns `false` if the file needs none, or
    /// is counted already.
    pub(super) fn register(&self, outstanding: &Arc<AtomicU64>) -> bool {
        (self.uncached.as_ref()).is_some_and(|it| {
            it.outstanding.get().is_none() && it.outstanding.set(outstanding.clone()).is_ok()
        })
    }

    /// The bytes that have arrived and wait to be hashed.
    pub(super) fn buffered(&self) -> u64 {
        let released = self.uncached.as_ref().map(|it| it.released.load(Relaxed));
        self.arrived().saturating_sub(released.unwrap_or(0))
    }

    /// Reserves the next range of a registered file to request, and says whether it is the last.
    /// The range has `cached` bytes if that many are all in the page cache, and otherwise `bytes`.
    pub(super) fn claim(&self, bytes: u64, cached: u64) -> (Range<u64>, bool) {
        let uncached = self.uncached.as_ref().expect("it is registered");
        let start = uncached.requested.load(Relaxed);
        let gap = self.missing_in(start..start + cached).next();
        let end = self.length.min(start + gap.map_or(cached, |_| bytes));
        uncached.requested.store(end, Relaxed);
        (uncached.outstanding.get()).map(|total| total.fetch_add(end - start, Relaxed));
        (start..end, end == self.length)
    }

    /// Whether any of `range` was missing from the page cache when the file was opened.
    pub(super) fn lacks(&self, range: Range<u64>) -> bool {
        self.missing_in(range).next().is_some()
    }

    /// Asks storage for `range`. If it is to try for a `huge_page`, it returns whether one came.
    pub(super) fn request(&self, range: Range<u64>, huge_page: bool) -> Option<bool> {
        let came = huge_page.then(|| page_cache::read_huge_page(&self.file, range.clone()));
        page_cache::request(&self.file, range);
        came
    }

    /// Waits for `range`, which was requested, and lets it be read.
    pub(super) fn receive(&self, range: Range<u64>) {
        let uncached = self.uncached.as_ref().expect("it is registered");
        if let Some(last) = self.missing_in(range.clone()).last() {
            page_cache::wait_for(&self.file, last.end - 1);
        }
        let mut early = uncached.early.lock().unwrap();
        early.insert(range.start, range.end);
        while let Some(end) = early.remove(&self.arrived()) {
            uncached.arrived.store(end, Relaxed);
        }
    }

    /// The parts of `range` that were not in the page cache when the file was opened.
    fn missing_in(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let all = self.uncached.as_ref().map_or(&[][..], |it| &it.missing);
        let first = all.partition_point(|it| it.end <= range.start);
        (all[first..].iter())
            .take_while(move |it| it.start < range.end)
            .map(move |it| it.start.max(range.start)..it.end.min(range.end))
    }

    fn evict(&self, range: Range<u64>) {
        for range in self.missing_in(range) {
            page_cache::evict(&self.file, range);
        }
    }
}

impl Drop for Input {
    /// This evicts what was hashed after the last request, and whatever a failed read left behind.
    fn drop(&mut self) {
        self.evict(0..u64::MAX);
        if let Some(uncached) = &self.uncached
            && let Some(total) = uncached.outstanding.get()
        {
            let left = uncached.requested.load(Relaxed) - uncached.released.load(Relaxed);
            total.fetch_sub(left, Relaxed);
        }
    }
}

/// Opens, reads and closes a small file. `buffer` needs room for one byte more. The file must have
/// the length in `stamp`. The rest of `stamp` is compared only with `confirm`, as that takes a
/// fourth system call.
pub fn read_whole(
    location: Location<'_>,
    stamp: &Stamp,
    confirm: bool,
    buffer: &mut [u8],
    waits: &mut Waits,
) -> Result<(), Fault> {
    let length = stamp.length as usize;
    let file = waits.during(0, || location.open()).0?;
    let read = match page_cache::read_cached(&file, &mut buffer[..=length]) {
        Ok(count) if count == length => Ok(()),
        attempt => {
            let (read, waited) =
                waits.during(length, || read_exactly(&file, 0, length, true, buffer));
            // An uncached file is left that way. Where the file system cannot say, a wait shows it.
            if waited || attempt == Err(Errno::AGAIN) {
                waits.note();
                page_cache::evict(&file, 0..stamp.length);
            }
            read
        }
    };
    if confirm || read.is_err() {
        stamp.confirm(&file)?;
    }
    read
}

/// Reads `count` bytes. If they should be the `last`, any more are a fault.
fn read_exactly(
    file: &File,
    offset: u64,
    count: usize,
    last: bool,
    buffer: &mut [u8],
) -> Result<(), Fault> {
    let buffer = &mut buffer[..count + usize::from(last)];
    let mut filled = 0;
    loop {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(read) if filled + read == count => return Ok(()),
            Ok(read) if read == 0 || filled + read > count => return Err(Fault::Changed),
            Ok(read) => filled += read,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
}
