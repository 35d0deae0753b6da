//! The choices that make a plan, best first. Each takes the first option that the earlier ones allow.

use std::collections::VecDeque;
use std::ops::Range;

use super::encoding::Encoding;
use super::walk::Walk;
use crate::rules::{Goal, Line, Model, Problem, Rule};
use crate::sat::{Engine, Lit};
use crate::universe::{Atom, BuildId, PackageId, Selection, Span, Term, Universe};

/// A line of the ranking, with a literal for each aim that makes the aim's rules hold.
pub(super) struct Stage {
    pub(super) line: Line,
    pub(super) aims: Vec<(Lit, Range<usize>)>,
    /// Whether the engine keeps only the models that are best by this line.
    pub(super) is_settled: bool,
}

/// Whether a recommended package may upgrade an installed one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Upgrades {
    Forbidden,
    Allowed,
}

#[derive(Clone, Copy)]
pub(super) struct Chooser<'c, 'a> {
    pub(super) universe: &'c Universe<'a>,
    pub(super) problem: &'c Problem,
    pub(super) model: &'c Model<'a>,
    pub(super) encoding: &'c Encoding,
    pub(super) stages: &'c [Stage],
}

/// The part of a plan that has been chosen so far.
struct Draft<'d> {
    engine: &'d mut Engine,
    selection: Selection,
    /// The selected builds in order. Those from `visited` on have needs that nobody has looked at.
    builds: Vec<BuildId>,
    visited: usize,
}

impl<'d> Draft<'d> {
    fn new(engine: &'d mut Engine) -> Self {
        Self {
            engine,
            selection: Selection::default(),
            builds: Vec::new(),
            visited: 0,
        }
    }
}

impl Chooser<'_, '_> {
    /// The rules that can call for a package without a relation, and that the choices so far keep.
    pub(super) fn kept_rules(self, engine: &Engine) -> Vec<usize> {
        let rules = &self.model.rules;
        let hard =
            (0..self.model.hard).filter(|&number| matches!(rules.rule(number), Rule::Gpu(..)));
        let aims = self.stages.iter().flat_map(|stage| &stage.aims);
        let soft = aims
            .filter(|(lit, _)| engine.value(*lit) == Some(true))
            .flat_map(|(_, numbers)| numbers.clone());
        hard.chain(soft)
            .filter(|&number| {
                rules.terms(number).len() > 1
                    || rules.terms(number).iter().any(|term| term.positive)
            })
            .collect()
    }

    fn choose_line(self, engine: &mut Engine, line: Line) {
        let aims = self
            .stages
            .iter()
            .filter(|stage| stage.line == line)
            .flat_map(|stage| &stage.aims);
        aims.for_each(|&(lit, _)| _ = engine.choose(lit));
    }

    /// The requested packages, the installed ones, and all that they need.
    pub(super) fn needed(self, engine: &mut Engine, far: &[BuildId]) -> Selection {
        let Self {
            universe,
            encoding,
            problem,
            ..
        } = self;
        let (order, draft) = (&problem.order, &mut Draft::new(engine));
        for &package in problem
            .first_upgrades
            .iter()
            .filter(|&&package| problem.scope.knows(package))
        {
            let builds = match universe.installed_build(package) {
                Some(installed) => order.upgrades(universe, installed),
                None => order.sorted(universe, universe.all(package).builds()),
            };
            self.choose_first(draft.engine, builds);
        }
        for (position, goal) in problem
            .goals
            .iter()
            .enumerate()
            .filter(|(_, goal)| goal.installs())
        {
            self.meet_goal(draft, position, goal);
        }
        self.choose_line(draft.engine, Line::Counterparts);
        for &installed in far {
            let builds = universe.all(universe.owner(installed)).builds();
            let nearer = builds.filter(|&build| {
                order.distance(universe, build) < order.distance(universe, installed)
            });
            self.choose_first(draft.engine, order.sorted(universe, nearer));
        }
        if problem.request.upgrade {
            for installed in universe.installed_builds() {
                self.choose_first(draft.engine, order.upgrades(universe, installed));
            }
            problem
                .new_essentials
                .iter()
                .for_each(|&span| self.meet(draft, &[span]));
        }
        self.choose_line(draft.engine, Line::Removals);
        let (manual, automatic) = self.keep_order();
        manual
            .iter()
            .for_each(|&package| _ = draft.engine.choose(encoding.present(universe, package)));
        if problem.only_removes() {
            self.forbid_changes_for_automatic_packages(draft, &manual);
        }
        automatic
            .iter()
            .for_each(|&package| _ = draft.engine.choose(encoding.present(universe, package)));
        universe
            .installed_builds()
            .for_each(|build| _ = draft.engine.choose(encoding.build(build)));
        universe
            .installed
            .iter()
            .for_each(|&package| self.meet(draft, &[universe.all(package)]));
        self.choose_line(draft.engine, Line::Downgrades);
        self.meet_all_needs(draft);
        self.finish(draft)
    }

