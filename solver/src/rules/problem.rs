//! A request, resolved against a universe, with the part of the universe that it can reach.

use gpusolve_archive::{Build, Protection, RelationKind};

use super::forced::Forced;
use super::goal::Goal;
use super::order::Order;
use super::scope::{Breadth, Scope};
use super::wishes::goals;
use crate::error::Error;
use crate::facts::{Facts, Part, Series};
use crate::options::GpuOptions;
use crate::platform::{self, Fit};
use crate::request::Request;
use crate::universe::{BuildId, Need, PackageId, Span, Strength, Universe};

/// Which ranking a search follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    Best,
    /// Avoid downgrades and driver changes even at the cost of removals.
    RemoveRatherThanDisturb,
}

#[derive(Clone)]
pub(crate) struct Problem {
    pub(crate) request: Request,
    pub(crate) aim: Aim,
    pub(crate) goals: Vec<Goal>,
    pub(crate) order: Order,
    pub(crate) scope: Scope,
    /// Each manually installed package, with the builds that replace it and cannot stand beside it.
    pub(crate) manual: Vec<(PackageId, Vec<Span>)>,
    /// The packages of [`Request::upgrade_packages`].
    pub(crate) first_upgrades: Vec<PackageId>,
    /// The candidates that are Essential and not installed, which an upgrade brings.
    pub(crate) new_essentials: Vec<Span>,
    /// Whether time ran out in its search, so that a better plan may exist.
    pub(crate) is_cut_short: bool,
    /// Whether the counterparts of the installed driver's parts are in scope.
    has_counterparts: bool,
}

/// Refuses a compute capability that the facts lack, or that is written without its dot.
pub(crate) fn check_options(facts: &Facts, options: &GpuOptions) -> Result<(), Error> {
    let unknown = options
        .capabilities
        .iter()
        .find(|own| own.major >= 20 || facts.generation(**own).is_none());
    unknown.map_or(Ok(()), |&own| Err(Error::UnknownCapability(own)))
}

impl Problem {
    pub(crate) fn new(universe: &mut Universe, request: &Request, aim: Aim) -> Result<Self, Error> {
        check_options(universe.facts, &request.gpu)?;
        let mut problem = Self {
            request: request.clone(),
            aim,
            goals: goals(universe, request)?,
            order: Order::new(universe, request, Fit::default())?,
            scope: Scope::new(universe.system.install_recommends && !request.no_recommends),
            manual: Vec::new(),
            first_upgrades: Vec::new(),
            new_essentials: Vec::new(),
            is_cut_short: false,
            has_counterparts: request.gpu.no_inference,
        };
        // Guessing the toolkits from the request usually spares a second search. The toolkits of the
        // plan are what counts in the end.
        let plain = problem
            .goals
            .iter()
            .filter(|goal| goal.installs() && goal.bundles.is_empty());
        let named = plain.filter_map(|goal| Some(goal.spans.first()?.last()));
        problem.order.fit = problem.fit(universe, universe.installed_builds().chain(named));

        let mut roots = Vec::new();
        for goal in &problem.goals {
            goal.spans
                .iter()
                .for_each(|span| problem.scope.add_package(span.package));
            let likeliest = goal
                .likeliest_parts()
                .into_iter()
                .filter_map(<[Span]>::first);
            roots.extend(likeliest.map(|&span| problem.order.best(universe, span)));
        }
        for installed in universe.installed_builds() {
            roots.push(installed);
            if request.upgrade {
                roots.extend(problem.order.upgrades(universe, installed));
            }
        }
        for label in &request.upgrade_packages {
            let named = universe.load(label.split(':').next().unwrap_or_default())?;
            problem
                .first_upgrades
                .extend(named.filter(|&package| universe.label(package) == *label));
        }
        problem.find_new_essentials(universe)?;
        roots.extend(problem.new_essentials.iter().map(|span| span.last()));
        problem.open(universe, roots, Breadth::Likeliest)?;
        problem.find_successors(universe)?;
        Ok(problem)
    }

    /// The CUDA series in use, in a state that holds `builds`.
    pub(crate) fn fit(&self, universe: &Universe, builds: impl Iterator<Item = BuildId>) -> Fit {
        let stated = |goal: &Goal| {
            let mut series = goal
                .spans
                .iter()
                .flat_map(|span| span.builds())
                .map(|b| universe.part(b).library());
            let first = series
                .next()?
                .filter(|own| own.minor.is_some() && goal.installs())?;
            (series.all(|own| own == Some(first)) && goal.wish.states_version()).then_some(first)
        };
        let stated: Vec<Series> = self.goals.iter().filter_map(stated).collect();
        Fit::new(universe, &self.request.gpu, builds, &stated)
    }

    fn find_new_essentials(&mut self, universe: &mut Universe) -> Result<(), Error> {
        let is_essential = |universe: &Universe, build| {
            universe.offer(build).build.protection == Some(Protection::Essential)
        };
        // A list of packages that has no Essential one describes no whole system.
        if self.request.upgrade
            && universe
                .installed_builds()
                .any(|build| is_essential(universe, build))
        {
            for name in universe.system.essential_names() {
                let package = universe
                    .load_native(name)?
                    .filter(|&own| universe.installed_build(own).is_none());
                let candidate = package.and_then(|package| universe.candidate(package));
                self.new_essentials.extend(
                    candidate
                        .filter(|&own| is_essential(universe, own))
                        .map(|own| universe.only(own)),
                );
            }
        }
        Ok(())
    }

