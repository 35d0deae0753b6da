//! Turns a selection into a [`Plan`].

use foldhash::{HashMap, HashSet};
use gpusolve_archive::apt::State;

use super::alternatives::{instead, join_insisting};
use super::notes::{assumed, mends, stack, unfinished};
use super::reasons::{Obstacle, Reasons};
use super::{Install, PassedOver, Plan, Present, Removal};
use crate::explain::sentence::Wording;
use crate::request::{Request, Wish};
use crate::scope::Breadth;
use crate::search::Problem;
use crate::selection::Selection;
use crate::universe::{BuildId, Need, Universe};
use crate::{Error, gpu};

pub(crate) fn assemble<'a>(
    universe: &mut Universe<'a>,
    mut problem: Problem,
    selection: Selection,
) -> Result<Plan<'a>, Error> {
    let mut plan = describe(universe, &mut problem, selection)?;
    join_insisting(universe, &mut plan)?;
    Ok(plan)
}

fn describe<'a>(
    universe: &mut Universe<'a>,
    problem: &mut Problem,
    selection: Selection,
) -> Result<Plan<'a>, Error> {
    let mut warnings = gpu::warnings(universe, problem, &selection)?;
    let instead = instead(universe, problem, &selection)?;
    let requested: HashSet<_> = (problem.goals.iter().filter(|goal| goal.installs()))
        .filter_map(|goal| goal.spans.iter().find_map(|&span| selection.within(span)))
        .collect();
    let candidates = passed_candidates(universe, problem, &selection, &requested);
    problem.open(universe, candidates.clone(), Breadth::Likeliest)?;

    let (universe, problem) = (&*universe, &*problem);
    let is_older = |&build: &BuildId| {
        universe
            .installed_build(universe.owner(build))
            .is_some_and(|old| build < old)
    };
    let surprising = !candidates.is_empty()
        || selection.removals(universe).next().is_some()
        || selection.builds().any(|b| is_older(&b));
    let rules = if surprising {
        problem.rules(universe)?
    } else {
        Default::default()
    };
    let reasons = Reasons::new(Wording { universe, problem }, &selection, rules);
    let freed = |build: Option<BuildId>| {
        let download = build.and_then(|build| universe.offer(build).build.download().ok());
        download
            .and_then(|download| download.installed_size)
            .unwrap_or(0)
    };

    let reinstalls = unfinished(universe, &problem.request, &selection, &mut warnings);
    let changed = in_dependency_order(universe, problem, &selection, &reinstalls);
    let positions: HashMap<_, _> = changed.iter().copied().zip(0..).collect();
    let mut install = Vec::new();
    for &id in &changed {
        let (owner, offer) = (universe.owner(id), universe.offer(id));
        let (package, old) = (universe.package(owner), universe.installed_build(owner));
        let build = offer.listed()?.unwrap_or_else(|| offer.build.clone());
        let meeting = |needs: &mut dyn Iterator<Item = &Need>| {
            let builds = needs
                .flat_map(|need| need.spans.iter())
                .filter_map(|&span| selection.within(span));
            let mut found: Vec<_> = builds
                .filter(|&other| other != id)
                .filter_map(|b| positions.get(&b).copied())
                .collect();
            found.sort_unstable();
            found.dedup();
            found
        };
        // Headers are for DKMS, which no relation shows: as automatic packages they would be swept away.
        let is_header = problem
            .order
            .stack
            .headers
            .iter()
            .any(|span| span.contains(id));
        install.push(Install {
            label: universe.label(owner),
            download: build.download()?,
            build,
            list: offer.list,
            from: old.map(|old| universe.offer(old).build.version),
            freed: freed(old),
            requested: requested.contains(&id),
            automatic: !requested.contains(&id)
                && !is_header
                && (old.is_none() || package.automatic),
            was_automatic: package.automatic,
            held: package.hold,
            reason: old
                .filter(|_| is_older(&id))
                .map(|old| reasons.against_installed(old)),
            depends: meeting(&mut problem.dependencies(universe, id)),
            recommends: meeting(&mut problem.recommendations(universe, id).iter()),
        });
    }
    let removed = selection
        .removals(universe)
        .filter_map(|package| universe.installed_build(package));
    let remove = removed.map(|old| Removal {
        label: universe.label(universe.owner(old)),
        build: universe.offer(old).build.clone(),
        freed: freed(Some(old)),
        automatic: universe.package(universe.owner(old)).automatic,
        held: universe.package(universe.owner(old)).hold,
        reason: reasons.against_installed(old),
    });
    let present = universe
        .installed_builds()
        .filter(|build| requested.contains(build) && !positions.contains_key(build));
    let present = present.map(|build| Present {
        label: universe.label(universe.owner(build)),
        version: universe.offer(build).build.version,
        automatic: universe.package(universe.owner(build)).automatic,
    });
    warnings.extend(mends(universe, problem));
    Ok(Plan {
        request: problem.request.clone(),
        needs_configuring: selection.builds().any(|build| {
            universe.is_installed(build)
                && universe.package(universe.owner(build)).state == State::Unconfigured
        }),
        stack: stack(universe, problem, &selection),
        remove: remove.collect(),
        passed_over: passed_over(universe, problem, &selection, &reasons, &candidates),
        present: present.collect(),
        assumed: assumed(universe, problem, &selection),
        install,
        warnings,
        instead,
        selection: selection.clone(),
    })
}

