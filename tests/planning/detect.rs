//! `--detect`, on trees and output in the formats of the kernel's drivers and of `nvidia-smi`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::{Run, gpusolve, root};

const SYSTEM: &str = "
    cuda-toolkit 12.2.0-1; Depends: cuda-toolkit-12-2
    cuda-toolkit 13.0.0-1; Depends: cuda-toolkit-13-0
    cuda-toolkit-12-2 12.2.0-1
    cuda-toolkit-13-0 13.0.0-1";

/// What `--detect` reports, and the toolkit that the plan then has.
fn detect(files: &[(&str, &str)], smi: &str, options: &[&str]) -> (String, String) {
    let root = root(SYSTEM);
    let script = format!("#!/bin/sh\n{smi}\n");
    fs::create_dir_all(root.path().join("sys/class")).unwrap();
    for (path, content) in files.iter().chain(&[("bin/nvidia-smi", script.as_str())]) {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = gpusolve(root.path());
    command.env("PATH", root.path().join("bin")).args(
        options
            .iter()
            .fold(vec!["plan"], |all, o| [all, vec![o]].concat()),
    );
    let run = Run::of(command.args([
        "--root",
        ".",
        "--detect",
        "--format",
        "json",
        "cuda-toolkit",
    ]));
    (
        run.stderr.trim().replace("gpusolve: detected ", ""),
        run.changes().split(' ').next().unwrap().into(),
    )
}

const VERSION: &str = "proc/driver/nvidia/version";
const OLD: &str = "cuda-toolkit-12-2=12.2.0-1";
const NEW: &str = "cuda-toolkit-13-0=13.0.0-1";

#[test]
fn either_kernel_module_gives_the_driver() {
    let proprietary = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue Mar  5 22:23:56 UTC 2024\n\
                       GCC version:  gcc version 12.2.0 (Debian 12.2.0-14) \n";
    assert_eq!(
        detect(&[(VERSION, proprietary)], "exit 9", &[]),
        ("--driver 550.54.15".into(), OLD.into())
    );
    let open = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.82.07  Release Build  \
                (builder@example.com)  Thu Oct 22 03:48:14 UTC 2026\n";
    assert_eq!(
        detect(&[(VERSION, open)], "exit 9", &[]),
        ("--driver 580.82.07".into(), NEW.into())
    );
    assert_eq!(
        detect(&[(VERSION, open)], "exit 9", &["--driver", "535"]).1,
        OLD
    );
}

#[test]
fn every_card_counts() {
    let found = detect(
        &[],
        "echo '580.82.07, 9.0'; echo '580.82.07, 7.0'; echo '580.82.07, 9.0'",
        &[],
    );
    assert_eq!(
        found,
        (
            "--driver 580.82.07 --compute-capability 7.0 --compute-capability 9.0".into(),
            OLD.into()
        )
    );
    let old_driver = "case $1 in *compute_cap) exit 2;; esac; echo 535.54.03";
    assert_eq!(
        detect(&[], old_driver, &[]),
        ("--driver 535.54.03".into(), OLD.into())
    );
}

#[test]
fn amd_targets_come_from_the_topology() {
    let nodes = [0, 90010, 90402, 90402, 110001]
        .map(|target| format!("simd_count 4\ngfx_target_version {target}\nvendor_id 4098\n"));
    let paths =
        [0, 1, 2, 3, 4].map(|node| format!("sys/class/kfd/kfd/topology/nodes/{node}/properties"));
    let files: Vec<_> = paths
        .iter()
        .map(String::as_str)
        .zip(nodes.iter().map(String::as_str))
        .collect();
    assert_eq!(
        detect(&files, "exit 9", &[]).0,
        "--gfx gfx1101 --gfx gfx90a --gfx gfx942"
    );
    assert_eq!(
        detect(&[], "exit 9", &[]),
        (
            "no NVIDIA or AMD GPU, and no driver; --gpu names a card".into(),
            NEW.into()
        )
    );
}
