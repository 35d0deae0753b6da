//! From a plan to a solution: what it installs, and all of the base that the request relies on.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use gpusolve_archive::apt::Package;
use gpusolve_archive::{Build, Error, Group, RelationKind, Result};
use gpusolve_solver::Plan;

use super::base::{self, Base, installed_build};
use super::entries::Entries;
use super::relations::meets;
use super::request::means;
use super::solution::{Install, Member};
use super::{LockedPackage, Problem, Solution};

/// The solution that `plan` makes for the lock at `lock`, which had the solution `old` so far. With
/// `keeps_all`, a package of `old` stays locked as long as it is installed, even if the request no
/// longer needs it.
pub(super) fn solution(
    lock: &Path,
    (problem, plan): (&Problem, &Plan),
    (old, keeps_all): (&Solution, bool),
) -> Result<Solution> {
    let system = &problem.system;
    let installed = base::installed(system)?;
    // `plan.present` also lists installed packages that no wish names, and that the plan only marks
    // as manual, such as kernel headers. Those must not be recorded as requested.
    let is_only_manual = |label: &&String| {
        let is_manual = old
            .members
            .get(*label)
            .is_some_and(|it| it.install == Install::Manual);
        let is_named = plan.request.wishes.iter().any(|it| means(&it.name, label));
        is_manual && !old.requested.contains(*label) && !is_named
    };
    let present = plan
        .present
        .iter()
        .map(|it| &it.label)
        .filter(|it| !is_only_manual(it));
    let requested = plan
        .install
        .iter()
        .filter(|it| it.requested)
        .map(|it| &it.label)
        .chain(present);
    // If the old solution has been installed on this system, its packages must not become part of
    // the base. The base is the system as it was before.
    let already_installed = old.planned().filter(|(label, package)| {
        let own = installed.get(*label).filter(|_| problem.has_new_base);
        own.is_some_and(|it| installed_build(it).version.as_str() == package.version)
    });
    let mut walk = Walk {
        lock,
        problem,
        old,
        entries: Entries::new(lock, problem, old),
        recommends: system.install_recommends && !plan.request.no_recommends,
        already_installed: already_installed.map(|(label, _)| label.clone()).collect(),
        installed: &installed,
        after: BTreeMap::new(),
        seen: BTreeSet::new(),
        pending: VecDeque::new(),
        new: Solution {
            arch: system.native().into(),
            foreign: problem.foreign.clone(),
            requested: requested.cloned().collect(),
            remove: plan.remove.iter().map(|it| it.label.clone()).collect(),
            members: BTreeMap::new(),
            base: Base::of(system)?,
        },
    };
    walk.start(plan)?;
    // Following dependencies from the request would miss two kinds of locked package: manual ones
    // that nothing depends on, such as kernel headers, and upgrades of the base's own packages.
    let is_root = |label: &&String| {
        let is_manual = old.members[*label].install == Install::Manual;
        keeps_all
            || is_manual && !old.requested.contains(*label)
            || old.base.packages.contains_key(*label)
    };
    let roots = walk
        .already_installed
        .iter()
        .filter(is_root)
        .chain(&walk.new.requested);
    for label in Vec::from_iter(roots.cloned()) {
        if !walk.new.remove.contains(&label) {
            walk.keep(&label, &|_| true)?;
        }
    }
    walk.follow()?;
    Ok(walk.finish())
}

/// A walk through the dependencies of the request, which adds each package that it reaches to
/// `new`.
struct Walk<'w, 'a> {
    lock: &'w Path,
    problem: &'a Problem,
    old: &'w Solution,
    entries: Entries<'w>,
    recommends: bool,
    /// The packages that are installed because the old solution was.
    already_installed: BTreeSet<String>,
    installed: &'w BTreeMap<String, Package<'a>>,
    /// The system after the plan: for each real or virtual name, the builds that have it.
    after: BTreeMap<&'a str, Vec<(String, Build<'a>)>>,
    seen: BTreeSet<String>,
    /// The builds whose relations are yet to be followed. The flag marks a fallback whose version
    /// is not the installed one, and which may therefore need packages that the system lacks.
    pending: VecDeque<(Build<'a>, bool)>,
    new: Solution,
}

