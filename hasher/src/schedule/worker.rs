//! A worker thread: it keeps a kernel's lanes full, refilling each as its stream ends, and takes
//! its turn at feeding the GPU.

use std::collections::VecDeque;
use std::ops::Range;

use super::context::{Context, Progress};
use super::lanes::Shape;
use super::queue::Queue;
use super::scheduler::{Readers, Scheduler, Turn};
use super::stream::{Side, Stream};
use super::{offload, reader};
use crate::cpu::{Cpu, Kernel, MAX_LANES};
use crate::read::{Buffer, Waits};
use crate::sha256::{Block, State};
use crate::work::Work;

/// A stream whose next piece is ready to be hashed.
struct Lane<'a> {
    stream: Stream<'a>,
    /// It holds the piece, unless that is mapped.
    buffer: Buffer,
    is_mapped: bool,
    /// The part of the piece still to be hashed.
    pending: Range<usize>,
    state: State,
    /// How many more bytes the stream gets in this turn, this piece included.
    allowance: u64,
}

pub struct Worker<'a> {
    cpu: &'a Cpu,
    context: &'a Context<'a>,
    lanes: Vec<Lane<'a>>,
    spare: Vec<Buffer>,
    work: Work,
}

/// Works until the run ends. `start_readers` returns whether it started any.
pub fn run<'a>(
    me: usize,
    cpu: &'a Cpu,
    queue: &Queue<'a>,
    start_readers: &dyn Fn() -> bool,
) -> Work {
    let _guard = queue.abort_on_panic();
    let mut worker = Worker::new(cpu, queue.context);
    let mut batch = Vec::new();
    while let Some(turn) = queue.next_turn(me, &mut batch) {
        let mut waits = Waits::start();
        match turn {
            Turn::Hash(shape, ahead) => {
                ahead.inspect(|ahead| ahead.fill());
                worker.hash(&mut batch, &shape, &mut waits);
            }
            Turn::ReadAhead(ahead) => ahead.fill(),
            Turn::Feed(staging) => offload::feed(staging, &mut batch, &mut waits, queue),
            Turn::Advance(states) => {
                worker.work.gpu_bytes += offload::advance(states, &mut batch, queue.context);
            }
            Turn::StartReaders if start_readers() => {}
            Turn::StartReaders => queue.update(|scheduler| scheduler.readers = Readers::Refused),
            Turn::Read(turn) => reader::perform(turn, queue),
        }
        if waits.any() {
            queue.update(Scheduler::note_wait);
        }
    }
    worker.work
}

impl<'a> Worker<'a> {
    pub fn new(cpu: &'a Cpu, context: &'a Context<'a>) -> Self {
        Self {
            cpu,
            context,
            lanes: Vec::new(),
            spare: Vec::new(),
            work: Work::default(),
        }
    }

    /// Gives each stream its turn, and leaves the unfinished ones in `batch`.
    pub fn hash(&mut self, batch: &mut Vec<Stream<'a>>, shape: &Shape, waits: &mut Waits) {
        // Read together, the expected digests reach the CPU's cache in the time that each would
        // take between two system calls.
        for stream in &*batch {
            std::hint::black_box(stream.task.expected().copied());
        }
        let mut waiting: VecDeque<_> = batch.drain(..).map(|it| (it, shape.bytes)).collect();
        let mut hashed = 0;
        loop {
            while self.lanes.len() < shape.width
                && let Some((stream, allowance)) = waiting.pop_front()
            {
                batch.extend(self.load(stream, allowance, waits));
            }
            if self.lanes.is_empty() {
                break;
            }
            self.hash_until_a_piece_ends();
            while let Some(at) = self.lanes.iter().position(|lane| lane.pending.is_empty()) {
                let lane = self.lanes.swap_remove(at);
                self.spare.push(lane.buffer);
                if lane.is_mapped && lane.stream.mapping_failed() {
                    // The stream has not moved, and will read this piece.
                    waiting.push_front((lane.stream, lane.allowance));
                    continue;
                }
                let piece = lane.stream.piece() as u64;
                hashed += piece;
                match lane.stream.advance(lane.state, Side::Cpu, self.context) {
                    // A recheck needs a permit from the scheduler before it can be opened.
                    Some(stream) if lane.allowance > piece && !stream.is_unopened() => {
                        waiting.push_front((stream, lane.allowance - piece));
                    }
                    left => batch.extend(left),
                }
            }
        }
        self.work.cpu_bytes += hashed;
        self.context.report(Progress::Hashed(hashed));
    }

    /// Puts the next piece of `stream` in a lane. If it cannot, it returns what is left to do.
    fn load(
        &mut self,
        mut stream: Stream<'a>,
        allowance: u64,
        waits: &mut Waits,
    ) -> Option<Stream<'a>> {
        // Once storage has been slow, the readers open the other files, many at once.
        if waits.any() && stream.is_unopened() {
            return Some(stream);
        }
        let piece = self.context.piece;
        let mut buffer = self.spare.pop().unwrap_or_else(|| Buffer::new(piece));
        let was_read = stream.take_read_ahead(&mut buffer, self.context);
        let is_mapped = !was_read && stream.map_piece(piece);
        let read = match was_read || is_mapped {
            true => Ok(Some(stream.piece())),
            false => stream.read(&mut buffer, piece, waits, self.context),
        };
        let Ok(Some(length)) = read else {
            self.spare.push(buffer);
            return match read {
                Err(fault) => stream.abandon(fault, self.context),
                Ok(_) => Some(stream),
            };
        };
        if stream.task.wants_sha512() {
            self.work.kernels.insert(Kernel::Portable);
        }
        self.lanes.push(Lane {
            state: stream.state(),
            stream,
            buffer,
            is_mapped,
            pending: 0..length,
            allowance,
        });
        None
    }

    /// Advances all the lanes together, by as many bytes as the shortest has left.
    fn hash_until_a_piece_ends(&mut self) {
        let shortest = self.lanes.iter().map(|lane| lane.pending.len()).min();
        let Some(length) = shortest.filter(|&length| length > 0) else {
            return;
        };
        let count = self.lanes.len();
        let mut states = [State::default(); MAX_LANES];
        let mut blocks: [&[Block]; MAX_LANES] = [&[]; MAX_LANES];
        for (at, lane) in self.lanes.iter().enumerate() {
            states[at] = lane.state;
            let piece = match lane.is_mapped {
                true => lane.stream.mapped_piece(),
                false => &lane.buffer,
            };
            blocks[at] = piece[lane.pending.start..][..length].as_chunks().0;
        }
        (self.cpu).compress(
            &mut states[..count],
            &blocks[..count],
            &mut self.work.kernels,
        );
        for (lane, state) in self.lanes.iter_mut().zip(states) {
            lane.state = state;
            lane.pending.start += length;
        }
    }
}
