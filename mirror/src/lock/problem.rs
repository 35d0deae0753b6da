//! Sets up the plan for one architecture of a lock: which versions to keep, and which to let move.

use std::collections::BTreeSet;

use gpusolve_archive::Result;
use gpusolve_archive::apt::{Inputs, List, System};
use gpusolve_solver::{Action, Request};

use super::base::{installed, preference};
use super::request::{means, package};
use super::{Solution, Update, lists};

/// What to plan for one architecture of a lock.
pub struct Problem {
    /// The base, with the sources' lists and with the locked versions that those no longer have.
    pub system: System,
    /// The request, with the versions to keep.
    pub request: Request,
    /// The files that `system` was read from. What the lock supplied is not among them.
    pub inputs: Inputs,
    /// Whether what is installed was read in this run, and is not the base that the lock records.
    pub has_new_base: bool,
    pub(super) foreign: Vec<String>,
    /// The locked packages that may move.
    movable: BTreeSet<String>,
}

impl Problem {
    /// A problem without a lock.
    pub fn new(system: System, request: Request, inputs: Inputs) -> Self {
        let foreign = system.architectures()[1..]
            .iter()
            .filter(|it| system.is_configured(it));
        Self {
            foreign: foreign.cloned().collect(),
            has_new_base: true,
            movable: BTreeSet::new(),
            system,
            request,
            inputs,
        }
    }

    /// Whether the package with `label` may move from its locked version.
    pub(super) fn may_move(&self, label: &str) -> bool {
        self.movable.contains(label)
    }
}

impl Update<'_> {
    /// Whether the run asks for a package's best version in place of the locked one.
    pub(super) fn may_move(&self, label: &str) -> bool {
        self.upgrades || self.to_upgrade.contains(label)
    }

    pub(super) fn old_solution(&self, system: &System) -> Option<&Solution> {
        self.old.as_ref()?.solution(system.native())
    }

    /// The problem for `system`. The two flags say whether this run names a base and sources of its
    /// own, in place of the lock's.
    pub(super) fn problem(
        &self,
        system: System,
        inputs: Inputs,
        has_new_base: bool,
        has_new_sources: bool,
    ) -> Result<Problem> {
        let mut problem = Problem::new(system, self.request.clone(), inputs);
        problem.has_new_base = has_new_base;
        if !has_new_base {
            problem.foreign.clone_from(&problem.inputs.foreign_arches);
        }
        if let Some(old) = self.old_solution(&problem.system) {
            // A local file is in no source, so only the lock offers it once it is no longer named.
            let is_file = |label: &str| {
                let from_file = Action::Release(List::LOCAL_DEB.into());
                let mut wishes = self.request.wishes.iter();
                wishes.any(|it| it.action == from_file && means(&it.name, label))
            };
            let needs_own_repository = |label: &str| has_new_sources && !is_file(label);
            let lost = old.lost(self.path, &problem.system, &needs_own_repository)?;
            // A package that is to be upgraded is not offered its withdrawn version, unless it has
            // no other.
            let has_others = |label: &str| {
                !problem
                    .system
                    .architectures_of(&old.members[label].package.name)
                    .is_empty()
            };
            let lost = Vec::from_iter(
                lost.iter()
                    .filter(|it| !self.may_move(it) || is_file(it) || !has_others(it)),
            );
            let packages = lost.into_iter().map(|label| &old.members[label].package);
            lists::offer(self.path, packages, &self.request, &mut problem.system)?;
            self.prefer_locked(old, &problem.system, &mut problem.request)?;
            problem
                .movable
                .extend(old.members.keys().filter(|it| self.may_move(it)).cloned());
        }
        Ok(problem)
    }

    /// Has `request` keep the versions of `old` and of the base, except those that are to be
    /// upgraded.
    fn prefer_locked(&self, old: &Solution, system: &System, request: &mut Request) -> Result<()> {
        let installed = installed(system)?;
        let planned = old.planned().filter(|(label, _)| !self.may_move(label));
        request.locked = planned.map(|(_, package)| package.preference()).collect();
        // The base's versions stay too. The exception is a package that a new wish names, which
        // gets its best version.
        let old_wishes = Vec::from_iter(self.old.iter().flat_map(|it| &it.request.wishes));
        let new_wishes =
            Vec::from_iter(request.wishes.iter().filter(|it| !old_wishes.contains(it)));
        for (label, own) in &installed {
            let is_planned = old.members.get(label).is_some_and(|it| it.is_planned());
            if !is_planned
                && !self.may_move(label)
                && !new_wishes.iter().any(|it| package(it) == *label)
            {
                request.locked.push(preference(own));
            }
        }
        let is_here = |it: &&String| old.members.contains_key(*it) || installed.contains_key(*it);
        let named = self.to_upgrade.iter().filter(is_here);
        // Only an installed package needs to be named for an upgrade. Any other gets its best
        // version as soon as it is not locked.
        let all = old
            .members
            .keys()
            .filter(|it| self.upgrades && installed.contains_key(*it));
        let moving = named.chain(all).cloned();
        request.upgrade_packages.splice(..0, moving);
        Ok(())
    }
}
