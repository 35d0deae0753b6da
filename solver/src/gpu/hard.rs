//! The GPU rules that a plan never breaks.

use super::companions::{companions, driver_is_stated};
use super::limits::{Limit, limit, newest_compat};
use super::twins::twins;
use super::{GpuOptions, driver_of};
use crate::rule::{Rule, Rules, Term};
use crate::search::Problem;
use crate::selection::Selection;
use crate::universe::{BuildId, PackageId, Span, Universe};

/// Why a build *b* is ruled out.
#[derive(Clone, Copy)]
pub(crate) enum GpuRule {
    /// An option excludes it, and it is not installed: `¬b`
    Excluded(Limit),
    /// Its twin without the release in its name owns the same files: `¬b ∨ ¬twin`
    Twin(Span),
    /// A driver package *d* is absent, or at a version *s* of the same driver: `¬b ∨ ¬d ∨ s`
    Companion(PackageId),
    /// On a system with a driver, some part *s* of one has its version: `¬b ∨ s₁ ∨ s₂ ∨ …`. Without
    /// this, removing the driver would satisfy the rule above.
    NeedsDriver,
}

pub(crate) fn add_rules(universe: &Universe, problem: &Problem, rules: &mut Rules) {
    let options = &problem.request.gpu;
    let compat = newest_compat(universe, &problem.goals);
    for &package in &problem.scope.packages {
        for build in universe
            .all(package)
            .builds()
            .filter(|&build| !universe.is_installed(build))
        {
            if let Some(limit) = limit(universe.facts, options, compat, universe.role(build)) {
                rules.add(
                    Rule::Gpu(build, GpuRule::Excluded(limit)),
                    [Term::outside(universe.only(build))],
                );
            }
        }
    }
    if options.no_inference {
        return;
    }
    for &build in &problem.scope.builds {
        for twin in twins(universe, problem, build) {
            rules.add(
                Rule::Gpu(build, GpuRule::Twin(twin)),
                [universe.only(build), twin].map(Term::outside),
            );
        }
    }
    if !driver_is_stated(universe, problem) {
        for (rule, terms) in companions(universe, problem) {
            rules.add(rule, terms);
        }
    }
}

impl GpuRule {
    /// What the rule says of its build, without the subject. Versions that read alike are folded.
    pub(crate) fn predicate(
        self,
        universe: &Universe,
        options: &GpuOptions,
        build: BuildId,
    ) -> String {
        match self {
            Self::Excluded(limit) => limit.predicate(options, universe.role(build)),
            Self::Twin(twin) => format!(
                "owns the same files as {} of the same ROCm release",
                universe.label(twin.package)
            ),
            Self::NeedsDriver => {
                let before = Selection::of(universe, universe.installed_builds());
                let has = driver_of(universe, &before)
                    .map(|own| format!(", and the installed one is {}", universe.describe(own)));
                format!(
                    "needs a driver of exactly its version{}",
                    has.unwrap_or_default()
                )
            }
            Self::Companion(part) => format!(
                "runs only beside a driver of exactly its version, so {} must match it",
                universe.label(part)
            ),
        }
    }
}
