//! No list of checkpoints, however it came about, changes a verdict.

use std::fs;

use proptest::option;
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;

fn list_of(bytes: &[u8]) -> Checkpoints {
    let mut stream = Sha256Stream::new();
    stream.update(bytes);
    stream.finish()
}

#[derive(Clone, Debug)]
enum Tampering {
    FlipByte(Index),
    Cut(Index),
    /// One wrong state under a valid checksum.
    Forge(Index, Index),
    /// The states of the file as it now is, listed under the digest that it should have.
    MatchTheDamage,
}

#[test]
fn the_verdict_is_sha2s_whatever_is_flipped() {
    let mut back_ends = back_ends();
    let tampering = prop_oneof![
        any::<Index>().prop_map(Tampering::FlipByte),
        any::<Index>().prop_map(Tampering::Cut),
        any::<(Index, Index)>().prop_map(|(state, word)| Tampering::Forge(state, word)),
        Just(Tampering::MatchTheDamage),
    ];
    let length = prop_oneof![Just(MIB), MIB..MIB + 130, MIB..MIB + 200_000];
    let cases = (
        length,
        option::of(any::<Index>()),
        option::weighted(0.75, tampering),
    );
    let back_ends = std::cell::RefCell::new(&mut back_ends);

    let outcome = seeded(64).run(&cases, |(length, flipped, tampering)| {
        let original = noise(length, 4);
        let (pool, honest) = (Pool::of([&original]), list_of(&original));
        if let Some(at) = flipped {
            flip(pool.path(0), at.index(length));
        }
        let present = fs::read(pool.path(0)).unwrap();
        let good = sha256(&present) == sha256(&original);

        let mut list = honest.clone();
        match &tampering {
            Some(Tampering::Forge(state, word)) => {
                state.get_mut(&mut list.states)[word.index(8)] ^= 1
            }
            Some(Tampering::MatchTheDamage) => list.states = list_of(&present).states,
            _ => {}
        }
        let mut stored = list.encode();
        match &tampering {
            Some(Tampering::FlipByte(at)) => *at.get_mut(&mut stored) ^= 0x10,
            Some(Tampering::Cut(at)) => stored.truncate(at.index(stored.len())),
            _ => {}
        }

        pool.store().save(&honest).unwrap();
        for (name, hasher) in back_ends.borrow_mut().iter_mut() {
            hasher.store = Some(pool.store());
            fs::write(pool.list_path(0), &stored).unwrap();
            let (verdicts, _) = pool.verify(hasher);
            match &verdicts[0] {
                Verdict::Ok => {
                    prop_assert!(good, "{name} passed a bad file");
                    prop_assert!(fs::read(pool.list_path(0)).unwrap() == honest.encode());
                }
                Verdict::Corrupt { damaged } => {
                    prop_assert!(!good, "{name} failed a good file");
                    if tampering.is_none() {
                        let start = flipped.unwrap().index(length) as u64 & !0xffff;
                        let segment = start..(start + 0x10000).min(length as u64);
                        prop_assert_eq!(damaged, &[segment]);
                    }
                }
                other => prop_assert!(false, "{name}: {other:?}"),
            }
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_flip_at_either_end_of_any_link_is_caught() {
    let length = MIB + 1;
    let pool = Pool::of([noise(length, 1)]);
    let hasher = Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    };
    pool.verify(&hasher);
    for start in (0..length).step_by(1 << 16) {
        let end = length.min(start + (1 << 16));
        for at in [start, end - 1] {
            flip(pool.path(0), at);
            assert_eq!(
                summarize(&pool.verify(&hasher).0),
                [format!("corrupt [{start}..{end}]")]
            );
            flip(pool.path(0), at);
        }
    }
}

#[test]
fn neighbouring_damage_is_one_range_and_a_decayed_list_gives_none() {
    let pool = Pool::of([noise(2 * MIB, 1)]);
    let hasher = Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    };
    pool.verify(&hasher);
    for at in [70_000, 140_000, MIB] {
        flip(pool.path(0), at);
    }
    assert_eq!(
        summarize(&pool.verify(&hasher).0),
        ["corrupt [65536..196608, 1048576..1114112]"]
    );
    flip(&pool.list_path(0), 100);
    assert_eq!(summarize(&pool.verify(&hasher).0), ["corrupt []"]);
}

#[test]
fn only_a_large_good_file_is_recorded() {
    let pool = Pool::of([noise(MIB, 1), noise(MIB, 2), noise(MIB - 1, 3)]);
    flip(pool.path(1), 5);
    pool.verify(&Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    });
    let folder = fs::read_dir(pool.list_path(0).parent().unwrap()).unwrap();
    let lists: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(lists, [pool.list_path(0)]);
    assert!(Store::owns(lists[0].file_name().unwrap()));
}

#[test]
fn a_good_list_does_not_pass_a_longer_or_shorter_file() {
    let bytes = noise(MIB + 1000, 1);
    let pool = Pool::of([&bytes]);
    let hasher = Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    };
    pool.verify(&hasher);
    for changed in [
        &bytes[..MIB],
        &bytes[..MIB + 999],
        &[&bytes[..], &[0]].concat(),
    ] {
        fs::write(pool.path(0), changed).unwrap();
        assert_eq!(summarize(&pool.verify(&hasher).0), ["corrupt []"]);
    }
}

