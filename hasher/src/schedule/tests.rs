//! The scheduler's choices, one turn at a time on one thread.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::scheduler::{ReaderTurn, Readers, Scheduler, Turn};
use super::stream::Stream;
use super::worker::Worker;
use super::*;
use crate::cpu::Kernel::{Avx512, ShaNi};
use crate::read::Waits;
use crate::tests::{MIB, Pool, flip, noise};
use crate::{Backend, Digest, Hasher, Request, Store};

pub fn queries<'a>(requests: &[Request<'a>], store: Option<&Store>) -> Vec<Query<'a>> {
    let query = |(index, request): (usize, &Request<'a>)| {
        let stamp = request.location().stamp().unwrap();
        let Some(Digest::Sha256(digest)) = request.digest else {
            panic!("a pool has SHA-256 digests");
        };
        Query {
            index,
            location: request.location(),
            stamp,
            expected: request.digest,
            has_checkpoints: store.is_some_and(|store| store.holds(digest, stamp.length)),
        }
    };
    requests.iter().enumerate().map(query).collect()
}

/// Whether each query had its digest.
#[derive(Default)]
pub struct Outcomes(Mutex<BTreeMap<usize, bool>>);

impl Outcomes {
    pub fn note(&self, query: &Query<'_>, outcome: &Outcome) {
        let matched = matches!(outcome, Outcome::Sha256 { digest, .. }
            if query.expected == Some(Digest::Sha256(digest)));
        assert!(
            self.0
                .lock()
                .unwrap()
                .insert(query.index, matched)
                .is_none()
        );
    }

    pub fn matches(&self) -> Vec<bool> {
        self.0.lock().unwrap().values().copied().collect()
    }
}

/// A scheduler, with each worker's batch.
struct Harness<'a> {
    scheduler: Scheduler<'a>,
    worker: Worker<'a>,
    batches: Vec<Vec<Stream<'a>>>,
}

impl<'a> Harness<'a> {
    fn turn(&mut self, worker: usize) -> Option<Turn<'a>> {
        self.scheduler.end_turn(worker, &mut self.batches[worker]);
        let expected = self.scheduler.has_turn();
        let turn = self.scheduler.next_turn(worker, &mut self.batches[worker]);
        assert!(
            expected || turn.is_none(),
            "a sleeping worker would have missed this turn"
        );
        turn
    }

    /// Takes `worker` through a turn of hashing, and returns the bytes that its streams had left.
    fn hash(&mut self, worker: usize) -> Vec<u64> {
        let Some(Turn::Hash(shape, _)) = self.turn(worker) else {
            return Vec::new();
        };
        let batch = &mut self.batches[worker];
        let left = batch.iter().map(Stream::remaining).collect();
        self.worker.hash(batch, &shape, &mut Waits::never());
        left
    }
}

