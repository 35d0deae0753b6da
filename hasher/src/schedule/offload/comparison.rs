//! Whether the GPU helps, judged by the run's total rate with it and without it.
//!
//! The faster of the two modes is kept. The other is tried again briefly, at longer and longer
//! intervals, since the files and the machine's load change during a run.

use std::time::Duration;

/// The shortest time over which a rate is measured.
pub const WINDOW: Duration = Duration::from_millis(40);

/// The run must be this many times as fast with the GPU, since that also costs memory and power.
const MARGIN: f64 = 1.03;

/// How many windows pass before the slower mode is tried again. The number doubles each time that
/// mode loses, up to `MAX_INTERVAL`.
const MIN_INTERVAL: u32 = 16;
const MAX_INTERVAL: u32 = 256;

/// The bytes hashed by some time into the run.
#[derive(Clone, Copy, Default)]
pub struct Snapshot {
    pub time: Duration,
    pub bytes: u64,
}

impl Snapshot {
    pub fn rate_since(self, earlier: Self) -> f64 {
        (self.bytes - earlier.bytes) as f64 / (self.time - earlier.time).as_secs_f64()
    }
}

pub struct Comparison {
    /// Whether the GPU is in use now.
    with_gpu: bool,
    /// Whether the run was faster with the GPU at the last comparison.
    better_with_gpu: bool,
    /// The faster mode's rate in its last window.
    rate_to_beat: f64,
    interval: u32,
    /// How many more windows the faster mode has before the next comparison.
    windows_left: u32,
    /// When the mode or the number of staging areas last changed. Measuring starts one latency
    /// later, since the parts in flight until then say nothing about the change.
    changed: Duration,
    /// The start of the window that is being measured.
    window: Option<Snapshot>,
}

impl Comparison {
    /// Begins with the GPU, at `now`, against the rate that the CPU has had alone.
    pub fn new(now: Duration, cpu_rate: f64) -> Self {
        Self {
            with_gpu: true,
            better_with_gpu: false,
            rate_to_beat: cpu_rate,
            interval: MIN_INTERVAL,
            windows_left: 0,
            changed: now,
            window: None,
        }
    }

    /// Starts the measurement again, as after a change in the number of staging areas.
    pub fn restart(&mut self, now: Duration) {
        (self.changed, self.window) = (now, None);
    }

    /// Whether to use the GPU from `now` on, given the time that a part takes on it.
    pub fn uses_gpu(&mut self, now: Snapshot, latency: Duration) -> bool {
        let Some(start) = self.window else {
            self.window = Some(now).filter(|_| now.time >= self.changed + latency);
            return self.with_gpu;
        };
        if now.time - start.time < WINDOW.max(2 * latency) {
            return self.with_gpu;
        }
        let rate = now.rate_since(start);
        self.window = Some(now);
        if self.with_gpu == self.better_with_gpu {
            self.rate_to_beat = rate;
            self.windows_left -= 1;
            if self.windows_left > 0 {
                return self.with_gpu;
            }
        } else {
            let margin = if self.with_gpu { MARGIN } else { 1.0 / MARGIN };
            if rate > self.rate_to_beat * margin {
                self.better_with_gpu = self.with_gpu;
                self.interval = MIN_INTERVAL;
            }
            self.windows_left = self.interval;
            self.interval = MAX_INTERVAL.min(2 * self.interval);
            if self.with_gpu == self.better_with_gpu {
                return self.with_gpu;
            }
        }
        self.with_gpu = !self.with_gpu;
        self.restart(now.time);
        self.with_gpu
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(5);

    /// The share of each of 20 seconds for which the GPU is used, if it multiplies the rate by
    /// `gain` of the second.
    fn shares(gain: impl Fn(u64) -> f64) -> Vec<f64> {
        let (mut comparison, mut now) = (Comparison::new(Duration::ZERO, 1e9), Snapshot::default());
        let mut tick = || {
            let with_gpu = comparison.uses_gpu(now, TICK);
            let factor = if with_gpu {
                gain(now.time.as_secs())
            } else {
                1.0
            };
            now.bytes += (1e9 * factor * TICK.as_secs_f64()) as u64;
            now.time += TICK;
            with_gpu
        };
        let second = |_| (0..200).filter(|_| tick()).count() as f64 / 200.0;
        (0..20).map(second).collect()
    }

    fn mean(shares: &[f64]) -> f64 {
        shares.iter().sum::<f64>() / shares.len() as f64
    }

    #[test]
    fn a_gpu_that_helps_is_kept_and_one_that_does_not_is_left() {
        assert!(mean(&shares(|_| 1.2)) > 0.98);
        assert!(mean(&shares(|_| 1.0)) < 0.02);
        assert!(mean(&shares(|_| 0.5)) < 0.02);
    }

    #[test]
    fn a_change_during_the_run_is_followed() {
        let gets_worse = shares(|second| if second < 4 { 2.0 } else { 0.7 });
        assert!(mean(&gets_worse[..4]) > 0.95 && mean(&gets_worse[6..]) < 0.03);
        let gets_better = shares(|second| if second < 4 { 0.7 } else { 2.0 });
        assert!(mean(&gets_better[..4]) < 0.05 && mean(&gets_better[6..]) > 0.97);
    }
}