    fn find_successors(&mut self, universe: &mut Universe) -> Result<(), Error> {
        for installed in Vec::from_iter(universe.installed_builds()) {
            let package = universe.owner(installed);
            if universe.package(package).automatic
                || self.goals.iter().any(|goal| goal.rules_out(installed))
            {
                continue;
            }
            let mut successors = Vec::new();
            for name in universe.system.replacers(universe.name(installed)) {
                for other in universe.load(name)? {
                    if other != package
                        && universe.package(other).arch == universe.package(package).arch
                    {
                        let old = &universe.offer(installed).build;
                        successors.extend(
                            universe
                                .all(other)
                                .builds()
                                .filter(|&new| succeeds(&universe.offer(new).build, old)),
                        );
                    }
                }
            }
            successors
                .iter()
                .for_each(|&build| self.scope.add_package(universe.owner(build)));
            self.manual.push((package, universe.runs(successors)));
        }
        Ok(())
    }

    /// Widens the scope, and then adds all that the GPU rules can call for in it.
    pub(crate) fn open(
        &mut self,
        universe: &mut Universe,
        mut roots: Vec<BuildId>,
        mut breadth: Breadth,
    ) -> Result<(), Error> {
        loop {
            self.scope
                .open(universe, roots, breadth, |universe, span| {
                    self.order.best(universe, span)
                })?;
            let builds: Vec<_> = self
                .builds(universe)
                .filter(|&build| universe.part(build) != Part::None)
                .collect();
            let related = platform::related(universe, &self.request.gpu, &builds)?;
            // Which kernel is the newest depends on what each version of these metapackages brings.
            let is_meta = |&build: &BuildId| {
                matches!(
                    universe.part(build),
                    Part::KernelMeta(_) | Part::PrebuiltMeta(..)
                )
            };
            roots = builds
                .into_iter()
                .filter(|build| !related.is_empty() && is_meta(build))
                .collect();
            roots.extend(
                related
                    .into_iter()
                    .map(|package| self.order.best(universe, universe.all(package))),
            );
            roots.retain(|&build| !self.scope.is_open(build));
            if roots.is_empty() {
                return Ok(());
            }
            breadth = Breadth::Likeliest;
        }
    }

    /// Brings the counterparts of the installed driver's parts into scope, and says whether the scope
    /// grew. They matter only to a plan that cannot leave the driver as it is, and there are hundreds.
    pub(crate) fn open_counterparts(&mut self, universe: &mut Universe) -> Result<bool, Error> {
        if std::mem::replace(&mut self.has_counterparts, true) {
            return Ok(false);
        }
        let mut roots = Vec::new();
        for name in platform::counterpart_names(universe, universe.installed_builds()) {
            roots.extend(
                universe
                    .load(name)?
                    .flat_map(|package| universe.all(package).builds()),
            );
        }
        roots.retain(|&build| !self.scope.is_open(build) && universe.part(build) != Part::Stub);
        let has_grown = !roots.is_empty();
        self.open(universe, roots, Breadth::Likeliest)?;
        Ok(has_grown)
    }

    /// Every build that a plan can choose.
    pub(crate) fn builds(&self, universe: &Universe) -> impl Iterator<Item = BuildId> {
        self.scope
            .packages
            .iter()
            .flat_map(|&package| universe.all(package).builds())
    }

    /// [`builds`](Self::builds), without the unopened ones that the request plainly rules out.
    pub(super) fn possible_builds(&self, universe: &Universe) -> impl Iterator<Item = BuildId> {
        let plain = self
            .goals
            .iter()
            .filter(|goal| goal.installs() && goal.bundles.is_empty());
        let needs = |build| {
            self.dependencies(universe, build)
                .map(|need| &need.spans[..])
        };
        let forced = Forced::new(plain.map(|goal| &goal.spans[..]), needs);
        (self.builds(universe))
            .filter(move |&own| self.scope.is_open(own) || !forced.rules_out(universe, own))
    }

    /// Whether the request does nothing but remove.
    pub(crate) fn only_removes(&self) -> bool {
        let request = &self.request;
        !(self.goals.is_empty()
            || self.goals.iter().any(Goal::installs)
            || request.upgrade
            || request.fix_broken
            || request.mend)
    }

    /// The dependencies of an open build that no assumption meets.
    pub(crate) fn dependencies<'u, 'a>(
        &self,
        universe: &'u Universe<'a>,
        build: BuildId,
    ) -> impl Iterator<Item = &'u Need<'a>> {
        let needs = match self.scope.is_open(build) {
            true => universe.needs(build, Strength::Required),
            false => &[],
        };
        needs
            .iter()
            .filter(|need| !self.request.assumes(need.group))
    }

    /// The Recommends of an open build that count, and that no assumption meets.
    pub(crate) fn recommendations<'u, 'a>(
        &self,
        universe: &'u Universe<'a>,
        build: BuildId,
    ) -> impl Iterator<Item = &'u Need<'a>> {
        let needs = self.scope.recommendations(universe, build);
        needs.filter(|need| !self.request.assumes(need.group))
    }
}

/// Whether `new` both replaces `old`, and conflicts with it or breaks it, by its real name.
fn succeeds(new: &Build, old: &Build) -> bool {
    let names_old = |kind| {
        let mut relations = new.relations(kind).flatten();
        relations
            .any(|own| own.name == old.name && own.constraint.is_none_or(|c| c.admits(old.version)))
    };
    names_old(RelationKind::Replaces)
        && (names_old(RelationKind::Conflicts) || names_old(RelationKind::Breaks))
}
