//! A whole refusal: each of the request's conflicts, and requests near it that do have a plan. Each
//! of those is solved before it is offered.

use std::mem::discriminant;

use gpusolve_archive::Operator;

use super::siblings::siblings;
use super::solve::{explain, try_solve};
use crate::error::Error;
use crate::facts::Series;
use crate::platform::GpuRule;
use crate::report::{Amendment, Describer, Fix, Refusal, member};
use crate::request::{Action, Assumption, Request, Wish};
use crate::rules::{Aim, Guard, Model, Problem, Rule};
use crate::search::{Found, core};
use crate::universe::{Selection, Universe};

const MOST_FIXES: usize = 3;
/// How many requests are solved at most, and how many amendments one fix may chain.
const MOST_TRIES: usize = 24;
const MOST_AMENDMENTS: usize = 8;

pub(super) fn refuse<'a>(
    universe: &mut Universe<'a>,
    problem: &Problem,
    model: &Model<'a>,
) -> Result<Refusal, Error> {
    let (conflict, core) = explain(universe, problem, model)?;
    let mut conflicts = further_conflicts(universe, &problem.request, &conflict)?;
    let (mut fixes, mut tries) = (Vec::<Fix>::new(), 0);
    for first in amendments(universe, problem, model, &core)? {
        let is_sibling = |own: &Amendment| matches!(own, Amendment::Sibling(..));
        let has_sibling = fixes.iter().any(|fix| is_sibling(&fix.amendments[0]));
        if fixes.len() < MOST_FIXES && !(has_sibling && is_sibling(&first)) {
            fixes.extend(chain(
                universe,
                &problem.request,
                &conflicts,
                first,
                &mut tries,
            )?);
        }
    }
    // Of those that swap a version, the one with the fewest losses comes first.
    let swaps = |fix: &Fix| matches!(fix.amendments[0], Amendment::OtherVersion(..));
    for alike in fixes.chunk_by_mut(|a, b| swaps(a) && swaps(b)) {
        alike.sort_by_key(|fix| fix.removes.len() + fix.downgrades.len());
    }
    conflicts.push(conflict);
    conflicts.sort_by_key(|conflict| {
        let mut wishes = problem.request.wishes.iter();
        wishes.position(|wish| conflict.wishes.contains(wish))
    });
    let first = conflicts.remove(0);
    Ok(Refusal {
        also: conflicts,
        fixes,
        is_cut_short: universe.is_out_of_time(),
        ..first
    })
}

/// The conflicts among the wishes that are left once those of `first` are set aside.
fn further_conflicts(
    universe: &mut Universe,
    request: &Request,
    first: &Refusal,
) -> Result<Vec<Refusal>, Error> {
    let (mut rest, mut found) = (request.clone(), Vec::new());
    while found.len() < MOST_AMENDMENTS {
        let blamed = &found.last().unwrap_or(first).wishes;
        rest.wishes.retain(|wish| !blamed.contains(wish));
        if blamed.is_empty() || rest.wishes.is_empty() {
            break;
        }
        let mut problem = Problem::new(universe, &rest, Aim::Best)?;
        let Some(Found::Contradiction(model)) = try_solve(universe, &mut problem)? else {
            break;
        };
        match explain(universe, &problem, &model)?.0 {
            conflict if conflict.wishes.is_empty() => break,
            conflict => found.push(conflict),
        }
    }
    Ok(found)
}

