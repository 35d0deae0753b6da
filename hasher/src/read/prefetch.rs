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

/// The length of one fetch. A thread waits for each, so the threads' number sets the depth.
const FETCH: u64 = 1 << 20;

/// A file with this many bytes waiting to be hashed is left until half of them are.
const LEAD: u64 = 8 << 20;

/// Storage that delivers a fetch in this time, 350 MB/s, is no single spinning disk.
const FAST: Duration = Duration::from_millis(3);

/// After this many fast fetches, requests are made in bulk.
const CONVINCING: usize = 8;

/// After this many huge pages in a row have not come, the file system is taken to have none. Each
/// attempt there costs a round trip for one small page.
const MAX_HUGE_PAGE_MISSES: usize = 4;

/// The page cache that may be filled ahead of hashing: this much for each hashing thread, within
/// these bounds.
const ALLOWANCE: u64 = 64 << 20;
const ALLOWANCES: (u64, u64) = (128 << 20, 1 << 30);

/// The files to fetch, each under its rank: the lowest goes first.
pub struct Prefetch {
    waiting: BTreeMap<usize, Weak<Input>>,
    begun: BTreeMap<usize, Weak<Input>>,
    /// The file of the last fetch.
    current: usize,
    outstanding: Arc<AtomicU64>,
    allowance: u64,
    /// How many threads are making a request. Requests stay in order only if one does, but one
    /// thread cannot allocate small pages as fast as an SSD fills them.
    requesting: usize,
    in_flight: u32,
    /// The evidence that the storage is fast.
    fast_fetches: usize,
    huge_page_misses: usize,
}

/// A range to fetch. Call [`Self::request`], then [`Prefetch::requested`], then [`Self::receive`].
pub struct Fetch {
    pub rank: usize,
    input: Arc<Input>,
    range: Range<u64>,
    /// When the request began, if its time says anything about the storage.
    began: Option<Instant>,
    /// How many fetches were in flight with it.
    depth: u32,
    tries_huge_page: bool,
}

impl Fetch {
    /// Asks storage for the range. If it tried for a huge page, it returns whether one came.
    pub fn request(&mut self) -> Option<bool> {
        self.input.evict_spent();
        let began = Instant::now();
        let is_full = self.range.end - self.range.start == FETCH;
        if !self.input.lacks(self.range.clone()) {
            return None;
        }
        self.began = is_full.then_some(began);
        (self.input).request(self.range.clone(), self.tries_huge_page && is_full)
    }

