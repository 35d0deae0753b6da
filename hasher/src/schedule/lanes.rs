//! Which streams each core gets for its next turn. The cost of a choice does not grow with the
//! number of cores: it needs only their total rate, and the load of the one with the longest
//! stream.

use std::sync::Arc;

use super::context::Context;
use super::pending::Pending;
use super::stream::Stream;
use super::width::{self, Load};
use crate::checkpoints::SEGMENT;
use crate::cpu::{Cpu, MAX_LANES};
use crate::read::ReadAhead;

/// The bytes that a lane hashes in one turn. Past `WORKERS_AT_MIN_TURN` workers they grow, up to
/// `MAX_TURN`, so that the queue is locked no more often in all.
const MIN_TURN: u64 = 256 << 10;
const MAX_TURN: u64 = 4 << 20;
const WORKERS_AT_MIN_TURN: u64 = 8;

/// Opening and closing a file takes about as long as hashing this many bytes.
const OPENING: u64 = 16 << 10;

/// How to hash a batch: its streams in order, `width` at a time, and up to `bytes` of each.
pub struct Shape {
    pub width: usize,
    pub bytes: u64,
}

/// The worker that holds the longest stream, which decides when the run ends.
struct Leader {
    worker: usize,
    width: usize,
    /// The bytes left in each lane's first stream, longest first.
    lanes: [u64; MAX_LANES],
    /// Its read-ahead, if it hashes that stream alone.
    read_ahead: Option<Arc<ReadAhead>>,
}

pub struct Lanes<'a> {
    cpu: &'a Cpu,
    context: &'a Context<'a>,
    /// Each worker's width. An idle one counts as 1, since it would take at least one stream.
    widths: Vec<usize>,
    total_rate: f64,
    leader: Option<Leader>,
}

impl<'a> Lanes<'a> {
    pub fn new(cpu: &'a Cpu, workers: usize, context: &'a Context<'a>) -> Self {
        Self {
            cpu,
            context,
            widths: vec![1; workers],
            total_rate: workers as f64 * width::rate(cpu, 1),
            leader: None,
        }
    }

    /// The bytes a second that all the workers should reach together.
    pub fn full_rate(&self) -> f64 {
        width::rate(self.cpu, self.cpu.lanes()) * self.widths.len() as f64
    }

    /// The least time, in seconds, that one stream of `bytes` takes.
    pub fn time_alone(&self, bytes: u64) -> f64 {
        bytes as f64 / width::rate(self.cpu, 1)
    }

    /// The leader's read-ahead, if it needs to be filled.
    pub fn wanted_read_ahead(&self) -> Option<&Arc<ReadAhead>> {
        let ahead = self.leader.as_ref()?.read_ahead.as_ref();
        ahead.filter(|ahead| ahead.is_running_low())
    }

    /// Notes that `worker` has ended its turn.
    pub fn release(&mut self, worker: usize) {
        self.set_width(worker, 1);
        self.leader.take_if(|leader| leader.worker == worker);
    }

    /// Moves `worker`'s next streams from `pending`, which has some, to `batch`.
    pub fn fill(
        &mut self,
        worker: usize,
        pending: &mut Pending<'a>,
        batch: &mut Vec<Stream<'a>>,
    ) -> Shape {
        let mut set_aside = Vec::new();
        while pending.available() > self.cpu.lanes()
            && self.leader_would_take(pending.longest(), set_aside.len())
        {
            set_aside.extend(pending.pop_longest(MIN_TURN));
        }
        let load = Load {
            longest_here: pending.longest(),
            longest_elsewhere: self.leader.as_ref().map_or(0, |leader| leader.lanes[0]),
            total: self.context.remaining(),
            rate_elsewhere: self.total_rate - width::rate(self.cpu, 1),
            available: pending.available(),
        };
        let width = width::width(self.cpu, &load);
        // The lead passes only to a stream that is clearly longer. Streams of about one length
        // would keep swapping it, and each swap throws away what was read ahead.
        let leads = load.longest_here > load.longest_elsewhere + load.longest_elsewhere / 16;
        // A leader at width 1 takes short turns, since a worker is woken to read for it only
        // between them.
        let bytes = match leads && width == 1 {
            true => MIN_TURN,
            false => self.turn(width),
        };
        let mut room = width as u64 * bytes;
        while room > 0
            && let Some(stream) = pending.pop_longest(bytes)
        {
            room = match stream.will_split() {
                true => 0,
                false => room.saturating_sub(stream.remaining().clamp(OPENING, bytes)),
            };
            batch.push(stream);
        }
        (set_aside.into_iter().rev()).for_each(|stream| pending.push(stream));

        self.set_width(worker, width);
        let lone = leads && width == 1;
        (batch.iter_mut().skip(lone.into())).for_each(Stream::stop_read_ahead);
        if leads {
            let first = batch.first_mut().filter(|_| lone);
            self.leader = Some(Leader {
                worker,
                width,
                read_ahead: first.and_then(|stream| stream.start_read_ahead(self.context)),
                lanes: std::array::from_fn(|lane| batch.get(lane).map_or(0, Stream::remaining)),
            });
        }
        Shape { width, bytes }
    }

    /// Turns shorten towards the end of a run, so that the workers finish together.
    fn turn(&self, width: usize) -> u64 {
        let workers = self.widths.len() as u64;
        let usual = (MIN_TURN * workers / WORKERS_AT_MIN_TURN).clamp(MIN_TURN, MAX_TURN);
        let share = self.context.remaining() / (2 * workers * width as u64);
        usual.min(share).max(1).next_multiple_of(SEGMENT as u64)
    }

    /// Whether to leave a stream of `length` bytes for the leader's next turn, after `already_left`
    /// others. The leader runs narrow for the sake of its longest stream, so its lanes are the
    /// fastest. If one of them holds a much shorter stream, this one makes better use of it, and
    /// this worker can go wide.
    fn leader_would_take(&self, length: u64, already_left: usize) -> bool {
        self.leader.as_ref().is_some_and(|it| {
            let lesser = (it.lanes[..it.width].iter()).filter(|&&held| held < length - length / 8);
            it.width < self.cpu.lanes() && it.lanes[0] >= length && lesser.count() > already_left
        })
    }

    fn set_width(&mut self, worker: usize, width: usize) {
        let before = std::mem::replace(&mut self.widths[worker], width);
        self.total_rate += width::rate(self.cpu, width) - width::rate(self.cpu, before);
    }
}
