//! Which of a machine's GPUs a plan must work on.

use std::fs;
use std::path::PathBuf;

use gpusolve_solver::{Card, GpuOptions, PciId, Series};

use super::bus::Device;
use super::smi::Report;
use super::{Environment, Machine};
use crate::cards::table::{AMD, NVIDIA, models};
use crate::cards::{by_id, find, models_with};

/// Jetson modules by the name of their chip in the device tree.
#[rustfmt::skip]
const JETSONS: [(&str, &str); 6] = [
    ("nvidia,tegra124", "Jetson TK1"), ("nvidia,tegra210", "Jetson Nano"),
    ("nvidia,tegra186", "Jetson TX2"), ("nvidia,tegra194", "Jetson Xavier"),
    ("nvidia,tegra234", "Jetson Orin"), ("nvidia,tegra264", "Jetson Thor"),
];

/// The makers of most other graphics that a GPU machine has.
#[rustfmt::skip]
const VENDORS: [(u16, &str); 5] = [
    (NVIDIA, "NVIDIA"), (AMD, "AMD"), (0x8086, "Intel"), (0x1a03, "ASPEED"), (0x102b, "Matrox"),
];

/// A GPU that a plan need not support.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassedOver {
    /// Its name, or its vendor and its PCI id.
    pub name: String,
    /// Why it is left out.
    pub reason: Reason,
}

/// Why a GPU is passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is from neither NVIDIA nor AMD.
    OtherVendor,
    /// It is NVIDIA's, from before Kepler.
    BeforeKepler,
    /// It is AMD's, and neither the table nor the kernel gives it a target from Vega on.
    NoTarget,
    /// It is part of the processor, and the machine also has a card.
    BuiltIn,
    /// It is set aside for a virtual machine.
    PassedThrough,
}

/// One GPU, with what the bus, the table and its driver say of it.
#[derive(Default)]
struct Gpu {
    id: Option<PciId>,
    card: Option<Card>,
    /// What the loaded driver reports.
    capability: Option<Series>,
    target: Option<String>,
    passed_through: bool,
}

/// The options for the GPUs that a plan must support, and the GPUs that are left out.
pub(super) fn choose(
    machine: &Machine,
    environment: Environment,
    bus: &[Device],
    reports: &[Report],
) -> (GpuOptions, Vec<PassedOver>) {
    let gpus = gather(machine, environment, bus, reports);
    let has_card = gpus
        .iter()
        .any(|gpu| gpu.reason_to_pass_over().is_none() && !gpu.is_built_in());
    let (mut options, mut passed_over) = (GpuOptions::default(), Vec::new());
    for gpu in gpus {
        let built_in = (has_card && gpu.is_built_in()).then_some(Reason::BuiltIn);
        if let Some(reason) = gpu.reason_to_pass_over().or(built_in) {
            add(
                &mut passed_over,
                Some(PassedOver {
                    name: gpu.name(),
                    reason,
                }),
            );
            continue;
        }
        let known = gpu.card.clone().unwrap_or_default();
        add(
            &mut options.capabilities,
            gpu.capability.filter(|_| known.capability.is_none()),
        );
        add(&mut options.gfx, gpu.target.filter(|_| known.gfx.is_none()));
        add(&mut options.cards, gpu.card);
    }
    options.capabilities.sort();
    options.gfx.sort();
    (options, passed_over)
}

/// Adds `new`, unless it is there already.
fn add<T: PartialEq>(all: &mut Vec<T>, new: Option<T>) {
    let new = new.filter(|new| !all.contains(new));
    all.extend(new);
}

/// Every GPU that a driver reports, that is on the bus, or that is part of a Jetson.
fn gather(
    machine: &Machine,
    environment: Environment,
    bus: &[Device],
    reports: &[Report],
) -> Vec<Gpu> {
    let with_id = |id: Option<PciId>| Gpu {
        id,
        card: id.and_then(|id| by_id(id).ok()),
        ..Gpu::default()
    };
    let mut gpus: Vec<_> = (reports.iter())
        .map(|report| Gpu {
            capability: report.capability,
            ..with_id(report.id)
        })
        .chain(amd_nodes(machine).map(|(id, target)| Gpu {
            target: Some(target),
            ..with_id(id)
        }))
        .collect();
    // A container sees its host's whole bus, and may use only the cards that its driver reports.
    let only_reported = environment != Environment::Host && !gpus.is_empty();
    for device in bus
        .iter()
        .filter(|device| device.is_gpu() && !only_reported)
    {
        if !gpus
            .iter()
            .any(|gpu| gpu.id == Some(device.id) && !gpu.passed_through)
        {
            gpus.push(Gpu {
                passed_through: device.is_passed_through(),
                ..with_id(Some(device.id))
            });
        }
    }
    if let Some(card) = jetson(machine) {
        gpus.retain(|gpu| {
            gpu.card
                .as_ref()
                .and_then(|it| it.capability)
                .or(gpu.capability)
                != card.capability
        });
        gpus.push(Gpu {
            card: Some(card),
            ..Gpu::default()
        });
    }
    gpus
}

