//! The unit of work: a run of a file's bytes, and the state reached so far.
//!
//! Every back end drives a stream the same way: [`Stream::read`] a piece, compress it from
//! [`Stream::state`], and [`Stream::advance`] to the end state. Until then the stream has not
//! moved, so a back end that fails can hand it to another.

mod outcome;
mod reading;

use std::sync::Arc;

use sha2::Sha512;

use super::budget::Permit;
use super::chain::Chain;
use super::context::Context;
use super::task::{Damage, Task};
use crate::checkpoints::Recorder;
use crate::read::{Input, Mapping, ReadAhead};
use crate::sha256::{INITIAL_STATE, State};

/// The hardware that hashed a piece.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Cpu,
    Gpu,
}

pub struct Stream<'a> {
    pub task: Task<'a>,
    offset: u64,
    end: u64,
    /// How many of the file's bytes the present piece holds.
    piece: usize,
    state: State,
    role: Role,
    source: Source,
    /// The mapping that the last piece lay in. The next one probably does too.
    mapping: Option<Arc<Mapping>>,
    /// The file's share of the budget. A file of one piece needs none, as it is opened, read and
    /// closed in one step.
    pub permit: Option<Arc<Permit<'a>>>,
}

/// Where a stream's bytes come from.
#[derive(Clone)]
enum Source {
    Unopened,
    Open(Arc<Input>),
    /// All of a file of one piece, which a reader has read.
    Loaded(Vec<u8>),
}

/// What a stream computes.
enum Role {
    /// A file from its first byte to its last.
    Whole(Whole),
    Sha512(Box<Sha512>),
    /// One link or several in a row, of which `recorded` have ended.
    Links {
        chain: Arc<Chain>,
        recorded: usize,
    },
}

#[derive(Default)]
struct Whole {
    read_ahead: Option<Arc<ReadAhead>>,
    recorder: Option<Recorder>,
    touched_by_gpu: bool,
    /// Whether this pass checks a mismatch that links or a GPU found. It runs on the CPU alone.
    recheck: bool,
    /// In a recheck, the links that did not match.
    damage: Option<Box<Damage>>,
}

impl<'a> Stream<'a> {
    pub fn new(task: Task<'a>) -> Self {
        Self {
            task,
            offset: 0,
            end: task.length(),
            piece: 0,
            state: INITIAL_STATE,
            role: match task.wants_sha512() {
                true => Role::Sha512(Box::default()),
                false => Role::Whole(Whole::default()),
            },
            source: Source::Unopened,
            mapping: None,
            permit: None,
        }
    }

    pub fn remaining(&self) -> u64 {
        self.end - self.offset
    }

    /// How many of the file's bytes the piece just read holds.
    pub fn piece(&self) -> usize {
        self.piece
    }

    /// The state to compress the piece just read from.
    pub fn state(&self) -> State {
        self.state
    }

    pub fn input(&self) -> Option<&Arc<Input>> {
        match &self.source {
            Source::Open(input) => Some(input),
            _ => None,
        }
    }

    pub fn is_unopened(&self) -> bool {
        matches!(self.source, Source::Unopened)
    }

    /// Whether it will turn into links when it is opened, and those may fill many turns.
    pub fn will_split(&self) -> bool {
        self.is_unopened() && self.task.has_checkpoints() && !self.is_recheck()
    }

    pub fn is_links(&self) -> bool {
        matches!(self.role, Role::Links { .. })
    }

    pub fn is_recheck(&self) -> bool {
        matches!(&self.role, Role::Whole(whole) if whole.recheck)
    }

    /// Whether its next piece has yet to arrive from storage.
    pub fn is_stalled(&self) -> bool {
        (self.input()).is_some_and(|it| !it.is_cached() && it.arrived() <= self.offset)
    }

    /// Splits off the first `bytes`, rounded up to the end of a link, unless nothing would be left.
    pub fn split_off_links(&mut self, bytes: u64) -> Option<Self> {
        let Role::Links { chain, recorded } = &mut self.role else {
            return None;
        };
        let last = chain.layout.link_at(self.offset + bytes - 1);
        let end = Some(chain.layout.range(last).end).filter(|&end| end < self.end)?;
        let front = Self {
            end,
            role: Role::Links {
                chain: chain.clone(),
                recorded: std::mem::take(recorded),
            },
            source: self.source.clone(),
            mapping: None,
            permit: self.permit.clone(),
            ..*self
        };
        (self.offset, self.state) = (end, chain.list.boundary(last + 1));
        Some(front)
    }

    /// The bytes that one lane must hash in a row: the rest of the file, or of the present link.
    pub fn serial_bytes(&self) -> u64 {
        match &self.role {
            Role::Links { chain, .. } => {
                chain.layout.range(chain.layout.link_at(self.offset)).end - self.offset
            }
            _ => self.remaining(),
        }
    }

    /// Moves past the piece just read, which ended in `state`. Returns what is left to do: this
    /// stream, a recheck of its file, or nothing.
    pub fn advance(mut self, state: State, side: Side, context: &Context<'_>) -> Option<Self> {
        let start = self.offset;
        (self.input()).inspect(|input| input.release(start, self.piece));
        (self.offset, self.state) = (start + self.piece as u64, state);
        let ended = self.offset == self.end;
        match &mut self.role {
            Role::Whole(whole) => {
                whole.touched_by_gpu |= side == Side::Gpu;
                if let Some(recorder) = whole.recorder.as_mut().filter(|_| !ended) {
                    recorder.note(self.offset, state);
                }
            }
            Role::Links { chain, recorded } => {
                let link = chain.layout.link_at(start);
                if self.offset == chain.layout.range(link).end {
                    chain.record(link, Some(state));
                    *recorded += 1;
                    self.state = chain.list.boundary(link + 1);
                }
            }
            Role::Sha512(_) => {}
        }
        match ended {
            true => self.conclude(context),
            false => Some(self),
        }
    }
}
