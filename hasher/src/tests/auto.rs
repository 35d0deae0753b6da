//! `auto` gives the right verdicts with any adapter, and waits for none.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::*;

/// One worker's turn on the portable kernel.
const TURN: u64 = 256 << 10;

/// Verifies `pool`, whose second file is corrupt, on a CPU so slow that a GPU has time to join.
fn run(pool: &Pool, change: impl FnOnce(&mut Simulated)) -> Work {
    let mut adapter = Simulated::default();
    change(&mut adapter);
    let hasher = Hasher {
        cpu: Cpu::only(Kernel::Portable).unwrap(),
        jobs: NonZeroUsize::MIN,
        backend: Backend::Simulated(adapter),
        store: Some(pool.store()),
    };
    let brake = |step| {
        if matches!(step, Progress::Hashed(bytes) if bytes <= 2 * TURN) {
            std::thread::sleep(Duration::from_millis(8));
        }
    };
    let (verdicts, work) = hasher.verify(&pool.requests(), &brake).unwrap();
    for (index, verdict) in summarize(&verdicts).iter().enumerate() {
        let expected = if index == 1 { "corrupt" } else { "ok" };
        assert!(verdict.starts_with(expected), "{index}: {verdict}");
    }
    work
}

/// 32 MiB of links, and then the corrupt file's.
fn split_pool() -> Pool {
    let pool = Pool::of([noise(32 * MIB, 1), noise(MIB, 2)]);
    pool.verify(&Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    });
    flip(pool.path(1), 70_000);
    pool
}

/// Each byte counts once, and the corrupt file again for its recheck.
fn assert_complete(work: &Work) {
    assert_eq!(work.cpu_bytes + work.gpu_bytes, 34 * MIB as u64);
}

#[test]
fn a_fast_adapter_joins_and_shares_a_file() {
    let work = run(&split_pool(), |_| {});
    assert_complete(&work);
    assert!(work.gpu_bytes > 0 && work.cpu_bytes > MIB as u64);
    assert_eq!(work.adapter.as_deref(), Some("simulated"));
}

#[test]
fn on_a_first_run_it_gets_files_of_many_pieces() {
    let pool = Pool::of((0..240).map(|seed| noise(140_000, seed)));
    flip(pool.path(1), 139_999);
    assert!(run(&pool, |_| {}).gpu_bytes > 0);
}

#[test]
fn no_run_waits_for_an_adapter_that_is_late_slow_or_hung() {
    type Change = fn(&mut Simulated);
    let changes: [Change; 4] = [
        |it| it.start = Duration::from_hours(1),
        |it| it.failure = Some(Failure::HangsAtStart),
        |it| it.rate = 1e3,
        |it| it.failure = Some(Failure::HangsAfter(0)),
    ];
    let pool = split_pool();
    let check = |index: usize| {
        let work = run(&pool, changes[index]);
        assert_complete(&work);
        assert_eq!((work.gpu_bytes, work.adapter), (0, None));
    };
    threads::broadcast(changes.len(), check);
}

#[test]
fn the_cpu_finishes_for_an_adapter_that_hangs_or_is_lost_halfway() {
    let pool = split_pool();
    let halfway = 9 * MIB as u64;
    for failure in [Failure::HangsAfter(halfway), Failure::LostAfter(halfway)] {
        let work = run(&pool, |it| it.failure = Some(failure));
        assert_complete(&work);
        assert!(work.gpu_bytes <= halfway);
        assert_eq!(
            work.gpu_failure.is_some(),
            failure == Failure::LostAfter(halfway)
        );
    }
}
