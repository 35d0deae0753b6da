//! Packages such as the fabric manager, which run only beside a driver of exactly their version.

use gpusolve_archive::Operator;

use super::{DriverPart, GpuRule, Role, pin_insists};
use crate::goal::Goal;
use crate::request::Action;
use crate::rule::{Rule, Term};
use crate::search::Problem;
use crate::universe::{BuildId, Universe};

/// Whether the request or a pin fixes the version of a driver package, which makes the rule for
/// companions a preference.
pub(super) fn driver_is_stated(universe: &Universe, problem: &Problem) -> bool {
    let version = |build| match universe.role(build) {
        Role::Driver { version, part } if part != DriverPart::Tool => Some(version),
        _ => None,
    };
    let outright = |goal: &&Goal| {
        matches!(
            goal.wish.action,
            Action::Version(Operator::Exactly, _) | Action::Glob(_)
        )
    };
    let stated = problem.goals.iter().filter(outright).any(|goal| {
        let mut versions = goal
            .spans
            .iter()
            .flat_map(|span| span.builds())
            .map(version);
        versions
            .next()
            .is_some_and(|first| first.is_some() && versions.all(|other| other == first))
    });
    let is_fixed = |build| pin_insists(universe, build, |other| version(other) != version(build));
    stated
        || problem
            .scope
            .builds
            .iter()
            .any(|&build| is_companion(universe, build) && is_fixed(build))
}

pub(crate) fn is_companion(universe: &Universe, build: BuildId) -> bool {
    matches!(
        universe.role(build),
        Role::Driver {
            part: DriverPart::Companion,
            ..
        }
    )
}

/// For each companion and each driver package, the terms that keep the two in step. A pair that
/// is installed already is left alone.
pub(super) fn companions<'a>(universe: &Universe, problem: &Problem) -> Vec<(Rule<'a>, Vec<Term>)> {
    let driver = |build| {
        universe
            .role(build)
            .driver()
            .filter(|_| !problem.order.stack.is_leftover(universe, build))
    };
    let companions: Vec<_> = problem
        .scope
        .builds
        .iter()
        .filter(|&&build| is_companion(universe, build))
        .collect();
    let packages = problem
        .scope
        .packages
        .iter()
        .map(|&package| universe.all(package));
    let parts: Vec<_> = packages
        .filter(|all| !companions.is_empty() && all.builds().any(|b| driver(b).is_some()))
        .collect();
    let has_driver = universe
        .installed_builds()
        .any(|build| driver(build).is_some());
    let mut found = Vec::new();
    for &companion in companions {
        let Role::Driver { version, .. } = universe.role(companion) else {
            continue;
        };
        let absent = Term::outside(universe.only(companion));
        let within = |builds: &mut dyn Iterator<Item = BuildId>| {
            universe.runs(builds).into_iter().map(Term::within)
        };
        for &part in &parts {
            let mut fitting = part.builds().filter(|&build| {
                driver(build).is_none_or(|own| own == version)
                    || universe.is_installed(build) && universe.is_installed(companion)
            });
            let terms = [absent, Term::outside(part)]
                .into_iter()
                .chain(within(&mut fitting));
            found.push((
                Rule::Gpu(companion, GpuRule::Companion(part.package)),
                terms.collect(),
            ));
        }
        if has_driver && !universe.is_installed(companion) {
            let mut same = parts
                .iter()
                .flat_map(|part| part.builds())
                .filter(|&build| driver(build) == Some(version));
            found.push((
                Rule::Gpu(companion, GpuRule::NeedsDriver),
                [absent].into_iter().chain(within(&mut same)).collect(),
            ));
        }
    }
    found
}
