//! Races against rhash and openssl, each at its best: a process for every core, with the bytes
//! shared out evenly beforehand.

use std::fs;
use std::path::Path;

use crate::{Options, Peer, Race, quoted, seconds};

pub fn races(options: &Options, scratch: &Path) -> Vec<Race> {
    let mut pools = options.pool.clone();
    if pools.is_empty() {
        pools.push(scratch.join("synthetic"));
        fs::create_dir(&pools[0]).unwrap();
        let largest = if options.bench { 256 << 20 } else { 2 << 20 };
        for number in 1..=40 {
            fs::write(
                pools[0].join(format!("{number}.deb")),
                vec![number as u8; largest / number],
            )
            .unwrap();
        }
    }
    let mut races = Vec::new();
    for pool in &pools {
        let files = fs::read_dir(pool).unwrap().map(Result::unwrap);
        let mut files: Vec<_> = files
            .map(|file| {
                (
                    file.metadata().unwrap().len(),
                    file.file_name().into_string().unwrap(),
                )
            })
            .collect();
        files.sort_by(|a, b| b.cmp(a));
        let name = pool.file_name().unwrap().to_string_lossy();
        let (whole, largest) = (format!("{name} pool"), format!("largest {name} file"));
        races.push(race(
            &format!("Verify the {whole}, first run"),
            pool,
            &files,
            "--no-cache",
            scratch,
        ));
        races.push(race(
            &format!("Verify the {whole} again"),
            pool,
            &files,
            "",
            scratch,
        ));
        races.push(race(
            &format!("Verify the {largest} again"),
            pool,
            &files[..1],
            "",
            scratch,
        ));
    }
    races
}

/// `files` are sizes and names, largest first.
fn race(name: &str, pool: &Path, files: &[(u64, String)], option: &str, scratch: &Path) -> Race {
    let cores = std::thread::available_parallelism().unwrap().get();
    let mut shares = vec![(0, Vec::new()); cores.min(files.len())];
    for (size, file) in files {
        let (load, names) = shares.iter_mut().min_by_key(|(load, _)| *load).unwrap();
        *load += size;
        names.push(file.as_str());
    }
    let [listing, sums] = ["shares", "sums"].map(|kind| scratch.join(format!("{name}.{kind}")));
    fs::write(
        &listing,
        shares
            .iter()
            .map(|(_, names)| names.join(" ") + "\n")
            .collect::<String>(),
    )
    .unwrap();
    let each = format!("cd {} && xargs -a {} -L1", quoted(pool), quoted(&listing));
    seconds(
        &format!("{each} $GPUSOLVE hash --no-cache >{}", quoted(&sums)),
        &[0],
        scratch,
    );
    let peer = |name, arguments| Peer {
        name,
        program: name,
        command: format!("{each} -P{cores} {name} {arguments}"),
    };
    Race {
        name: name.into(),
        ours: format!(
            "$GPUSOLVE verify {} --pool {} {option}",
            quoted(&sums),
            quoted(pool)
        ),
        peers: vec![peer("rhash", "--sha256"), peer("openssl", "dgst -sha256")],
        statuses: &[0],
        tenfold: None,
    }
}
