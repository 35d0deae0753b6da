//! A lock as shell commands that enforce its digests.

use std::path::Path;

use gpusolve_archive::apt::Inputs;
use gpusolve_mirror::lock::{Fallback, Lock};
use gpusolve_solver::{Facts, Outcome, Planner};

use super::{Addition, Error, File, Script, Transaction};

impl Script {
    /// For each architecture of the lock at `path`, a script that installs it on its base.
    pub fn of_lock<'a>(
        lock: &'a Lock,
        path: &Path,
        facts: &Facts,
    ) -> Result<Vec<(&'a str, Self)>, Error> {
        let mut scripts = Vec::new();
        for solution in lock.solutions() {
            let mut system = solution.base_system(path)?;
            let request = lock.offer(path, &mut system)?;
            let Outcome::Plan(mut plan) = Planner::new(&system, facts)?.plan(&request)? else {
                return Err(Error::Incomplete(solution.arch.clone()));
            };
            lock.adjust(&mut plan, &system);
            let inputs = Inputs {
                foreign_arches: solution.foreign.clone(),
                ..Inputs::default()
            };
            let transaction = Transaction::new(&plan, &system, &inputs)?;
            let spares = Vec::from_iter(solution.fallbacks(path).into_iter().map(addition));
            scripts.push((&*solution.arch, Self::from_files(&transaction, &spares)?));
        }
        Ok(scripts)
    }
}

/// A package that the lock's base supplied, and whether it is to be marked automatic.
fn addition(spare: Fallback) -> (Addition, bool) {
    let file = File {
        repository: spare.repository,
        path: spare.package.path().display().to_string(),
        digest: spare.package.digest(),
    };
    let addition = Addition {
        label: spare.label.into(),
        file: Some(file),
    };
    (addition, spare.automatic)
}
