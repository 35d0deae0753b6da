//! A card's name, reduced to the words that tell one model from another.

use super::table::{AMD, NVIDIA};

/// Words that name no more than the vendor.
#[rustfmt::skip]
const BRANDS: [(&str, u16); 8] = [
    ("nvidia", NVIDIA), ("geforce", NVIDIA), ("tesla", NVIDIA), ("jetson", NVIDIA), ("grid", NVIDIA),
    ("amd", AMD), ("radeon", AMD), ("instinct", AMD),
];

/// Words for an edition or a form of board, which has the same chip as the plain model.
#[rustfmt::skip]
const FILLERS: [&str; 42] = [
    "ac", "accelerator", "active", "bit", "collectors", "corporation", "design", "dgxs", "dual",
    "edition", "express", "fhhl", "founders", "generation", "gpu", "graphics", "h", "hf", "hgx", "jhh",
    "lc", "lhr", "ls", "max", "maxq", "mxgpu", "nvgpu", "nvlink", "oam", "oem", "pci", "pcie", "q", "series",
    "slot", "special", "tm", "v2", "vf", "with", "workstation", "3e",
];

/// Units that follow a number: memory, a bus's width, and the profiles of a virtual GPU.
const UNITS: [&str; 6] = ["gb", "gib", "g", "bit", "q", "c"];

/// Sockets and kinds of memory, which a generation may follow, as in `SXM4` and `HBM3e`.
const GENERATIONS: [&str; 4] = ["sxm", "hbm", "nvl", "gddr"];

/// A name in lower case, without its brand and without the words that do not change the chip.
pub(super) struct Name {
    pub(super) vendor: Option<u16>,
    words: Vec<String>,
}

impl Name {
    pub(super) fn new(text: &str) -> Self {
        let text = text.to_lowercase();
        let all: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .collect();
        let mut name = Self {
            vendor: None,
            words: Vec::new(),
        };
        for (at, &word) in all.iter().enumerate() {
            // A unit is joined to its number, as in `16GB`, or is the next word, as in `16 GB`.
            let unit = word.trim_start_matches(|c: char| c.is_ascii_digit());
            let unit = match all.get(at + 1) {
                Some(&next) if unit.is_empty() && word.len() <= 3 && next.len() > 1 => next,
                _ => unit,
            };
            let is_filler = FILLERS.contains(&word)
                || UNITS.contains(&unit)
                || GENERATIONS.iter().any(|start| word.starts_with(start));
            match BRANDS.iter().find(|(brand, _)| *brand == word) {
                Some(&(_, vendor)) => name.vendor = Some(vendor),
                None if is_filler => {}
                None if matches!(word, "mobile" | "notebook") => name.words.push("laptop".into()),
                None => name.words.push(word.into()),
            }
        }
        name
    }

    /// The name without words that people add although the model's name lacks them.
    pub(super) fn loosened(&self) -> Self {
        let mut words = self.words.clone();
        words.retain(|word| !matches!(&word[..], "laptop" | "quadro" | "pro"));
        Self { words, ..*self }
    }

    /// The words without spaces, which people put in or leave out at will.
    pub(super) fn key(&self) -> String {
        self.words.concat()
    }

    /// The key of each run of words, such as `4070ti` for `RTX 4070 Ti SUPER`.
    pub(super) fn parts(&self) -> impl Iterator<Item = String> {
        let count = self.words.len();
        (0..count)
            .flat_map(move |start| (start..count).map(move |end| self.words[start..=end].concat()))
    }
}
