//! Turns the proofs that builds are broken into refusals.
//!
//! A proof may rest on others. A refusal tells the nearest of those too, but not all of them: along a
//! chain of broken packages, that would take time and space in proportion to the square of its length.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::installable::{Proof, Proofs};
use crate::report::{Derivation, Describer, Refusal, Step};
use crate::request::{Action, Wish};
use crate::rules::{Goal, Rule, Rules};
use crate::universe::{BuildId, Span, Term, Universe};

/// The most packages whose proofs one refusal tells.
const MOST_TOLD: usize = 8;

pub(super) struct Explainer<'e, 'a> {
    pub(super) universe: &'e Universe<'a>,
    pub(super) proofs: &'e Proofs<'a>,
    /// The Essential packages.
    pub(super) base: &'e [Span],
}

/// The runs of builds that a proof takes to be broken.
fn premises(proof: &Rules) -> impl Iterator<Item = Span> {
    (0..proof.len()).filter_map(|number| match *proof.rule(number) {
        Rule::Broken(run) => Some(run),
        _ => None,
    })
}

impl<'e, 'a> Explainer<'e, 'a> {
    /// For each run of broken builds, why none of them can be installed.
    pub(super) fn refusals(&self, runs: &[Span]) -> Vec<Refusal> {
        let mut told: Vec<_> = runs.par_iter().map(|&run| self.refusal(run)).collect();
        let (mut first_causes, mut causes) = (HashMap::default(), HashMap::default());
        for (refusal, untold) in &mut told {
            for run in untold {
                let first = self.first_cause(run.last(), &mut first_causes);
                let own = causes
                    .entry(first)
                    .or_insert_with(|| self.refusal(self.universe.only(first)).0.causes);
                refusal.causes.extend_from_slice(own);
            }
        }
        told.into_iter().map(|(refusal, _)| refusal).collect()
    }

    fn proof(&self, build: BuildId) -> &'e Proof<'a> {
        self.proofs.get(build).expect("a broken build has a proof")
    }

    /// A build that `build` is broken for, and whose proof rests on no other.
    fn first_cause(&self, mut build: BuildId, known: &mut HashMap<BuildId, BuildId>) -> BuildId {
        let mut way = Vec::new();
        while let Some(next) = (known.get(&build).copied())
            .or_else(|| premises(self.proof(build)).next().map(Span::last))
        {
            way.push(std::mem::replace(&mut build, next));
        }
        known.extend(way.into_iter().map(|own| (own, build)));
        build
    }

    /// The refusal of a run, and the runs whose proofs it leaves out.
    fn refusal(&self, run: Span) -> (Refusal, Vec<Span>) {
        let (mut rules, mut requested) = (Rules::default(), vec![run]);
        rules.add(Rule::Request(0), [Term::within(run)]);
        let (mut pending, mut untold) = (VecDeque::from([run]), Vec::new());
        let (mut seen_runs, mut seen_proofs) = (HashSet::default(), HashSet::default());
        let mut packages = Vec::new();
        while let Some(run) = pending.pop_front() {
            if !packages.contains(&run.package) {
                if packages.len() == MOST_TOLD {
                    rules.add(Rule::Broken(run), [Term::outside(run)]);
                    untold.push(run);
                    continue;
                }
                packages.push(run.package);
            }
            let proofs = run.builds().map(|build| self.proof(build));
            for proof in proofs.filter(|&proof| seen_proofs.insert(Arc::as_ptr(proof))) {
                for number in 0..proof.len() {
                    match *proof.rule(number) {
                        Rule::Broken(run) => pending.extend(seen_runs.insert(run).then_some(run)),
                        Rule::Request(0) => {}
                        Rule::Request(position) => {
                            let essential = self.base[position - 1];
                            if !requested[1..].contains(&essential) {
                                rules
                                    .add(Rule::Request(requested.len()), [Term::within(essential)]);
                                requested.push(essential);
                            }
                        }
                        _ => rules.copy(proof, number),
                    }
                }
            }
        }
        let universe = self.universe;
        let wish = |span: &Span| Wish::new(&universe.label(span.package), Action::Install);
        let wishes: Vec<_> = requested.iter().map(wish).collect();
        let goal = |(origin, &span): (usize, &Span)| Goal {
            spans: vec![span],
            package: Some(span.package),
            ..Goal::empty(origin, wishes[origin].clone())
        };
        let describer = Describer {
            universe,
            wishes: &wishes,
            goals: &Vec::from_iter(requested.iter().enumerate().map(goal)),
            rules: &rules,
        };
        let mut refusal = Derivation::new(describer, 0..rules.len()).refusal();
        refusal
            .steps
            .extend((requested.len() > 1).then_some(Step::Essential));
        (refusal, untold)
    }
}
