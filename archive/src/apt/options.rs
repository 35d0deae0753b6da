//! The options of one of apt's sources, as in `[arch+=i386 trusted=yes]`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use super::words::{all_words, quote};
use crate::field::truth;

/// Options by their names in the one-line style. `arch+=i386` has the name `arch+`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceOptions(BTreeMap<String, String>);

/// The packages that a source's `include` and `exclude` options leave it.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    include: BTreeSet<String>,
    exclude: BTreeSet<String>,
}

impl FromStr for SourceOptions {
    type Err = &'static str;

    /// Reads what stands between the brackets. The last of two options with one name counts.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let option = |word: String| match word.split_once('=') {
            Some((name, value)) if !name.is_empty() && !value.is_empty() => {
                Ok((name.into(), value.into()))
            }
            _ => Err("an option is written name=value"),
        };
        all_words(text)?
            .into_iter()
            .map(option)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl<'a> FromIterator<(&'a str, String)> for SourceOptions {
    fn from_iter<I: IntoIterator<Item = (&'a str, String)>>(options: I) -> Self {
        let options = options.into_iter();
        Self(options.map(|(name, value)| (name.into(), value)).collect())
    }
}

impl fmt::Display for SourceOptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let options = self.0.iter();
        let options = options.map(|(name, value)| quote(&format!("{name}={value}")));
        f.write_str(&Vec::from_iter(options).join(" "))
    }
}

impl SourceOptions {
    /// The names of the options that are set.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// An option's value. A `signed-by` from a `.sources` file may be a whole armoured key.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// An option's value, if it is one of apt's words for yes and no.
    pub fn flag(&self, name: &str) -> Option<bool> {
        truth(self.get(name)?)
    }

    /// The items of the option `name`, or else `default`; with those of `name+` and without those
    /// of `name-`.
    pub fn items(&self, name: &str, default: &[String]) -> Vec<String> {
        let items = |name: &str| {
            let items = self
                .get(name)?
                .split(|c: char| c == ',' || c.is_ascii_whitespace());
            Some(
                items
                    .filter(|item| !item.is_empty())
                    .map(String::from)
                    .collect::<Vec<_>>(),
            )
        };
        let mut all = items(name).unwrap_or_else(|| default.to_vec());
        all.extend(items(&format!("{name}+")).into_iter().flatten());
        let mut dropped = BTreeSet::from_iter(items(&format!("{name}-")).into_iter().flatten());
        all.retain(|item| dropped.insert(item.clone()));
        all
    }

    /// What `include` and `exclude` say.
    pub fn filter(&self) -> Filter {
        let names = |option| self.items(option, &[]).into_iter().collect();
        Filter {
            include: names("include"),
            exclude: names("exclude"),
        }
    }
}

impl Filter {
    /// Whether apt reads the stanzas of the package `name`.
    pub fn admits(&self, name: &str) -> bool {
        !self.exclude.contains(name) && (self.include.is_empty() || self.include.contains(name))
    }
}