/// Makes `first`, and then whatever else the request needs for a plan. One hold or missing package
/// often hides another, and each of the request's other conflicts takes an amendment of its own.
fn chain(
    universe: &mut Universe,
    request: &Request,
    other_conflicts: &[Refusal],
    first: Amendment,
    tries: &mut usize,
) -> Result<Option<Fix>, Error> {
    let (mut made, mut options) = (Vec::new(), vec![first]);
    while made.len() < MOST_AMENDMENTS && !options.is_empty() && *tries < MOST_TRIES {
        *tries += 1;
        let next = options.remove(0);
        let trial = [&made[..], std::slice::from_ref(&next)].concat();
        let mut problem = match Problem::new(universe, &amended(request, &trial), Aim::Best) {
            Err(Error::UnknownName { .. }) => continue,
            other => other?,
        };
        let model = match try_solve(universe, &mut problem)? {
            Some(Found::Plan(state)) => {
                return Ok(Some(fix(universe, request, &problem, &state, trial)));
            }
            Some(Found::Contradiction(model)) => model,
            None => break,
        };
        let hides_more = matches!(
            next,
            Amendment::Unhold(_)
                | Amendment::Assume(_)
                | Amendment::Downgrade(_)
                | Amendment::Foreign(_)
        );
        if !hides_more && other_conflicts.is_empty() {
            continue;
        }
        let core = core::minimal(universe, &model.rules, model.hard)?;
        let wishes: Vec<_> = (core.iter())
            .filter_map(|&number| match *model.rules.rule(number) {
                Rule::Request(position) => {
                    Some(&problem.request.wishes[problem.goals[position].origin])
                }
                _ => None,
            })
            .collect();
        let is_touched = |other: &&Refusal| {
            trial
                .iter()
                .any(|own| wish_of(own).is_some_and(|wish| other.wishes.contains(wish)))
        };
        let mut untouched = other_conflicts.iter().filter(|other| !is_touched(other));
        let is_next_conflict =
            untouched.any(|other| wishes.iter().any(|wish| other.wishes.contains(wish)));
        let mut more = amendments(universe, &problem, &model, &core)?;
        more.retain(|own| {
            !trial.contains(own)
                && (is_next_conflict || hides_more && discriminant(own) == discriminant(&next))
        });
        if !more.is_empty() {
            (made, options) = (trial, more);
        }
    }
    Ok(None)
}

fn wish_of(amendment: &Amendment) -> Option<&Wish> {
    match amendment {
        Amendment::OtherVersion(wish, _) | Amendment::Sibling(wish, _) | Amendment::Drop(wish) => {
            Some(wish)
        }
        _ => None,
    }
}

/// The amendments that would each take a rule out of a contradiction, in the order in which they are offered.
fn amendments<'a>(
    universe: &mut Universe<'a>,
    problem: &Problem,
    model: &Model<'a>,
    core: &[usize],
) -> Result<Vec<Amendment>, Error> {
    let (request, rules) = (&problem.request, || {
        core.iter().map(|&number| model.rules.rule(number))
    });
    let mut found = Vec::new();
    for rule in rules() {
        let unless_requested = |name: &str| {
            (!request.wishes.iter().any(|wish| wish.name == name))
                .then(|| (7, Amendment::Assume(name.into())))
        };
        match *rule {
            Rule::Request(position) => {
                let goal = &problem.goals[position];
                let wish = &request.wishes[goal.origin];
                found.extend(
                    wish.states_version()
                        .then(|| (0, Amendment::OtherVersion(wish.clone(), None))),
                );
                // Of two wishes, keeping the first comes first.
                found.splice(
                    ..0,
                    (request.wishes.iter().any(|own| own != wish))
                        .then(|| (6, Amendment::Drop(wish.clone()))),
                );
                let is_about_gpus = rules().any(|rule| matches!(rule, Rule::Gpu(..)));
                if let Some(span) = goal
                    .spans
                    .first()
                    .filter(|_| is_about_gpus && goal.installs() && goal.package.is_some())
                {
                    let names = siblings(universe, &request.gpu, span.last())?;
                    found.extend(
                        names
                            .into_iter()
                            .map(|name| (1, Amendment::Sibling(wish.clone(), name))),
                    );
                }
            }
            Rule::NotCandidate(_) => found.push((2, Amendment::AnyVersion)),
            Rule::Hold(package) => found.push((3, Amendment::Unhold(universe.label(package)))),
            Rule::NoDowngrade(build, _) => {
                found.push((4, Amendment::Downgrade(member(universe, build))))
            }
            Rule::Native(_, twin) => found.push((4, Amendment::Foreign(universe.label(twin)))),
            Rule::Keep(_, Guard::NoRemove) => found.push((5, Amendment::AllowRemovals)),
            // Assuming a package that exists at another version would only hide the fault.
            Rule::Depends(build, group)
                if Describer::new(universe, problem, &model.rules)
                    .spans(build, group)
                    .is_empty() =>
            {
                let absent = group
                    .alternatives()
                    .flatten()
                    .find(|relation| universe.loaded(relation.name).next().is_none());
                found.extend(absent.map(|relation| (7, Amendment::Assume(relation.name.into()))));
            }
            Rule::Pin(build) => found.extend(unless_requested(universe.name(build))),
            Rule::Gpu(run, ref rule) => match **rule {
                GpuRule::StatedDriver(_) => {
                    found.extend(unless_requested(universe.name(run.first())))
                }
                GpuRule::DriverRunsCuda {
                    compat_barred: false,
                    major,
                    stated: Some(driver),
                    ..
                } => {
                    let own = universe
                        .part(run.last())
                        .cuda()
                        .unwrap_or(Series { major, minor: None });
                    let names = universe.facts.compats_for(own, driver).map(|series| {
                        format!("cuda-compat-{}", series.to_string().replace('.', "-"))
                    });
                    found.extend(
                        names
                            .filter(|name| !universe.system.architectures_of(name).is_empty())
                            .take(1)
                            .map(|name| (3, Amendment::Compat(name))),
                    );
                }
                _ => {}
            },
            _ => {}
        }
    }
    found.sort_by_key(|&(place, _)| place);
    let mut amendments = Vec::new();
    for (_, amendment) in found {
        if !amendments.contains(&amendment) {
            amendments.push(amendment);
        }
    }
    Ok(amendments)
}

