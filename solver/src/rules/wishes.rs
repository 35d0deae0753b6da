//! Turns a request's wishes into goals: patterns, roles, and metapackages for all of AMD's GPUs.

use gpusolve_archive::{Pattern, Relation};

use super::goal::{Goal, unknown};
use super::{roles, targets};
use crate::error::Error;
use crate::request::{Action, Assumption, Request, Wish};
use crate::universe::Universe;

/// The goals of a request. A wish that an assumption meets has none.
pub(super) fn goals(universe: &mut Universe, request: &Request) -> Result<Vec<Goal>, Error> {
    let mut goals = Vec::new();
    for (origin, wish) in request.wishes.iter().enumerate() {
        if wish.role().is_some() {
            goals.push(roles::resolve(universe, &request.gpu, origin, wish)?);
            continue;
        }
        for wish in matches(universe, wish)? {
            let relation = Relation {
                name: &wish.name,
                arch: None,
                constraint: wish.constraint(),
            };
            let meets = |assumed: &Assumption| match (&wish.action, &assumed.version) {
                (Action::Remove, _) => false,
                (Action::Glob(glob), Some(own)) if !Pattern::glob(glob).matches(own) => false,
                _ => assumed.meets(&relation),
            };
            if !request.assume.iter().any(meets) {
                let mut goal = Goal::resolve(universe, origin, wish)?;
                targets::narrow(universe, &request.gpu.targets(), &mut goal)?;
                goals.push(goal);
            }
        }
    }
    Ok(goals)
}

/// The wish, or one for each real package that its pattern matches and that has such a version.
fn matches(universe: &mut Universe, wish: &Wish) -> Result<Vec<Wish>, Error> {
    if !Pattern::is_glob(&wish.name) {
        return Ok(vec![wish.clone()]);
    }
    let (glob, mut wishes) = (Pattern::glob(&wish.name), Vec::new());
    let arch = wish.arch.as_deref().unwrap_or(universe.system.native());
    for name in universe.names(|name| glob.matches(name)) {
        let named = Wish {
            name: name.into(),
            ..wish.clone()
        };
        for package in universe.load(name)? {
            let own = universe.package(package);
            // As in apt, a pattern removes its matches of every architecture.
            if wish.action == Action::Remove
                && wish.arch.is_none()
                && own.installed.is_some()
                && own.arch != arch
            {
                wishes.push(Wish {
                    arch: Some(own.arch.into()),
                    ..named.clone()
                });
            } else if own.arch == arch
                && !Goal::resolve(universe, 0, named.clone())?.spans.is_empty()
            {
                wishes.push(named.clone());
            }
        }
    }
    match wishes.is_empty() {
        true => Err(unknown(universe, &wish.name)),
        false => Ok(wishes),
    }
}
