//! Threads for one run. One that the system refuses to start leaves its share to the others.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};

/// Each thread's stack is a quarter of Rust's default, since there may be hundreds and none
/// recurses.
const STACK: usize = 512 << 10;

/// Starts a thread, or returns `None` if the system refuses.
pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, T>> {
    let builder = thread::Builder::new().name(name.into()).stack_size(STACK);
    builder.spawn_scoped(scope, work).ok()
}

/// Waits for `thread`, and passes its panic on.
pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Runs `work` on this thread and on up to `threads - 1` more, each with a number of its own.
pub fn broadcast<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    thread::scope(|scope| {
        let others = (1..threads).map_while(|me| spawn(scope, "hasher", move || work(me)));
        let others: Vec<_> = others.collect();
        let mut results = vec![work(0)];
        results.extend(others.into_iter().map(join));
        results
    })
}

/// Calls `each` for every number below `count`, and returns what it yields, in no fixed order.
pub fn filter_map<T: Send>(
    threads: usize,
    count: usize,
    each: impl Fn(usize) -> Option<T> + Sync,
) -> Vec<T> {
    let step = (count / (8 * threads)).clamp(1, 256);
    let (next, all) = (
        AtomicUsize::new(0),
        std::sync::Mutex::new(Vec::with_capacity(count)),
    );
    broadcast(threads.min(count), |_| {
        let mut found = Vec::new();
        let starts = std::iter::repeat_with(|| next.fetch_add(step, Ordering::Relaxed));
        for start in starts.take_while(|&start| start < count) {
            found.extend((start..count.min(start + step)).filter_map(&each));
            all.lock().unwrap().append(&mut found);
        }
    });
    all.into_inner().unwrap()
}
