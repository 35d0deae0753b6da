//! The part of a suite that a mirror carries: some of its components and architectures.

use std::collections::BTreeSet;
use std::path::Path;

/// Components and architectures. As in `debmirror`, `source` counts as an architecture and
/// `main/debian-installer` as a component. Where a part is stated, an empty set stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// The components.
    pub components: BTreeSet<String>,
    /// The architectures.
    pub architectures: BTreeSet<String>,
}

/// The component and the architecture of a file in an index's folder, by its path from the release.
/// A flat repository's files have neither.
pub(crate) fn place(file: &Path) -> Option<(&str, &str)> {
    let (component, folder) = file.parent()?.to_str()?.rsplit_once('/')?;
    let arch = folder.strip_prefix("binary-");
    Some((
        component,
        arch.or(Some(folder).filter(|&it| it == "source"))?,
    ))
}

impl Part {
    /// The smallest part that has all of `files`.
    pub(crate) fn of<'a>(files: impl Iterator<Item = &'a Path>) -> Self {
        let places = files.filter_map(place);
        let (components, architectures) = places.map(|(a, b)| (a.into(), b.into())).unzip();
        Self {
            components,
            architectures,
        }
    }

    /// Whether it names nothing.
    pub fn is_empty(&self) -> bool {
        self.components.is_empty() && self.architectures.is_empty()
    }

    /// Adds the names of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.components.extend(other.components.iter().cloned());
        (self.architectures).extend(other.architectures.iter().cloned());
    }

    /// Its names that `other` lacks.
    pub fn without(&self, other: &Self) -> Self {
        Self {
            components: &self.components - &other.components,
            architectures: &self.architectures - &other.architectures,
        }
    }

    /// Its components, then its architectures.
    pub fn names(&self) -> Vec<&str> {
        let names = self.components.iter().chain(&self.architectures);
        names.map(String::as_str).collect()
    }

    /// Whether `file` is in this part, where an empty set stands for all.
    pub(crate) fn admits(&self, file: &Path) -> bool {
        let has = |names: &BTreeSet<String>, name| names.is_empty() || names.contains(name);
        place(file).is_none_or(|(a, b)| has(&self.components, a) && has(&self.architectures, b))
    }

    /// Whether it names both the component and the architecture of `file`.
    pub(crate) fn names_place_of(&self, file: &Path) -> bool {
        let named = |(a, b)| self.components.contains(a) && self.architectures.contains(b);
        place(file).is_some_and(named)
    }
}
