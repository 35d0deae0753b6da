//! Which GPUs a machine has, and which driver is loaded.

mod bus;
mod cards;
mod driver;
mod smi;

use std::fs;
use std::path::{Path, PathBuf};

use gpusolve_archive::apt::System;
use gpusolve_solver::{DriverVersion, Facts, GpuOptions};

pub use cards::{PassedOver, Reason};
pub use driver::Environment;

/// What [`detect`] found.
pub struct Detected {
    /// The cards, the driver, NVSwitch and Secure Boot. For a card that the table lacks, this has
    /// the capability or the target that its driver reports.
    pub options: GpuOptions,
    /// The GPUs that a plan need not support.
    pub passed_over: Vec<PassedOver>,
    /// What the system runs in.
    pub environment: Environment,
}

/// The folder that has a machine's `proc` and `sys`.
struct Machine(PathBuf);

/// Examines the machine that a system runs on. `root` is the system's folder, or `None` for a system
/// that is known only by its packages, which `installed` has. A system without a `/proc` or `/sys`
/// of its own, such as an image being built, will run on this machine's GPUs.
pub fn detect(root: Option<&Path>, installed: &System, facts: &Facts) -> Detected {
    detect_with(root, installed, facts, None)
}

/// As [`detect`], but with `smi_output`, if it is given, in place of what `nvidia-smi` would print.
pub fn detect_with(
    root: Option<&Path>,
    installed: &System,
    facts: &Facts,
    smi_output: Option<&str>,
) -> Detected {
    let has_driver = installed
        .installed_builds()
        .flatten()
        .any(|build| facts.is_driver(&build));
    let is_running = |root: &&Path| {
        [
            "proc/driver",
            "proc/device-tree",
            "sys/bus",
            "sys/class",
            "sys/firmware",
        ]
        .iter()
        .any(|folder| root.join(folder).is_dir())
    };
    let own = root.filter(is_running);
    let machine = Machine(own.unwrap_or(Path::new("/")).into());
    let environment = Environment::of(&machine);
    let bus = bus::devices(&machine);
    let mut reports = smi_output.map_or_else(|| smi::reports(&machine, environment), smi::read);
    // This machine's nvidia-smi knows nothing of the cards in a copy of another machine's files.
    let is_on_bus = |report: &smi::Report| {
        report
            .id
            .is_none_or(|id| bus.iter().any(|device| device.id == id))
    };
    if environment != Environment::Wsl && !bus.is_empty() && !reports.iter().all(is_on_bus) {
        reports.clear();
    }
    let (mut options, passed_over) = cards::choose(&machine, environment, &bus, &reports);
    let loaded: Option<DriverVersion> =
        driver::loaded(&machine).or(reports.first().map(|it| it.driver));
    // A driver that dpkg cannot change is a fixed limit for the plan. One that it can is only
    // compared with the installed driver, to see whether a reboot is due.
    match own {
        // Jetson's module has a version that is no branch of the desktop driver.
        _ if cards::jetson(&machine).is_some() => {}
        Some(_)
            if environment == Environment::Host
                && driver::is_managed_by_dpkg(&machine, has_driver) =>
        {
            options.loaded_driver = loaded;
        }
        // A system in a folder that has its own driver will boot with that, and not with ours.
        None if root.is_some() && has_driver => {}
        _ => options.driver = loaded,
    }
    if environment == Environment::Host {
        options.nvswitch = bus::has_nvswitch(&bus, &options.cards);
        options.secure_boot = own.is_some() && driver::has_secure_boot(&machine);
    }
    Detected {
        options,
        passed_over,
        environment,
    }
}

impl Machine {
    fn has(&self, path: &str) -> bool {
        self.0.join(path).exists()
    }

    fn text(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.0.join(path)).ok()
    }

    /// The entries of a folder, sorted; none if it is absent.
    fn entries(&self, folder: &str) -> Vec<PathBuf> {
        let entries = self
            .0
            .join(folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }
}
