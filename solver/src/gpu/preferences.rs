//! The GPU rules that give way, as literals for the ranking to choose.

use std::collections::{BTreeMap, BTreeSet};

use super::companions::{companions, driver_is_stated};
use super::objections::{unasked_move, worse_fit};
use super::stack::OTHER_MAJOR;
use super::{DriverPart, DriverVersion, Role, pin_insists};
use crate::encoding::Encoding;
use crate::rule::Term;
use crate::sat::{Engine, Lit};
use crate::search::Problem;
use crate::universe::{BuildId, Universe};

/// Each list is in order of importance.
#[derive(Default)]
pub(crate) struct Preferences {
    /// An upgrade moves no package to another CUDA major, ROCm release or driver branch.
    pub(crate) same_series: Vec<Lit>,
    /// The kernel module stays and, once the plan touches the driver, all parts have one version.
    pub(crate) one_driver: Vec<Lit>,
    /// Each installed part of the driver is unchanged.
    pub(crate) driver_stays: Vec<Lit>,
    /// Nothing is added from each other ROCm release, and what the plan leans on is of its own.
    pub(crate) one_rocm: Vec<Lit>,
    /// Nothing is added for each other CUDA series, the worst first.
    pub(crate) cuda_builds: Vec<Lit>,
    /// No Recommends brings another toolkit, or a build for another major.
    pub(crate) no_other_cuda: Vec<Lit>,
}

impl Preferences {
    pub(crate) fn new(
        universe: &Universe,
        problem: &Problem,
        encoding: &mut Encoding,
        engine: &mut Engine,
    ) -> Self {
        let mut preferences = Self::default();
        if problem.request.gpu.no_inference {
            return preferences;
        }
        let builds: Vec<_> = (problem.scope.packages.iter())
            .flat_map(|&package| universe.all(package).builds())
            .filter(|&build| universe.role(build) != Role::None)
            .collect();
        let mut guards = Guards {
            universe,
            problem,
            encoding,
            engine,
        };
        let (installed, new): (Vec<_>, Vec<_>) = builds
            .iter()
            .partition(|&&build| universe.is_installed(build));
        let lit = |build| guards.encoding.build(build);
        for &build in &new {
            let role = universe.role(build);
            let other_branch = (role.driver().zip(problem.order.stack.installed_driver))
                .is_some_and(|(own, installed)| {
                    own.branch != installed.branch
                        && universe.installed_build(universe.owner(build)).is_none()
                });
            if problem.request.upgrade
                && (other_branch || unasked_move(universe, &problem.request.gpu, build).is_some())
            {
                preferences.same_series.push(!lit(build));
            }
            let is_other = |misfit| misfit >= OTHER_MAJOR || role.toolkit().is_some();
            if role.cuda().is_some() && worse_fit(universe, problem, build).is_some_and(is_other) {
                preferences.no_other_cuda.push(!lit(build));
            }
        }
        let stays = |&&build: &&BuildId| {
            let mut versions = universe.all(universe.owner(build)).builds();
            !problem.request.upgrade
                && universe.role(build).driver().is_some()
                && !versions.any(|other| pin_insists(universe, other, |pinned| pinned == build))
        };
        preferences.driver_stays = installed
            .iter()
            .filter(stays)
            .map(|&build| lit(build))
            .collect();
        preferences.cuda_builds = guards.one_series(&new, |role| {
            role.cuda().map(|series| u32::from(series.major))
        });
        // AMD's newest is tried first, and the distribution's last.
        let rocm = |role: Role| {
            role.rocm().map(|release| {
                if release.vendor {
                    release.series.height()
                } else {
                    0
                }
            })
        };
        preferences.one_rocm = guards.one_series(&new, rocm);
        preferences.one_rocm.extend(guards.leaned_on_rocm());
        preferences.one_driver = guards.one_driver(&builds);
        preferences
    }
}

/// Makes literals that each switch some clauses on.
struct Guards<'g, 'a> {
    universe: &'g Universe<'a>,
    problem: &'g Problem,
    encoding: &'g mut Encoding,
    engine: &'g mut Engine,
}

impl Guards<'_, '_> {
    fn guard<C: IntoIterator<Item = Lit>>(&mut self, clauses: Vec<C>) -> Lit {
        let guard = self.engine.new_lit();
        for clause in clauses {
            self.engine
                .add(&Vec::from_iter(clause.into_iter().chain([!guard])));
        }
        guard
    }

    fn none_of(&mut self, builds: impl Iterator<Item = BuildId>) -> Lit {
        self.guard(builds.map(|build| [!self.encoding.build(build)]).collect())
    }

