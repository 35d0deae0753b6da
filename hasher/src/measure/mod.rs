//! Measuring a back end, the GPU's feeding and the scheduler, on generated files.

#[cfg(feature = "gpu")]
mod profile;
mod sample;
mod scheduler;

use std::io;
use std::time::{Duration, Instant};

#[cfg(feature = "gpu")]
pub use profile::{Profile, Trial};
pub use sample::{Feeding, Sample, Workload};
pub use scheduler::{Overhead, Zeros};

use crate::Hasher;

/// Samples of growing sizes, so that slow and fast back ends can both be measured in bounded time.
pub struct Bench(Vec<Sample>);

impl Bench {
    /// Writes about 530 MB, and one more file of `extra_mebibytes` for a fast machine.
    pub fn prepare(extra_mebibytes: usize) -> io::Result<Self> {
        let sizes = [(4, 4), (248, 248), (extra_mebibytes, 0)].into_iter();
        let samples = sizes.filter(|&(large, _)| large > 0);
        let samples = samples.map(|(large, small)| Sample::generate(large, small));
        samples.collect::<io::Result<_>>().map(Self)
    }

    /// The best of a few rates in bytes a second, on the largest sample that fits in `budget`.
    pub fn rate(
        &self,
        hasher: &mut Hasher,
        workload: Workload,
        budget: Duration,
    ) -> io::Result<f64> {
        let began = Instant::now();
        let (mut best, mut size) = (0.0, 0);
        let samples = self.0.iter().filter(|sample| sample.bytes(workload) > 0);
        for sample in samples.flat_map(|sample| [sample; 3]) {
            let (bytes, left) = (
                sample.bytes(workload),
                budget.saturating_sub(began.elapsed()),
            );
            if best > 0.0 && bytes as f64 / best > left.as_secs_f64() {
                break;
            }
            let rate = bytes as f64 / sample.time(hasher, workload)?.as_secs_f64();
            // A small sample stays in the CPU's cache and looks too fast, so a larger one's rate
            // replaces it.
            best = if bytes > size { rate } else { rate.max(best) };
            size = bytes;
        }
        Ok(best)
    }

    /// The sample with the largest file.
    pub fn largest(&self) -> &Sample {
        self.sample_for(f64::INFINITY, Duration::MAX)
    }

    /// The largest sample whose large file takes no more than `budget` at `rate`.
    fn sample_for(&self, rate: f64, budget: Duration) -> &Sample {
        let most = rate * budget.as_secs_f64();
        let fits = |sample: &&Sample| sample.bytes(Workload::LargeAgain) as f64 <= most;
        self.0.iter().rfind(fits).unwrap_or(&self.0[0])
    }
}