    /// The manual and the automatic packages, libraries last: a library can often be replaced by its
    /// successor, and a program that is only recommended cannot.
    fn keep_order(self) -> (Vec<PackageId>, Vec<PackageId>) {
        let universe = self.universe;
        let mut is_library = vec![false; universe.package_count()];
        for need in universe
            .installed_builds()
            .flat_map(|build| self.problem.dependencies(universe, build))
        {
            need.spans
                .iter()
                .for_each(|span| is_library[span.package.index()] = true);
        }
        let mut packages = universe.installed.clone();
        packages.sort_by_key(|&package| is_library[package.index()]);
        packages
            .into_iter()
            .partition(|&package| !universe.package(package).automatic)
    }

    /// Meets the needs of the manual packages, and then lets nothing else be added or changed.
    fn forbid_changes_for_automatic_packages(self, draft: &mut Draft, manual: &[PackageId]) {
        let Self {
            universe,
            encoding,
            problem,
            ..
        } = self;
        let forbid = |draft: &mut Draft, wanted: &dyn Fn(BuildId) -> bool| {
            let builds = problem
                .builds(universe)
                .filter(|&build| !universe.is_installed(build) && wanted(build));
            // The worst versions are forbidden first, so that the best is left where one is needed.
            let worst_first = problem.order.sorted(universe, builds).into_iter().rev();
            worst_first.for_each(|build| _ = draft.engine.choose(!encoding.build(build)));
        };
        forbid(draft, &|build| universe.replaced(build).is_some());
        manual
            .iter()
            .for_each(|&package| self.meet(draft, &[universe.all(package)]));
        self.meet_all_needs(draft);
        forbid(draft, &|_| true);
    }

    /// Adds Recommends to `plan`, each with its dependencies, where they fit.
    pub(super) fn recommended(
        self,
        engine: &mut Engine,
        plan: &Selection,
        upgrades: Upgrades,
    ) -> Selection {
        let Self {
            universe,
            problem,
            encoding,
            ..
        } = self;
        let (draft, order) = (
            &mut Draft::new(engine),
            Walk::new(universe, problem, plan).order,
        );
        if upgrades == Upgrades::Allowed {
            let needs = order
                .iter()
                .flat_map(|&build| problem.recommendations(universe, build));
            needs
                .filter(|need| plan.meeting(&need.spans).is_none())
                .for_each(|need| self.meet(draft, &need.spans));
        }
        order
            .iter()
            .for_each(|&build| _ = draft.engine.choose(encoding.build(build)));
        order
            .iter()
            .for_each(|&build| self.meet(draft, &[universe.all(universe.owner(build))]));
        self.meet_dependencies(draft);
        let mut next = 0;
        while next < draft.builds.len() {
            while let Some(&build) = draft.builds.get(next) {
                next += 1;
                for need in problem.recommendations(universe, build) {
                    self.meet(draft, &need.spans);
                    self.meet_dependencies(draft);
                }
            }
            self.meet_all_needs(draft);
        }
        self.finish(draft)
    }

    fn meet_goal(self, draft: &mut Draft, position: usize, goal: &Goal) {
        let Self {
            universe,
            problem,
            model,
            ..
        } = self;
        if goal.bundles.is_empty() {
            return self.meet(draft, &goal.spans);
        }
        let number = (0..model.hard)
            .find(|&n| matches!(model.rules.rule(n), Rule::Request(own) if *own == position));
        let terms = number.map_or(&[][..], |number| model.rules.terms(number));
        let mut bundles: Vec<_> = goal.bundles.iter().zip(terms).collect();
        bundles.sort_by_cached_key(|(bundle, _)| {
            let is_locked = |spans: &Vec<Span>| {
                spans
                    .iter()
                    .flat_map(|span| span.builds())
                    .any(|b| problem.order.is_locked(b))
            };
            (
                !bundle.parts.iter().all(is_locked),
                problem.order.distance(universe, bundle.lead),
            )
        });
        if let Some((bundle, _)) = bundles
            .into_iter()
            .find(|(_, term)| draft.engine.choose(self.encoding.get(universe, **term)))
        {
            bundle
                .parts
                .iter()
                .for_each(|spans| self.meet(draft, spans));
        }
    }

    /// Meets what the draft's packages need: those that take a removed one's place, then dependencies,
    /// then what the GPU rules call for. A metapackage for each new kernel goes before the parts for
    /// today's kernel, which it may well bring.
    fn meet_all_needs(self, draft: &mut Draft) {
        let (rules, mut kept) = (&self.model.rules, self.kept_rules(draft.engine));
        let is_swap = |number: usize| {
            rules
                .terms(number)
                .iter()
                .all(|term| term.positive && term.span().is_some())
        };
        let is_meta = |number| matches!(rules.rule(number), Rule::Gpu(_, rule) if matches!(**rule, crate::platform::GpuRule::NextModule { .. }));
        kept.sort_by_cached_key(|&number| (!is_swap(number), !is_meta(number)));
        loop {
            let count = draft.builds.len();
            for &number in &kept {
                if !is_swap(number) {
                    self.meet_dependencies(draft);
                }
                self.meet_one_of(draft, rules.terms(number));
            }
            self.meet_dependencies(draft);
            if kept.is_empty() || draft.builds.len() == count {
                return;
            }
        }
    }

