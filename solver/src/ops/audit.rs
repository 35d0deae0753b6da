//! What is broken on the installed system, and the one plan that mends it.

use std::sync::Arc;

use gpusolve_archive::apt::State;

use super::planner::{Outcome, Planner};
use super::upgrade::next_upgrade;
use crate::error::Error;
use crate::platform::driver_of;
use crate::report::{Finding, FindingKind, Plan, Remedy, Trouble, Warning, violation};
use crate::request::Request;
use crate::rules::{check_options, is_held};
use crate::universe::{Selection, Universe};
use crate::validate::{Breach, breaches, faults};

/// A plan that mends, and the rules that are still broken after it.
struct Mend<'a> {
    plan: Arc<Plan<'a>>,
    left: Vec<Breach>,
}

impl Mend<'_> {
    /// Lower is better.
    fn cost(&self) -> (usize, usize, usize) {
        let lost = self
            .plan
            .remove
            .iter()
            .filter(|removal| removal.successor.is_none());
        let downgrades = self
            .plan
            .install
            .iter()
            .filter(|install| install.reason.is_some());
        (
            self.left.len(),
            downgrades.count() + lost.clone().filter(|own| !own.automatic).count(),
            lost.count(),
        )
    }
}

impl<'a> Planner<'a> {
    /// Examines the installed system. `base` gives the assumptions and GPU options.
    pub fn audit(&mut self, base: &Request) -> Result<Vec<Finding<'a>>, Error> {
        check_options(self.universe.facts, &base.gpu)?;
        let installed = Selection::installed(&self.universe);
        let broken = broken_packages(&self.universe, base, &installed)?;
        let breaches = breaches(&self.universe, &base.gpu, &installed);
        let coming = next_upgrade(&mut self.universe, base)?;
        let request = Request {
            fix_broken: true,
            mend: true,
            ..base.clone()
        };
        let (mend, holds) = match broken.is_empty()
            && breaches.is_empty()
            && coming.iter().all(|own| !own.lacks_module)
        {
            true => (None, Vec::new()),
            false => self.best_mend(&request)?,
        };
        let universe = &self.universe;
        let finding = |kind, troubles, is_mended: &dyn Fn(&Mend) -> bool| Finding {
            kind,
            troubles,
            remedy: match mend.as_ref().filter(|mend| is_mended(mend)) {
                Some(mend) => Remedy::Plan(mend.plan.clone()),
                None => Remedy::Request(request.clone().into()),
            },
            holds: holds.clone(),
        };
        let is_whole = |mend: &Mend| {
            !(mend.plan.warnings.iter()).any(|own| matches!(own, Warning::Unrecoverable(_)))
        };
        let mut findings = Vec::from_iter(
            (!broken.is_empty()).then(|| finding(FindingKind::Broken, broken, &is_whole)),
        );
        for breach in &breaches {
            let is_mended = |mend: &Mend| !mend.left.iter().any(|left| left.rule == breach.rule);
            findings.push(finding(
                FindingKind::Mismatch,
                vec![Trouble::Violation(violation(universe, breach))],
                &is_mended,
            ));
        }
        let driver = driver_of(universe, &installed).and_then(|own| universe.part(own).driver());
        if let Some((loaded, own)) = base
            .gpu
            .loaded_driver
            .zip(driver)
            .filter(|(loaded, own)| !loaded.covers(*own))
        {
            let troubles = vec![Trouble::Reboot(loaded, own)];
            findings.push(Finding {
                kind: FindingKind::Mismatch,
                troubles,
                remedy: Remedy::Reboot,
                holds: Vec::new(),
            });
        }
        for coming in coming {
            // Bringing the metapackage for modules is better than pinning the kernel.
            let brings = |mend: &&Mend| {
                coming.lacks_module
                    && mend
                        .plan
                        .install
                        .iter()
                        .any(|own| own.label.starts_with("linux-") && !own.automatic)
            };
            let remedy = mend
                .as_ref()
                .filter(brings)
                .map_or(Remedy::Pins(coming.pins), |mend| {
                    Remedy::Plan(mend.plan.clone())
                });
            findings.push(Finding {
                kind: FindingKind::Upgrade,
                troubles: vec![coming.trouble],
                remedy,
                holds: Vec::new(),
            });
        }
        Ok(findings)
    }

    /// The mend that respects all holds, unless only one that does not mends more; and the holds that
    /// stand in the way of a better one.
    fn best_mend(&mut self, request: &Request) -> Result<(Option<Mend<'a>>, Vec<String>), Error> {
        let system = self.universe.system;
        // Without an index, or without the installed packages' relations, a plan could only remove, and blindly.
        if system.lists().is_empty() || !system.inventory.has_relations() {
            return Ok((None, Vec::new()));
        }
        let within_holds = self.mend(request)?;
        let held = self
            .universe
            .installed
            .iter()
            .filter(|&&package| is_held(&self.universe, request, package));
        let held: Vec<_> = held.map(|&package| self.universe.label(package)).collect();
        if held.is_empty()
            || within_holds
                .as_ref()
                .is_some_and(|mend| mend.cost() == (0, 0, 0))
        {
            return Ok((within_holds, Vec::new()));
        }
        let free = self.mend(&Request {
            unhold: held,
            ..request.clone()
        })?;
        let Some(free) = free.filter(|free| {
            within_holds
                .as_ref()
                .is_none_or(|own| free.cost() < own.cost())
        }) else {
            return Ok((within_holds, Vec::new()));
        };
        let installs = free
            .plan
            .install
            .iter()
            .filter(|own| own.held)
            .map(|own| own.label.clone());
        let holds = installs
            .chain(
                free.plan
                    .remove
                    .iter()
                    .filter(|own| own.held)
                    .map(|own| own.label.clone()),
            )
            .collect();
        Ok((
            within_holds
                .filter(|own| own.left.len() <= free.left.len())
                .or(Some(free)),
            holds,
        ))
    }

    fn mend(&mut self, request: &Request) -> Result<Option<Mend<'a>>, Error> {
        Ok(match self.plan(request)? {
            Outcome::Plan(plan) => Some(Mend {
                left: breaches(&self.universe, &request.gpu, &plan.selection),
                plan: plan.into(),
            }),
            Outcome::Refusal(_) => None,
        })
    }
}

/// Relations that do not hold, and packages that dpkg did not finish with.
fn broken_packages(
    universe: &Universe,
    base: &Request,
    installed: &Selection,
) -> Result<Vec<Trouble>, Error> {
    let mut troubles: Vec<_> = faults(universe, base, &[], installed)?
        .into_iter()
        .map(Trouble::Relation)
        .collect();
    troubles.retain(|_| universe.system.inventory.has_relations());
    troubles.extend(
        universe
            .installed
            .iter()
            .filter_map(|&id| match universe.package(id).state {
                State::Configured => None,
                State::Unconfigured => Some(Trouble::Unconfigured(universe.label(id))),
                State::HalfInstalled => Some(Trouble::HalfInstalled(universe.label(id))),
            }),
    );
    Ok(troubles)
}
