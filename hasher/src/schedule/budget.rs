//! The limits on what open files hold between them: descriptors, and memory for their checkpoints.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::checkpoints::Recorder;

/// The memory for lists of checkpoints: enough for 32 of the longest, or for 128 GiB of shorter
/// files.
const LIST_MEMORY: usize = 64 << 20;

/// What is left to hand out. Only the holder of the scheduler takes permits, so a check and a take
/// cannot race. Any thread may drop one.
pub struct Budget {
    files: AtomicUsize,
    memory: AtomicUsize,
    /// Whether the run loads or records checkpoints.
    has_lists: bool,
}

/// One file's share, which goes back when this is dropped.
pub struct Permit<'a> {
    budget: &'a Budget,
    memory: usize,
}

impl Budget {
    pub fn new(files: usize, has_lists: bool) -> Self {
        Self {
            files: files.into(),
            memory: LIST_MEMORY.into(),
            has_lists,
        }
    }

    /// Whether a file of `length` bytes may be begun now.
    pub fn allows(&self, length: u64) -> bool {
        self.files.load(Relaxed) > 0 && self.memory.load(Relaxed) >= self.memory_for(length)
    }

    /// The share of a file that [`Self::allows`] has just allowed.
    pub fn take(&self, length: u64) -> Permit<'_> {
        let memory = self.memory_for(length);
        self.files.fetch_sub(1, Relaxed);
        self.memory.fetch_sub(memory, Relaxed);
        Permit {
            budget: self,
            memory,
        }
    }

    fn memory_for(&self, length: u64) -> usize {
        usize::from(self.has_lists) * Recorder::memory(length)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.budget.files.fetch_add(1, Relaxed);
        self.budget.memory.fetch_add(self.memory, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permits(budget: &Budget, length: u64) -> Vec<Permit<'_>> {
        std::iter::from_fn(|| budget.allows(length).then(|| budget.take(length))).collect()
    }

    #[test]
    fn descriptors_and_lists_each_bound_the_files_under_way() {
        let budget = Budget::new(100, true);
        assert_eq!(permits(&budget, 1 << 40).len(), 32);
        assert_eq!(permits(&budget, 1 << 20).len(), 100);
        assert_eq!(permits(&Budget::new(100, false), 1 << 40).len(), 100);
    }
}
