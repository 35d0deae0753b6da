//! What a lock becomes once its problems are solved, and whether that may be written.

use std::collections::BTreeSet;

use gpusolve_archive::Result;
use gpusolve_solver::Plan;

use super::request::likely_mistake;
use super::{FORMAT, Lock, Problem, Solution, Update, changes, closure};

/// What a lock is to become.
pub struct Revision {
    /// The new lock.
    pub lock: Lock,
    /// One line for each difference from the old one, with its reason; none if the file can stay.
    pub changes: Vec<String>,
}

/// Why a [`Revision`] is not written.
#[derive(Debug)]
pub enum Objection {
    /// The run's request leaves out wishes of the lock's, and much would go with them.
    LikelyMistake {
        /// The options of `plan` that seem to have been meant.
        meant: Vec<String>,
        /// The options that make this change on purpose.
        deliberate: Vec<String>,
    },
    /// The run keeps the lock's request, but leaves out some of its architectures, which are these.
    Architectures(Vec<String>),
    /// A repository has other bytes under each of these names and versions than were locked.
    Republished(Vec<String>),
}

impl Update<'_> {
    /// The new lock, from each problem and its plan.
    pub fn revise<'p>(&self, solved: &[(&'p Problem, &Plan<'p>)]) -> Result<Revision> {
        let (mut solutions, mut upgraded) = (Vec::new(), BTreeSet::new());
        let (nothing, is_format_1) = (
            Solution::default(),
            self.old.as_ref().is_some_and(|it| it.format == 1),
        );
        for &(problem, plan) in solved {
            let old = self.old_solution(&problem.system).unwrap_or(&nothing);
            let new = closure::solution(self.path, (problem, plan), (old, is_format_1))?;
            // An upgraded package of the base is recorded in the request. No relation forces its
            // new version, so the next plan would otherwise go back to the base's.
            let is_kept = |label: &&String| {
                new.base.packages.contains_key(*label) && new.planned().any(|it| it.0 == *label)
            };
            upgraded.extend(
                problem
                    .request
                    .upgrade_packages
                    .iter()
                    .filter(is_kept)
                    .cloned(),
            );
            solutions.push(new);
        }
        solutions.sort_by(|a, b| a.arch.cmp(&b.arch));
        let mut request = self.request.clone();
        request.upgrade_packages =
            Vec::from_iter(upgraded.into_iter().filter(|_| !request.upgrade));
        request.gpu.loaded_driver = None;
        let lock = Lock::new(FORMAT, request, self.sources.clone(), solutions);
        let changes = match &self.old {
            None => vec!["it has yet to be written".into()],
            Some(old) => changes::between(old, &lock, self.named, &|label| self.may_move(label)),
        };
        Ok(Revision { lock, changes })
    }

    /// Why `revision` should not be written, if there is a reason.
    pub fn objection(&self, revision: &Revision) -> Option<Objection> {
        let (old, new) = (self.old.as_ref()?, &revision.lock);
        let arches = old.solutions.iter().map(|it| it.arch.clone());
        if !self.restates && arches.clone().any(|arch| new.solution(&arch).is_none()) {
            return Some(Objection::Architectures(arches.collect()));
        }
        let is_plain = self.restates && self.edits.drop.is_empty();
        if let Some((meant, deliberate)) =
            likely_mistake(old, new, self.upgrades).filter(|_| is_plain)
        {
            return Some(Objection::LikelyMistake { meant, deliberate });
        }
        let swapped = changes::republished(old, new, &|label| self.may_move(label));
        (!swapped.is_empty()).then_some(Objection::Republished(swapped))
    }
}
