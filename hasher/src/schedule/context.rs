//! What all the threads of a run share besides the queue, and how far the run has come.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::budget::Budget;
use super::task::{Outcome, Query, Task};
use crate::read::Guarded;
use crate::store::Store;

/// A step in a run. It is reported from any thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// This many more bytes are to be hashed.
    Queued(u64),
    /// This many more bytes have been hashed.
    Hashed(u64),
    /// This many queued bytes will not be hashed, as they cannot be read.
    Skipped(u64),
}

/// How a file was read, which decides whether it can have changed in between.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadMode {
    AtOnce,
    InPieces,
}

/// What the caller of a run provides.
pub struct Caller<'a> {
    pub store: Option<&'a Store>,
    /// It is called once for each query, from any thread.
    pub finish: &'a (dyn Fn(&Query<'_>, &Outcome, ReadMode) + Sync),
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

pub struct Context<'a> {
    caller: Caller<'a>,
    pub budget: &'a Budget,
    /// The most bytes that a CPU lane reads at once: a power of two, and one segment at most.
    pub piece: usize,
    /// Set if cached files may be mapped.
    pub may_map: Option<Guarded>,
    /// How many tasks have no outcome yet.
    unfinished: AtomicUsize,
    remaining: AtomicU64,
    hashed: AtomicU64,
}

impl<'a> Context<'a> {
    pub fn new(caller: Caller<'a>, budget: &'a Budget, piece: usize, tasks: usize) -> Self {
        Self {
            caller,
            budget,
            piece,
            may_map: None,
            unfinished: tasks.into(),
            remaining: 0.into(),
            hashed: 0.into(),
        }
    }

    pub fn store(&self) -> Option<&'a Store> {
        self.caller.store
    }

    pub fn report(&self, step: Progress) {
        match step {
            Progress::Hashed(0) => return,
            Progress::Queued(bytes) => self.remaining.fetch_add(bytes, Relaxed),
            Progress::Skipped(bytes) => self.remaining.fetch_sub(bytes, Relaxed),
            Progress::Hashed(bytes) => {
                self.hashed.fetch_add(bytes, Relaxed);
                self.remaining.fetch_sub(bytes, Relaxed)
            }
        };
        (self.caller.progress)(step);
    }

    /// Gives the caller the `outcome` of each query of `task`.
    pub fn finish(&self, task: Task<'_>, outcome: &Outcome, mode: ReadMode) {
        for query in task.queries {
            (self.caller.finish)(query, outcome, mode);
        }
        self.unfinished.fetch_sub(1, Relaxed);
    }

    pub fn is_finished(&self) -> bool {
        self.unfinished.load(Relaxed) == 0
    }

    /// The bytes still to be hashed, wherever they are.
    pub fn remaining(&self) -> u64 {
        self.remaining.load(Relaxed)
    }

    pub fn hashed(&self) -> u64 {
        self.hashed.load(Relaxed)
    }
}
