//! What `nvidia-smi` says, where a driver is loaded.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use gpusolve_solver::{DriverVersion, PciId, Series};

use super::{Environment, Machine};

/// Where Windows puts its own `nvidia-smi`, which `sudo` leaves out of the search path.
const IN_WSL: &str = "usr/lib/wsl/lib/nvidia-smi";

/// How long `nvidia-smi` may take. It needs some seconds to wake the idle cards of a large node.
const PATIENCE: Duration = Duration::from_secs(20);

/// What `nvidia-smi` says of one card.
pub(super) struct Report {
    pub(super) driver: DriverVersion,
    pub(super) id: Option<PciId>,
    pub(super) capability: Option<Series>,
}

pub(super) fn reports(machine: &Machine, environment: Environment) -> Vec<Report> {
    // The program is always this machine's. One in another system's folder is not trusted to run.
    let in_wsl = Some(Path::new("/").join(IN_WSL))
        .filter(|_| environment == Environment::Wsl && machine.has(IN_WSL));
    let program = in_wsl
        .filter(|path| path.exists())
        .unwrap_or("nvidia-smi".into());
    read(&String::from_utf8_lossy(&query(program, PATIENCE)))
}

/// What `program` prints of the cards; nothing if it fails, or takes longer than `patience`.
fn query(program: PathBuf, patience: Duration) -> Vec<u8> {
    let ask = move |fields: &str| {
        let mut command = Command::new(&program);
        command.args([&format!("--query-gpu={fields}"), "--format=csv,noheader"]);
        let output = command.stdin(Stdio::null()).output().ok()?;
        output.status.success().then_some(output.stdout)
    };
    // A program that hangs in a broken driver cannot be killed, so it is left behind with a thread.
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        // Older drivers do not know the last field.
        let output = ask("driver_version,pci.device_id,compute_cap")
            .or_else(|| ask("driver_version,pci.device_id"));
        sender.send(output.unwrap_or_default())
    });
    receiver.recv_timeout(patience).unwrap_or_default()
}

/// The cards in the output of `nvidia-smi --query-gpu`, which has a line for each.
pub(super) fn read(output: &str) -> Vec<Report> {
    output.lines().filter_map(report).collect()
}

/// Parses one card's line. A field that the driver cannot fill in says `[N/A]`.
fn report(line: &str) -> Option<Report> {
    let mut fields = line.split(',').map(str::trim);
    let driver = fields.next()?.parse().ok()?;
    let id = |field: &str| u32::from_str_radix(field.strip_prefix("0x")?, 16).ok();
    Some(Report {
        driver,
        id: (fields.clone().find_map(id)).map(|both| PciId {
            vendor: both as u16,
            device: (both >> 16) as u16,
        }),
        capability: fields.find_map(|field| field.parse().ok()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_not_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("nvidia-smi");
        // A shell writes it, since a file that this process had open may be too busy to run.
        let script = r#"printf '#!/bin/sh\nsleep 1; echo late\n' >"$0" && chmod +x "$0""#;
        let written = Command::new("sh")
            .args(["-c", script])
            .arg(&program)
            .status();
        assert!(written.unwrap().success());
        assert_eq!(query(program.clone(), Duration::from_millis(1)), b"");
        assert_eq!(query(program, PATIENCE), b"late\n");
    }
}
