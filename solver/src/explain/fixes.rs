//! Requests near a refused one that do have a plan. Each is solved before it is offered.

use std::mem::discriminant;

use gpusolve_archive::Operator;

use super::Fix;
use super::sentence::Wording;
use crate::gpu::{GpuRule, Limit};
use crate::request::{Action, Assumption, Request, Wish};
use crate::rule::{Guard, Rule, Rules};
use crate::search::{Aim, Found, Problem};
use crate::selection::Selection;
use crate::universe::Universe;
use crate::{Error, words};

const MOST_FIXES: usize = 3;
/// How many requests are solved at most, and how many changes one fix may chain.
const MOST_TRIES: usize = 16;
const MOST_CHANGES: usize = 6;

/// One change to a request. The order is that in which they are offered.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    /// Let the wish at this position take any version.
    OtherVersion(usize),
    AnyVersion,
    Unhold(String),
    Compat(String),
    /// Ask for an older version of an Essential package by name.
    Downgrade(String, String),
    AllowRemovals,
    Drop(usize),
    Assume(String),
}

/// A fix. Of those that swap a version, the one with the fewest losses comes first.
struct Offer {
    fix: Fix,
    swaps_version: bool,
    /// How many packages its plan removes or downgrades.
    losses: usize,
}

pub(super) fn fixes(
    universe: &mut Universe,
    problem: &Problem,
    core: &Rules,
) -> Result<Vec<Fix>, Error> {
    let (mut fixes, mut tries) = (Vec::<Offer>::new(), 0);
    for first in changes(Wording { universe, problem }, core) {
        let mut applied = vec![first];
        while fixes.len() < MOST_FIXES && tries < MOST_TRIES && applied.len() <= MOST_CHANGES {
            tries += 1;
            let request = apply(&problem.request, &applied);
            let mut next = match Problem::new(universe, &request, Aim::Best) {
                Err(Error::UnknownName { .. }) => break,
                other => other?,
            };
            match next.solve(universe)? {
                Found::Plan(selection) => {
                    fixes.extend(offer(universe, problem, &next, &selection, &applied)?);
                    break;
                }
                // One hold or missing package often hides another.
                Found::Contradiction(rules)
                    if matches!(
                        applied[0],
                        Change::Unhold(_) | Change::Assume(_) | Change::Downgrade(..)
                    ) =>
                {
                    let core = super::core::minimal(universe, &rules).unwrap_or_default();
                    let alike = |change: &Change| discriminant(change) == discriminant(&applied[0]);
                    let Some(more) = changes(
                        Wording {
                            universe,
                            problem: &next,
                        },
                        &core,
                    )
                    .into_iter()
                    .find(alike) else {
                        break;
                    };
                    applied.push(more);
                }
                Found::Contradiction(_) => break,
            }
        }
    }
    for alike in fixes.chunk_by_mut(|a, b| a.swaps_version && b.swaps_version) {
        alike.sort_by_key(|offer| offer.losses);
    }
    Ok(fixes.into_iter().map(|offer| offer.fix).collect())
}

/// The changes that would each take a rule out of the contradiction.
fn changes(wording: Wording, core: &Rules) -> Vec<Change> {
    let Wording { universe, problem } = wording;
    let mut changes = Vec::new();
    for (rule, _) in core.iter() {
        match rule {
            Rule::Request(position) => {
                let origin = problem.goals[position].origin;
                changes.extend(
                    problem.request.wishes[origin]
                        .states_version()
                        .then_some(Change::OtherVersion(origin)),
                );
                changes.extend((problem.request.wishes.len() > 1).then_some(Change::Drop(origin)));
            }
            Rule::Hold(package) => changes.push(Change::Unhold(universe.label(package))),
            Rule::Keep(_, Guard::NoRemove) => changes.push(Change::AllowRemovals),
            Rule::NotCandidate(_) => changes.push(Change::AnyVersion),
            Rule::NoDowngrade(build, _) => {
                let version = universe.offer(build).build.version.to_string();
                changes.push(Change::Downgrade(
                    universe.label(universe.owner(build)),
                    version,
                ));
            }
            // Assuming a package that exists at another version would only hide the fault.
            Rule::Depends(build, group) if wording.spans(build, group).is_empty() => {
                let absent = group
                    .alternatives()
                    .flatten()
                    .find(|relation| universe.loaded(relation.name).next().is_none());
                changes.extend(absent.map(|relation| Change::Assume(relation.name.into())));
            }
            Rule::Pin(build) | Rule::Gpu(build, GpuRule::Excluded(Limit::Driver(_))) => {
                let name = universe.offer(build).build.name;
                let requested = problem.request.wishes.iter().any(|wish| wish.name == name);
                changes.extend((!requested).then(|| Change::Assume(name.into())));
            }
            Rule::Gpu(build, GpuRule::Excluded(Limit::DriverTooOld(..))) => {
                let series = universe.role(build).cuda();
                let name = |series: crate::Series| {
                    format!("cuda-compat-{}-{}", series.major, series.minor.unwrap_or(0))
                };
                changes.extend(series.map(name).map(Change::Compat));
            }
            _ => {}
        }
    }
    changes.sort();
    changes.dedup();
    // Of two wishes, keeping the first comes first.
    let drops = |change: &Change| matches!(change, Change::Drop(_));
    changes
        .chunk_by_mut(|a, b| drops(a) && drops(b))
        .for_each(<[Change]>::reverse);
    changes
}