fn amended(request: &Request, amendments: &[Amendment]) -> Request {
    let mut request = request.clone();
    for amendment in amendments {
        let mut replace = |old: &Wish, new: Wish| {
            request
                .wishes
                .iter_mut()
                .filter(|wish| *wish == old)
                .for_each(|wish| *wish = new.clone())
        };
        match amendment.clone() {
            Amendment::OtherVersion(wish, version) => {
                let action = version.map_or(Action::Install, |own| {
                    Action::Version(Operator::Exactly, own.version)
                });
                replace(
                    &wish,
                    Wish {
                        action,
                        ..wish.clone()
                    },
                );
            }
            Amendment::Sibling(wish, name) => replace(&wish, Wish::new(&name, Action::Install)),
            Amendment::AnyVersion => request.only_candidates = false,
            Amendment::Unhold(package) => request.unhold.push(package),
            Amendment::Compat(name) | Amendment::Foreign(name) => {
                request.wishes.push(Wish::new(&name, Action::Install))
            }
            Amendment::Downgrade(own) => request.wishes.push(Wish::new(
                &own.label,
                Action::Version(Operator::Exactly, own.version),
            )),
            Amendment::AllowRemovals => request.no_remove = false,
            Amendment::Drop(wish) => request.wishes.retain(|own| *own != wish),
            Amendment::Assume(name) => {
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

/// The fix for a solved request. A wish that took any version now states the one that it got, which
/// leaves the plan as it is.
fn fix(
    universe: &Universe,
    request: &Request,
    solved: &Problem,
    state: &Selection,
    mut amendments: Vec<Amendment>,
) -> Fix {
    for amendment in &mut amendments {
        if let Amendment::OtherVersion(wish, version) = amendment {
            let goal = solved
                .goals
                .iter()
                .find(|goal| (&goal.wish.name, &goal.wish.arch) == (&wish.name, &wish.arch));
            *version = goal
                .and_then(|goal| state.get(goal.package?))
                .map(|build| member(universe, build));
        }
    }
    let downgrades = state
        .changes(universe)
        .filter(|&build| universe.is_downgrade(build));
    Fix {
        removes: state
            .removals(universe)
            .map(|package| universe.label(package))
            .collect(),
        downgrades: downgrades
            .map(|build| universe.label(universe.owner(build)))
            .collect(),
        request: amended(request, &amendments),
        amendments,
    }
}
