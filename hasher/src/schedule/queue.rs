//! The lock around the scheduler, and the waking of threads that wait for work.
//!
//! A thread that changes the scheduler wakes at most one worker and one reader. Each that finds
//! work does the same, so hundreds of idle threads are never woken for one job.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::context::Context;
use super::scheduler::{ReaderTurn, Scheduler, Turn};
use super::stream::Stream;

/// The two kinds of thread, as indexes into `wakers` and `asleep`.
const WORKERS: usize = 0;
const READERS: usize = 1;

pub struct Queue<'a> {
    pub context: &'a Context<'a>,
    shared: Mutex<Shared<'a>>,
    wakers: [Condvar; 2],
}

struct Shared<'a> {
    scheduler: Scheduler<'a>,
    /// How many workers, and how many readers, are asleep.
    asleep: [usize; 2],
    /// How long the lock has been held to choose turns.
    busy: Duration,
    aborted: bool,
}

impl<'a> Queue<'a> {
    pub fn new(scheduler: Scheduler<'a>, context: &'a Context<'a>) -> Self {
        Self {
            context,
            shared: Mutex::new(Shared {
                scheduler,
                asleep: [0; 2],
                busy: Duration::ZERO,
                aborted: false,
            }),
            wakers: Default::default(),
        }
    }

    /// Takes back the unfinished streams in `batch`, and refills it for `worker`'s next turn. It
    /// waits while other threads may yet leave it something. `None` ends the run.
    pub fn next_turn(&self, worker: usize, batch: &mut Vec<Stream<'a>>) -> Option<Turn<'a>> {
        self.wait_for(WORKERS, |scheduler| {
            scheduler.end_turn(worker, batch);
            scheduler.next_turn(worker, batch)
        })
    }

    /// A reader's next turn. `None` ends the run.
    pub fn next_reader_turn(&self) -> Option<ReaderTurn<'a>> {
        self.wait_for(READERS, Scheduler::next_reader_turn)
    }

    /// Changes the scheduler, and wakes a thread if that has left work for one.
    pub fn update<T>(&self, change: impl FnOnce(&mut Scheduler<'a>) -> T) -> T {
        let mut shared = self.lock();
        let result = change(&mut shared.scheduler);
        self.wake(shared);
        result
    }

    /// Whether a worker is out of work, which shows that hashing is not what the run waits for.
    pub fn has_idle_worker(&self) -> bool {
        self.lock().asleep[WORKERS] > 0
    }

    /// How long the lock has been held to choose turns: the serial part of the run.
    pub fn busy(&self) -> Duration {
        self.lock().busy
    }

    /// A guard that ends the run if its thread panics. The others would wait for it for ever.
    pub fn abort_on_panic(&self) -> impl Drop {
        struct Guard<'q, 'a>(&'q Queue<'a>);
        impl Drop for Guard<'_, '_> {
            fn drop(&mut self) {
                if std::thread::panicking() {
                    self.0.lock().aborted = true;
                    self.0.wakers.iter().for_each(Condvar::notify_all);
                }
            }
        }
        Guard(self)
    }

    /// Sleeps as a thread of `kind` until `take` yields work, or the run ends.
    fn wait_for<T>(
        &self,
        kind: usize,
        mut take: impl FnMut(&mut Scheduler<'a>) -> Option<T>,
    ) -> Option<T> {
        let mut shared = self.lock();
        while !shared.aborted && !self.context.is_finished() {
            let began = Instant::now();
            let work = take(&mut shared.scheduler);
            shared.busy += began.elapsed();
            if work.is_some() {
                self.wake(shared);
                return work;
            }
            // Other threads of this kind would find nothing either, but the other kind may.
            self.to_wake(&shared, Some(kind))
                .for_each(Condvar::notify_one);
            shared.asleep[kind] += 1;
            shared = (self.wakers[kind].wait(shared)).unwrap_or_else(PoisonError::into_inner);
            shared.asleep[kind] -= 1;
        }
        self.wakers.iter().for_each(Condvar::notify_all);
        None
    }

    /// Releases the lock first, so that a woken thread does not run into it.
    fn wake(&self, shared: MutexGuard<'_, Shared<'a>>) {
        let to_wake = self.to_wake(&shared, None);
        drop(shared);
        to_wake.for_each(Condvar::notify_one);
    }

    /// The condition variables of the kinds of thread that are asleep and have work, `except` one
    /// kind.
    fn to_wake<'q>(
        &'q self,
        shared: &Shared<'a>,
        except: Option<usize>,
    ) -> impl Iterator<Item = &'q Condvar> + use<'q> {
        let waits = |kind| except != Some(kind) && shared.asleep[kind] > 0;
        let workers =
            (waits(WORKERS) && shared.scheduler.has_turn()).then(|| &self.wakers[WORKERS]);
        let readers =
            (waits(READERS) && shared.scheduler.has_reader_turn()).then(|| &self.wakers[READERS]);
        workers.into_iter().chain(readers)
    }

    fn lock(&self) -> MutexGuard<'_, Shared<'a>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
