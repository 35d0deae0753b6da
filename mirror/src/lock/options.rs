//! A request's options as a lock's fields.

use std::fmt::{self, Display};
use std::str::FromStr;

use gpusolve_archive::{Result, Stanza};
use gpusolve_solver::{Card, GpuOptions, Market, PciId, Request};

use super::fields::{Writer, exactly, line, parsed};

/// A part of a request that is kept as one field, with an item on each line. It has no items where
/// the option was not given.
pub(super) trait Setting {
    fn items(&self) -> Vec<String>;
    fn set(&mut self, items: &[String]) -> Result<(), String>;
    fn is_list(&self) -> bool {
        false
    }
}

impl Setting for bool {
    fn items(&self) -> Vec<String> {
        Vec::from_iter(self.then(|| "yes".into()))
    }

    fn set(&mut self, items: &[String]) -> Result<(), String> {
        *self = match items.concat().to_lowercase().as_str() {
            "yes" => true,
            "no" | "" => false,
            _ => return Err("expected yes or no".into()),
        };
        Ok(())
    }
}

impl<T: Display + FromStr<Err: Display>> Setting for Option<T> {
    fn items(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }

    fn set(&mut self, items: &[String]) -> Result<(), String> {
        let mut values = Vec::new();
        values.set(items)?;
        *self = values.pop();
        match values[..] {
            [] => Ok(()),
            _ => Err("expected one value".into()),
        }
    }
}

impl<T: Display + FromStr<Err: Display>> Setting for Vec<T> {
    fn items(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }

    fn set(&mut self, items: &[String]) -> Result<(), String> {
        let values = items.iter().map(|item| item.parse::<T>());
        *self = values
            .collect::<Result<_, _>>()
            .map_err(|it| it.to_string())?;
        Ok(())
    }

    fn is_list(&self) -> bool {
        true
    }
}

/// Each field of a lock's header, with the part of `request` that it holds. Format 1's options had
/// these names in lower case.
pub(super) fn settings(request: &mut Request) -> Vec<(&'static str, &mut dyn Setting)> {
    // Every field is named, so that a new one cannot be forgotten here.
    #[rustfmt::skip]
    let Request {
        wishes, upgrade, upgrade_packages, purge, fix_broken, mend, autoremove, no_recommends,
        no_remove, no_new, only_candidates, assume, unhold, locked: _, gpu,
    } = request;
    // Cards have stanzas of their own, and the loaded driver changes with the next boot.
    #[rustfmt::skip]
    let GpuOptions {
        cuda, driver, capabilities, cards: _, loaded_driver: _, nvswitch, secure_boot, rocm, gfx,
        no_inference,
    } = gpu;
    vec![
        ("Request", wishes),
        ("Upgrade", upgrade),
        ("Upgrade-Packages", upgrade_packages),
        ("Purge", purge),
        ("Fix-Broken", fix_broken),
        ("Mend", mend),
        ("Autoremove", autoremove),
        ("No-Recommends", no_recommends),
        ("No-Remove", no_remove),
        ("No-New", no_new),
        ("Only-Candidates", only_candidates),
        ("Assume", assume),
        ("Unhold", unhold),
        ("CUDA", cuda),
        ("Driver", driver),
        ("Compute-Capability", capabilities),
        ("NVSwitch", nvswitch),
        ("Secure-Boot", secure_boot),
        ("ROCm", rocm),
        ("GFX", gfx),
        ("No-GPU-Inference", no_inference),
    ]
}

/// The items of each field of the header, and the cards' names.
pub(super) fn values(request: &Request) -> Vec<(&'static str, Vec<String>)> {
    let cards = request.gpu.cards.iter().map(|card| card.name.clone());
    let mut request = request.clone();
    let settings = settings(&mut request).into_iter();
    let values = settings.map(|(name, setting)| (name, setting.items()));
    values.chain([("Card", cards.collect())]).collect()
}

/// `given`, with each option that it leaves unset taken from `recorded`.
pub(super) fn merged(mut given: Request, recorded: &Request) -> Request {
    for ((_, own), (_, items)) in settings(&mut given).into_iter().zip(values(recorded)) {
        if own.items().is_empty() {
            own.set(&items).expect("a setting reads what it prints");
        }
    }
    if given.gpu.cards.is_empty() {
        given.gpu.cards.clone_from(&recorded.gpu.cards);
    }
    given
}

/// Writes the header's fields, and a stanza for each card.
pub(super) fn write(out: &mut Writer, request: &Request) -> fmt::Result {
    for (name, setting) in settings(&mut request.clone()) {
        match setting.is_list() {
            true => out.lines(name, setting.items())?,
            false => out.line(name, setting.items().first())?,
        }
    }
    request.gpu.cards.iter().try_for_each(|card| {
        #[rustfmt::skip]
        let Card { name, pci, capability, gfx, market } = card;
        out.stanza(CARD[0], name)?;
        out.line(CARD[1], *pci)?;
        out.line(CARD[2], *capability)?;
        out.line(CARD[3], gfx.as_ref())?;
        out.line(CARD[4], market.map(Market::name))
    })
}

const CARD: [&str; 5] = ["Card", "PCI-ID", "Compute-Capability", "GFX", "Market"];

pub(super) fn read_card(stanza: Stanza) -> Result<Card> {
    let [name, pci, capability, gfx, market] = exactly(stanza, CARD)?;
    let pci = pci.map(|field| -> Result<PciId> {
        let number = |digits| u16::from_str_radix(digits, 16).ok();
        let halves = field.text()?.split_once(':');
        let numbers = halves.and_then(|(vendor, device)| number(vendor).zip(number(device)));
        let (vendor, device) =
            numbers.ok_or_else(|| field.error("expected an id such as 10de:1db4"))?;
        Ok(PciId { vendor, device })
    });
    let market = market.map(|field| {
        let known = Market::named(field.text()?);
        known.ok_or_else(|| field.error("expected data-centre, professional, consumer or jetson"))
    });
    Ok(Card {
        name: line(name)?.unwrap_or_default(),
        pci: pci.transpose()?,
        capability: parsed(capability)?,
        gfx: line(gfx)?,
        market: market.transpose()?,
    })
}
