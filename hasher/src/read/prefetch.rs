//! The order in which storage is asked for uncached files.
//!
//! One order suits a disk and a network alike: a single stream of large requests, in file order
//! and on across files, with many in flight. A disk then never seeks, and a network's latency is
//! hidden. The stream moves to another file early only when bytes that have arrived pile up
//! unhashed, which shows that hashing is the limit and needs more streams to go faster.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::input::Input;

/// The length of one fetch. A reader thread waits for each, so there are as many in flight as there
/// are readers.
const FETCH: u64 = 1 << 20;

/// A file with this many bytes waiting to be hashed gets no more fetches until half of them are.
const MAX_BUFFERED: u64 = 8 << 20;

/// Storage that delivers a fetch in this time, at 350 MB/s, is not a single spinning disk.
const FAST: Duration = Duration::from_millis(3);

/// Without huge pages, storage counts as fast only if it delivers a fetch in this time, at 1.7
/// GB/s. One thread can allocate small pages for anything slower, and more would only contend for
/// locks.
const FAST_WITH_SMALL_PAGES: Duration = Duration::from_micros(600);

/// After this many fast fetches, requests no longer keep their order, and try for huge pages.
const FAST_FETCHES: usize = 8;

/// After this many huge pages in a row have not come, the file system is taken to have none. Each
/// attempt there costs a round trip for one small page.
const MAX_HUGE_PAGE_MISSES: usize = 4;

/// How much page cache may be filled ahead of hashing: this much for each hashing thread, within
/// the two bounds below.
const AHEAD_PER_THREAD: u64 = 64 << 20;
const MIN_AHEAD: u64 = 128 << 20;
const MAX_AHEAD: u64 = 1 << 30;

/// The files to fetch, each under its rank. The lowest rank goes first.
pub struct Prefetch {
    /// Files that have had no fetch yet.
    waiting: BTreeMap<usize, Weak<Input>>,
    /// Files that have had some fetches, and need more.
    begun: BTreeMap<usize, Weak<Input>>,
    /// The file of the last fetch.
    current: usize,
    /// The bytes that are requested and not yet hashed. They are kept under `max_outstanding`.
    outstanding: Arc<AtomicU64>,
    max_outstanding: u64,
    /// How many threads are making a request. On slow storage only one may, which keeps the
    /// requests in order. On fast storage many may, since one thread cannot allocate pages as fast
    /// as an SSD fills them.
    requesting: usize,
    in_flight: u32,
    /// It counts up with each fast fetch, and is halved by each slow one.
    fast_fetches: usize,
    huge_page_misses: usize,
}

/// A range to fetch. Call [`Self::request`], [`Prefetch::requested`], [`Self::receive`] and
/// [`Prefetch::received`], in that order. The two methods of `Fetch` can block, and need no lock.
pub struct Fetch {
    pub rank: usize,
    input: Arc<Input>,
    range: Range<u64>,
    /// When the request began. It is `None` if the range was cached or short, since its time then
    /// says nothing about the storage.
    began: Option<Instant>,
    /// How many fetches were in flight with it.
    depth: u32,
    tries_huge_page: bool,
}

impl Fetch {
    /// Asks storage for the range. If it tried for a huge page, it returns whether one came.
    pub fn request(&mut self) -> Option<bool> {
        self.input.evict_hashed();
        let began = Instant::now();
        let is_full = self.range.end - self.range.start == FETCH;
        if !self.input.lacks(self.range.clone()) {
            return None;
        }
        self.began = is_full.then_some(began);
        (self.input).request(self.range.clone(), self.tries_huge_page && is_full)
    }

    /// Waits for the bytes. It returns the time that they took, divided among the fetches in
    /// flight.
    pub fn receive(self) -> Option<Duration> {
        self.input.receive(self.range);
        self.began.map(|began| began.elapsed() / self.depth)
    }
}

impl Prefetch {
    pub fn new(hashing_threads: usize) -> Self {
        Self {
            waiting: BTreeMap::new(),
            begun: BTreeMap::new(),
            current: 0,
            outstanding: Arc::default(),
            max_outstanding: (hashing_threads as u64 * AHEAD_PER_THREAD)
                .clamp(MIN_AHEAD, MAX_AHEAD),
            requesting: 0,
            in_flight: 0,
            fast_fetches: 0,
            huge_page_misses: 0,
        }
    }

    /// Adds `input` to the files to fetch. It returns `false` if that is cached, or was added
    /// before.
    pub fn add(&mut self, rank: usize, input: &Arc<Input>) -> bool {
        let new = input.register(&self.outstanding);
        if new {
            self.begun.remove(&rank);
            self.waiting.insert(rank, Arc::downgrade(input));
        }
        new
    }

    /// How many files have had no fetch yet.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Whether every file has been requested to its end.
    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.begun.is_empty()
    }

    /// Whether it is worth calling [`Self::next`].
    pub fn has_fetch(&self) -> bool {
        self.choose().is_some()
    }

    pub fn next(&mut self) -> Option<Fetch> {
        loop {
            let rank = self.choose()?;
            let file = (self.begun.remove(&rank)).or_else(|| self.waiting.remove(&rank))?;
            // A file that failed to read has been closed.
            let Some(input) = file.upgrade() else {
                continue;
            };
            let (range, last) = input.claim(FETCH, MAX_BUFFERED);
            if !last {
                self.begun.insert(rank, file);
            }
            self.current = rank;
            self.requesting += 1;
            self.in_flight += 1;
            return Some(Fetch {
                rank,
                input,
                range,
                began: None,
                depth: self.in_flight,
                tries_huge_page: self.is_fast() && self.may_get_huge_pages(),
            });
        }
    }

    fn is_fast(&self) -> bool {
        self.fast_fetches >= FAST_FETCHES
    }

    fn may_get_huge_pages(&self) -> bool {
        self.huge_page_misses < MAX_HUGE_PAGE_MISSES
    }

    /// The rank of the file to fetch from next, if a fetch may start now.
    fn choose(&self) -> Option<usize> {
        if self.requesting > 0 && !self.is_fast()
            || self.outstanding.load(Relaxed) >= self.max_outstanding
        {
            return None;
        }
        let buffered = |file: &Weak<Input>| file.upgrade().map_or(0, |input| input.buffered());
        if (self.begun.get(&self.current)).is_some_and(|file| buffered(file) < MAX_BUFFERED) {
            return Some(self.current);
        }
        let running_low = self
            .begun
            .iter()
            .find(|(_, file)| buffered(file) < MAX_BUFFERED / 2);
        let (rank, _) = running_low.or(self.waiting.first_key_value())?;
        Some(*rank)
    }

    /// Notes that [`Fetch::request`] has returned.
    pub fn requested(&mut self, got_huge_page: Option<bool>) {
        self.requesting -= 1;
        match got_huge_page {
            Some(true) => self.huge_page_misses = 0,
            Some(false) => self.huge_page_misses += 1,
            None => {}
        }
    }

    /// Notes that [`Fetch::receive`] has returned.
    pub fn received(&mut self, took: Option<Duration>) {
        self.in_flight -= 1;
        let fast = match self.may_get_huge_pages() {
            true => FAST,
            false => FAST_WITH_SMALL_PAGES,
        };
        self.fast_fetches = match took {
            Some(took) if took < fast => (self.fast_fetches + 1).min(4 * FAST_FETCHES),
            Some(_) => self.fast_fetches / 2,
            None => self.fast_fetches,
        };
    }
}

#[cfg(test)]
mod tests;