fn passed_over<'a>(
    universe: &Universe<'a>,
    problem: &Problem,
    selection: &Selection,
    reasons: &Reasons,
    candidates: &[BuildId],
) -> Vec<PassedOver<'a>> {
    let passed_over = candidates.iter().filter_map(|&candidate| {
        let (package, version) = (universe.owner(candidate), |build| {
            universe.offer(build).build.version
        });
        let (label, own) = (universe.label(package), selection.get(package)?);
        let is_kept = problem.request.upgrade || universe.is_installed(own);
        let (reason, insist) = match reasons.against_candidate(candidate) {
            Obstacle::Preference(reason) if is_kept => {
                let wishes = vec![Wish::exactly(&label, version(candidate))];
                (
                    reason,
                    Some(Request {
                        wishes,
                        ..Request::default()
                    }),
                )
            }
            Obstacle::Preference(reason) | Obstacle::Rule(reason) => (reason, None),
        };
        Some(PassedOver {
            version: version(own),
            candidate: version(candidate),
            kept_back: universe.is_installed(own),
            reason,
            insist,
            label,
        })
    });
    passed_over.collect()
}

/// The candidates that apt would have installed and the plan does not, by name.
fn passed_candidates(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
    requested: &HashSet<BuildId>,
) -> Vec<BuildId> {
    let mut candidates: Vec<_> = (selection.builds())
        .filter(|build| {
            problem.request.upgrade || !universe.is_installed(*build) || requested.contains(build)
        })
        .filter_map(|build| {
            let candidate = universe
                .candidate(universe.owner(build))
                .filter(|&candidate| candidate != build)?;
            let stated = problem
                .goals
                .iter()
                .any(|goal| goal.admits(build) && !goal.admits(candidate));
            // The reason for a downgrade says it all.
            (!stated && !universe.is_installed(candidate) && !universe.is_downgrade(build))
                .then_some(candidate)
        })
        .collect();
    candidates.sort_by_cached_key(|&build| universe.label(universe.owner(build)));
    candidates
}

/// The changed builds, each after those that it depends on, as far as cycles allow.
fn in_dependency_order(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
    reinstalls: &[BuildId],
) -> Vec<BuildId> {
    let changes = |build: &BuildId| !universe.is_installed(*build) || reinstalls.contains(build);
    let mut roots: Vec<_> = selection.builds().filter(changes).collect();
    roots.sort_by_key(|&build| {
        (
            universe.offer(build).build.name,
            universe.package(universe.owner(build)).arch,
        )
    });
    let mut pending: Vec<_> = roots
        .into_iter()
        .rev()
        .map(|build| (build, false))
        .collect();
    let (mut order, mut seen) = (Vec::new(), HashSet::default());
    while let Some((build, finished)) = pending.pop() {
        if finished {
            order.push(build);
        } else if seen.insert(build) {
            pending.push((build, true));
            let start = pending.len();
            let needed = problem.depends_on(universe, selection, build);
            pending.extend(needed.map(|build| (build, false)));
            pending[start..].reverse();
        }
    }
    order.retain(changes);
    order
}
