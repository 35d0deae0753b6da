//! Timing a batch's upload and its hashing separately.

use std::time::{Duration, Instant};

use wgpu::CommandEncoder;

use super::{Gpu, Session};
use crate::accelerator::{Accelerator, GpuError, PART, Part, Piece};
use crate::checkpoints::SEGMENT;

/// A stage is timed this many times, but not begun again after `REPEAT_TIME`.
const REPEATS: usize = 6;
const REPEAT_TIME: Duration = Duration::from_millis(500);

/// The best times of one batch of 64 KiB links, each stage alone.
#[derive(Clone, Copy, Debug)]
pub struct Stages {
    /// The size of the batch.
    pub bytes: u64,
    /// The time to copy it from the host's memory to the device's. Only [`Upload::Copy`] has
    /// anything to do here.
    ///
    /// [`Upload::Copy`]: super::Upload::Copy
    pub upload: Duration,
    /// The time to hash it.
    pub kernel: Duration,
}

impl Stages {
    /// Times `gpu` on `links` links, or on as many as it has room for.
    pub fn of(gpu: &Gpu, links: usize) -> Result<Self, GpuError> {
        let mut session = Session::new(gpu, (links * SEGMENT) as u64)?;
        let mut random = fastrand::Rng::with_seed(1);
        let mut parts = Vec::new();
        for first in (0..links).step_by(PART / SEGMENT) {
            let Some(mut staging) = session.next_staging() else {
                break;
            };
            random.fill(&mut staging.memory);
            let piece = |offset| Piece {
                state: Default::default(),
                offset,
                length: SEGMENT,
            };
            let offsets = (0..PART).step_by(SEGMENT).take(links - first);
            parts.push(Part {
                id: 0,
                filled: Instant::now(),
                staging,
                pieces: offsets.map(piece).collect(),
            });
        }
        let (jobs, used) = session.stage(&mut parts);
        gpu.guard(|| {
            Ok(Self {
                bytes: (jobs.len() * SEGMENT) as u64,
                upload: best(gpu, |encoder| session.upload(&used, encoder))?,
                kernel: best(gpu, |encoder| drop(session.dispatch(&jobs, encoder)))?,
            })
        })
    }
}

fn best(gpu: &Gpu, record: impl Fn(&mut CommandEncoder)) -> Result<Duration, GpuError> {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    for _ in (0..REPEATS).take_while(|&repeat| repeat == 0 || start.elapsed() < REPEAT_TIME) {
        let began = Instant::now();
        gpu.wait(gpu.encode(&record)?.1)?;
        best = best.min(began.elapsed());
    }
    Ok(best)
}
