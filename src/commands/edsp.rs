//! `gpusolve edsp`: answers apt through its External Dependency Solver Protocol.

use gpusolve_archive::apt::{Config, Scenario};
use gpusolve_archive::{Build, Document, Pattern};
use gpusolve_solver::{Outcome, Plan, Planner, Request, request_of};

use super::Answer;
use crate::output::{self, printable};
use crate::planning::{self, Timeout};
use crate::wording::{self, Explanation};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  apt-get install --solver gpusolve libnccl2
  apt-get install --solver gpusolve -o APT::Solver::Strict-Pinning=no tensorrt=8.6.1.6-1+cuda12.0

apt runs this through the launcher /usr/lib/apt/solvers/gpusolve. A refusal is an Error stanza with
exit status 0, as the protocol asks.")]
pub struct Args {
    #[command(flatten)]
    timeout: Timeout,
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let config = Config::of_machine()?;
    let input = Document::from_reader("standard input", std::io::stdin())?;
    let scenario = Scenario::read(input, &config)?;
    let (request, facts) = (request_of(&scenario)?, planning::facts(&[])?);
    let mut planner = Planner::new(&scenario.system, &facts)?;
    let answer = match args.timeout.plan(&mut planner, &request)? {
        Outcome::Plan(plan) => {
            args.timeout.require_proof(&plan)?;
            let kept = never_autoremoved(&config);
            let is_kept = |name: &str| kept.iter().any(|pattern| pattern.matches(name));
            let unneeded = planner.unneeded(&plan, is_kept)?;
            print_notices(&plan, &request);
            solution(&plan, &unneeded)?
        }
        Outcome::Refusal(refusal) => error(&(&refusal).into(), &request),
    };
    output::print(&answer)?;
    Ok(Answer::Yes)
}

/// The packages that must not be reported as unneeded, since apt removes whatever its solver
/// reports. apt does not say which kernels it would keep, so all of them stay.
fn never_autoremoved(config: &Config) -> Vec<Pattern> {
    let regexes = config.list("APT::NeverAutoRemove").into_iter();
    let regexes = regexes.chain(["^linux-"]);
    let patterns = regexes.filter_map(|regex| Pattern::new(&format!("/{regex}/")).ok());
    patterns.collect()
}

/// Prints what the protocol has no place for: the warnings, and why a package that was requested
/// or could be upgraded did not get apt's candidate.
fn print_notices(plan: &Plan, request: &Request) {
    for warning in &plan.warnings {
        output::notice(format_args!("warning: {}", wording::warning(warning)));
    }
    let is_requested = |label: &str| request.wishes.iter().any(|wish| wish.name == label);
    let mut kept: Vec<_> = (plan.passed_over.iter())
        .filter(|passed| passed.moved_by.is_some() || is_requested(&passed.label))
        .map(|passed| (wording::reason(&passed.reason), &passed.label[..]))
        .collect();
    kept.sort();
    for group in kept.chunk_by(|a, b| a.0 == b.0) {
        let names = Vec::from_iter(group.iter().map(|&(_, label)| label)).join(", ");
        output::notice(format_args!("not the candidate of {names}: {}", group[0].0));
    }
}

/// The protocol's answer for a plan: a stanza for each change.
fn solution(plan: &Plan, unneeded: &[Build]) -> anyhow::Result<String> {
    let installs = plan.install.iter().map(|it| stanza("Install", &it.build));
    let removals = plan.remove.iter().map(|it| stanza("Remove", &it.build));
    let unneeded = unneeded.iter().map(|build| stanza("Autoremove", build));
    installs.chain(removals).chain(unneeded).collect()
}

fn stanza(action: &str, build: &Build) -> anyhow::Result<String> {
    let id = build.stanza.field("APT-ID")?;
    let id = id.ok_or_else(|| build.stanza.error("this stanza has no APT-ID field"))?;
    let id: u64 = id.number()?;
    Ok(format!(
        "{action}: {id}\nPackage: {}\nVersion: {}\nArchitecture: {}\n\n",
        build.name, build.version, build.arch
    ))
}

/// The protocol's answer for a refusal.
fn error(refusal: &Explanation, request: &Request) -> String {
    let mut lines = vec![refusal.headline.clone()];
    lines.extend(refusal.lines.iter().map(|line| format!("  {line}")));
    for (description, fixed) in &refusal.fixes {
        let needs_other_versions = request.only_candidates && !fixed.only_candidates;
        let option = if needs_other_versions {
            ", with -o APT::Solver::Strict-Pinning=no"
        } else {
            ""
        };
        // apt has no way to assume a package.
        if fixed.assume.is_empty() {
            lines.push(format!("This works: {description}{option}."));
        }
    }
    let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
    format!("Error: no-plan\nMessage: {}\n\n", lines.join("\n "))
}
