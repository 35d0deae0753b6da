//! `--format apt` and `--format dockerfile`: a plan as shell commands.

use gpusolve_host::apt::{MAX_COMMAND, Script};
use gpusolve_mirror::lock::{Problem, Revision};
use gpusolve_solver::{Facts, Plan};

use super::{Args, Format, Solved};
use crate::{output, wording};

/// Prints the command. `revision` is the lock, if there is one.
pub(super) fn print(
    args: &Args,
    solved: &Solved,
    revision: Option<&Revision>,
    facts: &Facts,
) -> anyhow::Result<()> {
    let is_step = matches!(args.format, Format::Dockerfile);
    let scripts = match args.lock.lock.as_ref().zip(revision).filter(|_| is_step) {
        Some((path, revision)) => Script::of_lock(&revision.lock, path, facts)?,
        None => scripts_using_apt_sources(args, solved)?,
    };
    let command = match is_step {
        true => Script::dockerfile(&scripts),
        false => Script::command(&scripts),
    };
    if !is_step && command.len() > MAX_COMMAND {
        output::notice("the command is too long for 'sh -c'; give it to a shell as a file");
    }
    if is_step && solved[0].0.has_new_base && args.system.is_this_machine() {
        output::notice(
            "the step fits an image with this machine's packages; for another, give its --root or --status",
        );
    }
    solved.iter().for_each(|(_, plan)| print_notices(plan));
    output::print(&(command + "\n"))
}

/// For each architecture, a script that has apt download the plan from its own sources.
fn scripts_using_apt_sources<'a>(
    args: &Args,
    solved: &Solved<'_, 'a>,
) -> anyhow::Result<Vec<(&'a str, Script)>> {
    if solved
        .iter()
        .any(|(problem, _)| args.lock.lock.is_some() && !problem.has_new_base)
    {
        output::notice(
            "the command is for the lock's base, and needs its sources among apt's; \
             'gpusolve install --lock' needs neither",
        );
    } else if !args.system.repositories.is_empty() {
        output::notice(
            "the command works only where apt has the repositories of --repo among its sources",
        );
    }
    let script = |&(problem, plan): &(&'a Problem, &Plan)| {
        Ok((
            problem.system.native(),
            Script::new(plan, &problem.system, &problem.inputs)?,
        ))
    };
    solved.iter().map(script).collect()
}

/// Names the removals, downgrades and warnings, which nobody would notice in a long command.
fn print_notices(plan: &Plan) {
    for removal in &plan.remove {
        output::notice(format_args!(
            "removes {}, because {}",
            removal.label,
            wording::reason(&removal.reason)
        ));
    }
    for (install, reason) in plan
        .install
        .iter()
        .filter_map(|install| Some((install, install.reason.as_deref()?)))
    {
        output::notice(format_args!(
            "downgrades {}, because {}",
            install.label,
            wording::reason(reason)
        ));
    }
    plan.warnings
        .iter()
        .for_each(|warning| output::notice(format_args!("warning: {}", wording::warning(warning))));
}
