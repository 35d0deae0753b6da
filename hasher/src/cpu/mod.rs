//! The dispatcher: it tests and times the kernels, then runs the fastest for each number of
//! streams.

#[cfg(target_arch = "aarch64")]
mod arm_sha2;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod fence;
mod kernel;
mod portable;
#[cfg(target_arch = "x86_64")]
mod prefetch;
#[cfg(target_arch = "x86_64")]
mod sha_ni;
#[cfg(target_arch = "x86_64")]
mod wide;

use std::collections::BTreeSet;
use std::time::Instant;

use kernel::Compress;
pub use kernel::{Kernel, KernelError};

use crate::sha256::{BLOCK, Block, State};

/// The most streams that any kernel hashes at once.
pub const MAX_LANES: usize = 16;

/// The test of a kernel hashes only this many blocks in each lane, since every run pays for it.
const TRIAL_BLOCKS: usize = 48;
/// The best of this many timings is kept, since an interrupt can spoil one.
const TRIALS: usize = 8;

/// A kernel at one width.
#[derive(Clone, Copy, Debug)]
struct Setup {
    kernel: Kernel,
    compress: Compress,
    width: usize,
    /// Seconds to advance every lane by one byte.
    seconds: f64,
}

/// The kernels that this CPU may use, each tested against the reference and timed.
#[derive(Clone, Debug)]
pub struct Cpu {
    /// Entry `n - 1` is the fastest way to hash `n` streams: the setup that takes the first of
    /// them, and the seconds that all `n` need for one byte each.
    plans: Vec<(Setup, f64)>,
}

impl Cpu {
    /// Uses whichever kernels are fastest here. Finding out takes about a millisecond.
    pub fn detect() -> Self {
        let usable = Kernel::ALL
            .into_iter()
            .filter_map(|kernel| setups(kernel).ok());
        let mut setups: Vec<Setup> = usable.flatten().collect();
        // `sha2` uses the SHA extensions too, so on one stream the two kernels tie. This handicap
        // keeps noise from choosing between them.
        setups
            .iter_mut()
            .filter(|it| it.kernel == Kernel::Portable)
            .for_each(|it| it.seconds *= 1.15);
        Self::with(&setups)
    }

    /// Uses `kernel` for everything.
    pub fn only(kernel: Kernel) -> Result<Self, KernelError> {
        Ok(Self::with(&setups(kernel)?))
    }

    /// A kernel of [`MAX_LANES`] lanes that does nothing, for measuring everything but the hashing.
    pub(crate) fn no_op() -> Self {
        Self::with(&[Setup {
            kernel: Kernel::Portable,
            compress: |_, _| {},
            width: MAX_LANES,
            seconds: 1e-9,
        }])
    }

    /// Finds the fastest combination of `setups` for each number of streams.
    fn with(setups: &[Setup]) -> Self {
        let mut plans: Vec<(Setup, f64)> = Vec::new();
        for streams in 1..=MAX_LANES {
            let options = setups.iter().map(|&setup| {
                let rest = streams
                    .checked_sub(setup.width + 1)
                    .map_or(0.0, |at| plans[at].1);
                (setup, setup.seconds + rest)
            });
            let best = options.min_by(|a, b| a.1.total_cmp(&b.1));
            plans.push(best.expect("the portable kernel is always usable"));
        }
        // More streams than the fastest setup has lanes would only wait for their turn.
        let rate = |setup: &&Setup| setup.width as f64 / setup.seconds;
        let best = setups.iter().max_by(|a, b| rate(a).total_cmp(&rate(b)));
        plans.truncate(best.map_or(1, |setup| setup.width));
        Self { plans }
    }

    /// How many streams a core should hash at once to be at its fastest.
    pub fn lanes(&self) -> usize {
        self.plans.len()
    }

    /// The kernel that takes the first of `streams` streams, for `streams` in `1..=lanes()`.
    pub fn kernel_for(&self, streams: usize) -> Kernel {
        self.plans[streams - 1].0.kernel
    }

    /// The bytes a second that one core hashes from its cache, over `streams` streams.
    pub fn rate(&self, streams: usize) -> f64 {
        streams as f64 / self.plans[streams - 1].1
    }

