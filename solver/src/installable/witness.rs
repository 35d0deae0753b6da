//! A selection in which every dependency is met and nothing conflicts, grown greedily. It proves that
//! each of its builds can be installed. A failure to grow one proves nothing.

use std::collections::VecDeque;

use super::graph::Graph;
use crate::universe::{BuildId, PackageId, Selection, Span};

const NONE: u32 = u32::MAX;

/// Some builds of which one is needed, and the position of the selected build that needs it.
#[derive(Clone, Copy)]
struct Demand<'w> {
    spans: &'w [Span],
    by: Option<usize>,
}

pub(crate) struct Witness<'w, 'a> {
    pub(super) graph: &'w Graph<'w, 'a>,
    /// Whether the lowest version that fits is taken, or the highest.
    pub(crate) lowest_first: bool,
    selection: Selection,
    /// The selected builds in order, each with what it was selected for.
    builds: Vec<(BuildId, Demand<'w>)>,
    /// By package: the position of its selected build.
    positions: Vec<u32>,
    /// The exclusions of the selected builds, as a list for each package that they speak of: by
    /// package the last entry, and for each entry its rule and the entry before it.
    last_threats: Vec<u32>,
    threats: Vec<(u32, u32)>,
    /// By build: whether it is not to be selected.
    is_barred: Vec<bool>,
    barred: Vec<BuildId>,
}

impl<'w, 'a> Witness<'w, 'a> {
    pub(crate) fn new(graph: &'w Graph<'w, 'a>) -> Self {
        let packages = graph.universe.package_count();
        Self {
            graph,
            lowest_first: false,
            selection: Selection::default(),
            builds: Vec::new(),
            positions: vec![0; packages],
            last_threats: vec![NONE; packages],
            threats: Vec::new(),
            is_barred: vec![false; graph.universe.build_count()],
            barred: Vec::new(),
        }
    }

    pub(crate) fn builds(&self) -> impl Iterator<Item = BuildId> {
        self.builds.iter().map(|&(build, _)| build)
    }

    pub(crate) fn clear(&mut self) {
        self.undo_to(0);
        for build in self.barred.drain(..) {
            self.is_barred[build.index()] = false;
        }
    }

    /// Adds `build` with all that it needs, if that fits. The first build also brings one of each of
    /// `base`. The builds that led to a failure are not tried again in this selection.
    pub(crate) fn add(&mut self, build: BuildId, base: &'w [Span]) {
        let before = self.builds.len();
        let base = if before == 0 { base } else { &[] };
        if !self.select(
            build,
            Demand {
                spans: &[],
                by: None,
            },
            &|_| false,
        ) {
            return;
        }
        if let Err(unmet) = self.complete(before, base, &|_| false) {
            let mut at = unmet.by;
            while let Some((build, demand)) = at.map(|at| self.builds[at]) {
                self.is_barred[build.index()] = true;
                self.barred.push(build);
                at = demand.by;
            }
            self.undo_to(before);
        }
    }

    /// Starts anew from `seeds`, which must not exclude each other, and meets `base` and all needs
    /// without a build that `is_broken`. If that fails, it returns the packages that were involved.
    pub(super) fn grow(
        &mut self,
        seeds: &[BuildId],
        base: &'w [Span],
        is_broken: &impl Fn(BuildId) -> bool,
    ) -> Result<(), Vec<PackageId>> {
        self.clear();
        for &seed in seeds {
            let fits = self.select(
                seed,
                Demand {
                    spans: &[],
                    by: None,
                },
                &|_| false,
            );
            assert!(fits, "the seeds exclude each other");
        }
        self.complete(0, base, is_broken)
            .map_err(|unmet| self.involved(unmet, is_broken))
    }

    /// The packages on the ways to an unmet demand, and to each selected build that is in its way.
    fn involved(
        &mut self,
        unmet: Demand<'w>,
        is_broken: &impl Fn(BuildId) -> bool,
    ) -> Vec<PackageId> {
        let rules = &self.graph.exclusions;
        let mut in_the_way = Vec::new();
        for span in unmet.spans {
            if self.selection.get(span.package).is_some() {
                in_the_way.push(span.package);
                continue;
            }
            for build in span.builds().filter(|&build| !is_broken(build)) {
                let mut needs = self.graph.needs(build).iter();
                let is_taken = |span: &Span| !self.is_open(span);
                let lacking = needs.find(|need| need.spans.iter().all(is_taken));
                in_the_way.extend(
                    lacking
                        .iter()
                        .flat_map(|need| need.spans.iter())
                        .map(|own| own.package),
                );
                let terms = self
                    .objection(span.package, build)
                    .map(|number| rules.terms(number));
                let spans = terms.into_iter().flatten().filter_map(|term| term.span());
                in_the_way.extend(
                    spans
                        .map(|own| own.package)
                        .filter(|&own| own != span.package),
                );
            }
        }
        in_the_way.sort_unstable();
        in_the_way.dedup();
        let selected_for =
            |package: &PackageId| self.builds[self.positions[package.index()] as usize].1;
        let mut packages = in_the_way.clone();
        for mut demand in [unmet]
            .into_iter()
            .chain(in_the_way.iter().map(selected_for))
        {
            loop {
                packages.extend(demand.spans.iter().map(|span| span.package));
                let Some(by) = demand.by else { break };
                demand = self.builds[by].1;
            }
        }
        packages
    }

