//! Readers of a machine's own files: those of apt and dpkg, and those that describe its GPUs.

use std::fs;
use std::path::Path;

use gpusolve_archive::apt::{Base, Inputs, System};
use gpusolve_host::apt::install::{Console, Journal, Machine};
use gpusolve_host::detect;
use gpusolve_solver::{Planner, Request};

use crate::planning::{SYSTEM, built_in, exercise, never_internal};

/// Writes `content` to `path` below `root`, and makes the folders on the way.
fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // ext4 flushes a file that was truncated, which takes far longer than making a new one.
    let _ = fs::remove_file(&path);
    fs::write(path, content).unwrap();
}

/// Calls `read` once for each of `files`, with `data` in that file and the given text in the others.
fn with_each_file(data: &[u8], files: &[(&str, &str)], read: impl Fn(&Path)) {
    crate::in_scratch(|root| {
        for (path, text) in files {
            write(root, path, text);
        }
        for (path, text) in files {
            write(root, path, data);
            read(root);
            write(root, path, text);
        }
    });
}

fn load(root: &Path) -> Option<System> {
    let inputs = Inputs {
        base: Base::Root(root.into()),
        ..Inputs::default()
    };
    inputs.load().ok()
}

/// apt's sources, in both styles.
pub fn sources(data: &[u8]) {
    let files = [
        ("etc/apt/sources.list", ""),
        ("etc/apt/sources.list.d/a.sources", ""),
    ];
    with_each_file(data, &files, |root| drop(load(root)));
}

/// apt's configuration.
pub fn config(data: &[u8]) {
    with_each_file(data, &[("etc/apt/apt.conf", "")], |root| drop(load(root)));
}

/// The other files that a system is read from: dpkg's journal and its list of architectures, a
/// release among apt's lists, the tables that choose a variant, and the record of an install.
pub fn state(data: &[u8]) {
    crate::in_scratch(|root| {
        let source = "deb [snapshot=1] http://example.com/a b main\ndeb http://example.com/a b c";
        write(root, "etc/apt/sources.list", source);
        let options = "APT::Architecture-Variants auto; Acquire::Snapshots::URI::Host::.com a:/;";
        write(root, "etc/apt/apt.conf", options);
        let status = "Package: a\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n";
        write(root, "var/lib/dpkg/status", status);
    });
    let files = [
        ("var/lib/dpkg/updates/0000", ""),
        ("var/lib/dpkg/arch", "amd64\n"),
        ("var/lib/apt/lists/example.com_a_dists_b_InRelease", ""),
        ("usr/share/dpkg/varianttable", "amd64v3 amd64 avx2\n"),
        ("proc/cpuinfo", "flags\t: avx2\n"),
        ("var/lib/apt/gpusolve-unfinished", "Request: a\n"),
    ];
    with_each_file(data, &files, |root| {
        let Some(system) = load(root) else { return };
        exercise(&system, built_in());
        let console = Console {
            is_interactive: false,
            reserves_stdout: false,
        };
        if let Ok(Some(journal)) = Journal::read(&Machine::open(Some(root), console).unwrap()) {
            let _ = journal.resume(&Request::parse(["a"]).unwrap(), &system);
        }
    });
}

/// What the kernel and `nvidia-smi` say of a machine's GPUs. The planner takes whatever is found.
pub fn gpus(data: &[u8]) {
    let files = [
        ("sys/bus/pci/devices/0/vendor", "0x10de\n"),
        ("sys/bus/pci/devices/0/device", "0x2330\n"),
        ("sys/bus/pci/devices/0/class", "0x030200\n"),
        ("sys/class/kfd/kfd/topology/nodes/1/properties", ""),
        ("proc/device-tree/compatible", ""),
        ("proc/driver/nvidia/version", ""),
        ("proc/sys/kernel/osrelease", "6.8\n"),
        ("lib/modules/6.8/modules.dep", ""),
    ];
    let system = gpusolve_fixtures::system(SYSTEM);
    with_each_file(data, &files, |root| {
        let smi_output = String::from_utf8_lossy(data);
        let found = detect::detect_with(Some(root), &system, built_in(), Some(&smi_output));
        let request = Request {
            gpu: found.options,
            ..Request::parse(["libnccl2"]).unwrap()
        };
        never_internal(Planner::new(&system, built_in()).unwrap().plan(&request));
    });
}
