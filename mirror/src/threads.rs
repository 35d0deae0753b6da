//! Work that waits for a network or a disk, on threads of its own.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Calls `work` for each item on up to `threads` threads, and starts the items in order. The
/// calling thread is one of them, so the work is done even if no other can be started.
pub(crate) fn for_each<T: Sync>(items: &[T], threads: usize, work: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let run = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(item);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(items.len()) {
            let _ = std::thread::Builder::new().spawn_scoped(scope, run);
        }
        run();
    });
}
