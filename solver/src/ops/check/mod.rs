//! Finds the packages of an index that cannot be installed at all.

mod explain;
mod judge;
mod screen;

use std::mem::ManuallyDrop;
use std::sync::Arc;

use gpusolve_archive::apt::System;
use rayon::prelude::*;

use crate::error::Error;
use crate::facts::Facts;
use crate::installable::Graph;
use crate::report::Refusal;
use crate::request::Wish;
use crate::rules::{Breadth, Goal, Scope};
use crate::universe::{BuildId, Span, Universe};
use explain::Explainer;
use judge::LONG_RUN;

/// Where the background is more than this many times as large as what is checked, only what that
/// reaches of it is read. Otherwise all cores read everything.
const LARGE_BACKGROUND: usize = 4;

/// The result of [`check`].
#[derive(Debug)]
pub struct Checked {
    /// How many package versions were checked.
    pub count: usize,
    /// Those that cannot be installed, by name.
    pub broken: Vec<Broken>,
}

/// A package version that cannot be installed.
#[derive(Debug)]
pub struct Broken {
    /// The name.
    pub name: String,
    /// The version.
    pub version: String,
    /// The `Architecture` field.
    pub arch: String,
    /// Why not. It has no fixes and no edges, and versions that fail alike share it.
    pub refusal: Arc<Refusal>,
}

/// Checks that each version can be installed beside the Essential packages: each that `wishes`
/// name or, if there are none, each in a list that is not background. `system` should have nothing
/// installed.
pub fn check(system: &System, wishes: &[Wish]) -> Result<Checked, Error> {
    check_in(&mut Universe::new(system, &Facts::default())?, wishes)
}

/// As [`check`], for a program that then exits. It does not free what it has read, which for a
/// distribution would take a tenth of its time.
pub fn check_and_leak(system: &System, wishes: &[Wish]) -> Result<Checked, Error> {
    let facts = Facts::default();
    let mut universe = ManuallyDrop::new(Universe::new(system, &facts)?);
    check_in(&mut universe, wishes)
}

fn check_in(universe: &mut Universe, wishes: &[Wish]) -> Result<Checked, Error> {
    let builds = match wishes.is_empty() {
        true => listed(universe)?,
        false => named(universe, wishes)?,
    };
    let mut base = Vec::new();
    for name in universe.system.essential_names() {
        base.extend(universe.load_native(name)?.map(|own| universe.all(own)));
    }
    let mut scope = Scope::new(false);
    let roots = (builds.iter().copied()).chain(base.iter().flat_map(|span| span.builds()));
    scope.open(universe, roots, Breadth::All, |_, span| span.last())?;

    let (universe, base) = (&*universe, &base[..]);
    let graph = Graph::new(universe, &scope)?;
    let vouched = screen::vouch(&graph, &builds, base);
    let proofs = &judge::judge(&graph, &builds, base, &vouched)?;
    let failing = builds
        .iter()
        .copied()
        .filter(|&build| proofs.get(build).is_some());
    let mut runs = Vec::new();
    for run in universe.runs(failing) {
        match run.builds().len() >= LONG_RUN {
            true => runs.push(run),
            false => runs.extend(run.builds().map(|build| universe.only(build))),
        }
    }
    runs.sort_by_key(|run| universe.package(run.package).name);
    let refusals = Explainer {
        universe,
        proofs,
        base,
    }
    .refusals(&runs);
    let mut broken = Vec::new();
    for (run, refusal) in runs.into_iter().zip(refusals.into_iter().map(Arc::new)) {
        broken.extend(run.builds().map(|id| {
            let build = &universe.offer(id).build;
            Broken {
                name: build.name.into(),
                version: build.version.to_string(),
                arch: build.arch.into(),
                refusal: refusal.clone(),
            }
        }));
    }
    Ok(Checked {
        count: builds.len(),
        broken,
    })
}

/// The builds that `wishes` name, in order.
fn named(universe: &mut Universe, wishes: &[Wish]) -> Result<Vec<BuildId>, Error> {
    let mut builds = Vec::new();
    for wish in wishes {
        let goal = Goal::resolve(universe, 0, wish.clone())?;
        if goal.spans.is_empty() {
            return Err(Error::Request(format!(
                "no package version matches '{wish}'"
            )));
        }
        builds.extend(goal.spans.into_iter().flat_map(Span::builds));
    }
    builds.sort_unstable();
    builds.dedup();
    Ok(builds)
}

/// The builds of the lists that are not background, in order.
fn listed(universe: &mut Universe) -> Result<Vec<BuildId>, Error> {
    let (background, lists): (Vec<_>, Vec<_>) = universe
        .system
        .lists()
        .iter()
        .partition(|list| list.background);
    let [spare, own] = [&background, &lists].map(|lists| {
        lists
            .iter()
            .map(|list| list.index.document().bytes().len())
            .sum::<usize>()
    });
    if spare <= LARGE_BACKGROUND * own {
        universe.load_everything();
    }
    let mut builds = Vec::new();
    if universe.is_complete() && background.is_empty() {
        builds.extend(universe.builds());
    } else {
        for name in lists.iter().flat_map(|list| list.index.names()) {
            let packages = universe.load(name)?;
            builds.extend(packages.flat_map(|package| universe.all(package).builds()));
        }
        builds.sort_unstable();
        builds.dedup();
        let is_listed = |&build: &BuildId| {
            let mut found = lists
                .iter()
                .map(|list| list.find(&universe.offer(build).build));
            found
                .find_map(Result::transpose)
                .map(|own| own.map(|_| build))
        };
        builds = builds
            .par_iter()
            .filter_map(is_listed)
            .collect::<Result<_, _>>()?;
    }
    universe.resolve_all(&builds);
    Ok(builds)
}