fn apply(request: &Request, changes: &[Change]) -> Request {
    let mut request = request.clone();
    for change in changes {
        match change.clone() {
            Change::OtherVersion(position) => request.wishes[position].action = Action::Install,
            Change::AnyVersion => request.only_candidates = false,
            Change::Unhold(package) => request.unhold.push(package),
            Change::Compat(name) => request.wishes.push(Wish::new(&name, Action::Install)),
            Change::Downgrade(package, version) => {
                request.wishes.push(Wish::new(
                    &package,
                    Action::Version(Operator::Exactly, version),
                ));
            }
            Change::AllowRemovals => request.no_remove = false,
            Change::Drop(position) => drop(request.wishes.remove(position)),
            Change::Assume(name) => {
                request.assume.retain(|assumed| assumed.name != name);
                request.assume.push(Assumption {
                    name,
                    version: None,
                });
            }
        }
    }
    request
}

/// Describes a solved request, with what its plan costs.
fn offer(
    universe: &mut Universe,
    original: &Problem,
    solved: &Problem,
    selection: &Selection,
    changes: &[Change],
) -> Result<Option<Offer>, Error> {
    let names = changes.iter().filter_map(|change| match change {
        Change::Unhold(name)
        | Change::Assume(name)
        | Change::Compat(name)
        | Change::Downgrade(name, _) => Some(name),
        _ => None,
    });
    let names = words::list(&names.collect::<Vec<_>>(), "and");
    let (mut request, mut selection) = (solved.request.clone(), selection.clone());
    let mut description = match changes[0] {
        Change::OtherVersion(position) => {
            let goal = solved
                .goals
                .iter()
                .find(|goal| goal.origin == position && goal.wish == request.wishes[position]);
            match goal.and_then(|goal| selection.get(goal.package?)) {
                Some(build) => {
                    let version = universe.offer(build).build.version.to_string();
                    request.wishes[position].action = Action::Version(Operator::Exactly, version);
                    // Stating a version changes what is inferred, so this is a request of its own.
                    match Problem::new(universe, &request, Aim::Best)?.solve(universe)? {
                        Found::Plan(stated) => selection = stated,
                        Found::Contradiction(_) => return Ok(None),
                    }
                    format!("use {}", universe.describe(build))
                }
                None => format!("use any version of {}", request.wishes[position].name),
            }
        }
        Change::AnyVersion => "allow versions that are not apt's candidates".into(),
        Change::Unhold(_) => format!("release the hold on {names}"),
        Change::Compat(_) => format!("add {names}, which works on data-centre GPUs only"),
        Change::Downgrade(..) => format!("ask for an older {names} by name"),
        Change::AllowRemovals => "allow removals".into(),
        Change::Drop(position) => format!("leave out {}", original.request.wishes[position]),
        Change::Assume(_) => format!("count {names} as provided from outside"),
    };
    let label = |package| universe.label(package);
    let removed: Vec<_> = selection.removals(universe).map(label).collect();
    let downgrades = selection
        .changes(universe)
        .filter(|&build| universe.is_downgrade(build));
    let downgraded: Vec<_> = downgrades
        .map(|build| label(universe.owner(build)))
        .collect();
    let losses = removed.len() + downgraded.len();
    for (verb, packages) in [("removes", removed), ("downgrades", downgraded)] {
        if !packages.is_empty() {
            description += &format!("; {verb} {}", words::short_list(&packages));
        }
    }
    Ok(Some(Offer {
        fix: Fix {
            description,
            request,
        },
        swaps_version: matches!(changes[0], Change::OtherVersion(_)),
        losses,
    }))
}
