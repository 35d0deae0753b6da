//! The packages that a search has met, under small numbers, loaded when they are first named.

mod ids;
mod needs;

use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use gpusolve_archive::apt::{Offer, Package, System};
use gpusolve_archive::{Constraint, Result};
use rayon::prelude::*;

pub(crate) use ids::{BuildId, PackageId, Span};
pub(crate) use needs::{Need, Provision, Strength, provides_version};

use crate::gpu::{Facts, Role};

/// Fewer installed packages than this are read faster than threads start.
const WORTH_THREADS: usize = 100;

struct Entry<'a> {
    package: PackageId,
    role: Role<'a>,
    needs: [Option<Box<[Need<'a>]>>; 2],
}

pub(crate) struct Universe<'a> {
    pub(crate) system: &'a System,
    pub(crate) facts: &'a Facts,
    /// Each with the number of its first build.
    packages: Vec<(Package<'a>, u32)>,
    builds: Vec<Entry<'a>>,
    names: HashMap<Box<str>, Range<u32>>,
    /// By provided name, for the packages named in `providers_read`.
    provisions: HashMap<&'a str, Vec<Provision<'a>>>,
    providers_read: HashSet<&'a str>,
    /// By a group's text and the architecture that asks: `libc6 (>= 2.34)` recurs by thousands.
    groups: HashMap<(&'a str, &'a str), Rc<[Span]>>,
    /// The installed packages, by name.
    pub(crate) installed: Vec<PackageId>,
}

impl<'a> Universe<'a> {
    /// A universe that knows the installed packages.
    pub(crate) fn new(system: &'a System, facts: &'a Facts) -> Result<Self> {
        let mut universe = Self {
            system,
            facts,
            packages: Vec::new(),
            builds: Vec::new(),
            names: HashMap::default(),
            provisions: HashMap::default(),
            providers_read: HashSet::default(),
            groups: HashMap::default(),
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
        for (name, packages) in names.into_iter().zip(packages) {
            for package in universe.insert(name, packages?).map(PackageId) {
                if universe.package(package).installed.is_some() {
                    universe.installed.push(package);
                }
            }
        }
        Ok(universe)
    }

    /// The packages of this name, the native one first.
    pub(crate) fn load(&mut self, name: &str) -> Result<impl Iterator<Item = PackageId> + use<>> {
        let numbers = match self.names.get(name) {
            Some(known) => known.clone(),
            None => self.insert(name, self.system.packages(name)?),
        };
        Ok(numbers.map(PackageId))
    }

    fn insert(&mut self, name: &str, packages: Vec<Package<'a>>) -> Range<u32> {
        let first = self.packages.len() as u32;
        for package in packages {
            let (id, first_build) = (
                PackageId(self.packages.len() as u32),
                self.builds.len() as u32,
            );
            self.builds
                .extend(self.facts.roles(&package).map(|role| Entry {
                    package: id,
                    role,
                    needs: [None, None],
                }));
            self.packages.push((package, first_build));
        }
        let numbers = first..self.packages.len() as u32;
        self.names.insert(name.into(), numbers.clone());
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
    pub(crate) fn role(&self, build: BuildId) -> Role<'a> {
        self.builds[build.index()].role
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

    /// The label and the version.
    pub(crate) fn describe(&self, build: BuildId) -> String {
        format!(
            "{} {}",
            self.label(self.owner(build)),
            self.offer(build).build.version
        )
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
