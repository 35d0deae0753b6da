//! What is broken or mismatched on the installed system, and what `apt upgrade` would break.

mod align;
mod upgrade;

use gpusolve_archive::apt::State;

use crate::request::{Action, Request, Wish};
use crate::selection::Selection;
use crate::{Error, Outcome, Plan, Planner, checker, gpu};

/// One thing that is wrong, or about to go wrong.
pub struct Finding<'a> {
    /// What kind of thing.
    pub kind: FindingKind,
    /// What it is: a line for each fault that the remedy covers.
    pub lines: Vec<String>,
    /// What to do.
    pub remedy: Remedy<'a>,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// Unmet relations, or packages that dpkg did not finish with.
    Broken,
    /// Parts of a GPU stack that are out of step.
    Mismatch,
    /// What the next `apt upgrade` would do.
    Upgrade,
}

/// What mends or prevents a [`Finding`].
pub enum Remedy<'a> {
    /// A plan that mends it.
    Plan(Box<Plan<'a>>),
    /// A request that would mend it, for which the indexes at hand have no plan.
    Request(Request),
    /// Records for apt's preferences that prevent it.
    Preferences(String),
}

impl<'a> Planner<'a> {
    /// Examines the installed system. `base` gives the assumptions and GPU options.
    pub fn audit(&mut self, base: &Request) -> Result<Vec<Finding<'a>>, Error> {
        let installed = Selection::of(&self.universe, self.universe.installed_builds());
        let mut findings = Vec::from_iter(self.broken(base)?);
        let mismatches = gpu::mismatches(&self.universe, &installed);
        for mismatch in &mismatches {
            findings.push(Finding {
                kind: FindingKind::Mismatch,
                lines: vec![mismatch.text.clone()],
                remedy: self.align(base, mismatch)?,
            });
        }
        for (text, builds) in gpu::against_options(&self.universe, &base.gpu) {
            let wishes = builds.iter().map(|&build| {
                Wish::new(
                    &self.universe.label(self.universe.owner(build)),
                    Action::Remove,
                )
            });
            let request = Request {
                wishes: wishes.collect(),
                ..base.clone()
            };
            findings.push(Finding {
                kind: FindingKind::Mismatch,
                lines: vec![text],
                remedy: self.remedy(request)?,
            });
        }
        findings.extend(self.next_upgrade(base, &mismatches)?);
        Ok(findings)
    }

    fn remedy(&mut self, request: Request) -> Result<Remedy<'a>, Error> {
        match self.plan(&request) {
            Ok(Outcome::Plan(plan)) => Ok(Remedy::Plan(plan)),
            Ok(Outcome::Refusal(_)) | Err(Error::UnknownName { .. }) => {
                Ok(Remedy::Request(request))
            }
            Err(error) => Err(error),
        }
    }

    fn broken(&mut self, base: &Request) -> Result<Option<Finding<'a>>, Error> {
        let universe = &self.universe;
        let packages = || {
            universe
                .installed
                .iter()
                .map(|&id| (id, universe.package(id)))
        };
        let state: Vec<_> = packages()
            .map(|(_, package)| (package, package.installed))
            .collect();
        let mut lines = checker::faults(universe.system, &state, base, &[])?;
        lines.extend(packages().filter_map(|(id, package)| match package.state {
            State::Configured => None,
            State::Unconfigured => Some(format!(
                "{} is unpacked, and not configured",
                universe.label(id)
            )),
            State::HalfInstalled => Some(format!("{} is half-installed", universe.label(id))),
        }));
        if lines.is_empty() {
            return Ok(None);
        }
        let request = Request {
            fix_broken: true,
            ..base.clone()
        };
        // With no index, the only plan is to remove whatever lacks something.
        let remedy = if universe.system.lists().is_empty() {
            Remedy::Request(request)
        } else {
            self.remedy(request)?
        };
        Ok(Some(Finding {
            kind: FindingKind::Broken,
            lines,
            remedy,
        }))
    }
}