    /// Waits for the bytes, and returns its share of the time, to give to [`Prefetch::received`].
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
            allowance: (hashing_threads as u64 * ALLOWANCE).clamp(ALLOWANCES.0, ALLOWANCES.1),
            requesting: 0,
            in_flight: 0,
            fast_fetches: 0,
            huge_page_misses: 0,
        }
    }

    /// Takes on `input`. It returns `false` if that is cached, or was taken on before.
    pub fn admit(&mut self, rank: usize, input: &Arc<Input>) -> bool {
        let new = input.enrol(&self.outstanding);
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
            let (range, last) = input.claim(FETCH, LEAD);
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
                tries_huge_page: self.is_fast() && self.huge_page_misses < MAX_HUGE_PAGE_MISSES,
            });
        }
    }

    fn is_fast(&self) -> bool {
        self.fast_fetches >= CONVINCING
    }

    fn choose(&self) -> Option<usize> {
        if self.requesting > 0 && !self.is_fast()
            || self.outstanding.load(Relaxed) >= self.allowance
        {
            return None;
        }
        let lead = |file: &Weak<Input>| file.upgrade().map_or(0, |input| input.lead());
        if (self.begun.get(&self.current)).is_some_and(|file| lead(file) < LEAD) {
            return Some(self.current);
        }
        let running_low = self.begun.iter().find(|(_, file)| lead(file) < LEAD / 2);
        let (rank, _) = running_low.or(self.waiting.first_key_value())?;
        Some(*rank)
    }

    pub fn requested(&mut self, got_huge_page: Option<bool>) {
        self.requesting -= 1;
        match got_huge_page {
            Some(true) => self.huge_page_misses = 0,
            Some(false) => self.huge_page_misses += 1,
            None => {}
        }
    }

    pub fn received(&mut self, took: Option<Duration>) {
        self.in_flight -= 1;
        self.fast_fetches = match took {
            Some(took) if took < FAST => (self.fast_fetches + 1).min(4 * CONVINCING),
            Some(_) => self.fast_fetches / 2,
            None => self.fast_fetches,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Uncached files of these many fetches, ranked in order.
    fn files(prefetch: &mut Prefetch, fetches: &[u64]) -> Vec<Arc<Input>> {
        let open = |(rank, fetches): (usize, &u64)| {
            let length = fetches * FETCH;
            let missing = Vec::from_iter(Some(0..length));
            let input = Arc::new(Input::new(tempfile::tempfile().unwrap(), length, missing));
            assert!(prefetch.admit(rank, &input) && !prefetch.admit(rank, &input));
            input
        };
        fetches.iter().enumerate().map(open).collect()
    }

    fn start(prefetch: &mut Prefetch) -> Option<Fetch> {
        prefetch.next().inspect(|_| prefetch.requested(None))
    }

    /// Receives every fetch at once, and returns each one's file and number.
    fn drain(prefetch: &mut Prefetch, hashed_at_once: bool) -> Vec<(usize, u64)> {
        let fetches = std::iter::from_fn(|| start(prefetch)).map(|fetch| {
            let (rank, input, start) = (fetch.rank, fetch.input.clone(), fetch.range.start);
            fetch.receive();
            if hashed_at_once {
                input.release(start, FETCH as usize);
            }
            (rank, start / FETCH)
        });
        fetches.collect()
    }

    fn runs(runs: &[(usize, Range<u64>)]) -> Vec<(usize, u64)> {
        let each = |(rank, run): &(usize, Range<u64>)| std::iter::repeat(*rank).zip(run.clone());
        runs.iter().flat_map(each).collect()
    }

    #[test]
    fn while_hashing_keeps_up_there_is_one_stream_across_files() {
        let mut prefetch = Prefetch::new(1);
        let _files = files(&mut prefetch, &[200, 3, 20]);
        let expected = runs(&[(0, 0..200), (1, 0..3), (2, 0..20)]);
        assert_eq!(drain(&mut prefetch, true), expected);
    }

    #[test]
    fn bytes_in_flight_open_no_other_stream_and_arrive_in_order() {
        let mut prefetch = Prefetch::new(1);
        let files = files(&mut prefetch, &[100, 100]);
        let mut flying: Vec<_> = (0..32).map(|_| start(&mut prefetch).unwrap()).collect();
        assert!(flying.iter().all(|fetch| fetch.rank == 0));
        flying.remove(1).receive();
        assert_eq!(files[0].arrived(), 0);
        flying.remove(0).receive();
        assert_eq!(files[0].arrived(), 2 * FETCH);
    }

    #[test]
    fn bytes_that_pile_up_open_more_streams_until_hashing_catches_up() {
        let mut prefetch = Prefetch::new(1);
        let files = files(&mut prefetch, &[100, 100]);
        assert_eq!(drain(&mut prefetch, false), runs(&[(0, 0..8), (1, 0..8)]));
        (0..5).for_each(|at| files[0].release(at * FETCH, FETCH as usize));
        assert_eq!(drain(&mut prefetch, false), runs(&[(0, 8..13)]));
    }

    #[test]
    fn the_allowance_is_kept_and_a_closed_file_returns_its_share() {
        let mut prefetch = Prefetch::new(1);
        let mut files = files(&mut prefetch, &[100; 20]);
        assert_eq!(drain(&mut prefetch, false).len(), 128);
        files.remove(0);
        assert_eq!(drain(&mut prefetch, false), runs(&[(16, 0..8)]));
    }

    #[test]
    fn requests_overlap_only_while_storage_is_fast() {
        let mut prefetch = Prefetch::new(8);
        let _files = files(&mut prefetch, &[200]);
        let mut overlapping = |took: u64| {
            for _ in 0..10 {
                start(&mut prefetch).unwrap();
                prefetch.received(Some(Duration::from_millis(took)));
            }
            let fetches = Vec::from_iter(std::iter::from_fn(|| prefetch.next()).take(8));
            fetches.iter().for_each(|_| prefetch.requested(None));
            (fetches.len(), fetches[0].tries_huge_page)
        };
        let expected = [(1, false), (8, true), (1, false)];
        assert_eq!([5, 1, 5].map(&mut overlapping), expected);
    }

    #[test]
    fn huge_pages_are_given_up_where_none_come() {
        let mut prefetch = Prefetch::new(8);
        let _files = files(&mut prefetch, &[200]);
        prefetch.fast_fetches = CONVINCING;
        let tries = [false, false, false, true, false, false, false, false, true].map(|comes| {
            let tries = prefetch.next().unwrap().tries_huge_page;
            prefetch.requested(tries.then_some(comes));
            tries
        });
        assert_eq!(tries.iter().position(|&tries| !tries), Some(8));
    }
}
