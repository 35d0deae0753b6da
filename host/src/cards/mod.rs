//! GPUs by name and by PCI id.
//!
//! ```
//! let card = gpusolve_host::cards::find("Tesla V100-SXM2-16GB")?;
//! assert_eq!(card.capability, Some("7.0".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod name;
pub(crate) mod table;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use gpusolve_solver::{Card, PciId};

use name::Name;
use table::{AMD, Model, NVIDIA, models};

/// How many cards a message suggests.
const SUGGESTIONS: usize = 5;

/// Why a text does not identify one card. Each suggested name does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CardError {
    /// No model has the name. These names are similar.
    #[error("no card of that name is known{}; its PCI id from 'lspci -nn' also works", list("; near ones are", .0))]
    Unknown(Vec<String>),
    /// The name fits these models, which have different chips.
    #[error("the name fits different cards{}", list(", such as", .0))]
    Ambiguous(Vec<String>),
    /// The id is AMD's, and the table lacks it.
    #[error("this AMD device is not known; give its target with --gfx")]
    UnknownAmd,
    /// The id is another vendor's.
    #[error("this is not the id of a GPU from NVIDIA (10de) or AMD (1002)")]
    OtherVendor,
}

fn list(opening: &str, names: &[String]) -> String {
    match names {
        [] => String::new(),
        _ => format!("{opening} '{}'", names.join("', '")),
    }
}

/// The card that `text` names, as people, `nvidia-smi` or `lspci -nn` write it. A PCI id anywhere
/// in the text decides.
pub fn find(text: &str) -> Result<Card, CardError> {
    match pci_id_in(text) {
        Some(id) => by_id(id),
        None => by_name(text),
    }
}

/// The card with a PCI id. An NVIDIA id that the table lacks gives a card of which only the id is
/// known, since a driver's `Modaliases` may still list it.
pub fn by_id(id: PciId) -> Result<Card, CardError> {
    let with_id: Vec<_> = models_with(id).collect();
    let card = match (&with_id[..], id.vendor) {
        // Suggested commands pass the card's name to `--gpu`. So the name includes the id, unless the
        // plain name leads back to the same id.
        ([only], _)
            if only.devices.len() == 1 && by_name(&only.card.name).as_ref() == Ok(&only.card) =>
        {
            return Ok(only.card.clone());
        }
        ([first, ..], _) => {
            let names: Vec<_> = with_id.iter().map(|model| &model.card.name[..]).collect();
            Card {
                name: format!("{} ({id})", names.join(" / ")),
                ..first.card.clone()
            }
        }
        ([], NVIDIA) => Card {
            name: id.to_string(),
            ..Card::default()
        },
        ([], AMD) => return Err(CardError::UnknownAmd),
        ([], _) => return Err(CardError::OtherVendor),
    };
    Ok(Card {
        pci: Some(id),
        ..card
    })
}

pub(crate) fn models_with(id: PciId) -> impl Iterator<Item = &'static Model> {
    models()
        .iter()
        .filter(move |model| model.vendor == id.vendor && model.devices.contains(&id.device))
}

fn pci_id_in(text: &str) -> Option<PciId> {
    let number = |text: &str| {
        let digits = text.strip_prefix("0x").unwrap_or(text);
        u16::from_str_radix(digits, 16)
            .ok()
            .filter(|_| digits.len() == 4)
    };
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':')
        .find_map(|word| {
            let (vendor, device) = word.split_once(':')?;
            Some(PciId {
                vendor: number(vendor)?,
                device: number(device)?,
            })
        })
}

/// The card whose name is `text`, or else has `text` as a part.
fn by_name(text: &str) -> Result<Card, CardError> {
    let wanted = Name::new(text);
    let candidates: Vec<_> = (models().iter())
        .filter(|model| wanted.vendor.is_none_or(|vendor| vendor == model.vendor))
        .map(|model| (model, Name::new(&model.card.name)))
        .collect();
    let select = |accepts: &dyn Fn(&Name) -> bool| -> Vec<&Model> {
        candidates
            .iter()
            .filter(|(_, name)| accepts(name))
            .map(|&(model, _)| model)
            .collect()
    };
    for key in [wanted.key(), wanted.loosened().key()] {
        let mut found = select(&|name| name.key() == key);
        let is_whole = !found.is_empty();
        if !is_whole {
            found = select(&|name| name.parts().any(|part| part == key));
        }
        found.sort_by_key(|model| model.card.name.len());
        let Some((first, others)) = found.split_first() else {
            continue;
        };
        // A part of a name must at least have the model's number, as '4090' does and 'Ada' does not.
        let is_specific =
            is_whole || others.is_empty() || key.contains(|c: char| c.is_ascii_digit());
        return match is_specific && others.iter().all(|other| other.chip() == first.chip()) {
            true => Ok(first.card.clone()),
            false => Err(CardError::Ambiguous(suggestions(found))),
        };
    }
    // Suggest the models whose names have a part that shares the longest prefix with the text.
    let key = wanted.key();
    let shared = |part: String| {
        part.bytes()
            .zip(key.bytes())
            .take_while(|(a, b)| a == b)
            .count()
    };
    let mut near: Vec<_> = (candidates.iter())
        .filter_map(|(model, name)| Some((name.parts().map(shared).max()?, *model)))
        .filter(|&(length, _)| length > 0 && 2 * length >= key.len())
        .collect();
    near.sort_by_key(|&(length, model)| (Reverse(length), model.card.name.len()));
    Err(CardError::Unknown(
        near.iter()
            .take(SUGGESTIONS)
            .map(|(_, model)| model.unique_name())
            .collect(),
    ))
}

/// A few of `found`, starting with one for each chip.
fn suggestions(found: Vec<&Model>) -> Vec<String> {
    let is_repeat = |at: usize| {
        found[..at]
            .iter()
            .any(|earlier| earlier.chip() == found[at].chip())
    };
    let mut positions: Vec<_> = (0..found.len()).collect();
    positions.sort_by_key(|&at| is_repeat(at));
    positions
        .iter()
        .take(SUGGESTIONS)
        .map(|&at| found[at].unique_name())
        .collect()
}

impl Model {
    /// The capability or the target, which is all that tells two models apart in a plan.
    fn chip(&self) -> impl PartialEq {
        (self.card.capability, &self.card.gfx)
    }

    /// The name, with an id where the vendor has given that name to different chips.
    fn unique_name(&self) -> String {
        let namesakes = models()
            .iter()
            .filter(|other| other.card.name == self.card.name);
        match self.devices.first().filter(|_| namesakes.count() > 1) {
            Some(&device) => format!(
                "{} ({})",
                self.card.name,
                PciId {
                    vendor: self.vendor,
                    device
                }
            ),
            None => self.card.name.clone(),
        }
    }
}
