//! The packages that a search has met, under small numbers, loaded when they are first named.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use gpusolve_archive::apt::{Offer, Package, System};
use gpusolve_archive::{Constraint, Result, Version};
use rayon::prelude::*;

use super::ids::{BuildId, PackageId, Span};
use super::need::{Groups, Need, Provision};
use crate::facts::{Facts, Part, is_later_branch};

/// Fewer installed packages than this are read faster than threads start.
const WORTH_THREADS: usize = 100;

pub(super) struct Entry<'a> {
    package: PackageId,
    part: Part<'a>,
    pub(super) needs: [Option<Box<[Need<'a>]>>; 2],
}

pub(crate) struct Universe<'a> {
    pub(crate) system: &'a System,
    pub(crate) facts: &'a Facts,
    /// When searches stop looking for the best answer, and give what they have.
    pub(crate) deadline: Option<Instant>,
    /// Each with the number of its first build.
    pub(super) packages: Vec<(Package<'a>, u32)>,
    pub(super) builds: Vec<Entry<'a>>,
    pub(super) names: HashMap<&'a str, Range<u32>>,
    /// Whether every package has been loaded, and its Provides read.
    pub(super) is_complete: bool,
    /// By provided name, for the packages whose Provides have been read; and by package, whether they have.
    pub(super) provisions: HashMap<&'a str, Vec<Provision<'a>>>,
    pub(super) provides_are_read: Vec<bool>,
    pub(super) groups: Groups<'a>,
    all_names: OnceLock<Vec<&'a str>>,
    /// The installed packages, by name.
    pub(crate) installed: Vec<PackageId>,
}

impl<'a> Universe<'a> {
    /// A universe that knows the installed packages.
    pub(crate) fn new(system: &'a System, facts: &'a Facts) -> Result<Self> {
        let mut universe = Self {
            system,
            facts,
            deadline: None,
            packages: Vec::new(),
            builds: Vec::new(),
            names: HashMap::default(),
            provisions: HashMap::default(),
            is_complete: false,
            provides_are_read: Vec::new(),
            groups: HashMap::default(),
            all_names: OnceLock::new(),
            installed: Vec::new(),
        };
        let mut names: Vec<_> = system.installed_names().iter().collect();
        names.sort_unstable();
        names.dedup();
        let read = |name: &&String| system.packages(name);
        let packages: Vec<_> = match names.len() > WORTH_THREADS {
            true => names.par_iter().map(read).collect(),
            false => names.iter().map(read).collect(),
        };
        for packages in packages {
            for package in universe.insert(packages?).map(PackageId) {
                if universe.package(package).installed.is_some() {
                    universe.installed.push(package);
                }
            }
        }
        if !system.inventory.has_relations() {
            universe.infer_stubs();
        }
        Ok(universe)
    }

    /// A pasted list shows nothing that marks a stub. But two branches of one part conflict, so
    /// where both are installed, the older is one.
    fn infer_stubs(&mut self) {
        let is_of_driver = |&build: &BuildId| self.part(build).of_driver().is_some();
        let parts: Vec<_> = self.installed_builds().filter(is_of_driver).collect();
        for &build in &parts {
            let arch = |build| self.package(self.owner(build)).arch;
            let succeeds = |&other: &BuildId| {
                arch(other) == arch(build) && is_later_branch(self.name(other), self.name(build))
            };
            if parts.iter().any(succeeds) {
                self.builds[build.index()].part = Part::Stub;
            }
        }
    }

    /// The packages of this name, the native one first.
    pub(crate) fn load(&mut self, name: &str) -> Result<impl Iterator<Item = PackageId> + use<>> {
        let numbers = match self.names.get(name) {
            Some(known) => known.clone(),
            None if self.is_complete => 0..0,
            None => self.insert(self.system.packages(name)?),
        };
        Ok(numbers.map(PackageId))
    }

    pub(super) fn insert(&mut self, packages: Vec<Package<'a>>) -> Range<u32> {
        let first = self.packages.len() as u32;
        let numbers = first..first + packages.len() as u32;
        self.names
            .extend(packages.first().map(|own| (own.name, numbers.clone())));
        for package in packages {
            let (id, first_build) = (
                PackageId(self.packages.len() as u32),
                self.builds.len() as u32,
            );
            let part = self.facts.parts(package.name);
            self.builds.extend(package.offers.iter().map(|offer| Entry {
                package: id,
                part: part(&offer.build),
                needs: [None, None],
            }));
            self.packages.push((package, first_build));
            self.provides_are_read.push(false);
        }
        numbers
    }

    /// The packages of this name, if it has been loaded.
    pub(crate) fn loaded(&self, name: &str) -> impl Iterator<Item = PackageId> + use<> {
        self.names
            .get(name)
            .cloned()
            .unwrap_or_default()
            .map(PackageId)
    }

    /// The names of the real packages that `wanted` accepts, sorted. It is asked about every name.
    pub(crate) fn names(&self, wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let system = self.system;
        let all = self.all_names.get_or_init(|| {
            let listed = system.lists().iter().flat_map(|list| list.index.names());
            let mut all: Vec<_> = listed
                .chain(system.installed_names().iter().map(String::as_str))
                .collect();
            let mut seen = HashSet::with_capacity_and_hasher(all.len(), Default::default());
            all.retain(|&name| seen.insert(name));
            all
        });
        let mut names: Vec<_> = all.iter().copied().filter(|name| wanted(name)).collect();
        names.sort_unstable();
        names
    }

    /// The native package of this name, if it has been loaded.
    pub(crate) fn native(&self, name: &str) -> Option<PackageId> {
        self.loaded(name)
            .next()
            .filter(|&package| self.package(package).arch == self.system.native())
    }

    /// As [`native`](Self::native), after loading it.
    pub(crate) fn load_native(&mut self, name: &str) -> Result<Option<PackageId>> {
        self.load(name).map(drop)?;
        Ok(self.native(name))
    }

    pub(crate) fn name(&self, build: BuildId) -> &'a str {
        self.package(self.owner(build)).name
    }

    pub(crate) fn version(&self, build: BuildId) -> Version<'a> {
        self.offer(build).build.version
    }

    /// The installed version of a build's package.
    pub(crate) fn replaced(&self, build: BuildId) -> Option<BuildId> {
        self.installed_build(self.owner(build))
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| deadline <= Instant::now())
    }

    pub(crate) fn package_count(&self) -> usize {
        self.packages.len()
    }

    pub(crate) fn build_count(&self) -> usize {
        self.builds.len()
    }

    pub(crate) fn package(&self, id: PackageId) -> &Package<'a> {
        &self.packages[id.index()].0
    }

    pub(crate) fn owner(&self, build: BuildId) -> PackageId {
        self.builds[build.index()].package
    }

    /// A build's place among its package's versions.
    pub(crate) fn position(&self, build: BuildId) -> usize {
        (build.0 - self.packages[self.owner(build).index()].1) as usize
    }

    pub(crate) fn offer(&self, build: BuildId) -> &Offer<'a> {
        &self.package(self.owner(build)).offers[self.position(build)]
    }

    /// A build's part in a GPU stack.
    pub(crate) fn part(&self, build: BuildId) -> Part<'a> {
        self.builds[build.index()].part
    }

    /// Every version of a package.
    pub(crate) fn all(&self, package: PackageId) -> Span {
        let (entry, start) = &self.packages[package.index()];
        Span {
            package,
            start: *start,
            end: start + entry.offers.len() as u32,
        }
    }

    pub(crate) fn only(&self, build: BuildId) -> Span {
        Span {
            package: self.owner(build),
            start: build.0,
            end: build.0 + 1,
        }
    }

    fn at(&self, package: PackageId, position: Option<usize>) -> Option<BuildId> {
        Some(BuildId(self.packages[package.index()].1 + position? as u32))
    }

    pub(crate) fn installed_build(&self, package: PackageId) -> Option<BuildId> {
        self.at(package, self.package(package).installed)
    }

    pub(crate) fn installed_builds(&self) -> impl Iterator<Item = BuildId> + Clone {
        self.installed
            .iter()
            .filter_map(|&package| self.installed_build(package))
    }

    pub(crate) fn is_installed(&self, build: BuildId) -> bool {
        self.installed_build(self.owner(build)) == Some(build)
    }

    /// Whether an installed build lies in one of `spans`.
    pub(crate) fn is_met_now(&self, spans: &[Span]) -> bool {
        spans.iter().any(|span| {
            self.installed_build(span.package)
                .is_some_and(|own| span.contains(own))
        })
    }

    pub(crate) fn candidate(&self, package: PackageId) -> Option<BuildId> {
        self.at(package, self.package(package).candidate)
    }

    pub(crate) fn is_downgrade(&self, build: BuildId) -> bool {
        self.package(self.owner(build))
            .is_downgrade(self.position(build))
    }

    /// The name, with the architecture if it is foreign.
    pub(crate) fn label(&self, package: PackageId) -> String {
        let Package { name, arch, .. } = self.package(package);
        match *arch == self.system.native() {
            true => (*name).into(),
            false => format!("{name}:{arch}"),
        }
    }

    /// `builds`, joined into runs where they follow each other.
    pub(crate) fn runs(&self, builds: impl IntoIterator<Item = BuildId>) -> Vec<Span> {
        let mut runs: Vec<Span> = Vec::new();
        for build in builds {
            match runs.last_mut() {
                Some(run) if run.contains(build) => {}
                Some(run) if run.end == build.0 && run.package == self.owner(build) => run.end += 1,
                _ => runs.push(self.only(build)),
            }
        }
        runs
    }

    /// The versions of a package that meet a constraint.
    pub(crate) fn admitted(
        &self,
        package: PackageId,
        constraint: Option<Constraint>,
    ) -> Option<Span> {
        let (offers, all) = (&self.package(package).offers, self.all(package));
        let Some(constraint) = constraint else {
            return Some(all);
        };
        let start = offers.partition_point(|offer| constraint.place(offer.build.version).is_lt());
        let count = offers[start..].partition_point(|offer| constraint.admits(offer.build.version));
        all.slice(start..start + count)
    }
}
