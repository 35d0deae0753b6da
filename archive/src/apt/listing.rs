//! A build's stanza in one list, and which stanzas apt takes for one build.

use std::cmp::Reverse;

use super::list::Kind;
use super::status::Status;
use super::{List, State, System};
use crate::build::is_yes;
use crate::{Build, MultiArch, Result};

/// A build in one list.
pub(super) struct Listing<'a> {
    pub(super) build: Build<'a>,
    pub(super) arch: &'a str,
    pub(super) list: &'a List,
    pub(super) priority: i32,
    pub(super) installed: Option<State>,
    pub(super) candidate: bool,
    pub(super) automatic: bool,
    pub(super) hold: bool,
    /// Among the listings of its version, the position of the first one for its build.
    first: usize,
}

/// Groups the listings of one package by build, in the order of [`Package::offers`]. They must
/// come by version, and then in the order in which apt reads them.
///
/// [`Package::offers`]: super::Package::offers
pub(super) fn builds<'l, 'r, 'a>(
    system: &System,
    listings: &'l mut [&'r mut Listing<'a>],
) -> impl Iterator<Item = &'l [&'r mut Listing<'a>]> {
    let versions = listings.chunk_by_mut(|a, b| a.build.version == b.build.version);
    versions.flat_map(|version| {
        // dpkg's status is sorted last, so that its stanza is grouped with the first listed build
        // that has the same fields.
        version.sort_by_key(|listing| {
            (
                listing.list.kind == Kind::Status,
                listing.variant_rank(system),
            )
        });
        for at in 1..version.len() {
            let joins = |&first: &usize| {
                version[first].first == first && version[at].joins(version[first], system)
            };
            // apt reads a local `.deb` after the status, so where both fit, the status is grouped
            // with a repository's build and not with the file.
            let first = (0..at)
                .filter(joins)
                .min_by_key(|&first| version[first].list.is_deb());
            version[at].first = first.unwrap_or(at);
        }
        version.sort_by_key(|listing| Reverse(listing.first));
        version.chunk_by(|a, b| a.first == b.first)
    })
}

impl<'a> Listing<'a> {
    /// The listing of a stanza; `None` if it is not installed, and dpkg takes no package for its
    /// architecture.
    pub(super) fn new(
        system: &System,
        build: Build<'a>,
        arch: &'a str,
        list: &'a List,
        status: Option<Status>,
    ) -> Result<Option<Self>> {
        let mut listing = Self {
            build,
            arch,
            list,
            priority: list.priority,
            installed: status.as_ref().and_then(|status| status.state),
            candidate: false,
            automatic: false,
            hold: status.is_some_and(|status| status.hold),
            first: 0,
        };
        let Build {
            version,
            stanza,
            multi_arch,
            ..
        } = listing.build;
        match list.kind {
            Kind::Scenario => listing.read_scenario()?,
            Kind::Index if !version.upstream().starts_with(|c: char| c.is_ascii_digit()) => {
                let cause = format!("Version: bad version '{version}': it must start with a digit");
                return Err(stanza
                    .document()
                    .error_at(version.as_str().as_bytes(), cause));
            }
            _ => {}
        }
        if system.is_configured(arch) {
            return Ok(Some(listing));
        }
        // A package for an architecture that dpkg is not configured for meets no dependency of
        // another architecture, as in apt.
        if multi_arch != MultiArch::Same {
            listing.build.multi_arch = MultiArch::No;
        }
        Ok(listing.installed.is_some().then_some(listing))
    }

    fn read_scenario(&mut self) -> Result<()> {
        let stanza = self.build.stanza;
        let [pin, installed, candidate, automatic, hold] = stanza.pick([
            "APT-Pin",
            "Installed",
            "APT-Candidate",
            "APT-Automatic",
            "Hold",
        ])?;
        self.priority = pin
            .ok_or_else(|| stanza.lacks("APT-Pin"))?
            .number::<i16>()?
            .into();
        self.installed = is_yes(installed).then_some(State::Configured);
        [self.candidate, self.automatic, self.hold] = [candidate, automatic, hold].map(is_yes);
        // apt never sends `Protected`, and sends `Essential` with all versions if any one has it.
        // So for an installed package, both are taken from dpkg's status.
        let status = self
            .list
            .status
            .as_ref()
            .filter(|_| self.installed.is_some());
        for own in status
            .into_iter()
            .flat_map(|status| status.stanzas_of(self.build.name))
        {
            if let Ok(own) = Build::parse(own)
                && (own.name, own.arch, own.version)
                    == (self.build.name, self.build.arch, self.build.version)
            {
                self.build.protection = own.protection;
            }
        }
        Ok(())
    }

    /// Whether this is a second listing of the build that `first` lists.
    fn joins(&self, first: &Self, system: &System) -> bool {
        match self.list.kind {
            // In a scenario, apt has already made one stanza of all listings of a build.
            Kind::Scenario => false,
            // dpkg may have recorded no more than the version of a half-installed package.
            Kind::Status if self.installed == Some(State::HalfInstalled) => true,
            Kind::Status if !system.inventory.has_relations() => true,
            _ => {
                self.build.has_fields_of(&first.build)
                    && (self.build.has_digest_of(&first.build) || !system.apt.compares_digests())
            }
        }
    }

    /// The rank of its architecture variant: the configured ones in their order, then the plain
    /// build, then any other.
    fn variant_rank(&self, system: &System) -> usize {
        let mut variants = system
            .variants
            .iter()
            .map(String::as_bytes)
            .chain([&[][..]]);
        variants
            .position(|variant| variant == self.build.file.variant)
            .unwrap_or(usize::MAX)
    }

    pub(super) fn is_deferred(&self, system: &System) -> Result<bool> {
        if self.build.phasing >= 100 || !system.apt.phases_updates() {
            return Ok(false);
        }
        let (source, version) = self.build.source();
        let version = self.build.stanza.get("Source-Version")?.unwrap_or(version);
        Ok(system
            .phasing
            .defers(&system.apt, (source, version), self.build.phasing))
    }

    pub(super) fn is_security_fix(&self) -> bool {
        match self.list.kind {
            Kind::Scenario => (self.build.stanza.get("APT-Release"))
                .is_ok_and(|releases| releases.is_some_and(|text| text.contains("-security,"))),
            _ => {
                (self.list.origin.suite.as_ref()).is_some_and(|suite| suite.ends_with("-security"))
            }
        }
    }
}
