//! One run over a set of files: which lane hashes which bytes.
//!
//! | Threads | How many | What they do |
//! |---|---|---|
//! | Workers | The jobs | Take pieces from the page cache, and hash them or hand them to the GPU |
//! | Readers | None until a file is uncached | Open files, and wait for storage to deliver them |
//! | Driver | One, with a GPU | Calls Vulkan |
//! | Supervisor | One, with a GPU | Passes on the driver's results, and judges whether the GPU helps |
//!
//! Workers and readers work in turns. Each locks the `Queue`, gets its next turn from the
//! `Scheduler`, carries that out with no lock held, and hands back what is unfinished.

mod budget;
mod chain;
mod context;
mod lanes;
mod offload;
mod pending;
mod queue;
mod reader;
mod scheduler;
mod stream;
mod task;
#[cfg(test)]
pub mod tests;
mod width;
mod worker;

use budget::Budget;
use context::Context;
pub use context::{Caller, Progress, ReadMode};
pub use offload::{GpuSource, Policy};
use queue::Queue;
use scheduler::Scheduler;
use task::Tasks;
pub use task::{Outcome, Query};

use crate::checkpoints::SEGMENT;
use crate::cpu::Cpu;
use crate::limits::Limits;
use crate::read::Guarded;
use crate::threads;
use crate::work::Work;

/// Each reader keeps one request in flight, so 32 MiB of large files or 32 small files are on the
/// way.
pub const MAX_READERS: usize = 32;

/// The memory of all the lanes' buffers. With hundreds of workers, pieces shrink to keep to it.
const BUFFER_MEMORY: usize = 64 << 20;
const MIN_PIECE: usize = 4 << 10;

/// Cached files are mapped only for this many workers. Each unmapping locks the address space and
/// interrupts every other worker, so its cost grows with their number.
const MAX_WORKERS_TO_MAP: usize = 4;
/// Wider kernels read into buffers. Their lanes' mapped pieces would all fall into the same sets of
/// the first-level cache, which has as few as eight ways.
const MAX_LANES_TO_MAP: usize = 8;

/// A thread is worth starting for this many bytes, or for this many files.
const BYTES_A_WORKER: u64 = 256 << 10;
const FILES_A_WORKER: usize = 16;

/// The hardware and the limits of one run.
pub struct Resources<'a> {
    pub cpu: &'a Cpu,
    pub jobs: usize,
    pub limits: Limits,
    pub gpu: Option<GpuSource>,
}

/// Hashes the file of each query, and calls `caller.finish` once for each.
pub fn run(mut queries: Vec<Query<'_>>, resources: Resources<'_>, caller: Caller<'_>) -> Work {
    let Resources { cpu, limits, .. } = resources;
    let gpu_first = (resources.gpu.as_ref()).is_some_and(|it| it.policy == Policy::First);
    let tasks = Tasks::plan(&mut queries, gpu_first);
    let gpu = (resources.gpu).filter(|_| tasks.whole.len() + tasks.split.len() > 0);
    let (count, bytes) = (tasks.all().count(), tasks.all().map(|it| it.length()).sum());

    let useful = 1 + (bytes / BYTES_A_WORKER) as usize + count / FILES_A_WORKER;
    let affordable = limits.threads - MAX_READERS.min(limits.threads / 2);
    let most = BUFFER_MEMORY / (MIN_PIECE * cpu.lanes());
    let workers = resources.jobs.min(useful).min(affordable).min(most);
    let readers = MAX_READERS.min(limits.threads - workers);
    let piece = SEGMENT.min(1 << (BUFFER_MEMORY / (workers * cpu.lanes())).ilog2());

    let budget = Budget::new(limits.files - workers - readers, caller.store.is_some());
    let mut context = Context::new(caller, &budget, piece, count);
    if workers <= MAX_WORKERS_TO_MAP && cpu.lanes() <= MAX_LANES_TO_MAP && limits.may_map() {
        context.may_map = Guarded::check();
    }
    context.report(Progress::Queued(bytes));
    let queue = Queue::new(
        Scheduler::new(&tasks, cpu, workers, gpu_first, &context),
        &context,
    );
    let queue = &queue;

    std::thread::scope(|scope| {
        let supervisor = gpu.and_then(|source| offload::supervise(source, queue, scope));
        let start_readers = || {
            let start = |_| threads::spawn(scope, "reader", || reader::run(queue));
            (0..readers).map_while(start).count() > 0
        };
        let shares = threads::broadcast(workers, |me| worker::run(me, cpu, queue, &start_readers));
        let mut work = supervisor.map(|it| it.finish()).unwrap_or_default();
        for share in shares {
            work.cpu_bytes += share.cpu_bytes;
            work.gpu_bytes += share.gpu_bytes;
            work.kernels.extend(share.kernels);
        }
        work.adapter = work.adapter.filter(|_| gpu_first || work.gpu_bytes > 0);
        work.scheduling = queue.busy();
        work
    })
}
