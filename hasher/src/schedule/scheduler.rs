//! The state of a run, and the choice of what each thread does next. Nothing here blocks.

use std::sync::Arc;

use super::context::Context;
use super::lanes::{Lanes, Shape};
use super::offload::Offload;
use super::pending::{Opener, Pending};
use super::stream::Stream;
use super::task::Tasks;
use crate::accelerator::Staging;
use crate::cpu::Cpu;
use crate::read::{Fetch, Prefetch, ReadAhead};
use crate::sha256::State;

/// Readers open no more files while this many wait for their first fetch.
const MAX_WAITING: usize = 64;
/// Nor do they while this many wait to be hashed.
const MAX_READY: usize = 256;

/// After this many cached files in a row, the workers open files for themselves again.
const CACHED_STREAK: usize = 64;

/// What a worker is to do next. The streams that it needs are in its batch.
pub enum Turn<'a> {
    /// Fill the read-ahead if one is given, and then hash the batch.
    Hash(Shape, Option<Arc<ReadAhead>>),
    /// Read ahead for the stream that decides when the run ends.
    ReadAhead(Arc<ReadAhead>),
    /// Read one piece of each stream into the GPU's memory.
    Feed(Staging),
    /// Advance each stream to the state that the GPU found.
    Advance(Vec<State>),
    /// Start the reader threads.
    StartReaders,
    /// Take a reader's turn, as the system would start no reader thread.
    Read(ReaderTurn<'a>),
}

/// What a reader is to do next.
pub enum ReaderTurn<'a> {
    Open(Box<Stream<'a>>),
    Fetch(Fetch),
}

/// Whether the reader threads run. They are started only when they are first needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// Nothing has waited for storage so far.
    Unneeded,
    /// The next worker to take a turn will start them.
    Wanted,
    Started,
    /// The system would start none.
    Refused,
}

