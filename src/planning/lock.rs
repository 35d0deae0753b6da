//! `--lock` and the options that edit a lock.

use std::path::{Path, PathBuf};

use anyhow::bail;
use gpusolve_host::apt::join;
use gpusolve_mirror::lock::{Edits, Named, Objection, Problem, Revision, Update};
use gpusolve_solver::Facts;

use super::{Requested, SystemOptions};
use crate::output;
use crate::wording::Explanation;

#[derive(clap::Args)]
#[command(next_help_heading = "Lock files")]
pub struct LockOptions {
    /// Record the plan in FILE. If that exists, plan from its request, sources and base unless
    /// others are named, and keep its versions wherever they still fit
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,

    /// Add this to the lock's request; repeatable
    #[arg(long, value_name = "REQUEST", requires = "lock")]
    add: Vec<Requested>,

    /// Take this package out of the lock's request; repeatable
    #[arg(long, value_name = "PACKAGE", requires = "lock")]
    drop: Vec<String>,

    /// Move this locked package, glob or role to its best version, and only what that forces;
    /// repeatable
    #[arg(long, value_name = "PACKAGE", requires = "lock")]
    upgrade_package: Vec<String>,

    /// Write nothing, and exit with 1 if the lock would change
    #[arg(long, requires = "lock")]
    locked: bool,
}

/// What to solve for each of a lock's architectures, and the facts to solve it with.
pub fn problems(
    update: &mut Update,
    options: &SystemOptions,
) -> anyhow::Result<(Vec<Problem>, Facts)> {
    let named = Named {
        inputs: options.inputs(),
        arches: options.arches(),
        repositories: &options.repositories.repositories()?,
        keyrings: options.repositories.keyrings(),
        facts: &options.gpu_facts,
    };
    let mut facts = super::facts(named.facts)?;
    let client = options.repositories.client();
    let problems = update.problems(&named, &client, |inputs| options.load_inputs(inputs))?;
    problems
        .iter()
        .flat_map(|it| &it.system.notices)
        .for_each(output::notice);
    for document in update.facts().filter(|_| named.facts.is_empty()) {
        facts.extend(&document?)?;
    }
    Ok((problems, facts))
}

impl LockOptions {
    /// The changes to the lock's request. A `.deb` in `--add` becomes one of `system`'s sources.
    pub fn edits(&self, system: &mut SystemOptions) -> anyhow::Result<Edits> {
        Ok(Edits {
            add: system.wishes(&self.add)?,
            drop: self.drop.clone(),
            upgrade: self.upgrade_package.clone(),
        })
    }

    /// Writes the lock if it has changed. Under `--locked`, it returns the changes as a refusal.
    pub fn record(
        &self,
        update: &Update,
        revision: &Revision,
    ) -> anyhow::Result<Option<Explanation>> {
        let (path, name) = (update.path(), update.path().display());
        if revision.changes.is_empty() {
            for package in &self.upgrade_package {
                output::notice(format_args!("{package} has no better version that fits"));
            }
            output::remark(format_args!("{name} is up to date"));
            return Ok(None);
        }
        if self.locked {
            let headline = format!("--locked forbids changing {name}.");
            return Ok(Some(Explanation::new(headline, revision.changes.clone())));
        }
        match update.objection(revision) {
            None => revision.lock.save(path)?,
            Some(Objection::LikelyMistake { meant, deliberate }) => bail!(
                "{name}: this request would take the place of the lock's own, and packages would \
                 be dropped. You may mean:\n  {}\nTo drop them:\n  {}",
                command(path, &meant),
                command(path, &deliberate)
            ),
            Some(Objection::Architectures(arches)) => bail!(
                "{name}: its request is for {}; give no --arch, or name the packages again",
                arches.join(" and ")
            ),
            Some(Objection::Republished(packages)) => bail!(
                "{name}: the repository now has other bytes than were locked for {}; to accept \
                 them, name each package with --upgrade-package",
                packages.join(", ")
            ),
        }
        let count = output::count(revision.lock.packages().len(), "package");
        let changes = match update.is_first() {
            true => String::new(),
            false => output::indented(&revision.changes),
        };
        output::notice(format_args!("locked {count} in {name}{changes}"));
        if revision.lock.needs_machine_sources() {
            output::notice(format_args!(
                "{name} leaves out a source that is private or that only apt can read, so planning \
                 again also reads the apt sources of the machine that it runs on"
            ));
        }
        Ok(None)
    }
}

fn command(lock: &Path, options: &[String]) -> String {
    let lock = lock.to_string_lossy();
    let words = [&*lock]
        .into_iter()
        .chain(options.iter().map(String::as_str));
    format!("gpusolve plan --lock {}", join(words))
}
