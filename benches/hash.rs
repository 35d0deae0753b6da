//! Each hashing back end on one large file, with and without checkpoints, and on small files; the
//! scheduler's cost with many threads; and `auto` with simulated adapters beside the CPU alone.

use std::num::NonZeroUsize;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use gpusolve_hasher::measure::{Sample, Workload, Zeros};
use gpusolve_hasher::{Backend, Cpu, Failure, Gpu, Hasher, Kernel, Simulated};

fn back_ends() -> Vec<(&'static str, Hasher)> {
    let on = |cpu, backend| Hasher {
        cpu,
        backend,
        ..Hasher::default()
    };
    let mut all = vec![("cpu", on(Cpu::detect(), Backend::Cpu))];
    for kernel in Kernel::ALL {
        all.extend(Cpu::only(kernel).map(|cpu| (kernel.name(), on(cpu, Backend::Cpu))));
    }
    match Gpu::open_any() {
        Ok(gpu) => {
            println!("gpu: {}", gpu.name());
            all.push(("gpu", on(Cpu::detect(), Backend::Gpu(gpu.clone()))));
            all.push(("both", on(Cpu::detect(), Backend::Both(gpu))));
        }
        Err(error) => println!("skipped on the GPU: {error}"),
    }
    all
}

fn each_back_end(criterion: &mut Criterion) {
    let sample = Sample::generate(32, 32).unwrap();
    let mut back_ends = back_ends();
    for workload in Workload::ALL {
        let mut group = criterion.benchmark_group(format!("hash/{workload:?}"));
        group
            .throughput(Throughput::BytesDecimal(sample.bytes(workload)))
            .sampling_mode(SamplingMode::Flat);
        for (name, hasher) in &mut back_ends {
            group.bench_function(*name, |bencher| {
                bencher.iter(|| sample.time(hasher, workload).unwrap())
            });
        }
    }
}

fn median<T: Copy + PartialOrd>(values: impl Iterator<Item = T>) -> T {
    let mut values: Vec<T> = values.collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    values[values.len() / 2]
}

/// The kernel does nothing, so the serial part is all that can keep more threads from helping.
fn scheduler(scale: usize, rounds: usize) {
    println!("scheduler, for each job of up to 64 KiB: the whole time, and the serial part");
    let pools = [
        ("links", Zeros::generate(scale / 4 + 1, 64 << 20, true)),
        ("whole files", Zeros::generate(4 * scale, 4 << 20, false)),
        ("tiny files", Zeros::generate(256 * scale, 2000, false)),
    ];
    for (name, zeros) in pools {
        let zeros = zeros.unwrap();
        for threads in [2, 16, 64, 256].map(|it| NonZeroUsize::new(it).unwrap()) {
            let runs: Vec<_> = (0..rounds)
                .map(|_| zeros.overhead(threads).unwrap())
                .collect();
            let elapsed = median(runs.iter().map(|run| run.elapsed));
            let serial = median(runs.iter().map(|run| run.serial));
            println!("  {name:<12} {threads:>3} threads {elapsed:>10.1?} {serial:>8.0?}");
        }
    }
}

/// Each adapter's run is set against the mean of the CPU's runs before and after it.
fn auto(mebibytes: usize, rounds: usize) {
    let with = |change: &dyn Fn(&mut Simulated)| {
        let mut adapter = Simulated::default();
        (adapter.rate, adapter.batch_time) = (25e9, Duration::from_millis(2));
        change(&mut adapter);
        adapter
    };
    let half = (mebibytes as u64) << 19;
    let adapters = [
        ("fast", with(&|_| {})),
        ("slow", with(&|it| it.rate = 0.1e9)),
        ("costly", with(&|it| it.cpu_cost = 1.0)),
        ("late", with(&|it| it.start = Duration::from_millis(500))),
        (
            "never open",
            with(&|it| it.failure = Some(Failure::HangsAtStart)),
        ),
        (
            "hanging",
            with(&|it| it.failure = Some(Failure::HangsAfter(half / 8))),
        ),
        (
            "lost",
            with(&|it| it.failure = Some(Failure::LostAfter(half))),
        ),
    ];
    let sample = Sample::generate(mebibytes, 0).unwrap();
    // Both sides get the same kernels, since two detections can choose different widths.
    let cpu = Cpu::detect();
    let mut hasher = Hasher {
        cpu: cpu.clone(),
        backend: Backend::Cpu,
        ..Hasher::default()
    };
    let mut alone = || sample.time(&mut hasher, Workload::LargeAgain).unwrap();
    println!("auto with a simulated adapter: its speed beside the CPU alone, and the GPU's share");
    let mut before = alone();
    for (name, adapter) in adapters {
        let round = |_| {
            let (elapsed, work) = sample.simulate(&cpu, adapter.clone()).unwrap();
            let both = std::mem::replace(&mut before, alone()) + before;
            let share = work.gpu_bytes as f64 / (work.gpu_bytes + work.cpu_bytes) as f64;
            (both.div_duration_f64(2 * elapsed), 100.0 * share)
        };
        let (ratio, share) = median((0..rounds).map(round));
        println!("  {name:<12} {ratio:.3}x {share:>4.0}%");
    }
}

/// `cargo bench --bench hash -- scheduler`, or `-- auto`, runs only that table.
fn main() {
    let given = |word: &str| std::env::args().any(|argument| argument == word);
    let (full, all) = (given("--bench"), !given("scheduler") && !given("auto"));
    let rounds = if full { 5 } else { 1 };
    if all {
        let mut criterion = Criterion::default().sample_size(10).configure_from_args();
        each_back_end(&mut criterion);
        criterion.final_summary();
    }
    if all || given("scheduler") {
        scheduler(if full { 256 } else { 1 }, rounds);
    }
    if all || given("auto") {
        auto(if full { 4096 } else { 16 }, 2 * rounds - 1);
    }
}
