//! Which file a lock records for a package.

use std::path::Path;

use gpusolve_archive::apt::{List, Offer, Package};
use gpusolve_archive::{Build, Result};

use super::lists::recorded;
use super::{LockedPackage, Problem, Solution};

/// Makes the entries of one solution, which follow the `old` one's where they can.
pub(super) struct Entries<'e> {
    lock: &'e Path,
    problem: &'e Problem,
    old: &'e Solution,
    /// The lock's name for the repository of each of the system's lists.
    repositories: Vec<Option<String>>,
}

impl<'e> Entries<'e> {
    pub fn new(lock: &'e Path, problem: &'e Problem, old: &'e Solution) -> Self {
        let lists = problem.system.lists().iter();
        let repositories = lists.map(|it| recorded(lock, &it.origin)).collect();
        Self {
            lock,
            problem,
            old,
            repositories,
        }
    }

    /// The lock's entry for a build of `list`. A file that was locked stays with its repository,
    /// even once another has it too.
    pub fn locked(&self, label: &str, build: &Build, list: &List) -> Result<LockedPackage> {
        let entry = |build: &Build, list: &List, repository| {
            let mut package = LockedPackage::new(build.stanza, repository)?;
            package.origin = list.origin.origin.clone().filter(|it| !it.is_empty());
            Ok(package)
        };
        let new = entry(build, list, recorded(self.lock, &list.origin))?;
        let old = self.old.members.get(label).map(|it| &it.package);
        let is_same = |old: &LockedPackage| old.file().checksum == new.file().checksum;
        let Some(old) = old.filter(|old| is_same(old) || !self.problem.may_move(label)) else {
            return Ok(new);
        };
        let lists = self.problem.system.lists().iter().zip(&self.repositories);
        for (list, repository) in lists.filter(|it| *it.1 == old.repository) {
            for other in list
                .builds_of_version(build)?
                .iter()
                .filter(|it| it.has_fields_of(build))
            {
                let same: Result<LockedPackage> = entry(other, list, repository.clone());
                if let Some(same) = same.ok().filter(|it| it.file() == old.file()) {
                    return Ok(same);
                }
            }
        }
        Ok(new)
    }

    /// The fallback for a package of the base: the entry and the build for a machine that lacks the
    /// package, if a source has a build that `fits`. The base's own version is preferred, then the
    /// one that was locked, then apt's choice.
    pub fn fallback<'a>(
        &self,
        label: &str,
        package: &Package<'a>,
        fits: &dyn Fn(&Build) -> bool,
    ) -> Result<Option<(LockedPackage, Build<'a>)>> {
        let old = self
            .old
            .members
            .get(label)
            .filter(|_| !self.problem.may_move(label));
        let rank = |&(at, offer): &(usize, &Offer)| {
            let was_locked =
                old.is_some_and(|it| it.package.version == offer.build.version.as_str());
            (
                package.installed == Some(at),
                was_locked,
                offer.priority,
                at,
            )
        };
        let offers = package.offers.iter().enumerate();
        let offers =
            offers.filter(|(_, it)| it.list.is_some() && it.priority > 0 && fits(&it.build));
        let Some((_, offer)) = offers.max_by_key(rank) else {
            return Ok(None);
        };
        // The plan does not need the file, so an index without its digest is no error.
        let entry = |(build, list)| Some((self.locked(label, &build, list).ok()?, build));
        Ok(offer.listed()?.zip(offer.list).and_then(entry))
    }
}
