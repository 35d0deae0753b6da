//! What all the threads of a run share besides the queue, and how far the run has come.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::budget::Budget;
use super::task::{Outcome, Subject, Task};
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
pub enum Reading {
    AtOnce,
    InPieces,
}

/// The caller's side of a run.
pub struct Caller<'a> {
    pub store: Option<&'a Store>,
    pub settle: &'a (dyn Fn(&Subject<'_>, &Outcome, Reading) + Sync),
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

pub struct Context<'a> {
    caller: Caller<'a>,
    pub budget: &'a Budget,
    /// The most bytes that a CPU lane reads at once: a power of two, and one segment at most.
    pub piece: usize,
    /// Set if cached files may be mapped.
    pub may_map: Option<Guarded>,
    unsettled: AtomicUsize,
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
            unsettled: tasks.into(),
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

    pub fn settle(&self, task: Task<'_>, outcome: &Outcome, reading: Reading) {
        for subject in task.subjects {
            (self.caller.settle)(subject, outcome, reading);
        }
        self.unsettled.fetch_sub(1, Relaxed);
    }

    pub fn is_finished(&self) -> bool {
        self.unsettled.load(Relaxed) == 0
    }

    /// The bytes still to be hashed, wherever they are.
    pub fn remaining(&self) -> u64 {
        self.remaining.load(Relaxed)
    }

    pub fn hashed(&self) -> u64 {
        self.hashed.load(Relaxed)
    }
}
