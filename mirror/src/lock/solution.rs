//! A lock's packages for one architecture.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use gpusolve_archive::{Result, Stanza, is_name};

use super::LockedPackage;
use super::base::{Base, label};
use super::fields::{Writer, exactly, line, names};

const SOLUTION: [&str; 4] = ["Solution", "Foreign-Architectures", "Requested", "Remove"];
const INSTALL: &str = "Install";

/// All that the request needs on one native architecture. Packages go by their
/// [label](super::label).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Solution {
    /// The native architecture.
    pub arch: String,
    /// The others.
    pub foreign: Vec<String>,
    /// The packages that meet the request's own wishes.
    pub(super) requested: BTreeSet<String>,
    /// The base's packages that go.
    pub(super) remove: BTreeSet<String>,
    /// Each package that the request needs, directly or not, and that some source has a file for.
    pub(super) members: BTreeMap<String, Member>,
    pub(super) base: Base,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Member {
    pub package: LockedPackage,
    pub install: Install,
}

impl Member {
    /// Whether the plan installs it, and the base does not supply it.
    pub fn is_planned(&self) -> bool {
        self.install != Install::IfMissing
    }
}

/// When and how a locked package is installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Install {
    /// At exactly its version, and marked as installed manually.
    Manual,
    /// Likewise, but as a dependency.
    Automatic,
    /// The base supplied it, so any version that fits will do.
    IfMissing,
}

const WORDS: [(&str, Install); 3] = [
    ("manual", Install::Manual),
    ("automatic", Install::Automatic),
    ("if-missing", Install::IfMissing),
];

impl Solution {
    /// The packages that the plan installs.
    pub(super) fn planned(&self) -> impl Iterator<Item = (&String, &LockedPackage)> {
        let planned = self.members.iter().filter(|it| it.1.is_planned());
        planned.map(|(label, member)| (label, &member.package))
    }

    /// Adds a package that was read from `stanza`.
    pub(super) fn insert(&mut self, stanza: Stanza, member: Member) -> Result<()> {
        let label = label(&member.package.name, &member.package.arch, &self.arch);
        match self.members.insert(label, member) {
            Some(_) => Err(stanza.error("this package is locked twice")),
            None => Ok(()),
        }
    }

    pub(super) fn read(stanza: Stanza) -> Result<Self> {
        let [arch, foreign, requested, remove] = exactly(stanza, SOLUTION)?;
        let arch = line(arch)?.filter(|arch| is_name(arch));
        Ok(Self {
            arch: arch.ok_or_else(|| stanza.error("bad architecture name"))?,
            foreign: names(foreign)?,
            requested: BTreeSet::from_iter(names(requested)?),
            remove: BTreeSet::from_iter(names(remove)?),
            ..Self::default()
        })
    }

    pub(super) fn read_package(&mut self, stanza: Stanza) -> Result<()> {
        let package = LockedPackage::read(stanza, &[INSTALL])?;
        let word = stanza.require(INSTALL)?;
        let Some(&(_, install)) = WORDS.iter().find(|it| it.0.eq_ignore_ascii_case(word)) else {
            return Err(stanza.error("Install: expected manual, automatic or if-missing"));
        };
        self.insert(stanza, Member { package, install })
    }

    /// Writes all but the base.
    pub(super) fn write(&self, out: &mut Writer) -> fmt::Result {
        out.stanza(SOLUTION[0], &self.arch)?;
        out.words(SOLUTION[1], &self.foreign)?;
        out.lines(SOLUTION[2], &self.requested)?;
        out.lines(SOLUTION[3], &self.remove)?;
        self.members.values().try_for_each(|member| {
            writeln!(out.0)?;
            member.package.write(out.0, true)?;
            out.line(
                INSTALL,
                WORDS
                    .iter()
                    .find(|it| it.1 == member.install)
                    .map(|it| it.0),
            )
        })
    }
}