/// The module, if the machine is a Jetson. Its GPU is on no PCI bus before Thor.
pub(super) fn jetson(machine: &Machine) -> Option<Card> {
    let paths = [
        "sys/firmware/devicetree/base/compatible",
        "proc/device-tree/compatible",
    ];
    let text = paths.into_iter().find_map(|path| machine.text(path))?;
    let (_, name) = JETSONS
        .into_iter()
        .find(|(chip, _)| text.split('\0').any(|own| own == *chip))?;
    find(name).ok()
}

/// The id and the target of each GPU that AMD's compute driver has. The kernel gives 90010 for
/// gfx90a: major, minor and step in two decimal digits each, of which the name has the last two in
/// hexadecimal. A CPU's node has 0.
fn amd_nodes(machine: &Machine) -> impl Iterator<Item = (Option<PciId>, String)> {
    let node = |path: PathBuf| {
        let properties = fs::read_to_string(path.join("properties")).ok()?;
        let property = |name| {
            let value = properties
                .lines()
                .find_map(|line| line.strip_prefix(name))?;
            value
                .trim()
                .parse::<u32>()
                .ok()
                .filter(|&number| number > 0)
        };
        let number = property("gfx_target_version ")?;
        let device = property("device_id ").and_then(|device| device.try_into().ok());
        let target = format!(
            "gfx{}{:x}{:x}",
            number / 10_000,
            number / 100 % 100,
            number % 100
        );
        Some((
            device.map(|device| PciId {
                vendor: AMD,
                device,
            }),
            target,
        ))
    };
    machine
        .entries("sys/class/kfd/kfd/topology/nodes")
        .into_iter()
        .filter_map(node)
}

impl Gpu {
    fn reason_to_pass_over(&self) -> Option<Reason> {
        let is_listed = self.id.is_some_and(|id| models_with(id).next().is_some());
        let is_before_vega = |target: &str| target.len() == "gfx803".len() && target < "gfx900";
        match self.id.map(|id| (id.vendor, id.device)) {
            _ if self.passed_through => Some(Reason::PassedThrough),
            _ if is_listed => None,
            _ if self.target.as_deref().is_some_and(is_before_vega) => Some(Reason::NoTarget),
            // Kepler's ids start at 0fc0, and alternate with Fermi's up to 1280.
            Some((NVIDIA, ..0x0fc0 | 0x1040..0x1180 | 0x1200..0x1280)) => {
                Some(Reason::BeforeKepler)
            }
            Some((AMD, _)) if self.target.is_none() => Some(Reason::NoTarget),
            Some((NVIDIA | AMD, _)) | None => None,
            Some(_) => Some(Reason::OtherVendor),
        }
    }

    fn is_built_in(&self) -> bool {
        let card = self.card.clone().unwrap_or_default();
        let target = card.gfx.as_ref().or(self.target.as_ref());
        models()
            .iter()
            .filter(|model| model.built_in)
            .any(|model| match target {
                Some(target) => model.card.gfx.as_ref() == Some(target),
                None => card.capability.is_some() && model.card.capability == card.capability,
            })
    }

    fn name(&self) -> String {
        let listed = self.card.as_ref().filter(|card| card.market.is_some());
        let by_id = |id: PciId| match VENDORS.iter().find(|(vendor, _)| *vendor == id.vendor) {
            Some((_, vendor)) => format!("{vendor}'s {id}"),
            None => id.to_string(),
        };
        (listed
            .map(|card| card.name.clone())
            .or(self.id.map(by_id))
            .or(self.target.clone()))
        .unwrap_or_default()
    }
}