#[test]
fn an_unusable_store_changes_nothing() {
    let pool = Pool::of([noise(MIB, 1), noise(MIB, 2)]);
    let under_a_file = Store::new(pool.path(0).join("checkpoints"));
    fs::create_dir_all(pool.list_path(0)).unwrap();
    faults::make_fifo(&pool.list_path(1));
    for store in [under_a_file, pool.store()] {
        let hasher = Hasher {
            store: Some(store),
            ..on(Backend::Cpu)
        };
        assert_eq!(summarize(&pool.verify(&hasher).0), ["ok", "ok"]);
    }
}

#[test]
fn concurrent_runs_leave_whole_lists() {
    let contents = [1, 2, 3].map(|seed| noise(MIB, seed));
    let pool = Pool::of(&contents);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let hasher = Hasher {
                    store: Some(pool.store()),
                    ..on(Backend::Cpu)
                };
                assert_eq!(summarize(&pool.verify(&hasher).0), ["ok"; 3]);
            });
        }
    });
    for (index, bytes) in contents.iter().enumerate() {
        assert!(fs::read(pool.list_path(index)).unwrap() == list_of(bytes).encode());
    }
}

#[test]
fn a_published_list_is_used_but_never_trusted_or_replaced() {
    let bytes = noise(MIB, 1);
    let pool = Pool::of([&bytes]);
    let published = pool.folder.path().join("published");
    let mut list = list_of(&bytes);
    Store::new(&published).save(&list).unwrap();
    let with = |store: Store| Hasher {
        store: Some(store.with_published(&published)),
        ..on(Backend::Cpu)
    };
    flip(pool.path(0), 5);
    let (verdicts, _) = pool.verify(&with(Store::default()));
    assert_eq!(summarize(&verdicts), ["corrupt [0..65536]"]);
    flip(pool.path(0), 5);

    list.states[3][0] ^= 1;
    Store::new(&published).save(&list).unwrap();
    // The first run records a true list of its own, which the second prefers.
    for passes in [2, 1] {
        let (verdicts, work) = pool.verify(&with(pool.store()));
        assert_eq!(summarize(&verdicts), ["ok"]);
        assert_eq!(work.cpu_bytes, passes * MIB as u64);
    }
    let kept = Store::new(&published).load(&list.digest(), MIB as u64);
    assert_eq!(kept, Some(list));
}

#[test]
fn a_list_finds_the_damage_in_a_file_of_any_length() {
    let bytes = noise(200_000, 1);
    let (pool, list) = (Pool::of([&bytes]), list_of(&bytes));
    let damaged = || {
        list.damaged(&fs::File::open(pool.path(0)).unwrap())
            .unwrap()
    };
    assert_eq!(damaged(), []);
    fs::write(pool.path(0), &bytes[..140_000]).unwrap();
    flip(pool.path(0), 9);
    assert_eq!(damaged(), [0..65_536, 131_072..200_000]);
}

#[test]
fn a_capped_store_drops_its_least_recently_used_lists_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let lists = [0, 1, 2, 3].map(|seed| list_of(&noise(MIB, seed)));
    let path = |list: &Checkpoints| folder.path().join(Store::file_name(&list.digest()));
    for (list, (written, read)) in lists.iter().zip([(1, 9), (2, 2), (3, 3)]) {
        Store::new(folder.path()).save(list).unwrap();
        let at = |hours| std::time::UNIX_EPOCH + std::time::Duration::from_hours(hours);
        let times = fs::FileTimes::new()
            .set_modified(at(written))
            .set_accessed(at(read));
        fs::File::open(path(list))
            .unwrap()
            .set_times(times)
            .unwrap();
    }
    fs::write(folder.path().join("notes"), [0; 9999]).unwrap();
    let two = 2 * Checkpoints::encoded_size(MIB as u64) as u64;
    Store::new(folder.path())
        .capped(two)
        .save(&lists[3])
        .unwrap();
    assert_eq!(
        lists.map(|list| path(&list).exists()),
        [true, false, true, true]
    );
    assert!(folder.path().join("notes").exists());
}
