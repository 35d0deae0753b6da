//! Files that are not in the page cache get the same verdicts, and leave it as it was.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{Advice, fadvise};

use super::*;
use crate::read::{evict, missing_pages};

fn missing(path: &Path) -> Vec<Range<u64>> {
    let file = File::open(path).unwrap();
    missing_pages(&file, file.metadata().unwrap().len()).unwrap()
}

fn missing_bytes(path: &Path) -> u64 {
    missing(path)
        .iter()
        .map(|range| range.end - range.start)
        .sum()
}

/// Drops a file from the page cache. If its file system keeps it there, the test is skipped.
fn uncache(path: &Path) -> bool {
    let file = File::open(path).unwrap();
    file.sync_all().unwrap();
    evict(&file, 0..1 << 40);
    missing_bytes(path) >= file.metadata().unwrap().len()
        || gpusolve_fixtures::skip("the temporary folder is in memory")
}

/// Puts a file in the page cache, and on the disk, so that it could be evicted.
fn cache(path: &Path) {
    File::open(path).unwrap().sync_all().unwrap();
    std::fs::read(path).unwrap();
}

/// The kernel may evict a page of its own accord at any time, so one attempt of several must hold.
fn holds_once(attempt: impl FnMut(usize) -> bool) -> bool {
    (0..4).any(attempt)
}

#[test]
fn the_page_cache_is_left_as_it_was_found() {
    let lengths = [
        9 * MIB + 1,
        3 * MIB,
        12 * MIB,
        2 * MIB,
        300_000,
        300_001,
        70_000,
    ];
    let pool = Pool::of(lengths.map(|length| noise(length, length as u64)));
    let paths: Vec<_> = (0..lengths.len()).map(|index| pool.path(index)).collect();
    if !uncache(paths[0]) {
        return;
    }
    let is_left_alone = |hasher: &Hasher| {
        assert!([0, 2, 3, 5, 6].iter().all(|&index| uncache(paths[index])));
        [paths[1], paths[4]].into_iter().for_each(cache);
        // One file is partly cached: its first 9 MiB, and a few pages further on.
        let partly = File::open(paths[2]).unwrap();
        fadvise(&partly, 0, None, Advice::Random).unwrap();
        for (offset, count) in [(0, 9 * MIB), (10 * MIB as u64, 20_000)] {
            partly.read_exact_at(&mut vec![0; count], offset).unwrap();
        }
        let state = || paths.iter().copied().map(missing).collect::<Vec<_>>();
        let before = state();
        assert_eq!(summarize(&pool.verify(hasher).0), ["ok"; 7]);
        before[..3].iter().map(Vec::len).eq([1, 0, 2]) && state() == before
    };
    for (name, mut hasher) in back_ends() {
        if ["cpu", "gpu"].contains(&name) {
            assert!(holds_once(|_| is_left_alone(&hasher)), "{name}");
            hasher.store = Some(pool.store());
            pool.verify(&hasher);
            assert!(holds_once(|_| is_left_alone(&hasher)), "{name}, split");
        }
    }
}

#[test]
fn small_files_are_evicted_too_and_cached_ones_stay() {
    let pool = Pool::of((0..120).map(|seed| noise(3000, seed)));
    if !uncache(pool.path(0)) {
        return;
    }
    let uncached =
        |files: Range<usize>| files.filter(|&it| missing_bytes(pool.path(it)) > 0).count();
    assert!(holds_once(|_| {
        assert!((0..40).all(|index| uncache(pool.path(index))));
        (40..120).for_each(|index| cache(pool.path(index)));
        assert_eq!(summarize(&pool.verify(&on(Backend::Cpu)).0), ["ok"; 120]);
        (uncached(0..40), uncached(40..120)) == (40, 0)
    }));
}

#[test]
fn damage_and_loss_are_found_in_uncached_files() {
    let pool = Pool::of([1, 2, 3].map(|seed| noise(4 * MIB, seed)));
    let hasher = Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    };
    pool.verify(&hasher);
    flip(pool.path(0), 3 * MIB);
    if !(0..3).all(|index| uncache(pool.path(index))) {
        return;
    }
    let cut = |step| {
        if matches!(step, Progress::Queued(_)) {
            let file = File::options().write(true).open(pool.path(1)).unwrap();
            file.set_len(100).unwrap();
        }
    };
    let (verdicts, _) = hasher.verify(&pool.requests(), &cut).unwrap();
    let changed = "it changed while it was being read";
    assert_eq!(
        summarize(&verdicts),
        ["corrupt [3145728..3211264]", changed, "ok"]
    );
    assert_eq!(missing_bytes(pool.path(2)), 4 * MIB as u64);
}

#[test]
fn any_limits_that_are_accepted_are_enough() {
    use crate::limits::Limits;
    use crate::schedule::tests::{Outcomes, queries};

    let lengths = (0..24).map(|file| [10, 100_000, MIB + 5][file % 3]);
    let pool = Pool::of(lengths.zip(0..).map(|(length, seed)| noise(length, seed)));
    let (cpu, store) = (Cpu::detect(), pool.store());
    for (files, space) in [(2, u64::MAX), (3, u64::MAX), (5, u64::MAX), (1000, 0)] {
        if !(0..24).step_by(2).all(|index| uncache(pool.path(index))) {
            return;
        }
        let resources = schedule::Resources {
            cpu: &cpu,
            jobs: 64,
            limits: Limits::within(files, space),
            gpu: None,
        };
        let (outcomes, requests) = (Outcomes::default(), pool.requests());
        let caller = schedule::Caller {
            store: Some(&store),
            finish: &|query, outcome, _| outcomes.note(query, outcome),
            progress: &|_| {},
        };
        schedule::run(queries(&requests, Some(&store)), resources, caller);
        assert_eq!(outcomes.matches(), [true; 24], "{files} files");
    }
}

#[test]
fn a_long_file_is_evicted_while_it_is_hashed() {
    let pool = Pool::of([vec![1; 96 * MIB]]);
    if !uncache(pool.path(0)) {
        return;
    }
    let (hashed, seen) = (AtomicU64::new(0), OnceLock::new());
    let look = |step| {
        if let Progress::Hashed(bytes) = step
            && hashed.fetch_add(bytes, Ordering::Relaxed) > 90 * MIB as u64
        {
            seen.get_or_init(|| missing(pool.path(0)));
        }
    };
    let (verdicts, _) = on(Backend::Cpu).verify(&pool.requests(), &look).unwrap();
    assert_eq!(summarize(&verdicts), ["ok"]);
    let early = seen
        .get()
        .unwrap()
        .iter()
        .map(|it| it.end.min(40 << 20).saturating_sub(it.start));
    assert!(early.sum::<u64>() > 30 << 20);
}