/// Lets `play` take the turns of `workers`, with room for `files` open files. Returns whether each
/// file had its digest.
fn play(
    pool: &Pool,
    workers: usize,
    files: usize,
    play: impl FnOnce(&mut Harness<'_>),
) -> Vec<bool> {
    let (requests, store, outcomes) = (pool.requests(), pool.store(), Outcomes::default());
    let mut queries = queries(&requests, Some(&store));
    let tasks = Tasks::plan(&mut queries, false);
    let cpu = Cpu::with_rates(&[(ShaNi, 1, 1.6), (ShaNi, 2, 2.4), (Avx512, 16, 5.0)]);
    let caller = Caller {
        store: Some(&store),
        finish: &|query, outcome, _| outcomes.note(query, outcome),
        progress: &|_| {},
    };
    let budget = Budget::new(files, true);
    let mut context = Context::new(caller, &budget, SEGMENT, requests.len());
    context.may_map = Guarded::check();
    context.report(Progress::Queued(tasks.all().map(|it| it.length()).sum()));
    play(&mut Harness {
        scheduler: Scheduler::new(&tasks, &cpu, workers, false, &context),
        worker: Worker::new(&cpu, &context),
        batches: (0..workers).map(|_| Vec::new()).collect(),
    });
    outcomes.matches()
}

#[test]
fn the_longest_file_goes_first_and_alone_and_short_ones_go_wide() {
    let pool = Pool::of((0..40).map(|seed| noise(if seed == 7 { 8 * MIB } else { 300_000 }, seed)));
    play(&pool, 2, 100, |harness| {
        assert_eq!(harness.hash(0), [8 * MIB as u64]);
        assert!(harness.hash(1).len() >= 16);
    });
}

#[test]
fn an_idle_worker_reads_ahead_and_the_longest_stream_uses_what_it_read() {
    let pool = Pool::of([noise(8 * MIB, 1)]);
    let matches = play(&pool, 2, 100, |harness| {
        harness.hash(0);
        harness.hash(0);
        let Some(Turn::ReadAhead(ahead)) = harness.turn(1) else {
            panic!("the second worker has nothing else to do");
        };
        ahead.fill();
        // The digest can now be right only if these bytes are not read again.
        flip(pool.path(0), MIB);
        while !harness.hash(0).is_empty() {}
    });
    assert_eq!(matches, [true]);
}

#[test]
fn every_worker_gets_links_of_one_file_and_each_link_goes_once() {
    let pool = Pool::of([noise(16 * MIB + 1, 1)]);
    pool.verify(&Hasher {
        store: Some(pool.store()),
        backend: Backend::Cpu,
        ..Hasher::default()
    });
    let matches = play(&pool, 8, 100, |harness| {
        // The first turn only opens the file.
        harness.hash(0);
        let turns = (0..8)
            .cycle()
            .map(|worker| harness.hash(worker).iter().sum());
        let turns: Vec<u64> = turns.take_while(|&bytes| bytes > 0).collect();
        assert!(turns.len() >= 8);
        assert_eq!(turns.iter().sum::<u64>(), 16 * MIB as u64 + 1);
    });
    assert_eq!(matches, [true]);
}

#[test]
fn no_more_files_are_begun_than_may_be_open() {
    let pool = Pool::of((0..10).map(|seed| noise(MIB / 2, seed)));
    let matches = play(&pool, 2, 3, |harness| {
        assert_eq!(harness.hash(0).len() + harness.hash(1).len(), 3);
        while harness.hash(0).len() + harness.hash(1).len() > 0 {}
    });
    assert_eq!(matches, [true; 10]);
}

#[test]
fn readers_open_the_files_after_a_wait_until_a_streak_is_cached() {
    let pool = Pool::of((0..100).map(|seed| noise(10, seed)));
    let matches = play(&pool, 1, 100, |harness| {
        assert!(!harness.scheduler.has_reader_turn());
        harness.scheduler.note_wait();
        assert!(matches!(harness.turn(0), Some(Turn::StartReaders)));
        assert!(harness.scheduler.readers == Readers::Started && harness.turn(0).is_none());
        let mut opened = 0;
        while let Some(ReaderTurn::Open(stream)) = harness.scheduler.next_reader_turn() {
            harness.scheduler.opened(Some(*stream), opened == 9);
            opened += 1;
        }
        assert_eq!(opened, 10 + 64);
        while !harness.hash(0).is_empty() {}
    });
    assert_eq!(matches, [true; 100]);
}

/// Without the handler for `SIGBUS` this dies, and without the check after it the zeros that stand
/// in for the lost bytes give the right digest.
#[test]
fn a_mapped_file_that_is_cut_short_is_read_again() {
    let pool = Pool::of([vec![0; 2 * MIB]]);
    let file = std::fs::File::options().write(true).open(pool.path(0));
    let file = file.unwrap();
    let matches = play(&pool, 1, 100, |harness| {
        harness.hash(0);
        file.set_len(100).unwrap();
        harness.hash(0);
        file.set_len(2 * MIB as u64).unwrap();
        while !harness.hash(0).is_empty() {}
    });
    assert_eq!(matches, [false]);
}
