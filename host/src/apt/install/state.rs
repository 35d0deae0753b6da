//! dpkg's status at one moment, and how that differs from what a plan leaves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fmt, io};

use gpusolve_archive::{Document, Error, Result};

/// The text of dpkg's status.
#[derive(PartialEq, Eq)]
pub(super) struct Status(pub Vec<u8>);

/// A package that is at least partly installed.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Record {
    pub version: String,
    /// dpkg's word, such as `installed` or `half-configured`.
    pub state: String,
}

/// Packages by name, with the architecture if that is foreign.
pub(super) type Records = BTreeMap<String, Record>;

/// A package that is not as the plan leaves it.
#[derive(Debug)]
pub struct Difference {
    /// Its name, with the architecture if that is foreign.
    pub package: String,
    /// The version that it should have; `None` if it should be absent.
    pub planned: Option<String>,
    /// The version that it has, and dpkg's word for its state.
    pub found: Option<(String, String)>,
}

impl Status {
    pub fn read(path: &Path) -> Result<Self> {
        match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self(Vec::new())),
            bytes => bytes.map(Self).map_err(Error::at(path)),
        }
    }

    pub fn records(&self, native: &str) -> Result<Records> {
        let mut records = Records::new();
        for stanza in Document::from_bytes("dpkg's status", &*self.0)?.stanzas() {
            let status = stanza.require("Status")?;
            let state = status.split_whitespace().last().unwrap_or_default();
            if !matches!(state, "not-installed" | "config-files") {
                let arch = stanza.get("Architecture")?.filter(|it| !it.is_empty());
                let label =
                    crate::apt::label(stanza.require("Package")?, arch.unwrap_or("none"), native);
                let record = Record {
                    version: stanza.get("Version")?.unwrap_or_default().into(),
                    state: state.into(),
                };
                records.insert(label, record);
            }
        }
        Ok(records)
    }
}

impl Record {
    pub fn is_finished(&self) -> bool {
        self.state == "installed"
    }
}

/// Each package of `found` or `planned` that is not fully installed at its planned version.
pub(super) fn differences(found: &Records, planned: &BTreeMap<String, String>) -> Vec<Difference> {
    let same = |a: &str, b: &str| {
        let parse = gpusolve_archive::Version::parse;
        a == b || parse(a).is_ok_and(|a| parse(b).is_ok_and(|b| a == b))
    };
    let labels = BTreeSet::from_iter(found.keys().chain(planned.keys()));
    let differences = labels.into_iter().filter_map(|label| {
        let (record, version) = (found.get(label), planned.get(label));
        let is_right = record
            .zip(version)
            .is_some_and(|(it, version)| it.is_finished() && same(&it.version, version));
        (!is_right).then(|| Difference {
            package: label.clone(),
            planned: version.cloned(),
            found: record.map(|it| (it.version.clone(), it.state.clone())),
        })
    });
    differences.collect()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let package = &self.package;
        match (&self.found, &self.planned) {
            (None, _) => write!(f, "{package} is not installed"),
            (Some((version, state)), None) => {
                write!(f, "{package} {version} is {state}, and should be gone")
            }
            (Some((version, state)), Some(planned)) if version == planned => {
                write!(f, "{package} {version} is {state}")
            }
            (Some((version, state)), Some(planned)) => {
                write!(f, "{package} {version} is {state}, and should be {planned}")
            }
        }
    }
}
