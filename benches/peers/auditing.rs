//! Audits of a fleet beside `apt-get check`, and of a large image beside tar.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use gpusolve_fixtures::{AptRoot, Scenario, Tarball, has_tool, synthetic, tarball};

use crate::{Options, Peer, Race, kilobytes};

/// The most memory that the audit of an image may take, in kB.
const IMAGE_MEMORY: u64 = 100_000;

/// Their data is large, so it is made only for a race that will be run.
pub fn races(options: &Options, scratch: &Path) -> Vec<Race> {
    let (nodes, layers) = if options.bench { (1000, 50) } else { (3, 2) };
    let fleet_name = format!("Audit {nodes} status files of 1,500 packages");
    let image_name = format!("Audit an image of {} MB", layers * layer_megabytes(options));
    let is_wanted = |name: &String| {
        options
            .filter
            .as_ref()
            .is_none_or(|filter| name.contains(filter))
    };
    let fleet = is_wanted(&fleet_name).then(|| fleet(fleet_name, nodes, scratch));
    let image = is_wanted(&image_name).then(|| image(image_name, layers, options, scratch));
    fleet.into_iter().chain(image).collect()
}

fn layer_megabytes(options: &Options) -> usize {
    if options.bench { 100 } else { 1 }
}

/// 1,500 packages and a driver. No two seeds give the same relations, and every tenth has a fault.
fn status(seed: u64) -> String {
    let library = if seed % 10 == 9 {
        "550.127-1"
    } else {
        "550.120-1"
    };
    let driver = format!("nvidia-dkms-550 550.120-1\nlibnvidia-compute-550 {library}\n");
    // Without these relations, every package of the distribution fits beside every other.
    let packages = synthetic::distribution(seed, 1498).replace("Conflicts", "Suggests") + &driver;
    let index = Scenario::parse(&packages).repositories.remove(0).1;
    index.replace("Size: 1000\n", "Status: install ok installed\n")
}

fn fleet(name: String, nodes: u64, scratch: &Path) -> Race {
    fs::create_dir(scratch.join("nodes")).unwrap();
    (0..nodes)
        .for_each(|seed| fs::write(scratch.join(format!("nodes/{seed}")), status(seed)).unwrap());
    AptRoot::new(&scratch.join("checker"));
    let check =
        "apt-get check -oDebug::NoLocking=1 -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache=";
    Race {
        name,
        ours: "$GPUSOLVE audit --arch amd64 --status nodes".into(),
        peers: vec![Peer {
            name: "apt-get check",
            program: "apt-get",
            command: format!(
                "ls nodes | APT_CONFIG=checker/apt.conf xargs -P $(nproc) -I@ {check} -oDir::State::status=$PWD/nodes/@"
            ),
        }],
        statuses: &[0, 1],
        tenfold: None,
    }
}

/// Each layer has a status of its own, as if it had installed something.
fn image(name: String, layers: usize, options: &Options, scratch: &Path) -> Race {
    let mut archive = Tarball::new(BufWriter::new(
        File::create(scratch.join("image.tar")).unwrap(),
    ));
    let paths: Vec<_> = (0..layers)
        .map(|number| format!("{number}/layer.tar"))
        .collect();
    let (mut rng, mut library) = (fastrand::Rng::with_seed(1), vec![0; 100_000]);
    for (path, seed) in paths.iter().zip(0..) {
        rng.fill(&mut library);
        let files = (0..layer_megabytes(options) * 10)
            .map(|number| (format!("usr/lib/{seed}/{number}"), &library[..]));
        archive.add(
            path,
            tarball(files.chain([("var/lib/dpkg/status".into(), status(seed * 10).as_bytes())])),
        );
    }
    archive.add(
        "manifest.json",
        serde_json::json!([{"Layers": paths}]).to_string(),
    );
    archive.finish().into_inner().unwrap();
    let ours = "$GPUSOLVE audit --image image.tar";
    if has_tool("time") {
        let kilobytes = kilobytes(ours, &[0], scratch);
        println!("{name}: at most {} MB of memory\n", kilobytes / 1000);
        assert!(kilobytes < IMAGE_MEMORY);
    }
    Race {
        name,
        ours: ours.into(),
        peers: vec![Peer {
            name: "tar and openssl",
            program: "openssl",
            command: "tar -xOf image.tar --wildcards '*/layer.tar' | tar -xiOf - var/lib/dpkg/status && openssl sha256 image.tar".into(),
        }],
        statuses: &[0],
        tenfold: None,
    }
}
