//! Turns a selection into a [`Plan`].

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use gpusolve_archive::apt::State;

use super::plan::{Install, PassedOver, Plan, Present, Removal};
use super::reasons::Reasons;
use super::statement::Claim;
use super::{stack, warnings};
use crate::error::Error;
use crate::facts::Part;
use crate::platform::{counterparts, headers_name};
use crate::request::{Request, Wish};
use crate::rules::{Breadth, Model, Problem};
use crate::search::{Walk, depends_on};
use crate::universe::{BuildId, Need, Selection, Strength, Universe};

/// The plan that leads to `selection`, from which `swept` were taken out as unneeded. It points to
/// no other request yet.
pub(crate) fn assemble<'a>(
    universe: &mut Universe<'a>,
    problem: &mut Problem,
    selection: &Selection,
    swept: &[BuildId],
) -> Result<Plan<'a>, Error> {
    let parts = problem
        .goals
        .iter()
        .flat_map(|goal| goal.parts_in(selection));
    let requested: HashSet<_> = parts.filter_map(|spans| selection.meeting(spans)).collect();
    let candidates = passed_candidates(universe, problem, selection, &requested);
    let newer = stack::newer_leads(universe, problem, selection);
    let rivals: Vec<_> = candidates
        .iter()
        .copied()
        .chain(newer.iter().flatten().copied())
        .collect();
    let is_older = |universe: &Universe, build| {
        universe
            .replaced(build)
            .is_some_and(|old| universe.version(build) < universe.version(old))
    };
    let needs_reasons = !rivals.is_empty()
        || selection.removals(universe).next().is_some()
        || selection.builds().any(|own| is_older(universe, own));
    let mut model = Model::default();
    if needs_reasons {
        problem.open(universe, rivals, Breadth::Likeliest)?;
        model = Model::of_relations(universe, problem)?;
        model.complete(universe, problem);
        model.add_nearest(universe, problem);
    }

    let (universe, problem) = (&*universe, &*problem);
    // What is swept is a result of the other changes, and so is the reason for none of them.
    let solved = Selection::of(universe, selection.builds().chain(swept.iter().copied()));
    let reasons = LazyCell::new(|| Reasons::new(universe, problem, &model, &solved));
    let freed = |build: Option<BuildId>| {
        build
            .and_then(|build| universe.offer(build).build.download().ok()?.installed_size)
            .unwrap_or(0)
    };
    let successors = successors(universe, problem, selection);
    let manual = manual_additions(universe, problem, selection, &successors);
    let reinstalls = warnings::reinstalls(universe, &problem.request, selection);
    let changed = in_dependency_order(universe, problem, selection, &reinstalls);
    let positions: HashMap<_, _> = changed.iter().copied().zip(0..).collect();
    let mut install = Vec::with_capacity(changed.len());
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
        install.push(Install {
            label: universe.label(owner),
            download: build.download()?,
            build,
            list: offer.list,
            from: old.map(|old| universe.version(old)),
            freed: freed(old),
            in_stack: universe.part(id) != Part::None,
            requested: requested.contains(&id),
            automatic: !requested.contains(&id)
                && !manual.contains(&id)
                && (old.is_none() || package.automatic),
            was_automatic: package.automatic,
            held: package.hold,
            reason: old
                .filter(|_| is_older(universe, id))
                .map(|old| reasons.against_installed(old).into()),
            depends: meeting(&mut problem.dependencies(universe, id)),
            recommends: meeting(&mut problem.recommendations(universe, id)),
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
        reason: match solved.has(universe, old) {
            true => Claim::Unneeded.into(),
            false => reasons.against_installed(old),
        },
        successor: successors
            .get(&old)
            .map(|&new| universe.label(universe.owner(new))),
    });
    let is_claimed = |build: &BuildId| {
        (requested.contains(build) || manual.contains(build)) && !positions.contains_key(build)
    };
    let present = universe
        .installed_builds()
        .filter(is_claimed)
        .map(|build| Present {
            label: universe.label(universe.owner(build)),
            version: universe.version(build),
            automatic: universe.package(universe.owner(build)).automatic,
        });
    let is_unconfigured = |build| {
        universe.is_installed(build)
            && universe.package(universe.owner(build)).state == State::Unconfigured
    };
    Ok(Plan {
        request: problem.request.clone(),
        stack: stack::series(universe, problem, selection),
        roles: stack::roles(universe, problem, selection, &newer, |newer, rival| {
            reasons.against_version(newer, rival).reason
        }),
        remove: remove.collect(),
        passed_over: candidates
            .iter()
            .filter_map(|&own| passed_over(universe, problem, selection, &reasons, own))
            .collect(),
        present: present.collect(),
        assumed: assumed(universe, problem, selection),
        needs_configuring: selection.builds().any(is_unconfigured),
        install,
        warnings: warnings::of_plan(universe, problem, selection, &requested),
        instead: None,
        selection: selection.clone(),
    })
}

/// By removed build: the successor or counterpart that takes its place.
fn successors(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
) -> HashMap<BuildId, BuildId> {
    let mut parts: Vec<_> = selection
        .builds()
        .filter(|&build| universe.part(build).of_driver().is_some())
        .collect();
    parts.sort_unstable();
    let successor = |package| {
        let old = universe.installed_build(package)?;
        let declared = problem
            .manual
            .iter()
            .find(|(own, _)| *own == package)
            .and_then(|(_, spans)| selection.meeting(spans));
        Some((
            old,
            selection
                .meeting(&counterparts(universe, &parts, old))
                .or(declared)?,
        ))
    };
    selection.removals(universe).filter_map(successor).collect()
}

