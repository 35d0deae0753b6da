//! The built-in table of GPU models.

use std::sync::LazyLock;

use gpusolve_solver::{Card, Market, PciId};

/// NVIDIA's number on the PCI bus.
pub(crate) const NVIDIA: u16 = 0x10de;
/// The number of AMD's GPUs on the PCI bus.
pub(crate) const AMD: u16 = 0x1002;

/// One row of the table.
#[derive(Clone, Default)]
pub(crate) struct Model {
    /// The model as a card, which has a PCI id only if the model has just one.
    pub(crate) card: Card,
    pub(crate) vendor: u16,
    pub(crate) devices: Vec<u16>,
    /// Whether it is part of a processor.
    pub(crate) built_in: bool,
}

/// Every model, in the order of the table.
pub(crate) fn models() -> &'static [Model] {
    static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
        let tables = [
            (NVIDIA, include_str!("nvidia.txt")),
            (AMD, include_str!("amd.txt")),
        ];
        let read = |(vendor, text)| read(vendor, text).expect("the built-in table is well formed");
        tables.into_iter().flat_map(read).collect()
    });
    &MODELS
}

fn read(vendor: u16, text: &str) -> Option<Vec<Model>> {
    let (mut models, mut section) = (Vec::new(), None);
    for line in text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(header) = line.strip_prefix('[') {
            section = Some(read_header(vendor, header.strip_suffix(']')?)?);
            continue;
        }
        let (name, devices) = line.split_once(':').unwrap_or((line, ""));
        let devices = devices
            .split_whitespace()
            .map(|id| u16::from_str_radix(id, 16).ok());
        let mut model = Model {
            devices: devices.collect::<Option<_>>()?,
            ..section.clone()?
        };
        model.card.name = name.into();
        if let [device] = model.devices[..] {
            model.card.pci = Some(PciId { vendor, device });
        }
        models.push(model);
    }
    Some(models)
}

/// What all the models of a section share.
fn read_header(vendor: u16, header: &str) -> Option<Model> {
    let mut words = header.split(' ');
    let mut card = Card::default();
    match (vendor, words.next()?) {
        (NVIDIA, capability) => card.capability = Some(capability.parse().ok()?),
        (_, target) => card.gfx = Some(target.into()),
    }
    card.market = Some(Market::named(words.next()?)?);
    let built_in = words.next() == Some("built-in") || card.market == Some(Market::Jetson);
    Some(Model {
        card,
        vendor,
        devices: Vec::new(),
        built_in,
    })
}
