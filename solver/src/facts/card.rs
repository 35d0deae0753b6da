//! A GPU that a plan must work on.

use std::fmt;

use serde::Deserialize;

use super::numbers::Series;

/// One model of GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Card {
    /// What messages call it. `--gpu` reads it back as the same card.
    pub name: String,
    /// Its PCI id, where exactly one is known.
    pub pci: Option<PciId>,
    /// The compute capability of an NVIDIA card.
    pub capability: Option<Series>,
    /// The target of an AMD card, such as `gfx942`.
    pub gfx: Option<String>,
    /// Whom it is sold to.
    pub market: Option<Market>,
}

/// A maker of GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs)]
pub enum Vendor {
    Nvidia,
    Amd,
}

/// A device's identity on the PCI bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PciId {
    /// Such as `0x10de`, for NVIDIA.
    pub vendor: u16,
    /// The vendor's number for the model.
    pub device: u16,
}

/// The product line of a card, which decides the driver's flavour and whether `cuda-compat` works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Market {
    /// Tesla, its successors, and Instinct.
    DataCentre,
    /// Quadro, the professional RTX cards, and Radeon Pro.
    Professional,
    /// GeForce, Titan and Radeon.
    Consumer,
    /// NVIDIA's embedded modules, whose driver is part of L4T.
    Jetson,
}

impl Card {
    /// Its maker, if that is known.
    pub(crate) fn vendor(&self) -> Option<Vendor> {
        match (self.capability, &self.gfx, self.pci.map(|id| id.vendor)) {
            (Some(_), ..) | (.., Some(0x10de)) => Some(Vendor::Nvidia),
            (_, Some(_), _) | (.., Some(0x1002)) => Some(Vendor::Amd),
            _ => None,
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
        })
    }
}

impl fmt::Display for PciId {
    /// As `lspci -nn` prints it.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:04x}:{:04x}", self.vendor, self.device)
    }
}

impl Market {
    /// Its name in a lock and in the table of cards.
    pub fn name(self) -> &'static str {
        match self {
            Self::DataCentre => "data-centre",
            Self::Professional => "professional",
            Self::Consumer => "consumer",
            Self::Jetson => "jetson",
        }
    }

    /// The market of this [name](Self::name), in any case.
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            Self::DataCentre,
            Self::Professional,
            Self::Consumer,
            Self::Jetson,
        ];
        all.into_iter()
            .find(|own| own.name().eq_ignore_ascii_case(name))
    }
}
