//! Telling whether a system call had to wait for storage, at almost no cost when it did not.

use std::mem::replace;
use std::time::{Duration, Instant};

use crate::system::wait_count;

/// A call that finds all it needs in memory takes less than this, apart from its copying. A call
/// that reaches storage takes longer.
const QUICK: Duration = Duration::from_micros(15);

/// One thread's record of its waits. Make a new one after the thread has slept for other reasons.
pub struct Waits {
    /// The last [`wait_count`]. With `None` no wait is noticed, for tests that must not depend on
    /// load.
    count: Option<libc::c_long>,
    any: bool,
}

impl Waits {
    pub fn start() -> Self {
        Self {
            count: Some(wait_count()),
            any: false,
        }
    }

    #[cfg(test)]
    pub fn never() -> Self {
        Self {
            count: None,
            any: false,
        }
    }

    /// Whether any call has waited since the start.
    pub fn any(&self) -> bool {
        self.any
    }

    /// Counts a wait that is known by other means.
    pub(super) fn note(&mut self) {
        self.any |= self.count.is_some();
    }

    /// Makes a `call` that copies up to `bytes`, and says whether it waited. Linux is asked only
    /// after a slow call, since asking costs a tenth as much as reading a tiny file.
    pub(super) fn during<T>(&mut self, bytes: usize, call: impl FnOnce() -> T) -> (T, bool) {
        let began = Instant::now();
        let result = call();
        let slow = began.elapsed() > QUICK + Duration::from_nanos(bytes as u64 / 2);
        let waited =
            slow && (self.count.as_mut()).is_some_and(|it| replace(it, wait_count()) != *it);
        self.any |= waited;
        (result, waited)
    }
}