    /// Meets the needs of the builds from `next` on, and then `base`. A need that only one build meets
    /// goes first, so that no free choice gets in its way.
    fn complete(
        &mut self,
        mut next: usize,
        base: &'w [Span],
        is_broken: &impl Fn(BuildId) -> bool,
    ) -> Result<(), Demand<'w>> {
        let mut choices = VecDeque::new();
        let mut base = base.chunks(1).map(|spans| Demand { spans, by: None });
        loop {
            while let Some(&(build, _)) = self.builds.get(next) {
                for need in self.graph.needs(build) {
                    let demand = Demand {
                        spans: &need.spans,
                        by: Some(next),
                    };
                    match *demand.spans {
                        _ if self.selection.meeting(demand.spans).is_some() => {}
                        [] => return Err(demand),
                        [only] if only.first() == only.last() => self.meet(demand, is_broken)?,
                        _ => choices.push_back(demand),
                    }
                }
                next += 1;
            }
            match choices.pop_front().or_else(|| base.next()) {
                Some(demand) if self.selection.meeting(demand.spans).is_some() => {}
                Some(demand) => self.meet(demand, is_broken)?,
                None => return Ok(()),
            }
        }
    }

    fn meet(
        &mut self,
        demand: Demand<'w>,
        is_broken: &impl Fn(BuildId) -> bool,
    ) -> Result<(), Demand<'w>> {
        // A build fits best with the others of its suite.
        let (graph, suite) = (self.graph, self.graph.suite(self.builds[0].0));
        let is_met = demand.spans.iter().any(|span| {
            let (count, lowest_first) = (span.builds().len(), self.lowest_first);
            let builds = (0..count).filter_map(|at| {
                span.builds()
                    .nth(if lowest_first { at } else { count - 1 - at })
            });
            let own = builds
                .clone()
                .find(|&build| count > 1 && graph.suite(build) == suite);
            let has_choice = count > 1 || demand.spans.len() > 1;
            self.selection.get(span.package).is_none()
                && own.into_iter().chain(builds).any(|build| {
                    (!has_choice || self.can_be_served(build))
                        && self.select(build, demand, is_broken)
                })
        });
        is_met.then_some(()).ok_or(demand)
    }

    /// Whether each need of `build` is met, or has a package that is still free.
    fn can_be_served(&self, build: BuildId) -> bool {
        let is_open = |span| self.is_open(span);
        self.graph
            .needs(build)
            .iter()
            .all(|need| need.spans.iter().any(is_open))
    }

    /// Whether a build of `span` is selected, or none of its package.
    fn is_open(&self, span: &Span) -> bool {
        self.selection
            .get(span.package)
            .is_none_or(|own| span.contains(own))
    }

    /// A rule that `build` would break by joining, where its package is not selected.
    fn objection(&mut self, package: PackageId, build: BuildId) -> Option<usize> {
        self.selection.set(package, Some(build));
        let entry = |at: u32| self.threats.get(at as usize);
        let first = entry(self.last_threats[package.index()]);
        let threats = std::iter::successors(first, |&&(_, before)| entry(before));
        let found = (self.graph.exclusions_of(build))
            .chain(threats.map(|&(number, _)| number as usize))
            .find(|&number| self.graph.exclusions.is_broken(number, &self.selection));
        self.selection.set(package, None);
        found
    }

    /// Selects a build, unless it plainly cannot join.
    fn select(
        &mut self,
        build: BuildId,
        demand: Demand<'w>,
        is_broken: &impl Fn(BuildId) -> bool,
    ) -> bool {
        let package = self.graph.universe.owner(build);
        if self.is_barred[build.index()]
            || is_broken(build)
            || self.selection.get(package).is_some()
            || self.objection(package, build).is_some()
        {
            return false;
        }
        self.selection.set(package, Some(build));
        for number in self.graph.exclusions_of(build) {
            let last = &mut self.last_threats[self.graph.target(number).index()];
            let before = std::mem::replace(last, self.threats.len() as u32);
            self.threats.push((number as u32, before));
        }
        self.positions[package.index()] = self.builds.len() as u32;
        self.builds.push((build, demand));
        true
    }

    fn undo_to(&mut self, count: usize) {
        while self.builds.len() > count {
            let (build, _) = self.builds.pop().expect("it is not empty");
            self.selection.set(self.graph.universe.owner(build), None);
            for _ in self.graph.exclusions_of(build) {
                let (number, before) = self.threats.pop().expect("each exclusion has an entry");
                self.last_threats[self.graph.target(number as usize).index()] = before;
            }
        }
    }
}
