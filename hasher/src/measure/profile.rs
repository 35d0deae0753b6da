//! The measurements for tuning a GPU: each stage alone, and each tuning from files to verdicts.

use std::io;
use std::time::Duration;

use super::{Bench, Feeding, Workload};
use crate::{Backend, Gpu, Hasher, Stages, Tuning, Upload};

/// The batches that are timed, in links of 64 KiB, until one takes longer than `SLOW_BATCH`.
const BATCHES: [usize; 5] = [64, 256, 1024, 4096, 16384];
const SLOW_BATCH: Duration = Duration::from_millis(100);

const WORKGROUPS: [u32; 4] = [32, 64, 128, 256];

/// The sizes of staging memory that are tried, as eighths of the default.
const STAGING_EIGHTHS: [usize; 3] = [1, 4, 16];

/// The measurements of one GPU.
#[derive(Clone, Debug)]
pub struct Profile {
    /// One link alone. No batch can be quicker.
    pub lane: Stages,
    /// Batches of growing size, copied from the host's memory to the device's.
    pub batches: Vec<Stages>,
    /// One of those batches, with each size of workgroup.
    pub workgroups: Vec<(u32, Stages)>,
    /// The default tuning first, and then others.
    pub trials: Vec<Trial>,
}

/// One tuning's result for the large file with checkpoints, on the GPU alone.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// The tuning that was tried.
    pub tuning: Tuning,
    /// The bytes a second from the page cache to the verdict.
    pub rate: f64,
    /// What one thread spent on feeding it.
    pub feeding: Feeding,
}

impl Profile {
    /// Measures `gpu`, in about fourteen times `budget` besides compiling its shaders.
    pub fn of(gpu: &Gpu, bench: &Bench, budget: Duration) -> io::Result<Self> {
        let tuned = |tuning| gpu.tuned(tuning).map_err(io::Error::other);
        let stages = |tuning, links| Stages::of(&tuned(tuning)?, links).map_err(io::Error::other);
        let usual = gpu.tuning();
        let copying = Tuning {
            upload: Upload::Copy,
            staging_bytes: 1 << 30,
            ..usual
        };

        let (mut batches, mut typical) = (Vec::new(), BATCHES[0]);
        for links in BATCHES {
            if batches.push_mut(stages(copying, links)?).kernel > SLOW_BATCH {
                break;
            }
            typical = links.min(BATCHES[3]);
        }
        // Past the adapter's limit, a batch is the same as the one before.
        batches.dedup_by_key(|batch| batch.bytes);
        let with_workgroup = |workgroup| {
            let tuning = Tuning {
                workgroup,
                ..copying
            };
            Ok((workgroup, stages(tuning, typical)?))
        };

        let other_uploads = (Upload::ALL.into_iter().filter(|&it| it != usual.upload))
            .map(|upload| Tuning { upload, ..usual });
        let other_sizes = STAGING_EIGHTHS.map(|eighths| Tuning {
            staging_bytes: usual.staging_bytes / 8 * eighths,
            ..usual
        });
        let tunings = [usual].into_iter().chain(other_uploads).chain(other_sizes);
        let trial = |tuning| {
            let gpu = tuned(tuning)?;
            let mut hasher = Hasher {
                backend: Backend::Gpu(gpu.clone()),
                ..Hasher::default()
            };
            let rate = bench.rate(&mut hasher, Workload::LargeAgain, budget)?;
            // On a small sample, the start of a run would weigh more than its bytes.
            let time = if tuning == usual { budget } else { budget / 3 };
            let sample = bench.sample_for(rate, time);
            Ok(Trial {
                tuning,
                rate,
                feeding: sample.feeding(Backend::Gpu(gpu))?,
            })
        };
        Ok(Self {
            lane: stages(copying, 1)?,
            workgroups: (WORKGROUPS.into_iter().map(with_workgroup)).collect::<io::Result<_>>()?,
            trials: tunings.map(trial).collect::<io::Result<_>>()?,
            batches,
        })
    }
}