    /// Advances each state over its lane of blocks, and adds the kernels that ran to `used`.
    pub(crate) fn compress(
        &self,
        mut states: &mut [State],
        mut lanes: &[&[Block]],
        used: &mut BTreeSet<Kernel>,
    ) {
        assert_eq!(states.len(), lanes.len());
        assert!(lanes.iter().all(|lane| lane.len() == lanes[0].len()));
        while !lanes.is_empty() {
            let (setup, _) = self.plans[lanes.len() - 1];
            let width = setup.width.min(lanes.len());
            (setup.compress)(&mut states[..width], &lanes[..width]);
            used.insert(setup.kernel);
            (states, lanes) = (&mut states[width..], &lanes[width..]);
        }
    }
}

/// Tests and times `kernel` at each of its widths.
fn setups(kernel: Kernel) -> Result<Vec<Setup>, KernelError> {
    let compress = kernel.function()?;
    kernel
        .widths()
        .map(|width| trial(kernel, compress, width))
        .collect()
}

/// Times `compress` on random states and blocks, and checks its answer against the reference's.
fn trial(kernel: Kernel, compress: Compress, width: usize) -> Result<Setup, KernelError> {
    let mut random = fastrand::Rng::with_seed(width as u64);
    let mut blocks = vec![[0; BLOCK]; width * TRIAL_BLOCKS];
    random.fill(blocks.as_flattened_mut());
    let lanes: Vec<&[Block]> = blocks.chunks(TRIAL_BLOCKS).collect();
    let mut start = vec![State::default(); width];
    random.fill(bytemuck::cast_slice_mut(&mut start));
    let mut expected = start.clone();
    portable::compress(&mut expected, &lanes);

    let mut seconds = f64::INFINITY;
    for _ in 0..TRIALS {
        let mut states = start.clone();
        let began = Instant::now();
        compress(&mut states, &lanes);
        // A coarse clock can read zero, and the scheduler divides by this.
        seconds = seconds.min(began.elapsed().as_secs_f64().max(1e-9));
        if states != expected {
            return Err(KernelError::WrongAnswer(kernel));
        }
    }
    Ok(Setup {
        kernel,
        compress,
        width,
        seconds: seconds / (TRIAL_BLOCKS * BLOCK) as f64,
    })
}

#[cfg(test)]
impl Cpu {
    /// A CPU with the given kernels, widths and rates in GB/s, for tests of scheduling.
    pub(crate) fn with_rates(setups: &[(Kernel, usize, f64)]) -> Self {
        let setup = |&(kernel, width, rate): &(Kernel, usize, f64)| Setup {
            kernel,
            compress: portable::compress,
            width,
            seconds: width as f64 / (rate * 1e9),
        };
        Self::with(&setups.iter().map(setup).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::Kernel::*;
    use super::*;

    #[test]
    fn a_kernel_that_errs_in_one_lane_is_refused() {
        fn faulty(states: &mut [State], lanes: &[&[Block]]) {
            portable::compress(states, lanes);
            states[5][7] ^= 1;
        }
        assert_eq!(
            trial(Avx2, faulty, 8).unwrap_err(),
            KernelError::WrongAnswer(Avx2)
        );
    }

    #[test]
    fn each_number_of_streams_gets_the_fastest_kernel() {
        let cpu = Cpu::with_rates(&[
            (ShaNi, 1, 1.6),
            (ShaNi, 4, 3.0),
            (Avx2, 8, 1.5),
            (Avx512, 16, 5.0),
        ]);
        assert_eq!(cpu.lanes(), 16);
        assert_eq!(
            [1, 8, 12, 16].map(|n| cpu.kernel_for(n)),
            [ShaNi, ShaNi, Avx512, Avx512]
        );

        let cpu = Cpu::with_rates(&[(ShaNi, 4, 3.2), (Avx512, 16, 2.5)]);
        assert_eq!(cpu.lanes(), 4);

        let cpu = Cpu::with_rates(&[(Portable, 1, 0.4), (Avx2, 8, 1.2)]);
        assert_eq!(
            [1, 2, 3, 8].map(|n| cpu.kernel_for(n)),
            [Portable, Portable, Avx2, Avx2]
        );
    }
}
