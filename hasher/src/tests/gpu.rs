//! A GPU that errs, stalls, runs out of memory or disappears costs only time.

use std::sync::Once;

use gpusolve_shaders::SHA256;

use super::*;

const RESULT: &str = "results[index] = Job(state, stamp, job.stamp_block, job.first_block, done);";

/// The shader with `fault` run before each result is stored.
fn open_faulty(fault: &str) -> Option<Result<Gpu, GpuError>> {
    assert!(SHA256.contains(RESULT));
    Some(Gpu::open_with(
        &adapter()?,
        &SHA256.replace(RESULT, &format!("{fault} {RESULT}")),
    ))
}

/// Split, whole and small files, of which one each is corrupt.
struct Mixed {
    pool: Pool,
    expected: Vec<&'static str>,
}

impl Mixed {
    fn new() -> Self {
        let lengths = [6 * MIB, MIB, 900_000, 300_000]
            .into_iter()
            .chain(1000..1040);
        let pool = Pool::of(lengths.map(|length| noise(length, length as u64)));
        pool.verify(&Hasher {
            store: Some(pool.store()),
            ..on(Backend::Cpu)
        });
        let mut expected = vec!["ok"; pool.files.len()];
        for (index, verdict) in [
            (1, "corrupt [0..65536]"),
            (3, "corrupt []"),
            (9, "corrupt []"),
        ] {
            flip(pool.path(index), 500);
            expected[index] = verdict;
        }
        Self { pool, expected }
    }

    fn run(&self, backend: Backend, progress: &(dyn Fn(Progress) + Sync)) -> (Vec<String>, Work) {
        let hasher = Hasher {
            store: Some(self.pool.store()),
            ..on(backend)
        };
        let (verdicts, work) = hasher.verify(&self.pool.requests(), progress).unwrap();
        (summarize(&verdicts), work)
    }
}

#[test]
fn the_cpu_confirms_each_mismatch_and_hashes_nothing_else() {
    let Some(gpu) = shared_gpu() else { return };
    let mixed = Mixed::new();
    let (verdicts, work) = mixed.run(Backend::Gpu(gpu), &|_| {});
    assert_eq!(verdicts, mixed.expected);
    assert_eq!(work.cpu_bytes, MIB as u64 + 300_000 + 1005);
    assert_eq!(
        work.gpu_bytes,
        7 * MIB as u64 + 1_200_000 + (1000..1040).sum::<u64>()
    );
}

#[test]
fn the_known_answer_test_refuses_a_wrong_or_lazy_adapter() {
    let Some(wrong) = open_faulty("if index == 40u { state.efgh.w ^= 1u; }") else {
        return;
    };
    assert!(matches!(wrong, Err(GpuError::WrongAnswer)));
    let lazy = open_faulty("done = min(done, 1000u);").unwrap();
    assert!(matches!(lazy, Err(GpuError::Unfinished)));
}

#[test]
fn wrong_states_after_the_known_answer_test_fail_no_good_file() {
    let Some(gpu) = open_faulty("if stamp > 1u { state.abcd.x ^= 1u; }") else {
        return;
    };
    let mixed = Mixed::new();
    let (verdicts, _) = mixed.run(Backend::Gpu(gpu.unwrap()), &|_| {});
    let word = |verdict: &str| verdict.split(' ').next().unwrap().to_owned();
    let words: Vec<_> = verdicts.iter().map(|it| word(it)).collect();
    assert_eq!(
        words,
        mixed.expected.iter().map(|it| word(it)).collect::<Vec<_>>()
    );
}

#[test]
fn results_that_stop_coming_are_not_taken_from_stale_memory() {
    let Some(gpu) = open_faulty("if stamp > 3u { return; }") else {
        return;
    };
    let mixed = Mixed::new();
    let (verdicts, work) = mixed.run(Backend::Gpu(gpu.unwrap()), &|_| {});
    assert_eq!(verdicts, mixed.expected);
    assert!(matches!(work.gpu_failure, Some(GpuError::Unfinished)));
    assert!(work.gpu_bytes > 0);
}

fn lose_device(gpu: &Gpu) {
    gpu.device.destroy();
}

fn fail_allocation(gpu: &Gpu) {
    gpu.buffer(1 << 50, wgpu::BufferUsages::STORAGE);
}

#[test]
fn the_cpu_finishes_for_a_gpu_that_fails_in_mid_run() {
    let Some(adapter) = adapter() else { return };
    let mixed = Mixed::new();
    for fault in [lose_device, fail_allocation] {
        let gpu = Gpu::open(&adapter).unwrap();
        let once = Once::new();
        let progress = |step| {
            if matches!(step, Progress::Hashed(_)) {
                once.call_once(|| fault(&gpu));
            }
        };
        let (verdicts, work) = mixed.run(Backend::Gpu(gpu.clone()), &progress);
        assert_eq!(verdicts, mixed.expected);
        assert!(matches!(work.gpu_failure, Some(GpuError::Driver(_))));
        assert!(work.gpu_bytes > 0 && work.cpu_bytes > 1_500_000);
    }
}

#[test]
fn every_tuning_gives_the_same_verdicts() {
    let Some(gpu) = shared_gpu() else { return };
    let mixed = Mixed::new();
    for (upload, workgroup) in Upload::ALL.into_iter().zip([32, 64, 32]) {
        let tuning = Tuning {
            upload,
            workgroup,
            staging_bytes: 1,
        };
        let (verdicts, work) = mixed.run(Backend::Gpu(gpu.tuned(tuning).unwrap()), &|_| {});
        assert_eq!(verdicts, mixed.expected, "{upload}");
        assert!(work.gpu_failure.is_none() && work.gpu_bytes > 8_000_000);
    }
}

#[test]
fn data_from_an_earlier_batch_is_refused() {
    let Some(adapter) = adapter() else { return };
    let reading = "data[job.stamp_block * 4u].x";
    assert!(SHA256.contains(reading));
    let stale = SHA256.replace(reading, &format!("min({reading}, 1u)"));
    let gpu = Gpu::open_with(&adapter, &stale).unwrap();
    let mixed = Mixed::new();
    let (verdicts, work) = mixed.run(Backend::Gpu(gpu), &|_| {});
    assert_eq!((verdicts == mixed.expected, work.gpu_bytes), (true, 0));
    assert!(matches!(work.gpu_failure, Some(GpuError::Unfinished)));
}

#[test]
fn a_long_stream_stays_on_the_cpu_when_both_share() {
    let Some(gpu) = shared_gpu() else { return };
    let (verdicts, work) = Pool::of([noise(2 * MIB, 1)]).verify(&on(Backend::Both(gpu)));
    assert_eq!(
        (summarize(&verdicts), work.gpu_bytes),
        (vec!["ok".to_owned()], 0)
    );
}
