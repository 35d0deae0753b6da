//! How many streams a core should take.
//!
//! More streams raise a core's total rate but slow each one down, and a run cannot end before its
//! longest stream does. So a core goes as wide as it can without making its longest stream late.

use crate::cpu::Cpu;

/// Roughly how many bytes a second one core copies out of the page cache.
const READ_RATE: f64 = 15e9;

/// A stream other than the longest may be on course to take this many times as long as the run
/// should. It can catch up near the end, when there are too few streams to fill the lanes anyway.
const LEEWAY: f64 = 1.5;

/// The state of a run, as one core sees it when it picks its next streams.
pub struct Load {
    /// The bytes left in the longest stream that this core would take.
    pub longest_here: u64,
    /// The bytes left in the longest stream that another core holds.
    pub longest_elsewhere: u64,
    /// The bytes left in the whole run.
    pub total: u64,
    /// The other cores' rates, added up.
    pub rate_elsewhere: f64,
    /// How many streams there are to take.
    pub available: usize,
}

/// The bytes a second that one core reads and hashes, over `width` streams.
pub fn rate(cpu: &Cpu, width: usize) -> f64 {
    1.0 / (1.0 / cpu.rate(width) + 1.0 / READ_RATE)
}

/// The fastest width at which the longest stream that this core takes does not delay the run.
pub fn width(cpu: &Cpu, load: &Load) -> usize {
    let widths = 1..=cpu.lanes().min(load.available);
    let stream_time = |bytes: u64, width| bytes as f64 * width as f64 / rate(cpu, width);
    let run_time = |width| {
        let all = load.total as f64 / (rate(cpu, width) + load.rate_elsewhere);
        all.max(stream_time(load.longest_here, width))
    };
    let soonest = widths.clone().map(run_time).fold(f64::INFINITY, f64::min);
    let mut deadline = soonest.max(stream_time(load.longest_elsewhere, 1));
    if load.longest_here < load.longest_elsewhere {
        // A stream that would be in time even at width 2 can catch up later, so it sets no limit
        // yet.
        let can_wait = stream_time(load.longest_here, cpu.lanes().min(2)) <= deadline;
        deadline *= if can_wait { f64::INFINITY } else { LEEWAY };
    }
    let in_time = widths.filter(|&width| stream_time(load.longest_here, width) <= deadline);
    in_time
        .max_by(|&a, &b| rate(cpu, a).total_cmp(&rate(cpu, b)))
        .unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Kernel::{Avx512, ShaNi};

    fn width_for(megabytes: [u64; 3], available: usize) -> usize {
        let setups = [
            (ShaNi, 1, 1.6),
            (ShaNi, 2, 2.4),
            (ShaNi, 4, 2.9),
            (Avx512, 16, 5.0),
        ];
        let [longest_here, longest_elsewhere, total] = megabytes.map(|size| size * 1_000_000);
        let rate_elsewhere = 2.4e9;
        let load = Load {
            longest_here,
            longest_elsewhere,
            total,
            rate_elsewhere,
            available,
        };
        width(&Cpu::with_rates(&setups), &load)
    }

    #[test]
    fn a_stream_that_decides_the_run_goes_alone() {
        assert_eq!(width_for([667, 223, 1850], 38), 1);
        assert_eq!(width_for([500, 0, 1000], 2), 1);
    }

    #[test]
    fn other_streams_go_as_wide_as_their_slack_allows() {
        assert_eq!(width_for([600, 667, 1850], 37), 2);
        assert_eq!(width_for([223, 667, 1850], 37), 16);
        assert_eq!(width_for([20, 667, 1000], 37), 16);
        assert_eq!(width_for([667, 667, 100_000], 500), 16);
    }
}
