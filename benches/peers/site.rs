//! Synthetic inputs for every command, at a size that can be multiplied.

use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use gpusolve_fixtures::{AptRoot, Scenario, has_tool, synthetic};
use sha2::{Digest, Sha256};

use crate::seconds;

/// How many of each thing a site has.
#[derive(Clone, Copy)]
pub struct Size {
    /// The packages of the distribution. A workstation has a twentieth of that number installed.
    pub packages: usize,
    /// The scale of [`synthetic::nvidia`].
    pub vendor: u32,
    /// The links of a chain, the dead ends, and the files of a pool.
    pub things: usize,
}

impl Size {
    pub fn tenfold(self) -> Self {
        Self {
            packages: self.packages * 10,
            vendor: self.vendor * 10,
            things: self.things * 10,
        }
    }
}

/// Writes an index as `folder/Packages`, and libsolv's cache of it.
pub fn write_index(folder: &Path, index: &[u8]) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("Packages"), index).unwrap();
    if has_tool("deb2solv") {
        seconds("deb2solv -r Packages >index.solv", &[0], folder);
    }
}

/// The index of a scenario's first repository. Each file has a digest, as a lock needs.
pub fn index_of(scenario: &str) -> String {
    let index = Scenario::parse(scenario).repositories.remove(0).1;
    index.replace(
        "Size: 1000\n",
        &format!("Size: 1000\nSHA256: {}\n", "0".repeat(64)),
    )
}

/// Fills `folder` with an index each in `distribution`, `vendor`, `chain` and `dead-ends`, with apt's
/// root `workstation`, and with the repository `pool` and its `pool.lock`.
pub fn write(folder: &Path, size: Size) {
    for (name, scenario) in [
        ("distribution", synthetic::distribution(1, size.packages)),
        ("vendor", synthetic::nvidia(1, size.vendor)),
        ("chain", synthetic::chain(size.things, "gone")),
        ("dead-ends", synthetic::dead_ends(size.things)),
    ] {
        write_index(&folder.join(name), index_of(&scenario).as_bytes());
    }
    let workstation = synthetic::workstation(size.packages / 20);
    write_index(&folder.join("releases"), index_of(&workstation).as_bytes());
    if has_tool("apt-get") {
        AptRoot::new(&folder.join("workstation")).use_repository(&folder.join("releases"));
        let status = Scenario::parse(&workstation).status;
        fs::write(folder.join("workstation/var/lib/dpkg/status"), status).unwrap();
    }
    let solver = format!(
        "#!/bin/sh\nexec '{}' edsp\n",
        env!("CARGO_BIN_EXE_gpusolve")
    );
    fs::create_dir(folder.join("solvers")).unwrap();
    fs::write(folder.join("solvers/gpusolve"), solver).unwrap();
    seconds("chmod +x solvers/gpusolve", &[0], folder);
    write_pool(folder, size.things);
}

fn write_pool(folder: &Path, count: usize) {
    let (pool, mut rng) = (folder.join("origin"), fastrand::Rng::with_seed(1));
    fs::create_dir(&pool).unwrap();
    let mut index = String::new();
    for number in 0..count {
        let mut bytes = vec![0; rng.usize(1000..100_000)];
        rng.fill(&mut bytes);
        let (name, digest) = (
            format!("f{number}_1_all.deb"),
            hex::encode(Sha256::digest(&bytes)),
        );
        let own = format!("Package: f{number}\nVersion: 1\nArchitecture: all\nFilename: {name}");
        writeln!(index, "{own}\nSize: {}\nSHA256: {digest}\n", bytes.len()).unwrap();
        fs::write(pool.join(name), bytes).unwrap();
    }
    fs::write(pool.join("Packages"), index).unwrap();
    let repository = "--repo \"[trusted=yes] file:$PWD/origin ./\" --arch amd64";
    let fill = format!(
        "$GPUSOLVE plan 'f*' {repository} --lock pool.lock && $GPUSOLVE fetch pool.lock --pool pool"
    );
    seconds(&fill, &[0], folder);
}