pub struct Scheduler<'a> {
    context: &'a Context<'a>,
    /// Work that no GPU may do: SHA-512, files with no expected digest, and rechecks.
    cpu_only: Pending<'a>,
    /// Work for the CPU or the GPU.
    shared: Pending<'a>,
    lanes: Lanes<'a>,
    pub offload: Offload<'a>,
    pub prefetch: Prefetch,
    pub readers: Readers,
    /// How many files the readers are opening.
    opening: usize,
    /// How many files in a row the readers have opened without waiting.
    cached_streak: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        tasks: &'a Tasks<'a>,
        cpu: &'a Cpu,
        workers: usize,
        gpu_first: bool,
        context: &'a Context<'a>,
    ) -> Self {
        let lanes = Lanes::new(cpu, workers, context);
        Self {
            context,
            cpu_only: Pending::new(&tasks.cpu_only, &[], cpu.lanes(), context),
            shared: Pending::new(&tasks.whole, &tasks.split, cpu.lanes(), context),
            offload: Offload::new(gpu_first, lanes.full_rate()),
            lanes,
            prefetch: Prefetch::new(workers),
            readers: Readers::Unneeded,
            opening: 0,
            cached_streak: 0,
        }
    }

    /// Takes back a stream that still needs work.
    pub fn put(&mut self, stream: Stream<'a>) {
        let task = stream.task;
        if (stream.input()).is_some_and(|input| self.prefetch.add(task.rank, input)) {
            self.note_wait();
        }
        match task.suits_gpu(self.offload.is_first()) && !stream.is_recheck() {
            true => self.shared.push(stream),
            false => self.cpu_only.push(stream),
        }
    }

    /// Notes that a file was slow to open or is not cached, so the next ones probably are too.
    pub fn note_wait(&mut self) {
        self.cached_streak = 0;
        self.set_opener(Opener::Reader);
        self.want_readers();
    }

    /// Asks for the readers to be started. It returns `true` until a worker has taken that turn.
    pub fn want_readers(&mut self) -> bool {
        if self.readers == Readers::Unneeded {
            self.readers = Readers::Wanted;
        }
        self.readers == Readers::Wanted
    }

    fn set_opener(&mut self, opener: Opener) {
        (self.cpu_only.opener, self.shared.opener) = (opener, opener);
    }

    /// Takes back the unfinished streams of `worker`'s turn.
    pub fn end_turn(&mut self, worker: usize, batch: &mut Vec<Stream<'a>>) {
        self.lanes.release(worker);
        batch.drain(..).rev().for_each(|stream| self.put(stream));
    }

    /// Whether [`Self::next_turn`] may return a turn. If this says no, it certainly returns none.
    pub fn has_turn(&self) -> bool {
        let may_take_shared = !self.offload.is_first() || self.offload.has_room();
        self.readers == Readers::Wanted
            || self.offload.has_finished()
            || self.cpu_only.available() > 0
            || may_take_shared && self.shared.available() > 0
            || self.lanes.wanted_read_ahead().is_some()
            || self.shared.is_empty() && self.offload.can_take_back()
            || self.readers == Readers::Refused && self.has_reader_turn()
    }

    /// Fills the empty `batch` for `worker`'s next turn, if there is one now.
    pub fn next_turn(&mut self, worker: usize, batch: &mut Vec<Stream<'a>>) -> Option<Turn<'a>> {
        if self.readers == Readers::Wanted {
            self.readers = Readers::Started;
            return Some(Turn::StartReaders);
        }
        if let Some(states) = self.offload.take_finished(batch) {
            return Some(Turn::Advance(states));
        }
        if self.cpu_only.available() == 0 {
            let longest = self.lanes.time_alone(self.shared.longest());
            let remaining = self.context.remaining();
            if let Some(staging) = (self.offload).take(&mut self.shared, remaining, longest, batch)
            {
                return Some(Turn::Feed(staging));
            }
            if self.shared.is_empty() {
                // Doing the GPU's last work again costs an idle worker nothing, and may end sooner.
                (self.offload.take_back_newest().into_iter()).for_each(|stream| self.put(stream));
            }
        }
        let shared = (!self.offload.is_first()).then_some(&mut self.shared);
        let mut lists = std::iter::once(&mut self.cpu_only).chain(shared);
        if let Some(pending) = lists.find(|pending| pending.available() > 0) {
            let shape = self.lanes.fill(worker, pending, batch);
            // A worker at width 1 is short of time itself, so it does not read for another.
            let ahead = self
                .lanes
                .wanted_read_ahead()
                .filter(|_| shape.width > 1)
                .cloned();
            return Some(Turn::Hash(shape, ahead));
        }
        if let Some(ahead) = self.lanes.wanted_read_ahead() {
            return Some(Turn::ReadAhead(ahead.clone()));
        }
        let refused = self.readers == Readers::Refused;
        refused.then(|| self.next_reader_turn())?.map(Turn::Read)
    }

    /// Whether [`Self::next_reader_turn`] may return a turn. If this says no, it certainly returns
    /// none.
    pub fn has_reader_turn(&self) -> bool {
        let fetching = !self.prefetch.is_idle();
        self.prefetch.has_fetch()
            || self.may_open()
                && (self.cpu_only.has_unopened(fetching) || self.shared.has_unopened(fetching))
    }

    pub fn next_reader_turn(&mut self) -> Option<ReaderTurn<'a>> {
        if let Some(fetch) = self.prefetch.next() {
            return Some(ReaderTurn::Fetch(fetch));
        }
        if !self.may_open() {
            return None;
        }
        let fetching = !self.prefetch.is_idle();
        let stream = (self.cpu_only.pop_unopened(fetching))
            .or_else(|| self.shared.pop_unopened(fetching))?;
        self.opening += 1;
        Some(ReaderTurn::Open(stream.into()))
    }

    fn may_open(&self) -> bool {
        self.opening + self.prefetch.waiting() < MAX_WAITING
            && self.cpu_only.ready() + self.shared.ready() < MAX_READY
    }

    /// Ends a [`ReaderTurn::Open`]. `stream` is what is left to do, and `waited` says whether
    /// opening it waited for storage.
    pub fn opened(&mut self, stream: Option<Stream<'a>>, waited: bool) {
        self.opening -= 1;
        self.cached_streak = if waited { 0 } else { self.cached_streak + 1 };
        if self.cached_streak >= CACHED_STREAK {
            self.set_opener(Opener::Worker);
        }
        stream.into_iter().for_each(|stream| self.put(stream));
    }

    /// Notes that more of the file of `rank` has arrived.
    pub fn resume(&mut self, rank: usize) {
        self.cpu_only.resume(rank);
        self.shared.resume(rank);
    }
}
