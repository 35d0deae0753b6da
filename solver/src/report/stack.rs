//! The stack that a plan is for, and what fills each role.

use super::describe::member;
use super::plan::{Filled, Source};
use super::statement::{Claim, Reason};
use crate::facts::{Part, Release, Stack, series_of_version};
use crate::platform::{CardNeed, GpuRule, driver_of, unlisted_cards};
use crate::rules::{Goal, Problem};
use crate::search::closure;
use crate::universe::{BuildId, PackageId, Selection, Universe};

/// Each series of the final state, and who chose it. A plan that has nothing to do with GPUs has none.
pub(super) fn series(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
) -> Vec<(Stack, Source)> {
    let options = &problem.request.gpu;
    let has_series = |build: BuildId| universe.part(build).stack().is_some();
    let is_involved = || {
        closure(universe, problem, selection, selection.changes(universe))
            .into_iter()
            .any(has_series)
    };
    let rocm = |series| {
        Stack::Rocm(Release {
            vendor: true,
            series,
            patch: None,
        })
    };
    let stated = [
        options.cuda.map(Stack::Cuda),
        options.driver.map(Stack::Driver),
        options.rocm.map(rocm),
    ];
    if options.no_inference
        || !(problem.request.upgrade
            || *options != Default::default()
            || selection.builds().any(has_series) && is_involved())
    {
        return stated
            .into_iter()
            .flatten()
            .map(|stack| (stack, Source::Stated))
            .collect();
    }
    let of = |stack: &dyn Fn(BuildId) -> Option<Stack>| {
        let source = |build, own| match universe.replaced(build).and_then(stack) == Some(own) {
            true => Source::Installed,
            false => Source::Planned,
        };
        let mut found: Vec<_> = selection
            .builds()
            .filter_map(|build| stack(build).map(|own| (own, source(build, own))))
            .collect();
        found.sort_by_key(|&(own, source)| (own, std::cmp::Reverse(source)));
        found.dedup_by_key(|&mut (own, _)| own);
        found
    };
    let mut cuda = of(&|build| universe.part(build).toolkit().map(Stack::Cuda));
    if cuda.is_empty() {
        cuda = of(&|build| Some(Stack::Cuda(universe.part(build).cuda()?.major_only())));
    }
    let version = driver_of(universe, selection).and_then(|own| universe.part(own).driver());
    let driver = of(&|build| {
        universe
            .part(build)
            .driver()
            .filter(|&own| Some(own) == version)
            .map(Stack::Driver)
    });
    let mut amd = of(&|build| universe.part(build).rocm()?.line().map(rocm));
    if amd.is_empty() {
        amd.extend(of(&|build| universe.part(build).rocm().map(Stack::Rocm)).pop());
    }
    let each = stated.into_iter().zip([cuda, driver, amd]);
    each.flat_map(|(stated, found)| stated.map_or(found, |stack| vec![(stack, Source::Stated)]))
        .collect()
}

/// What people call the version of a role's package.
fn short_version(universe: &Universe, lead: BuildId) -> String {
    match universe.part(lead) {
        Part::Driver(version, _) => version.to_string(),
        Part::Rocm { release, .. } => release.series.to_string(),
        _ => series_of_version(&universe.offer(lead).build).map_or_else(
            || universe.version(lead).to_string(),
            |series| series.to_string(),
        ),
    }
}

fn role_goals(problem: &Problem) -> impl Iterator<Item = &Goal> {
    problem
        .goals
        .iter()
        .filter(|goal| goal.wish.role().is_some())
}

/// For each role, the nearest version that is newer than the plan's, and would have ranked higher
/// or does not list a card.
pub(super) fn newer_leads(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
) -> Vec<Option<BuildId>> {
    let numbers = |lead| {
        Vec::from_iter(
            short_version(universe, lead)
                .split('.')
                .map(|part| part.parse::<u32>().ok()),
        )
    };
    let newer = |goal: &Goal| {
        let own = goal.bundle_in(selection)?.lead;
        let leads = goal.bundles.iter().map(|bundle| bundle.lead);
        let unlisted =
            |&lead: &BuildId| !unlisted_cards(universe, &problem.request.gpu, lead).is_empty();
        let better = leads.clone().take_while(|&lead| lead != own);
        let better = better.chain(leads.filter(unlisted));
        let major = |lead| universe.part(lead).cuda().map(|series| series.major);
        let module = |lead| universe.part(lead).module();
        better
            .filter(|&lead| numbers(lead) > numbers(own))
            .min_by_key(|&lead| {
                (
                    major(lead) != major(own),
                    numbers(lead),
                    module(lead) != module(own),
                )
            })
    };
    role_goals(problem).map(newer).collect()
}

/// `reason` says why the plan lacks a build, in place of another package if it is not of the same.
pub(super) fn roles(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
    newer: &[Option<BuildId>],
    reason: impl Fn(BuildId, Option<PackageId>) -> Reason,
) -> Vec<Filled> {
    let filled = |(goal, newer): (&Goal, &Option<BuildId>)| {
        let bundle = goal.bundle_in(selection)?;
        let first = selection.meeting(&bundle.parts[0])?;
        let against = |newer| {
            let found = reason(newer, Some(universe.owner(first)));
            let unlisted = unlisted_cards(universe, &problem.request.gpu, newer);
            match (&found.statement.claim, unlisted.first()) {
                (Claim::Gpu(GpuRule::Card(..), _), _) | (_, None) => found,
                (_, Some(&card)) => {
                    let rule = GpuRule::Card(card.clone().into(), None, CardNeed::Listed);
                    Claim::Gpu(rule, Vec::new()).into()
                }
            }
        };
        Some(Filled {
            role: goal.wish.name.clone(),
            title: universe.facts.role.get(goal.wish.role()?)?.title.clone(),
            package: member(
                universe,
                if selection.has(universe, bundle.lead) {
                    bundle.lead
                } else {
                    first
                },
            ),
            version: short_version(universe, bundle.lead),
            newer: newer.map(|newer| (short_version(universe, newer), against(newer))),
        })
    };
    role_goals(problem).zip(newer).filter_map(filled).collect()
}
