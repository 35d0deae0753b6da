//! The scheduler's record of the GPU: its free staging areas, the streams whose pieces it is
//! hashing, and the choice of which it gets next.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::driver::{Done, Driver};
use crate::accelerator::{PART, Part, Piece, Staging};
use crate::checkpoints::SEGMENT;
use crate::schedule::pending::Pending;
use crate::schedule::stream::Stream;
use crate::sha256::{PADDING, State};

/// The most pieces in one part. Without it, one worker would have to open thousands of tiny files.
const MAX_PIECES: usize = 256;

/// The latency that is assumed until one has been measured.
const FIRST_LATENCY: Duration = Duration::from_millis(20);

/// The streams that have a piece in one part.
struct InFlight<'a> {
    streams: Vec<Stream<'a>>,
    filled: Instant,
}

pub struct Offload<'a> {
    /// Whether the CPU leaves to the GPU all that it may take.
    first: bool,
    /// The driver thread, from its start until it fails or the run ends.
    pub driver: Option<Driver>,
    /// Whether the GPU is to get more work.
    pub enabled: bool,
    /// The bytes a second of the whole run, as last measured.
    pub rate: f64,
    /// How long the last part took from being filled to its results.
    pub latency: Option<Duration>,
    pub free: Vec<Staging>,
    /// The parts that the GPU has, by their ids.
    in_flight: BTreeMap<u64, InFlight<'a>>,
    /// The streams of finished parts, with the states that a worker has yet to advance them to.
    finished: Vec<(Vec<Stream<'a>>, Vec<State>)>,
    next_id: u64,
    /// Set once the CPU has begun to take the last work back.
    ending: bool,
}

impl<'a> Offload<'a> {
    pub fn new(first: bool, rate: f64) -> Self {
        Self {
            first,
            driver: None,
            enabled: true,
            rate,
            latency: None,
            free: Vec::new(),
            in_flight: BTreeMap::new(),
            finished: Vec::new(),
            next_id: 0,
            ending: false,
        }
    }

    pub fn is_first(&self) -> bool {
        self.first
    }

    pub fn has_room(&self) -> bool {
        self.driver.is_some() && !self.free.is_empty()
    }

    /// Moves streams from `pending` to `batch`, and returns the staging area to read them into.
    /// The run has `remaining` bytes left, and the longest of `pending` needs `longest` seconds.
    pub fn take(
        &mut self,
        pending: &mut Pending<'a>,
        remaining: u64,
        longest: f64,
        batch: &mut Vec<Stream<'a>>,
    ) -> Option<Staging> {
        let driver = self
            .driver
            .as_ref()
            .filter(|_| self.enabled && !self.ending)?;
        let time_left = remaining as f64 / self.rate;
        // If a stream is long enough to decide when the run ends, this worker should hash that.
        if pending.available() == 0 || !self.first && longest > time_left / 2.0 {
            return None;
        }
        if self.free.is_empty() {
            driver.ask_for_more();
            return None;
        }
        // A GPU lane hashes one segment in each round trip. It gets only streams that it can finish
        // in half of the time left.
        let rounds_at = |latency: Duration| time_left / 2.0 / latency.as_secs_f64();
        let rounds = (self.latency).map_or(rounds_at(FIRST_LATENCY).max(1.0), rounds_at);
        let limit = (rounds as u64).saturating_mul(SEGMENT as u64);
        let mut room = PART + PADDING;
        while room >= SEGMENT + PADDING && batch.len() < MAX_PIECES {
            let stream = match self.first {
                true => pending.pop_longest(SEGMENT as u64),
                false => pending.pop_short(limit),
            };
            let Some(stream) = stream else { break };
            room = match stream.will_split() {
                true => 0,
                false => room - stream.room(SEGMENT),
            };
            batch.push(stream);
        }
        (!batch.is_empty()).then(|| self.free.pop())?
    }

    /// Sends one piece of each stream to the GPU. If the GPU is no longer in use, it returns the
    /// streams.
    pub fn send(
        &mut self,
        staging: Staging,
        pieces: Vec<Piece>,
        streams: Vec<Stream<'a>>,
        filled: Instant,
    ) -> Vec<Stream<'a>> {
        let Some(driver) = self.driver.as_ref().filter(|_| !streams.is_empty()) else {
            self.free.push(staging);
            return streams;
        };
        let id = self.next_id;
        self.next_id += 1;
        driver.send(Part {
            id,
            filled,
            staging,
            pieces,
        });
        self.in_flight.insert(id, InFlight { streams, filled });
        Vec::new()
    }

    /// Takes in a part's results. They are dropped if the CPU has taken its streams back.
    pub fn receive(&mut self, done: Done) {
        let Done { part, states } = done;
        self.latency = Some(part.filled.elapsed());
        self.free.push(part.staging);
        if let Some(sent) = self.in_flight.remove(&part.id) {
            self.finished.push((sent.streams, states));
        }
    }

    pub fn has_finished(&self) -> bool {
        !self.finished.is_empty()
    }

    pub fn take_finished(&mut self, batch: &mut Vec<Stream<'a>>) -> Option<Vec<State>> {
        let (streams, states) = self.finished.pop()?;
        batch.extend(streams);
        Some(states)
    }

    pub fn can_take_back(&self) -> bool {
        !self.first && !self.in_flight.is_empty()
    }

    /// Takes back the streams that the GPU would finish last, and gives it no more.
    pub fn take_back_newest(&mut self) -> Vec<Stream<'a>> {
        let newest = self
            .can_take_back()
            .then(|| self.in_flight.pop_last())
            .flatten();
        self.ending |= newest.is_some();
        newest.map(|(_, sent)| sent.streams).unwrap_or_default()
    }

    /// Takes back the streams that the GPU has held for `age` or longer.
    pub fn take_back_older_than(&mut self, age: Duration) -> Vec<Stream<'a>> {
        let overdue = (self.in_flight).extract_if(.., |_, sent| sent.filled.elapsed() >= age);
        overdue.flat_map(|(_, sent)| sent.streams).collect()
    }

    /// Leaves all that remains to the CPU, and returns the streams that the GPU held.
    pub fn shut_down(&mut self) -> Vec<Stream<'a>> {
        // The driver thread outlives its handle, so it is the one that frees the staging memory.
        self.free.clear();
        (self.first, self.driver) = (false, None);
        self.take_back_older_than(Duration::ZERO)
    }
}