    /// Steers the new builds of one vendor, whose series `series` gives. Where the request leaves the
    /// series open and a plan has come out mixed, the highest that serves all comes first. Then each
    /// kind of misfit is shut out, the worst first: everywhere, or else wherever a package has a
    /// better version of its own.
    fn one_series(&mut self, new: &[BuildId], series: impl Fn(Role) -> Option<u32>) -> Vec<Lit> {
        let Self {
            universe, problem, ..
        } = *self;
        let own: Vec<_> = new
            .iter()
            .filter_map(|&build| Some((build, series(universe.role(build))?)))
            .collect();
        let mut guards = Vec::new();
        if own
            .first()
            .is_some_and(|&(build, _)| problem.order.stack.seeks_common(universe.role(build)))
        {
            for wanted in BTreeSet::from_iter(own.iter().map(|&(_, series)| series))
                .into_iter()
                .rev()
            {
                guards.push(
                    self.none_of(
                        own.iter()
                            .filter(|&&(_, series)| series != wanted)
                            .map(|&(build, _)| build),
                    ),
                );
            }
        }
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        let mut best = foldhash::HashMap::default();
        for &(build, _) in &own {
            let least = best.entry(universe.owner(build)).or_insert(u32::MAX);
            let misfit = worse_fit(universe, problem, build);
            *least = misfit.unwrap_or(0).min(*least);
            misfit
                .into_iter()
                .for_each(|misfit| classes.entry(misfit).or_default().push(build));
        }
        for (misfit, class) in classes.into_iter().rev() {
            guards.push(self.none_of(class.iter().copied()));
            for builds in class.chunk_by(|&a, &b| universe.owner(a) == universe.owner(b)) {
                let package = universe.owner(builds[0]);
                if best[&package] < misfit || universe.installed_build(package).is_some() {
                    guards.push(self.none_of(builds.iter().copied()));
                }
            }
        }
        guards
    }

    /// For each ROCm package of another release that the plan leans on: it moves to a fitting one.
    fn leaned_on_rocm(&mut self) -> Vec<Lit> {
        let Self {
            universe, problem, ..
        } = *self;
        let strays = problem
            .order
            .stack
            .leaned_on
            .iter()
            .filter(|&&build| universe.role(build).rocm().is_some());
        let guard = |&installed: &BuildId| {
            let versions = universe.all(universe.owner(installed)).builds();
            let fitting = versions.filter(|&build| problem.order.misfit(universe, build) == 0);
            let clause: Vec<_> = fitting.map(|build| self.encoding.build(build)).collect();
            self.guard(vec![clause])
        };
        strays.map(guard).collect()
    }

    /// Removing the parts that lag would make the rest agree, and cripple the driver. So the kernel
    /// module stays first, and agreement is tried with every part in place before it is tried at all.
    fn one_driver(&mut self, builds: &[BuildId]) -> Vec<Lit> {
        let Self {
            universe, problem, ..
        } = *self;
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        let (mut guards, mut present) = (Vec::new(), Vec::new());
        for &build in builds {
            let Role::Driver { version, part } = universe.role(build) else {
                continue;
            };
            if part == DriverPart::Tool || problem.order.stack.is_leftover(universe, build) {
                continue;
            }
            versions.entry(version).or_default().push(build);
            let lit = self.encoding.present(universe, universe.owner(build));
            if universe.is_installed(build) && self.engine.value(lit).is_none() {
                present.push([lit]);
                guards.extend(matches!(part, DriverPart::Module(_)).then_some(lit));
            }
        }
        let mut agreements = Vec::new();
        if driver_is_stated(universe, problem) {
            let mut lit = |term: Term| self.encoding.term(universe, term, self.engine);
            let clause =
                |(_, terms): (_, Vec<Term>)| Vec::from_iter(terms.into_iter().map(&mut lit));
            let clauses = companions(universe, problem)
                .into_iter()
                .map(clause)
                .collect();
            agreements.push(self.guard(clauses));
        }
        agreements.extend((versions.len() > 1).then(|| self.agreement(&versions)));
        if !agreements.is_empty() {
            present.extend(agreements.iter().map(|&lit| [lit]));
            guards.push(self.guard(present));
        }
        [guards, agreements].concat()
    }

    /// A literal that makes a new driver part agree with all others, new and installed.
    fn agreement(&mut self, versions: &BTreeMap<DriverVersion, Vec<BuildId>>) -> Lit {
        let engine = &mut *self.engine;
        let [guard, touched, mut earlier] = std::array::from_fn(|_| engine.new_lit());
        for builds in versions.values() {
            // `chosen` is this version; `earlier` and `so_far` chain into "at most one version".
            let [chosen, so_far] = std::array::from_fn(|_| engine.new_lit());
            for clause in [[!earlier, !chosen], [!earlier, so_far], [!chosen, so_far]] {
                engine.add(&clause);
            }
            earlier = so_far;
            for &build in builds {
                let lit = self.encoding.build(build);
                engine.add(&[!guard, !touched, !lit, chosen]);
                if !self.universe.is_installed(build) {
                    engine.add(&[!lit, touched]);
                }
            }
        }
        guard
    }
}
