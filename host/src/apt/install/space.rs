//! Whether the file systems have room for a plan.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use gpusolve_solver::Plan;

use super::{Error, Machine};

/// Where packages put their large files: CUDA's go under the second, and ROCm's under the third.
const DESTINATIONS: [&str; 3] = ["usr", "usr/local", "opt"];

/// The bytes that each file system is to take, by its device, with a folder on it.
#[derive(Default)]
struct Needs(BTreeMap<u64, (PathBuf, u64)>);

/// The nearest existing ancestor of `path`, or `path` itself, and its device.
fn locate(path: &Path) -> (&Path, u64) {
    let mut found = path
        .ancestors()
        .filter_map(|it| Some((it, it.metadata().ok()?.dev())));
    found.next().unwrap_or((Path::new("."), 0))
}

impl Needs {
    fn add(&mut self, path: &Path, bytes: u64) {
        let (folder, device) = locate(path);
        let need = &mut self.0.entry(device).or_insert((folder.into(), 0)).1;
        *need = need.saturating_add(bytes);
    }

    fn check(self) -> Result<(), Error> {
        for (folder, needed) in self.0.into_values() {
            let facts =
                rustix::fs::statvfs(&folder).map_err(gpusolve_archive::Error::at(&folder))?;
            let free = facts.f_bavail.saturating_mul(facts.f_frsize);
            // Some file systems, such as a few under FUSE, give no figures at all.
            if needed > free && facts.f_blocks > 0 {
                return Err(Error::Space {
                    folder,
                    needed,
                    free,
                });
            }
        }
        Ok(())
    }
}

/// The extra bytes that the plan needs on disk. That includes the largest package that it replaces,
/// since dpkg keeps a package's old files until all of its new ones are there.
fn growth(plan: &Plan) -> u64 {
    let gain = |it: &gpusolve_solver::Install| {
        it.download
            .installed_size
            .unwrap_or(0)
            .saturating_sub(it.freed)
    };
    let overlap = plan.install.iter().map(|it| it.freed).max().unwrap_or(0);
    let freed = plan
        .remove
        .iter()
        .map(|it| it.freed)
        .fold(0, u64::saturating_add);
    (plan
        .install
        .iter()
        .map(gain)
        .fold(overlap, u64::saturating_add))
    .saturating_sub(freed)
}

/// Whether the destinations are on several file systems.
fn is_split(machine: &Machine) -> bool {
    let devices = DESTINATIONS.map(|it| locate(&machine.path(it)).1);
    devices.iter().any(|&it| it != devices[0])
}

/// Checks that there is room to download `missing` more bytes, and, if all destinations are on one
/// file system, to install the plan.
pub(super) fn check_before_download(
    machine: &Machine,
    plan: &Plan,
    missing: u64,
) -> Result<(), Error> {
    let mut needs = Needs::default();
    if !is_split(machine) {
        needs.add(&machine.path(DESTINATIONS[0]), growth(plan));
    }
    needs.add(&machine.downloads(), missing);
    needs.check()
}

/// Checks the room on a system whose destinations are on several file systems, from the contents of
/// the downloaded `files`. Listing those takes as long as unpacking them, so it is skipped if each
/// file system could take the whole plan.
pub(super) fn check_files(machine: &Machine, plan: &Plan, files: &[PathBuf]) -> Result<(), Error> {
    let takes_all = |destination: &&str| {
        let mut needs = Needs::default();
        needs.add(&machine.path(destination), growth(plan));
        needs.check().is_ok()
    };
    if !is_split(machine) || DESTINATIONS.iter().all(takes_all) {
        return Ok(());
    }
    let mut needs = Needs::default();
    for file in files {
        let mut command = machine.command("dpkg-deb");
        command
            .arg("--contents")
            .arg(machine.inside(file))
            .stdout(Stdio::piped());
        let listing = command
            .output()
            .map_err(gpusolve_archive::Error::at(file))?;
        for line in String::from_utf8_lossy(&listing.stdout).lines() {
            let size = line
                .split_whitespace()
                .nth(2)
                .and_then(|it| it.parse::<u64>().ok());
            if let Some((size, (_, path))) = size.filter(|&it| it > 0).zip(line.split_once(" ./")) {
                let path = machine.path(path);
                let replaced = path.metadata().map_or(0, |it| it.len());
                needs.add(
                    path.parent().unwrap_or(&path),
                    size.saturating_sub(replaced),
                );
            }
        }
    }
    needs.check()
}
