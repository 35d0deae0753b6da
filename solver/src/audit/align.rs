//! The request that mends a mismatch.

use super::Remedy;
use crate::gpu::{self, Mismatch, Role};
use crate::request::{Action, Request, Wish};
use crate::universe::{BuildId, Universe};
use crate::{Error, Planner};

impl<'a> Planner<'a> {
    /// Moves the culprits to the reference's series, or else the reference to theirs.
    pub(super) fn align(
        &mut self,
        base: &Request,
        mismatch: &Mismatch,
    ) -> Result<Remedy<'a>, Error> {
        let Mismatch {
            culprits,
            reference,
            ..
        } = mismatch;
        let requests =
            [(&culprits[..], *reference), (&[*reference], culprits[0])].map(|(movers, model)| {
                Request {
                    wishes: movers
                        .iter()
                        .flat_map(|&build| wishes_to_match(&self.universe, build, model))
                        .collect(),
                    ..base.clone()
                }
            });
        // Removing the reference would end the mismatch too, but is nobody's idea of a mend.
        let moves_reference = requests[1].wishes.iter().all(Wish::states_version);
        for request in &requests[..1 + usize::from(moves_reference)] {
            if let Remedy::Plan(plan) = self.remedy(request.clone())? {
                let involved = |build: &BuildId| {
                    culprits
                        .iter()
                        .any(|&c| self.universe.owner(c) == self.universe.owner(*build))
                };
                if !gpu::mismatches(&self.universe, &plan.selection)
                    .iter()
                    .any(|left| left.culprits.iter().any(involved))
                {
                    return Ok(Remedy::Plan(plan));
                }
            }
        }
        let [first, _] = requests;
        Ok(Remedy::Request(first))
    }
}

/// The wishes that give `build`'s package the series of `model`.
fn wishes_to_match(universe: &Universe, build: BuildId, model: BuildId) -> Vec<Wish> {
    let (package, wanted) = (universe.owner(build), universe.role(model));
    let label = universe.label(package);
    // Twins are of one series already, and one must go.
    if universe.role(build).rocm().is_some() && universe.role(build).rocm() == wanted.rocm() {
        return vec![Wish::new(&label, Action::Remove)];
    }
    let distance = |other: BuildId| match (universe.role(other), wanted) {
        (Role::Cuda { series, .. }, Role::Cuda { series: to, .. }) if series.major == to.major => {
            Some((series > to, series.height().abs_diff(to.height())))
        }
        (Role::Driver { version, .. }, Role::Driver { version: to, .. }) if version == to => {
            Some((false, 0))
        }
        (Role::Rocm { release, .. }, Role::Rocm { release: to, .. }) if release.fits(to) => {
            Some((false, 0))
        }
        // A driver for a CUDA that is too new for it, or a library for such a driver.
        (Role::Driver { version, .. }, Role::Cuda { series, .. })
        | (Role::Cuda { series, .. }, Role::Driver { version, .. }) => universe
            .facts
            .oldest_driver(series)
            .is_none_or(|oldest| version.reaches(oldest))
            .then_some((false, 0)),
        _ => None,
    };
    let offers = universe
        .all(package)
        .builds()
        .rev()
        .filter(|&other| universe.offer(other).priority >= 0);
    if let Some((_, best)) = offers
        .filter_map(|other| Some((distance(other)?, other)))
        .min_by_key(|&(distance, _)| distance)
    {
        return vec![Wish::exactly(&label, universe.offer(best).build.version)];
    }
    let glob = |glob: String| vec![Wish::new(&label, Action::Glob(glob))];
    let renamed = |from: String, to: String| {
        vec![
            Wish::new(&label.replace(&from, &to), Action::Install),
            Wish::new(&label, Action::Remove),
        ]
    };
    match (universe.role(build), wanted) {
        (
            Role::Cuda {
                series,
                named: true,
                ..
            },
            Role::Cuda { series: to, .. },
        ) if series.minor.is_none() => renamed(
            format!("cuda-{}", series.major),
            format!("cuda-{}", to.major),
        ),
        (Role::Cuda { named: false, .. }, Role::Cuda { series, .. }) => {
            glob(format!("*cuda{}.*", series.major))
        }
        (Role::Driver { version, .. }, Role::Driver { version: to, .. })
            if version.branch != to.branch && label.contains(&version.branch.to_string()) =>
        {
            renamed(version.branch.to_string(), to.branch.to_string())
        }
        (Role::Driver { .. }, Role::Driver { version, .. }) => glob(format!("{version}-*")),
        (
            Role::Rocm { .. },
            Role::Rocm {
                release,
                patch: Some(_),
                ..
            },
        ) => glob(format!("*.{}0?-*", release.series.height())),
        _ => vec![Wish::new(&label, Action::Remove)],
    }
}
