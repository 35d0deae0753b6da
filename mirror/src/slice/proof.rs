//! Checks each match of a slice again, with only the slice's own index and the base on offer.

use std::collections::BTreeSet;

use gpusolve_archive::apt::{List, Origin, System};
use gpusolve_archive::{Document, Index};
use gpusolve_solver::{Broken, Error, Outcome, Planner, Wish, check};

use super::{Fit, Slice, Slicer};

/// Marks as broken each match that cannot be installed from the slice alone.
pub(super) fn prove(slicer: &Slicer, slice: &mut Slice) -> Result<(), Error> {
    let slice_only = slice_only(slicer.system, slice)?;
    let chosen = slice.matches.iter().flat_map(|it| match &it.fit {
        Fit::Installable(closure) if !closure.assumes => &closure.chosen[..],
        _ => &[],
    });
    let chosen: Vec<Wish> = chosen.cloned().collect();
    // With no wishes, `check` would take every package.
    let broken = match chosen.is_empty() {
        true => Vec::new(),
        false => check(&slice_only, &chosen)?.broken,
    };
    for own in &mut slice.matches {
        let Fit::Installable(closure) = &own.fit else {
            continue;
        };
        let is_own = |broken: &&Broken| {
            closure
                .chosen
                .iter()
                .any(|it| is_build_of(&slice_only, it, broken))
        };
        let refusal = match closure.assumes {
            false => broken.iter().find(is_own).map(|it| it.refusal.clone()),
            // `check` cannot be told of assumed names, so this match is planned instead.
            true => {
                let request = slicer.request_for(&closure.chosen);
                match Planner::new(&slice_only, slicer.facts)?.plan(&request)? {
                    Outcome::Plan(_) => None,
                    Outcome::Refusal(refusal) => Some(refusal.into()),
                }
            }
        };
        if let Some(refusal) = refusal {
            own.fit = Fit::Broken(refusal);
        }
    }
    Ok(())
}

/// Whether `broken` is the build that the exact `wish` names.
fn is_build_of(system: &System, wish: &Wish, broken: &Broken) -> bool {
    let arch = system.own_arch(wish.arch.as_deref().unwrap_or("all"));
    wish.name == broken.name
        && arch == system.own_arch(&broken.arch)
        && matches!(&wish.action, gpusolve_solver::Action::Version(_, it) if *it == broken.version)
}

/// A system that has on offer only the slice, and what the base has installed.
fn slice_only(base: &System, slice: &Slice) -> Result<System, Error> {
    let own = slice.builds().into_iter().map(|it| it.0.stanza.bytes());
    let mut installed = Vec::new();
    for name in BTreeSet::from_iter(base.installed_names()) {
        let packages = base.packages(name)?.into_iter();
        installed
            .extend(packages.filter_map(|it| Some(it.offers[it.installed?].build.stanza.bytes())));
    }
    let mut system = System::new(base.native(), base.architectures());
    for (name, stanzas) in [("the slice", own.collect()), ("the base", installed)] {
        let index = Index::new(Document::from_bytes(name, stanzas.join(&b"\n\n"[..]))?)?;
        system.add_list(List::new(index, Origin::default()));
    }
    Ok(system)
}
