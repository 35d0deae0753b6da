//! The PCI bus, as the kernel shows it before any GPU driver is installed.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use gpusolve_solver::{Card, PciId};

use super::Machine;
use crate::cards::table::{AMD, NVIDIA};

const MELLANOX: u16 = 0x15b3;

/// The class and subclass of a bridge that is of no standard kind.
const OTHER_BRIDGE: u32 = 0x0680;

/// The chipsets that NVIDIA once made have bridges of that class too, all with lower ids than this.
const FIRST_NVSWITCH: u16 = 0x1ac0;

pub(super) struct Device {
    pub(super) id: PciId,
    /// The class and the subclass.
    class: u32,
    path: PathBuf,
}

pub(super) fn devices(machine: &Machine) -> Vec<Device> {
    let device = |path: PathBuf| {
        let number = |file| {
            let text = fs::read_to_string(path.join(file)).ok()?;
            u32::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
        };
        let (vendor, device) = (
            number("vendor")?.try_into().ok()?,
            number("device")?.try_into().ok()?,
        );
        Some(Device {
            id: PciId { vendor, device },
            class: number("class")? >> 8,
            path,
        })
    };
    machine
        .entries("sys/bus/pci/devices")
        .into_iter()
        .filter_map(device)
        .collect()
}

impl Device {
    /// Whether it is a display controller, or one of the accelerators that recent Instinct cards are.
    pub(super) fn is_gpu(&self) -> bool {
        self.class >> 8 == 0x03
            || self.class >> 8 == 0x12 && [NVIDIA, AMD].contains(&self.id.vendor)
    }

    /// Whether the host has set it aside for a virtual machine.
    pub(super) fn is_passed_through(&self) -> bool {
        self.path
            .join("driver")
            .read_link()
            .is_ok_and(|driver| driver.ends_with("vfio-pci"))
    }
}

/// Whether the cards are joined by an NVSwitch. Up to Hopper, that is a device on the bus. On
/// Blackwell's boards it is behind a network adapter, whose product data say so. Only root may read
/// those, so for other users, eight such cards are taken to mean a board with a switch.
pub(super) fn has_nvswitch(bus: &[Device], cards: &[Card]) -> bool {
    let blackwell = cards
        .iter()
        .find(|card| card.capability.is_some_and(|it| it.major == 10));
    let is_whole_board = |card: &Card| {
        bus.iter()
            .filter(|device| Some(device.id) == card.pci)
            .count()
            >= 8
    };
    let is_switch = |device: &Device| match (device.id.vendor, blackwell) {
        (NVIDIA, _) => device.class == OTHER_BRIDGE && device.id.device >= FIRST_NVSWITCH,
        (MELLANOX, Some(card)) => match fs::read(device.path.join("vpd")) {
            Ok(data) => String::from_utf8_lossy(&data).contains("SW_MNG"),
            Err(error) => error.kind() == ErrorKind::PermissionDenied && is_whole_board(card),
        },
        _ => false,
    };
    bus.iter()
        .any(|device| is_switch(device) && !device.is_passed_through())
}
