//! Every target on its seeds, which include all past findings, and on seeded mutations of them.

use std::fs;
use std::path::Path;

use fastrand::Rng;

fn mutate(mut data: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    for _ in 0..rng.usize(1..4) {
        let [start, other] = [(); 2].map(|()| rng.usize(..=data.len()));
        let end = (start + rng.usize(..12)).min(data.len());
        let replacement = match rng.u8(..4) {
            0 => Vec::new(),
            1 => vec![rng.u8(..)],
            2 => vec![*rng.choice(b"\n\r :,|()=<>-~*/\"#019").unwrap()],
            _ => data[other..]
                .iter()
                .take(rng.usize(..60))
                .copied()
                .collect(),
        };
        data.splice(start..end, replacement);
    }
    data
}

fn run(name: &str, target: fn(&[u8]), rounds: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("seeds")
        .join(name);
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let seeds: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    seeds.iter().for_each(|seed| target(seed));
    let mut rng = Rng::with_seed(1);
    for _ in 0..rounds {
        target(&mutate(rng.choice(&seeds).unwrap().clone(), &mut rng));
    }
}

macro_rules! targets {
    ($($name:ident $rounds:literal,)*) => {$(
        #[test]
        fn $name() {
            run(stringify!($name), gpusolve_fuzz::$name, $rounds);
        }
    )*};
}

targets! {
    address 2000,
    answers 2000,
    cache 200,
    card 200,
    checkpoints 60,
    config 1000,
    deb 300,
    edsp 1000,
    facts 1000,
    gpus 100,
    image 300,
    index 1000,
    list 1000,
    lock 500,
    manifest 2000,
    preferences 500,
    relation 5000,
    release 2000,
    sources 1000,
    state 100,
    status 500,
}
