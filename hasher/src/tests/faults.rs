//! Files that are not what they should be, or do not hold still.

use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::Once;
use std::sync::atomic::{AtomicI64, Ordering};

use rustix::fs::{CWD, FileType, Mode};

use super::*;

const CHANGED: &str = "it changed while it was being read";

pub fn make_fifo(path: &Path) {
    rustix::fs::mknodat(CWD, path, FileType::Fifo, Mode::RWXU, 0).unwrap();
}

#[test]
fn each_thing_in_a_files_place_gets_its_own_verdict() {
    let pool = Pool::of(["text"; 8]);
    (0..4).for_each(|index| fs::remove_file(pool.path(index)).unwrap());
    fs::create_dir(pool.path(1)).unwrap();
    make_fifo(pool.path(2));
    std::os::unix::fs::symlink("/dev/zero", pool.path(3)).unwrap();
    flip(pool.path(4), 0);
    let mut requests = pool.requests();
    requests[5].size = Some(5);
    requests[6].digest = None;
    for (name, hasher) in back_ends() {
        let (verdicts, _) = hasher.verify(&requests, &|_| {}).unwrap();
        let expected = [
            "missing",
            "it is a folder, not a regular file",
            "it is a FIFO, not a regular file",
            "it is a device, not a regular file",
            "corrupt []",
            "size 4",
            "unverifiable",
            "ok",
        ];
        assert_eq!(summarize(&verdicts), expected, "{name}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_error_or_a_false_size_is_no_pass() {
    // Both claim to be empty. One fails at its first byte, and the other holds text.
    let mut pool = Pool::of(["", "", ""]);
    pool.files[0].0 = "/proc/self/mem".into();
    pool.files[1].0 = "/proc/version".into();
    for (name, hasher) in back_ends() {
        let expected = ["Input/output error (os error 5)", CHANGED, "ok"];
        assert_eq!(summarize(&pool.verify(&hasher).0), expected, "{name}");
        let (digests, _) = hasher.hash(&[pool.path(1)], &|_| {}).unwrap();
        assert_eq!(
            *digests[0].as_ref().unwrap(),
            sha256(&fs::read(pool.path(1)).unwrap())
        );
    }
}

#[test]
fn a_file_that_changes_in_mid_run_is_no_pass() {
    fn writable(path: &Path) -> File {
        File::options().append(true).open(path).unwrap()
    }
    type Change = fn(&Path);
    let changes: [(Change, &str); 5] = [
        (|path| writable(path).set_len(100).unwrap(), "size 100"),
        (
            |path| writable(path).write_all(b"x").unwrap(),
            "size 6291457",
        ),
        (|path| fs::remove_file(path).unwrap(), "missing"),
        (|path| flip(path, 0), CHANGED),
        (
            |path| {
                fs::remove_file(path).unwrap();
                make_fifo(path);
            },
            "it is a FIFO, not a regular file",
        ),
    ];
    let bytes = noise(6 * MIB, 1);
    let mut stream = Sha256Stream::new();
    stream.update(&bytes);
    let list = stream.finish();

    // Under `Both`, one side could finish while the other is still making the change.
    for (name, mut hasher) in back_ends().into_iter().filter(|(name, _)| *name != "both") {
        for ((change, expected), split) in changes.iter().flat_map(|it| [(it, false), (it, true)]) {
            let pool = Pool::of([&bytes[..], b"bystander"]);
            writable(pool.path(0))
                .set_modified(std::time::UNIX_EPOCH)
                .unwrap();
            pool.store().save(&list).unwrap();
            (hasher.store, hasher.jobs) = (split.then(|| pool.store()), NonZeroUsize::MIN);
            let mut requests = pool.requests();
            requests[0].size = Some(bytes.len() as u64);

            let (once, outstanding) = (Once::new(), AtomicI64::new(0));
            let progress = |step| {
                let bytes = match step {
                    Progress::Queued(bytes) => bytes as i64,
                    Progress::Hashed(bytes) | Progress::Skipped(bytes) => {
                        once.call_once(|| change(pool.path(0)));
                        -(bytes as i64)
                    }
                };
                outstanding.fetch_add(bytes, Ordering::Relaxed);
            };
            let (verdicts, _) = hasher.verify(&requests, &progress).unwrap();
            assert_eq!(
                summarize(&verdicts),
                [expected, "ok"],
                "{name}, split: {split}"
            );
            assert_eq!(outstanding.into_inner(), 0);
        }
    }
}

#[test]
fn a_file_named_twice_is_hashed_once_and_judged_twice() {
    let mut pool = Pool::of([noise(MIB, 1)]);
    let (path, digest) = pool.files[0].clone();
    let link = path.with_extension("link");
    fs::hard_link(&path, &link).unwrap();
    pool.files
        .extend([(path.clone(), [0; 32]), (link, digest), (path, digest)]);
    let hasher = Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    };
    for _ in ["first", "again"] {
        let (verdicts, work) = pool.verify(&hasher);
        assert_eq!(summarize(&verdicts), ["ok", "corrupt []", "ok", "ok"]);
        assert_eq!(work.cpu_bytes, MIB as u64);
    }
}

#[test]
fn sha512_is_checked_on_the_cpu_under_every_back_end() {
    let contents = [noise(0, 0), noise(1 << 16, 1), noise(200_000, 2)];
    let digests = contents
        .each_ref()
        .map(|bytes| sha2::Sha512::digest(bytes).into());
    let pool = Pool::of(contents);
    flip(pool.path(2), 199_999);
    let mut requests = pool.requests();
    for (index, digest) in digests.iter().enumerate() {
        requests.push(Request {
            digest: Some(Digest::Sha512(digest)),
            ..requests[index]
        });
    }
    for (name, hasher) in back_ends() {
        let (verdicts, _) = hasher.verify(&requests, &|_| {}).unwrap();
        assert_eq!(
            summarize(&verdicts),
            ["ok", "ok", "corrupt []"].repeat(2),
            "{name}"
        );
    }
}

#[test]
#[should_panic(expected = "from the caller")]
fn a_panic_on_one_thread_does_not_hang_the_others() {
    let pool = Pool::of([noise(MIB, 1)]);
    let hasher = Hasher {
        jobs: NonZeroUsize::new(3).unwrap(),
        ..on(Backend::Cpu)
    };
    let progress = |step| assert!(matches!(step, Progress::Queued(_)), "from the caller");
    let _ = hasher.verify(&pool.requests(), &progress);
}

#[test]
fn a_good_file_put_in_place_of_one_name_does_not_pass_the_other() {
    let mut pool = Pool::of(["good", "good"]);
    let (path, digest) = pool.files[0].clone();
    let (spare, link) = (pool.files[1].0.clone(), path.with_extension("link"));
    flip(&path, 0);
    fs::hard_link(&path, &link).unwrap();
    pool.files[1] = (link, digest);
    let replace = |step| {
        if matches!(step, Progress::Queued(_)) {
            fs::rename(&spare, &path).unwrap();
        }
    };
    let (verdicts, _) = on(Backend::Cpu).verify(&pool.requests(), &replace).unwrap();
    assert_eq!(summarize(&verdicts), [CHANGED; 2]);
}

#[test]
fn each_name_is_looked_up_in_its_own_folder() {
    let (many, other) = (Pool::of(["a"; 300]), Pool::of(["b"]));
    let mut requests = [many.requests(), other.requests()].concat();
    (requests.iter_mut()).for_each(|it| it.name = it.name.file_name().unwrap().as_ref());
    let (verdicts, _) = on(Backend::Cpu).verify(&requests, &|_| {}).unwrap();
    assert_eq!(summarize(&verdicts), ["ok"; 301]);
}
