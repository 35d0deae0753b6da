//! A simulated GPU, for testing `auto`'s policy with adapters that are fast, slow, late to start,
//! hung or lost.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sha2::block_api::compress256;

use crate::accelerator::{Accelerator, GpuError, Open, Part, STAGING, Staging};
use crate::checkpoints::{Checkpoints, Layout};
use crate::sha256::State;

/// How many staging areas it has.
const CAPACITY: usize = 16;

/// How a simulated adapter fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It never opens, nor says that it cannot.
    HangsAtStart,
    /// It stops answering after this many bytes.
    HangsAfter(u64),
    /// It reports that it is lost after this many bytes.
    LostAfter(u64),
}

/// A simulated adapter. Its answers are right, and come no sooner than its speed allows.
#[derive(Clone, Debug)]
pub struct Simulated {
    /// How long it takes to open.
    pub start: Duration,
    /// The time that each batch takes besides its bytes.
    pub batch_time: Duration,
    /// The bytes a second that it hashes.
    pub rate: f64,
    /// The CPU time that its driver burns, in seconds a gigabyte.
    pub cpu_cost: f64,
    /// How it fails, if it does.
    pub failure: Option<Failure>,
    /// The state at the end of each link, by the state at its start.
    answers: Arc<HashMap<State, State>>,
    /// Staging areas that were allocated before the run.
    memory: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Default for Simulated {
    /// An adapter that opens at once, and is as fast as the thread that computes its answers.
    fn default() -> Self {
        Self {
            start: Duration::ZERO,
            batch_time: Duration::ZERO,
            rate: f64::INFINITY,
            cpu_cost: 0.0,
            failure: None,
            answers: Arc::default(),
            memory: Arc::default(),
        }
    }
}

impl Simulated {
    /// Makes it look up the end state of each link of `list` and not hash it, so that it costs the
    /// CPU as little as a real card does. It would miss damage, so this is only for timing on
    /// generated files.
    pub(crate) fn with_known_links(self, list: &Checkpoints) -> Self {
        let links = 0..Layout::of(list.length()).links();
        let links = links.map(|link| (list.boundary(link), list.boundary(link + 1)));
        let answers = Arc::new(links.collect());
        Self { answers, ..self }
    }

    /// Allocates its memory now. A real driver does that while it starts, and `auto` starts one
    /// only on a run that is long enough to hide the cost. A simulated run has no such minimum.
    pub(crate) fn with_memory(self) -> Self {
        // Unlike zeros, ones make the system provide every page at once.
        let memory = Arc::new(vec![vec![1; STAGING]; CAPACITY].into());
        Self { memory, ..self }
    }

    pub(crate) fn opener(self) -> Open {
        Box::new(move |_| {
            std::thread::sleep(self.start);
            if self.failure == Some(Failure::HangsAtStart) {
                hang();
            }
            Ok(Box::new(Running {
                adapter: self,
                handed_out: 0,
                bytes: 0,
                batches: VecDeque::new(),
            }))
        })
    }
}

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

struct Running {
    adapter: Simulated,
    handed_out: usize,
    bytes: u64,
    /// Each batch's answers, and when they are due.
    batches: VecDeque<(Vec<State>, Instant)>,
}

impl Accelerator for Running {
    fn name(&self) -> &str {
        "simulated"
    }

    fn capacity(&self) -> usize {
        CAPACITY
    }

    fn next_staging(&mut self) -> Option<Staging> {
        let index = Some(self.handed_out).filter(|&index| index < CAPACITY)?;
        self.handed_out += 1;
        let ready = self.adapter.memory.lock().unwrap().pop();
        let memory = Box::new(ready.unwrap_or_else(|| vec![0; STAGING]));
        Some(Staging { index, memory })
    }

    fn submit(&mut self, parts: &mut [Part]) -> Result<(), GpuError> {
        let now = Instant::now();
        let (mut states, mut bytes) = (Vec::new(), 0);
        for part in parts {
            for piece in &part.pieces {
                let known = self.adapter.answers.get(&piece.state);
                let state = states.push_mut(*known.unwrap_or(&piece.state));
                if known.is_none() {
                    let blocks = &part.staging.memory[piece.offset..][..piece.length];
                    compress256(state, blocks.as_chunks().0);
                }
                bytes += piece.length as u64;
            }
        }
        while now.elapsed().as_secs_f64() < self.adapter.cpu_cost * bytes as f64 / 1e9 {
            std::hint::spin_loop();
        }
        self.bytes += bytes;
        let free = self.batches.back().map_or(now, |(_, due)| now.max(*due));
        let work = Duration::from_secs_f64(bytes as f64 / self.adapter.rate);
        (self.batches).push_back((states, free + self.adapter.batch_time + work));
        Ok(())
    }

    fn collect(&mut self) -> Result<Vec<State>, GpuError> {
        let (states, due) = self.batches.pop_front().expect("a batch was submitted");
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        match self.adapter.failure {
            Some(Failure::HangsAfter(bytes)) if self.bytes > bytes => hang(),
            Some(Failure::LostAfter(bytes)) if self.bytes > bytes => {
                Err(GpuError::driver("the device was lost"))
            }
            _ => Ok(states),
        }
    }
}
