//! NVIDIA's loaded driver, and whether dpkg can change it.

use std::fs;

use gpusolve_solver::DriverVersion;

use super::Machine;

/// What a system runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    /// A real or virtual machine, whose kernel is the system's own.
    Host,
    /// A container, which gets the host's driver.
    Container,
    /// The Windows Subsystem for Linux, which gets the driver of Windows.
    Wsl,
}

/// Files that Docker, Podman, systemd, Apptainer and Kubernetes leave in a container.
#[rustfmt::skip]
const CONTAINER_MARKS: [&str; 5] = [
    ".dockerenv", "run/.containerenv", "run/systemd/container", ".singularity.d",
    "run/secrets/kubernetes.io",
];

const KERNEL_RELEASE: &str = "proc/sys/kernel/osrelease";

impl Environment {
    pub(super) fn of(machine: &Machine) -> Self {
        let kernel = machine.text(KERNEL_RELEASE).unwrap_or_default();
        if kernel.to_lowercase().contains("microsoft") || machine.has("dev/dxg") {
            Self::Wsl
        } else if CONTAINER_MARKS.iter().any(|mark| machine.has(mark)) {
            Self::Container
        } else {
            Self::Host
        }
    }
}

/// The version of the loaded module. The proprietary and the open one word their first line
/// differently, but in both it is the first word that parses as a version.
pub(super) fn loaded(machine: &Machine) -> Option<DriverVersion> {
    let text = machine.text("proc/driver/nvidia/version")?;
    let words = text.lines().next()?.split_whitespace();
    words
        .filter(|word| word.contains('.'))
        .find_map(|word| word.parse().ok())
}

/// Whether dpkg decides which driver the machine loads next. It does if it has installed one, or if
/// the loaded module is no longer on the disk, unless NVIDIA's own installer has been used.
pub(super) fn is_managed_by_dpkg(machine: &Machine, has_driver: bool) -> bool {
    let was_removed = || {
        let release = machine.text(KERNEL_RELEASE)?;
        let modules = machine.text(&format!("lib/modules/{}/modules.dep", release.trim()))?;
        let mut files = modules
            .lines()
            .filter_map(|line| line.split(':').next()?.rsplit('/').next());
        // Debian's modules have names such as nvidia-current.ko, and Linux has nvidia-wmi-ec-backlight.ko.
        Some(!files.any(|file| file.starts_with("nvidia") && file.contains("-uvm.ko")))
    };
    !machine.has("usr/bin/nvidia-uninstall") && (has_driver || was_removed() == Some(true))
}

/// Whether the firmware has Secure Boot on, and shim has not been told to skip its checks.
pub(super) fn has_secure_boot(machine: &Machine) -> bool {
    // A variable's value follows four bytes of attributes.
    let is_set = |variable| {
        let path = machine.0.join("sys/firmware/efi/efivars").join(variable);
        fs::read(path).is_ok_and(|bytes| bytes.get(4) == Some(&1))
    };
    is_set("SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
        && !is_set("MokSBStateRT-605dab50-e046-4300-abb6-3dd810dd8b23")
}
