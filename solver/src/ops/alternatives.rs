//! Other requests that a plan points to. Each has been searched for.

use super::solve::try_solve;
use crate::error::Error;
use crate::options::GpuOptions;
use crate::report::{Plan, changes_driver};
use crate::request::{Action, Request, Wish};
use crate::rules::{Aim, Problem};
use crate::search::Found;
use crate::universe::{PackageId, Selection, Universe};

/// Turns the single wishes of packages that are kept back for one reason into one request, and
/// drops it unless it has a plan.
pub(super) fn join_moves(universe: &mut Universe, plan: &mut Plan) -> Result<(), Error> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for passed in plan
        .passed_over
        .iter_mut()
        .filter(|passed| passed.moved_by.is_some())
    {
        let claim = &passed.reason.statement.claim;
        match groups.iter_mut().find(|(own, _)| *own == claim) {
            Some((_, group)) => group.push(&mut passed.moved_by),
            None => groups.push((claim, vec![&mut passed.moved_by])),
        }
    }
    for (_, group) in groups {
        let mut request = plan.request.clone();
        for wish in group
            .iter()
            .flat_map(|moved_by| moved_by.iter())
            .flat_map(|own| &own.wishes)
        {
            request
                .wishes
                .retain(|own| (&own.name, &own.arch) != (&wish.name, &wish.arch));
            request.wishes.push(wish.clone());
        }
        // An upgrade and the inferred rules only add preferences, so this quicker search tells whether there is a plan.
        let trial = Request {
            upgrade: false,
            no_recommends: true,
            gpu: GpuOptions {
                no_inference: true,
                ..request.gpu.clone()
            },
            ..request.clone()
        };
        let mut trial = Problem::new(universe, &trial, Aim::Best)?;
        let possible = matches!(try_solve(universe, &mut trial)?, Some(Found::Plan(_)));
        group
            .into_iter()
            .for_each(|moved_by| *moved_by = possible.then(|| request.clone()));
    }
    Ok(())
}

/// If the plan pays a downgrade or a driver change to avoid removals: the request that removes.
pub(super) fn instead(
    universe: &mut Universe,
    problem: &Problem,
    selection: &Selection,
) -> Result<Option<Request>, Error> {
    let cost = |universe: &Universe, selection: &Selection| {
        let downgrades = selection
            .changes(universe)
            .filter(|&build| universe.is_downgrade(build))
            .count();
        (
            !problem.request.upgrade && changes_driver(universe, selection),
            downgrades,
        )
    };
    let paid = cost(universe, selection);
    if paid == (false, 0) || problem.request.no_remove || problem.request.mend {
        return Ok(None);
    }
    let mut other = problem.clone();
    other.aim = Aim::RemoveRatherThanDisturb;
    let Some(Found::Plan(removing)) = try_solve(universe, &mut other)? else {
        return Ok(None);
    };
    let is_extra = |&package: &PackageId| {
        selection.get(package).is_some() && !universe.package(package).automatic
    };
    let mut request = problem.request.clone();
    let extra = removing.removals(universe).filter(is_extra);
    request.wishes.extend(extra.map(|id| {
        let (package, mut wish) = (
            universe.package(id),
            Wish::new(&universe.label(id), Action::Remove),
        );
        // Without an architecture, the wish would also keep out the twin that takes its place.
        if universe
            .loaded(package.name)
            .any(|twin| removing.get(twin).is_some())
        {
            wish.arch = Some(package.arch.into());
        }
        wish
    }));
    Ok((cost(universe, &removing) < paid && request != problem.request).then_some(request))
}
