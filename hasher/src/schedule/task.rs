//! The files of a run, each once, sorted by how they will be hashed.

use std::cmp::Reverse;
use std::ops::Range;

use crate::checkpoints::SEGMENT;
use crate::read::{self, Fault, Location, Stamp, Waits};
use crate::verdict::Digest;

/// Files up to this length cannot delay the end of a run, so they go in the disk's order, not by
/// length.
const SHORT_FILE: u64 = 1 << 20;

/// The caller's request to hash one regular file.
pub struct Query<'a> {
    /// The caller's number for it.
    pub index: usize,
    pub location: Location<'a>,
    pub stamp: Stamp,
    pub expected: Option<Digest<'a>>,
    /// Whether the store seems to hold checkpoints for the expected digest.
    pub has_checkpoints: bool,
}

impl Query<'_> {
    fn wants_sha512(&self) -> bool {
        matches!(self.expected, Some(Digest::Sha512(_)))
    }
}

/// What hashing a file showed.
pub enum Outcome {
    Sha256 {
        digest: [u8; 32],
        damage: Option<Damage>,
    },
    Sha512([u8; 64]),
    Failed(Fault),
}

/// Where a file disagrees with the checkpoints of the digest `against`.
pub struct Damage {
    pub against: [u8; 32],
    pub ranges: Vec<Range<u64>>,
}

/// One pass over one file. It answers all the queries that name that file.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub queries: &'a [Query<'a>],
    /// Its place in the order of all the tasks of the run. The longest file has rank 0.
    pub rank: usize,
}

impl<'a> Task<'a> {
    pub fn stamp(self) -> &'a Stamp {
        &self.queries[0].stamp
    }

    pub fn length(self) -> u64 {
        self.stamp().length
    }

    pub fn location(self) -> Location<'a> {
        self.queries[0].location
    }

    /// Reads a file of one piece in one step. If it has been replaced since it was looked up, the
    /// new file can answer for its own path but not for the old file's other names, so then that is
    /// checked.
    pub fn read_whole(self, buffer: &mut [u8], waits: &mut Waits) -> Result<(), Fault> {
        let has_other_names = self.queries.len() > 1;
        read::read_whole(
            self.location(),
            self.stamp(),
            has_other_names,
            buffer,
            waits,
        )
    }

    /// The SHA-256 that the first query expects. Any others are compared with the outcome
    /// afterwards.
    pub fn expected(self) -> Option<&'a [u8; 32]> {
        match self.queries[0].expected {
            Some(Digest::Sha256(digest)) => Some(digest),
            _ => None,
        }
    }

    pub fn wants_sha512(self) -> bool {
        self.queries[0].wants_sha512()
    }

    pub fn has_checkpoints(self) -> bool {
        self.queries[0].has_checkpoints
    }

    /// Whether a GPU may hash it. Nothing would catch a GPU's mistake in a file with no expected
    /// digest, so that goes only to a GPU that the user `asked_for`.
    pub fn suits_gpu(self, asked_for: bool) -> bool {
        self.expected().is_some() || asked_for && !self.wants_sha512()
    }
}

/// The tasks of a run. Each list has its longest files first.
#[derive(Default)]
pub struct Tasks<'a> {
    /// No GPU may hash these.
    pub cpu_only: Vec<Task<'a>>,
    /// Hashed from start to end as one stream.
    pub whole: Vec<Task<'a>>,
    /// Split at their checkpoints.
    pub split: Vec<Task<'a>>,
}

impl<'a> Tasks<'a> {
    /// Sorts `queries`, and makes one task of all those that need the same pass over the same
    /// file.
    pub fn plan(queries: &'a mut [Query<'_>], gpu_asked_for: bool) -> Self {
        let pass = |query: &Query<'_>| {
            let class = match query.stamp.length {
                length if length <= SEGMENT as u64 => 0,
                length => length.max(SHORT_FILE),
            };
            (Reverse(class), query.stamp, query.wants_sha512())
        };
        queries.sort_unstable_by_key(|query| (pass(query), query.index));
        let mut tasks = Self::default();
        for (rank, queries) in queries.chunk_by(|a, b| pass(a) == pass(b)).enumerate() {
            let task = Task { queries, rank };
            let list = match (task.suits_gpu(gpu_asked_for), task.has_checkpoints()) {
                (false, _) => &mut tasks.cpu_only,
                (true, false) => &mut tasks.whole,
                (true, true) => &mut tasks.split,
            };
            list.push(task);
        }
        tasks
    }

    pub fn all(&self) -> impl Iterator<Item = &Task<'a>> {
        self.cpu_only.iter().chain(&self.whole).chain(&self.split)
    }
}
