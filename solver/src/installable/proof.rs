//! Decides a case in which a greedy selection fails.
//!
//! The packages that the failure involves become a small formula, with all their versions. If that has
//! no model, neither has the whole. Otherwise the selection starts again from the model, and either
//! succeeds or involves a package more.

use std::sync::Arc;

use foldhash::HashSet;

use super::graph::Graph;
use super::witness::Witness;
use crate::error::Error;
use crate::rules::{Rule, Rules};
use crate::search::core;
use crate::universe::{BuildId, PackageId, Span, Term};

/// Rules that cannot all hold. A [`Rule::Request`] counts through the wanted runs, and then the base.
pub(crate) type Proof<'a> = Arc<Rules<'a>>;

/// The builds that are known to be broken, each with the proof.
pub(crate) struct Proofs<'a>(Vec<Option<Proof<'a>>>);

impl<'a> Proofs<'a> {
    pub(crate) fn new(graph: &Graph) -> Self {
        Self(vec![None; graph.universe.build_count()])
    }

    pub(crate) fn get(&self, build: BuildId) -> Option<&Proof<'a>> {
        self.0[build.index()].as_ref()
    }

    pub(crate) fn insert(&mut self, run: Span, proof: &Proof<'a>) {
        run.builds()
            .for_each(|build| self.0[build.index()] = Some(proof.clone()));
    }

    /// Records that `build` is broken if it has a need that only broken builds meet, and says so.
    pub(crate) fn infer(&mut self, graph: &Graph<'_, 'a>, build: BuildId) -> bool {
        let is_broken = |span: &Span| span.builds().all(|own| self.get(own).is_some());
        let needs = graph.needs(build).iter();
        let lacking = needs.filter(|need| need.spans.iter().all(is_broken));
        let Some(need) = lacking.min_by_key(|need| need.spans.len()) else {
            return false;
        };
        let mut rules = Rules::default();
        rules.add_need(graph.universe, build, need);
        for &span in need.spans.iter() {
            rules.add(Rule::Broken(span), [Term::outside(span)]);
        }
        self.insert(graph.universe.only(build), &rules.into());
        true
    }
}

impl<'w, 'a> Witness<'w, 'a> {
    /// Selects a build from each of `wanted` and of `base`; or returns rules that leave no such selection.
    pub(crate) fn decide(
        &mut self,
        wanted: &[Span],
        base: &'w [Span],
        known: &Proofs<'a>,
    ) -> Option<Rules<'a>> {
        let mut packages = Vec::from_iter(wanted.iter().map(|span| span.package));
        loop {
            let mut involved = HashSet::default();
            packages.retain(|&package| involved.insert(package));
            let rules = self.rules_among(&packages, &involved, [wanted, base], known);
            let Some(seeds) = core::any_model(self.graph.universe, &rules, &packages) else {
                return Some(rules);
            };
            packages.extend(
                self.grow(&seeds, base, &|build| known.get(build).is_some())
                    .err()?,
            );
        }
    }

    /// As [`decide`](Self::decide), with no rule more than the contradiction needs.
    pub(crate) fn prove(
        &mut self,
        run: Span,
        base: &'w [Span],
        known: &Proofs<'a>,
    ) -> Result<Option<Proof<'a>>, Error> {
        let Some(rules) = self.decide(&[run], base, known) else {
            return Ok(None);
        };
        let mut proof = Rules::default();
        for number in core::minimal(self.graph.universe, &rules, rules.len())? {
            proof.copy(&rules, number);
        }
        Ok(Some(proof.into()))
    }

    /// The rules that speak only of `packages`.
    fn rules_among(
        &self,
        packages: &[PackageId],
        involved: &HashSet<PackageId>,
        requests: [&[Span]; 2],
        known: &Proofs,
    ) -> Rules<'a> {
        let (graph, mut rules) = (self.graph, Rules::default());
        let is_involved = |span: &Span| involved.contains(&span.package);
        for (position, span) in requests.into_iter().flatten().enumerate() {
            if is_involved(span) {
                rules.add(Rule::Request(position), [Term::within(*span)]);
            }
        }
        let builds = || {
            packages
                .iter()
                .flat_map(|&own| graph.universe.all(own).builds())
        };
        let is_broken = |&build: &BuildId| known.get(build).is_some();
        for run in graph.universe.runs(builds().filter(is_broken)) {
            rules.add(Rule::Broken(run), [Term::outside(run)]);
        }
        for build in builds().filter(|build| !is_broken(build)) {
            let needs = graph.needs(build).iter();
            for need in needs.filter(|need| need.spans.iter().all(is_involved)) {
                rules.add_need(graph.universe, build, need);
            }
        }
        for build in builds().filter(|build| !is_broken(build)) {
            for number in graph.exclusions_of(build) {
                if involved.contains(&graph.target(number)) {
                    rules.copy(&graph.exclusions, number);
                }
            }
        }
        rules
    }
}
