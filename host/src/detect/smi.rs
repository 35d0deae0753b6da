//! What `nvidia-smi` says, where a driver is loaded.

use std::path::Path;
use std::process::{Command, Stdio};

use gpusolve_solver::{DriverVersion, PciId, Series};

use super::{Environment, Machine};

/// Where Windows puts its own `nvidia-smi`, which `sudo` leaves out of the search path.
const IN_WSL: &str = "usr/lib/wsl/lib/nvidia-smi";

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
    let ask = |fields: &str| {
        let mut command = Command::new(&program);
        command.args([&format!("--query-gpu={fields}"), "--format=csv,noheader"]);
        command
            .stdin(Stdio::null())
            .output()
            .ok()
            .filter(|output| output.status.success())
    };
    // Older drivers do not know the last field.
    let output = ask("driver_version,pci.device_id,compute_cap")
        .or_else(|| ask("driver_version,pci.device_id"));
    let text = output.map(|output| output.stdout).unwrap_or_default();
    read(&String::from_utf8_lossy(&text))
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
