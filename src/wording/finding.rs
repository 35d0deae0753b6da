//! What an audit finds, what could not be read, and records for apt's preferences.

use gpusolve_archive::apt::System;
use gpusolve_solver::{CardNeed, Fault, FindingKind, GpuRule, Module, PinRecord, Trouble};

use super::{gpu, short_list};

/// One fault of a finding of this kind, without the full stop.
pub fn trouble(kind: FindingKind, trouble: &Trouble) -> String {
    match trouble {
        Trouble::Relation(Fault::Unmet(package, relation)) => {
            format!("{package} depends on {relation}, which is not installed")
        }
        Trouble::Relation(Fault::Conflicts(package, other)) => {
            format!("{package} conflicts with {other}")
        }
        Trouble::Relation(Fault::Breaks(package, other)) => format!("{package} breaks {other}"),
        Trouble::Relation(Fault::Architectures(package, twin)) => {
            format!("{package} cannot stand beside {twin}")
        }
        Trouble::Relation(Fault::Forbidden(package, _) | Fault::Request(package)) => {
            format!("{package} is not as it must be")
        }
        Trouble::Unconfigured(label) => format!("{label} is unpacked, and not configured"),
        Trouble::HalfInstalled(label) => format!("{label} is half-installed"),
        Trouble::Violation(violation) if kind == FindingKind::Upgrade => {
            format!("after apt upgrade, {}", gpu::violation(violation))
        }
        Trouble::Violation(violation) => gpu::violation(violation),
        Trouble::Reboot(loaded, installed) => {
            format!(
                "the kernel has loaded driver {loaded}, and {installed} is installed, so the machine needs a reboot"
            )
        }
        Trouble::Move(labels, from, to) => format!(
            "apt upgrade would move {} {}",
            short_list(labels, "and"),
            gpu::movement(*from, *to)
        ),
    }
}

/// The error message that a fault is best known by, so that a user can match it with their own.
pub fn symptom(trouble: &Trouble) -> Option<&'static str> {
    const MISMATCH: &str = "Failed to initialize NVML: Driver/library version mismatch";
    let rule = match trouble {
        Trouble::Reboot(..) => return Some(MISMATCH),
        Trouble::Violation(violation) => &violation.rule,
        _ => return None,
    };
    Some(match rule {
        GpuRule::OneDriver(_) => MISMATCH,
        GpuRule::Companion(_) => "system not yet initialized",
        GpuRule::Module { amdgpu: true, .. } => "ROCk module is NOT loaded",
        GpuRule::Module { .. } => {
            "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver"
        }
        GpuRule::DriverRunsCuda { .. } => {
            "CUDA driver version is insufficient for CUDA runtime version"
        }
        GpuRule::Card(_, _, CardNeed::FirstCuda(..) | CardNeed::LastCuda(..)) => {
            "no kernel image is available for execution on the device"
        }
        GpuRule::Card(_, _, CardNeed::Module(Module::Open)) => {
            "requires use of the NVIDIA open kernel modules"
        }
        GpuRule::Card(_, _, CardNeed::Module(Module::Proprietary)) => {
            "does not include the required GPU System Processor (GSP)"
        }
        GpuRule::Dcgm(_) => "Cannot load plugins",
        GpuRule::AmdgpuKernel(_) => "Bad return status for module build on kernel",
        _ => return None,
    })
}

/// A sentence, without its full stop, for each list or file of `system` that could not be read.
pub fn gaps(system: &System) -> Vec<String> {
    let missing = (system.gaps.missing_lists.iter())
        .map(|source| format!("apt has no list for {source}; run 'apt update'"));
    let unread = (system.gaps.unread_files.iter()).map(|file| {
        let file = file.display();
        format!("you may not read {file}, so it is left out, as your apt leaves it out")
    });
    missing.chain(unread).collect()
}

/// The text of a file in `/etc/apt/preferences.d`.
pub fn pins(records: &[PinRecord]) -> String {
    Vec::from_iter(records.iter().map(pin_record)).join("\n")
}

fn pin_record(record: &PinRecord) -> String {
    let note = record.rival.as_ref().map(|place| {
        let place = place.escape_debug();
        format!("Explanation: This must come before {place}.\n")
    });
    format!(
        "{}Package: {}\nPin: version {}\nPin-Priority: {}\n",
        note.unwrap_or_default(),
        record.packages.join(" "),
        record.version,
        record.priority
    )
}