/// The builds that are to be marked manual, though the request does not name them. They inherit the
/// mark, or no relation shows what they are for, so that they would be swept away.
fn manual_additions(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
    successors: &HashMap<BuildId, BuildId>,
) -> HashSet<BuildId> {
    let is_manual = |old: BuildId| !universe.package(universe.owner(old)).automatic;
    let mut manual: HashSet<_> = successors
        .iter()
        .filter(|&(&old, _)| is_manual(old))
        .map(|(_, &new)| new)
        .collect();
    if problem.request.gpu.no_inference
        || selection
            .builds()
            .all(|build| universe.part(build) == Part::None)
    {
        return manual;
    }
    let has_module = selection
        .builds()
        .any(|own| universe.part(own).is_dkms() || matches!(universe.part(own), Part::Amdgpu(_)));
    let (mut of_kernels, mut of_flavours) = (Vec::new(), Vec::new());
    for build in selection.builds() {
        match universe.part(build) {
            Part::Kernel(release) => of_kernels.push(headers_name(release)),
            Part::KernelMeta(flavour) if has_module => of_flavours.push(headers_name(flavour)),
            _ => {}
        }
    }
    let is_among = |names: &[String], build| names.iter().any(|name| name == universe.name(build));
    let by_rule = Walk::new(universe, problem, selection).by_rule;
    for build in selection.changes(universe).filter(|&new| {
        universe.replaced(new).is_none() && !successors.values().any(|&own| own == new)
    }) {
        // apt keeps a kernel's own packages for as long as it keeps that kernel.
        let is_of_kernel = matches!(universe.part(build), Part::Prebuilt(..) | Part::Kernel(_))
            || is_among(&of_kernels, build);
        if matches!(universe.part(build), Part::PrebuiltMeta(..))
            || is_among(&of_flavours, build)
            || by_rule.contains(&build) && !is_of_kernel
        {
            manual.insert(build);
        }
    }
    if problem.request.mend {
        // The user had a metapackage for the CUDA packages that it brought, so those stay when it goes.
        let removed = selection
            .removals(universe)
            .filter_map(|package| universe.installed_build(package));
        let mut pending: Vec<_> = removed
            .filter(|&old| is_manual(old) && !successors.contains_key(&old))
            .collect();
        let (before, mut seen) = (Selection::installed(universe), HashSet::default());
        while let Some(old) = pending.pop() {
            for needed in
                depends_on(universe, problem, &before, old).filter(|&needed| seen.insert(needed))
            {
                match selection.get(universe.owner(needed)) {
                    Some(kept) => {
                        manual.extend(Some(kept).filter(|&own| {
                            universe.part(own).cuda().is_some() && !is_manual(needed)
                        }))
                    }
                    None => pending.push(needed),
                }
            }
        }
    }
    manual
}

fn passed_over<'a>(
    universe: &Universe<'a>,
    problem: &Problem,
    selection: &Selection,
    reasons: &Reasons,
    candidate: BuildId,
) -> Option<PassedOver<'a>> {
    let (label, own) = (
        universe.label(universe.owner(candidate)),
        selection.get(universe.owner(candidate))?,
    );
    let obstacle = reasons.against_version(candidate, None);
    let is_kept = problem.request.upgrade || universe.is_installed(own);
    let wishes = vec![Wish::exactly(&label, universe.version(candidate))];
    Some(PassedOver {
        version: universe.version(own),
        candidate: universe.version(candidate),
        kept_back: universe.is_installed(own),
        reason: obstacle.reason,
        moved_by: (obstacle.gives_way && is_kept).then(|| Request {
            wishes,
            ..Request::default()
        }),
        label,
    })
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
            // A role and a downgrade each get a reason of their own, which would be repeated here.
            let stated = problem.goals.iter().any(|goal| {
                goal.admits(build) && (!goal.admits(candidate) || goal.wish.role().is_some())
            });
            (!stated && !universe.is_installed(candidate) && !universe.is_downgrade(build))
                .then_some(candidate)
        })
        .collect();
    candidates.sort_by_cached_key(|&build| universe.label(universe.owner(build)));
    candidates
}

/// The assumed names that the plan relies on.
fn assumed(universe: &Universe, problem: &Problem, selection: &Selection) -> Vec<String> {
    let needs = || {
        selection
            .builds()
            .flat_map(|build| universe.needs(build, Strength::Required))
    };
    let unmet = || {
        needs()
            .filter(|need| selection.meeting(&need.spans).is_none())
            .flat_map(|need| need.group.alternatives().flatten())
    };
    let relied_on = problem
        .request
        .assume
        .iter()
        .filter(|assumed| unmet().any(|relation| assumed.meets(&relation)));
    relied_on.map(|assumed| assumed.name.clone()).collect()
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
            universe.name(build),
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
            pending.extend(
                depends_on(universe, problem, selection, build).map(|build| (build, false)),
            );
            pending[start..].reverse();
        }
    }
    order.retain(changes);
    order
}