impl<'a> Walk<'_, 'a> {
    /// Adds what the plan installs, and works out the system after the plan.
    fn start(&mut self, plan: &Plan<'a>) -> Result<()> {
        let installed = self.installed.iter();
        let mut after =
            BTreeMap::from_iter(installed.map(|(label, it)| (label, installed_build(it))));
        after.retain(|label, _| !self.new.remove.contains(*label));
        for install in &plan.install {
            let label = &install.label;
            let unlisted = || {
                let cause = format_args!("cannot lock {label}: no index lists its version");
                Error::new(self.lock.display(), cause)
            };
            let package =
                self.entries
                    .locked(label, &install.build, install.list.ok_or_else(unlisted)?)?;
            self.add_planned(label, package, install.automatic);
            self.pending.push_back((install.build.clone(), false));
            after.insert(label, &install.build);
        }
        for (label, build) in after {
            let provided = build.relations(RelationKind::Provides).flatten();
            for name in [build.name].into_iter().chain(provided.map(|it| it.name)) {
                let builds = self.after.entry(name).or_default();
                builds.push((label.clone(), build.clone()));
            }
        }
        Ok(())
    }

    fn add_planned(&mut self, label: &String, package: LockedPackage, automatic: bool) {
        // dpkg's status has no automatic marks, so a package that the old lock installed gets its
        // mark from that lock.
        let automatic = match self.already_installed.contains(label) {
            true => {
                self.old.members[label].install == Install::Automatic
                    || self.old.requested.contains(label)
            }
            false => automatic,
        };
        let install = match automatic && !self.new.requested.contains(label) {
            true => Install::Automatic,
            false => Install::Manual,
        };
        self.seen.insert(label.clone());
        self.new
            .members
            .insert(label.clone(), Member { package, install });
    }

    /// Adds an installed package that the plan leaves alone. `fits` says which other builds could
    /// serve in its place.
    fn keep(&mut self, label: &String, fits: &dyn Fn(&Build) -> bool) -> Result<()> {
        if self.seen.contains(label) {
            return Ok(());
        }
        let package = &self.installed[label];
        if self.already_installed.contains(label) {
            self.add_planned(label, self.old.members[label].package.clone(), true);
        } else if self.add_fallback(label, package, fits)? {
            return Ok(());
        }
        self.seen.insert(label.clone());
        self.pending
            .push_back((installed_build(package).clone(), false));
        Ok(())
    }

    /// Adds a fallback file, for a machine that lacks `package`. Returns false if no source has one
    /// that `fits`.
    fn add_fallback(
        &mut self,
        label: &str,
        package: &Package<'a>,
        fits: &dyn Fn(&Build) -> bool,
    ) -> Result<bool> {
        let Some((entry, build)) = self.entries.fallback(label, package, fits)? else {
            return Ok(false);
        };
        let is_installed =
            package.installed.is_some() && installed_build(package).version == build.version;
        let member = Member {
            package: entry,
            install: Install::IfMissing,
        };
        self.seen.insert(label.into());
        self.new.members.insert(label.into(), member);
        self.pending.push_back((build, !is_installed));
        Ok(true)
    }

    /// Follows the relations of each pending build, until none is left.
    fn follow(&mut self) -> Result<()> {
        use RelationKind::{Depends, PreDepends, Recommends};
        while let Some((build, is_stand_in)) = self.pending.pop_front() {
            let kinds = [PreDepends, Depends]
                .into_iter()
                .chain(self.recommends.then_some(Recommends));
            for group in kinds.flat_map(|kind| build.groups(kind)) {
                let group = group?;
                self.meet(group, &build, is_stand_in && group.kind != Recommends)?;
            }
        }
        Ok(())
    }

    /// Adds the package that meets `group`, a dependency of `dependent`. With `may_add`, that may
    /// be one which the system does not have.
    fn meet(&mut self, group: Group<'a>, dependent: &Build, may_add: bool) -> Result<()> {
        let system = &self.problem.system;
        let relations = group.alternatives().collect::<Result<Vec<_>>>()?;
        let fits = |build: &Build| {
            relations
                .iter()
                .any(|it| meets(build, it, dependent, system))
        };
        let named = relations
            .iter()
            .flat_map(|it| self.after.get(it.name))
            .flatten();
        let meeting = named
            .filter(|(_, build)| fits(build))
            .map(|(label, _)| label);
        if let Some(label) = meeting.min_by_key(|label| !self.seen.contains(*label)) {
            return self.keep(&label.clone(), &fits);
        }
        let names = relations.iter().filter(|_| may_add);
        for name in names.flat_map(|it| [it.name].into_iter().chain(system.providers(it.name))) {
            for package in system.packages(name)? {
                let label = base::label(name, package.arch, system.native());
                let could_fit = package.offers.iter().any(|it| fits(&it.build));
                if could_fit
                    && (self.seen.contains(&label) || self.add_fallback(&label, &package, &fits)?)
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Restores the base to what it was before the old solution was installed on it.
    fn finish(mut self) -> Solution {
        let planned = Vec::from_iter(self.new.planned().map(|(label, _)| label.clone()));
        let packages = &mut self.new.base.packages;
        for label in planned
            .into_iter()
            .filter(|it| self.already_installed.contains(it))
        {
            packages.remove(&label);
            packages.extend(
                self.old
                    .base
                    .packages
                    .get(&label)
                    .map(|it| (label, it.clone())),
            );
        }
        for label in &self.old.remove {
            if let Some(package) = self.old.base.packages.get(label)
                && self.problem.has_new_base
                && !self.installed.contains_key(label)
                && !self.new.members.contains_key(label)
            {
                packages.insert(label.clone(), package.clone());
                self.new.remove.insert(label.clone());
            }
        }
        self.new
    }
}
