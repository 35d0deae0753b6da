//! Pins, as `apt_preferences(5)` describes them.

mod condition;

use std::fmt;

use super::records::{Record, records};
use super::{AptVersion, Origin};
use crate::{Build, Document, MultiArch, Pattern, Result};
use condition::Condition;

/// `Pin-Priority: never`, which no other record overrides.
const NEVER: i32 = i16::MIN as i32;

/// One record of a preferences file.
#[derive(Clone, Debug)]
pub struct Pin {
    /// The file and line of the record, for messages.
    pub place: String,
    /// The priority that it gives.
    pub priority: i32,
    /// Empty for a general record, `Package: *`.
    packages: Vec<Selector>,
    condition: Condition,
    /// The `Package` and `Pin` fields, each on one line.
    written: [String; 2],
}

/// One word of a record's `Package` field: `[src:]PATTERN[:ARCH]`.
#[derive(Clone, Debug)]
struct Selector {
    by_source: bool,
    name: Pattern,
    arch: Option<String>,
}

/// All pins, in the order in which they take precedence.
#[derive(Clone, Debug, Default)]
pub struct Preferences {
    pins: Vec<Pin>,
    apt: AptVersion,
}

impl Preferences {
    /// No pins yet, for a system with this apt.
    pub(super) fn new(apt: AptVersion) -> Self {
        Self {
            pins: Vec::new(),
            apt,
        }
    }

    /// Adds the records of a file, after those already read. It returns a notice for each part
    /// that apt would skip.
    pub fn read(&mut self, document: &Document) -> Result<Vec<String>> {
        let mut notices = Vec::new();
        for record in records(document, &mut notices)? {
            let names = record.get("Package").filter(|names| !names.is_empty());
            let names = names.ok_or_else(|| record.error("this record names no Package"))?;
            let mut skip = |cause: &str| {
                let notice = record.error(format_args!("skipped, as apt skips it: {cause}"));
                notices.push(notice.to_string());
            };
            let general = names == "*";
            let pin = record.get("Pin").unwrap_or_default();
            let condition = match Condition::new(pin, general, &self.apt) {
                Ok(condition) => condition,
                Err(cause) => {
                    skip(&cause);
                    continue;
                }
            };
            let priority = priority(&record, general)?;
            let selectors = names
                .split_whitespace()
                .filter(|_| !general)
                .map(Selector::new);
            let packages: Vec<_> = selectors
                .filter_map(|selector| selector.inspect_err(|cause| skip(cause)).ok())
                .collect();
            if general || !packages.is_empty() {
                self.pins.push(Pin {
                    place: record.place(),
                    priority,
                    packages,
                    condition,
                    written: [names, pin].map(|text| text.replace('\n', "")),
                });
            }
        }
        Ok(notices)
    }

    /// Gives a release priority 990, ahead of all general records, and says whether any of
    /// `origins` belongs to it.
    pub(super) fn set_default_release<'o>(
        &mut self,
        place: &str,
        release: &str,
        mut origins: impl Iterator<Item = &'o Origin>,
    ) -> Result<bool, String> {
        let pin = Pin {
            place: place.into(),
            priority: 990,
            packages: Vec::new(),
            condition: Condition::release(release)?,
            written: ["*".into(), format!("release {}", release.replace('\n', ""))],
        };
        let known = release.contains('=') || origins.any(|origin| pin.condition.covers(origin));
        self.pins.insert(0, pin);
        Ok(known)
    }

    /// The position of the general record that sets the priority of an index.
    pub(super) fn general(&self, origin: &Origin) -> Option<usize> {
        let applies = |pin: &Pin| !pin.names_packages() && pin.condition.covers(origin);
        (self
            .pins
            .iter()
            .position(|pin| pin.priority == NEVER && applies(pin)))
        .or_else(|| self.pins.iter().position(applies))
    }

    pub(super) fn get(&self, position: usize) -> &Pin {
        &self.pins[position]
    }

    /// The first record that names the package of `build` and whose condition holds for it. The
    /// build is listed at `origins`, and counts as being for `arch`.
    pub(super) fn specific<'o>(
        &self,
        build: &Build,
        (arch, native): (&str, &str),
        origins: impl Iterator<Item = &'o Origin> + Clone,
    ) -> Option<&Pin> {
        self.pins.iter().find(|pin| {
            pin.packages
                .iter()
                .any(|selector| selector.selects(build, arch, native))
                && pin.condition.selects(build, origins.clone())
        })
    }
}

impl fmt::Display for Preferences {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for pin in &self.pins {
            let [names, condition] = &pin.written;
            let priority = match pin.is_never() {
                true => "never".into(),
                false => pin.priority.to_string(),
            };
            writeln!(
                f,
                "Package: {names}\nPin: {condition}\nPin-Priority: {priority}\n"
            )?;
        }
        Ok(())
    }
}

/// A record's `Pin-Priority`. apt reads the number that the field starts with, and ignores the
/// rest.
fn priority(record: &Record, general: bool) -> Result<i32> {
    let text = record.get("Pin-Priority");
    let text = text.ok_or_else(|| record.error("this record has no Pin-Priority field"))?;
    let fault = |cause| record.error_in("Pin-Priority", cause);
    if text == "never" {
        return general
            .then_some(NEVER)
            .ok_or_else(|| fault("'never' is only for 'Package: *'"));
    }
    let rest = (text.strip_prefix(['+', '-']).unwrap_or(text))
        .trim_start_matches(|c: char| c.is_ascii_digit());
    match text[..text.len() - rest.len()].parse::<i16>() {
        Ok(0) => Err(fault("a priority cannot be 0")),
        Ok(number) => Ok(i32::from(number).max(NEVER + 1)),
        Err(_) => Err(fault("expected a number from -32768 to 32767")),
    }
}

impl Pin {
    /// Whether the record is for named packages, not for `*`.
    pub fn names_packages(&self) -> bool {
        !self.packages.is_empty()
    }

    pub(super) fn is_never(&self) -> bool {
        self.priority == NEVER
    }
}

impl Selector {
    fn new(text: &str) -> Result<Self, String> {
        let name = text.strip_prefix("src:").unwrap_or(text);
        // apt splits at the last colon even inside a regular expression.
        let qualified = name.rsplit_once(':');
        Ok(Self {
            by_source: name != text,
            name: Pattern::new(qualified.map_or(name, |(name, _)| name))?,
            arch: qualified.map(|(_, arch)| arch.into()),
        })
    }

    fn selects(&self, build: &Build, arch: &str, native: &str) -> bool {
        // apt also knows a `Multi-Arch: allowed` package as `name:any`. A wildcard that matches
        // that name therefore pins the package on every architecture.
        let as_any = || {
            build.multi_arch == MultiArch::Allowed
                && !self.by_source
                && self.name.matches(&format!("{}:any", build.name))
        };
        let right_arch = match self.arch.as_deref() {
            None | Some("") => arch == native || as_any(),
            Some("any" | "*" | "linux-any") => true,
            Some(named) => {
                named
                    .trim_start_matches("any-")
                    .trim_start_matches("linux-")
                    == arch
            }
        };
        right_arch
            && self.name.matches(if self.by_source {
                build.source().0
            } else {
                build.name
            })
    }
}