    /// Unless the draft meets one of `terms`, makes it meet one that holds anyway, else the first that can.
    fn meet_one_of(self, draft: &mut Draft, terms: &[Term]) {
        let variables = &self.model.rules.variables;
        if variables.any_holds(terms, &draft.selection) {
            return;
        }
        let lit = |term: &&Term| self.encoding.get(self.universe, **term);
        let holding = terms
            .iter()
            .find(|term| draft.engine.value(lit(term)) == Some(true));
        let is_locked = |term: &&Term| {
            let mut locked = false;
            variables.visit(**term, &mut |span, wanted| {
                locked |= wanted && span.builds().any(|b| self.problem.order.is_locked(b))
            });
            locked
        };
        let locked = terms
            .iter()
            .filter(|term| !self.problem.request.locked.is_empty() && is_locked(term));
        let Some(&term) = holding.or_else(|| {
            locked
                .chain(terms)
                .find(|term| draft.engine.choose(lit(term)))
        }) else {
            return;
        };
        match (term.atom, term.positive) {
            (Atom::Builds(span), true) => self.meet(draft, &[span]),
            (Atom::Builds(_), false) => {}
            (Atom::Variable(any), true) => self.meet_one_of(draft, variables.definition(any)),
            (Atom::Variable(none), false) => variables
                .definition(none)
                .iter()
                .for_each(|&inner| self.meet_one_of(draft, &[!inner])),
        }
    }

    /// Meets every dependency of the draft. Those with a choice of packages wait for those without,
    /// which may well meet them.
    fn meet_dependencies(self, draft: &mut Draft) {
        let mut choices = VecDeque::new();
        loop {
            while let Some(&build) = draft.builds.get(draft.visited) {
                draft.visited += 1;
                for need in self.problem.dependencies(self.universe, build) {
                    let spans = &need.spans[..];
                    // A need that only one name meets is met at once, even if several architectures have it.
                    let name = |span: &Span| self.universe.package(span.package).name;
                    match spans
                        .iter()
                        .skip(1)
                        .all(|span| name(span) == name(&spans[0]))
                    {
                        true => self.meet(draft, spans),
                        false => choices.push_back(spans),
                    }
                }
            }
            match choices.pop_front() {
                Some(spans) => self.meet(draft, spans),
                None => return,
            }
        }
    }

    /// Selects a build from `spans` if one fits: what is already chosen, else what is installed or
    /// locked, else the first workable package at its best workable version.
    fn meet(self, draft: &mut Draft, spans: &[Span]) {
        let Self {
            universe,
            encoding,
            problem,
            ..
        } = self;
        if draft.selection.meeting(spans).is_some() {
            return;
        }
        let mut packages: Vec<_> = spans.chunk_by(|a, b| a.package == b.package).collect();
        if packages.len() > 1 {
            packages.sort_by_cached_key(|runs| {
                let chosen = draft
                    .engine
                    .value(encoding.present(universe, runs[0].package))
                    == Some(true);
                let mut builds = runs.iter().flat_map(|run| run.builds());
                let locked = !problem.request.locked.is_empty()
                    && builds.any(|b| problem.order.is_locked(b));
                (
                    !chosen,
                    !(problem.only_removes() && universe.is_met_now(runs)),
                    !locked,
                )
            });
        }
        for runs in packages {
            let builds = runs.iter().flat_map(|run| run.builds());
            let open =
                builds.filter(|&build| draft.engine.value(encoding.build(build)) != Some(false));
            let open = problem.order.sorted(universe, open);
            if let Some(build) = self.choose_first(draft.engine, open) {
                draft.selection.set(universe.owner(build), Some(build));
                draft.builds.push(build);
                return;
            }
        }
    }

    fn choose_first(self, engine: &mut Engine, builds: Vec<BuildId>) -> Option<BuildId> {
        builds
            .into_iter()
            .find(|&build| engine.choose(self.encoding.build(build)))
    }

    /// Leaves out each package that has not been selected, so that every package has a value.
    fn finish(self, draft: &mut Draft) -> Selection {
        for &package in &self.problem.scope.packages {
            if draft.selection.get(package).is_none()
                && !draft
                    .engine
                    .choose(!self.encoding.present(self.universe, package))
            {
                self.meet(draft, &[self.universe.all(package)]);
                self.meet_dependencies(draft);
            }
        }
        std::mem::take(&mut draft.selection)
    }
}
