//! Every back end against published digests and against `sha2`.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

/// Hashes with no expected digest, so that no recheck can hide a back end's mistake.
fn assert_digests(pool: &Pool, back_ends: &[(&str, Hasher)]) {
    let paths: Vec<&Path> = pool.files.iter().map(|(path, _)| path.as_path()).collect();
    for (name, hasher) in back_ends {
        let (digests, work) = hasher.hash(&paths, &|_| {}).unwrap();
        for (found, (path, expected)) in digests.into_iter().zip(&pool.files) {
            let length = path.metadata().unwrap().len();
            assert_eq!(found.unwrap(), *expected, "{name} on {length} bytes");
        }
        if *name == "gpu" {
            assert_eq!(work.cpu_bytes, 0);
        }
    }
}

#[test]
fn nist_examples() {
    let million = vec![b'a'; 1_000_000];
    let examples: [(&[u8], &str); 5] = [
        (
            b"",
            "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        ),
        (
            b"\xd3",
            "28969cdfa74a12c82f3bad960b0b000aca2ac329deea5c2328ebc6f2ba9802c1",
        ),
        (
            b"abc",
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        ),
        (
            b"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1",
        ),
        (
            &million,
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0",
        ),
    ];
    let mut pool = Pool::of(examples.map(|(message, _)| message));
    for ((_, digest), (_, published)) in pool.files.iter_mut().zip(examples) {
        hex::decode_to_slice(published, digest).unwrap();
    }
    assert_digests(&pool, &back_ends());
}

#[test]
fn lengths_around_every_boundary() {
    let edges = [1 << 16, 2 << 16, 4 << 16];
    let near = [-65, -64, -63, -9, -8, -1, 0, 1, 55, 56, 63, 64, 65];
    let around = edges
        .into_iter()
        .flat_map(|edge: isize| near.map(|by| (edge + by) as usize));
    // 4 MiB is where a loop of one iteration a block would meet lavapipe's cap.
    let lengths = (0..=260).chain(around).chain([4 * MIB + 65]);
    assert_digests(
        &Pool::of(lengths.map(|length| noise(length, length as u64))),
        &back_ends(),
    );
}

#[test]
fn few_threads_and_hundreds_match_sha2() {
    let with = |jobs: usize| Hasher {
        jobs: jobs.try_into().unwrap(),
        ..on(Backend::Cpu)
    };
    let back_ends = [("few", with(3)), ("hundreds", with(300))];
    for length in [24 * MIB, 24 * MIB + 1] {
        let others = (0..8).map(|seed| noise(MIB, seed));
        let pool = Pool::of(others.chain([noise(length, 9)]));
        assert_digests(&pool, &back_ends);
    }
}

#[test]
fn random_sets_of_files_match_sha2() {
    let back_ends = back_ends();
    let length = prop_oneof![0..300usize, 0..70_000usize, 0..600_000usize];
    let outcome = seeded(12).run(&vec((length, any::<u64>()), 1..40), |files| {
        let pool = Pool::of(files.into_iter().map(|(length, seed)| noise(length, seed)));
        assert_digests(&pool, &back_ends);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_stream_matches_sha2_and_the_engine_however_it_is_cut() {
    let bytes = noise(MIB + 77, 1);
    let pool = Pool::of([&bytes]);
    pool.verify(&Hasher {
        store: Some(pool.store()),
        ..on(Backend::Cpu)
    });
    let recorded = pool
        .store()
        .load(&sha256(&bytes), bytes.len() as u64)
        .unwrap();

    let cut = prop_oneof![0..130usize, 65_000..66_000usize, Just(1 << 16)];
    let outcome = seeded(32).run(&vec(cut, 0..15), |cuts| {
        let (mut stream, mut rest) = (Sha256Stream::new(), &bytes[..]);
        for cut in cuts {
            stream.update(rest.split_off(..cut).unwrap());
        }
        let head = &bytes[..bytes.len() - rest.len()];
        prop_assert_eq!(stream.clone().finish().digest(), sha256(head));
        stream.update(rest);
        prop_assert_eq!(&stream.finish(), &recorded);
        Ok(())
    });
    outcome.unwrap();
}

/// Verifies a sparse file of zeros once as a stream, then split on each of `back_ends`.
fn assert_zeros_verify(length: u64, digest: &str, back_ends: Vec<(&str, Hasher)>) {
    let mut pool = Pool::of([""]);
    std::fs::File::create(pool.path(0))
        .unwrap()
        .set_len(length)
        .unwrap();
    hex::decode_to_slice(digest, &mut pool.files[0].1).unwrap();
    for (name, hasher) in [("first", on(Backend::Cpu))].into_iter().chain(back_ends) {
        let (verdicts, work) = pool.verify(&Hasher {
            store: Some(pool.store()),
            ..hasher
        });
        assert_eq!(summarize(&verdicts), ["ok"], "{name}");
        assert_eq!(work.cpu_bytes + work.gpu_bytes, length, "{name}");
    }
}

#[test]
fn a_length_past_32_bits_of_bits() {
    let digest = "7c40fe5ce847740d0f0d0cdde3949d6585804cdec3ae61a15b923165699c8137";
    assert_zeros_verify((512 << 20) + 1, digest, back_ends());
}

#[test]
#[ignore = "hashes 4 GiB on each back end"]
fn a_length_past_32_bits_of_bytes() {
    let digest = "fbb82f7b353676bb562eb82157fcf0ea42c36492ca13ee56dbf82c08b6802c5c";
    assert_zeros_verify((4 << 30) + 1, digest, back_ends());
}

/// Without this, a kernel that wrongly calls itself unsupported would only go untested.
#[test]
#[cfg(target_arch = "aarch64")]
fn the_arm_kernel_runs_wherever_its_instructions_do() {
    let present = std::arch::is_aarch64_feature_detected!("sha2");
    assert_eq!(Cpu::only(Kernel::ArmSha2).is_ok(), present);
}
