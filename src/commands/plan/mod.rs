//! `gpusolve plan`: solves a request, records it in a lock, and prints it in any format.

mod script;

use std::path::PathBuf;

use anyhow::bail;
use console::Style;
use gpusolve_archive::apt::System;
use gpusolve_mirror::lock::{Problem, Revision, Update};
use gpusolve_solver::{Outcome, Plan, Planner, Warning};
use serde_json::{Value, json};

use super::Answer;
use crate::help::OUTPUT;
use crate::options::VerboseOption;
use crate::output;
use crate::planning::{
    self, LockOptions, RequestOptions, Requested, SystemOptions, Timeout, buildinfo, lock,
};
use crate::render::{Page, dot, gaps, json, text};
use crate::wording::{self, Explanation};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve plan --gpu H100 @driver @toolkit       the newest stack for a card
  gpusolve plan cuda-toolkit-12-4 libnccl2        NCCL's build for CUDA 12.4
  gpusolve plan --gpu MI300X @rocm                ROCm, with kernels for that card alone
  gpusolve plan --upgrade                         an upgrade that stays in each GPU series
  gpusolve plan --detect @driver --format pins    preferences that keep plain apt on the stack
  gpusolve plan @cudnn --lock gpu.lock            a lock to fetch or install
  gpusolve plan --lock gpu.lock --upgrade-package libcudnn9-cuda-12
  gpusolve plan cudnn --repo 'https://example.com/cuda ./' --keyring vendor.asc

The roles are @driver, @toolkit, @cudnn, @nccl, @tensorrt, @container, @dcgm and @rocm, and
@cudnn-dev, @nccl-dev and @tensorrt-dev with headers. A plan changes nothing on the system.")]
#[command(mut_arg("arch", |it| it.help("The native architecture; with --lock, repeatable")))]
pub struct Args {
    /// name, name=VERSION, 'name=9.6.*', 'name (>= 9)', name:ARCH, name/SUITE, a virtual name,
    /// a glob, a role such as @driver, ./FILE.deb, or name- to remove it
    #[arg(value_name = "REQUEST")]
    words: Vec<Requested>,

    /// Also request the exact Installed-Build-Depends of a .buildinfo, for its architecture
    #[arg(long, value_name = "FILE")]
    buildinfo: Option<PathBuf>,

    #[command(flatten)]
    lock: LockOptions,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    request: RequestOptions,

    #[command(flatten)]
    system: SystemOptions,

    /// How to print the result: apt is a shell command that carries the plan out, dockerfile the
    /// same as a RUN step, pins are preferences that keep apt on the stack, and dot is a graph
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,

    #[command(flatten)]
    detail: VerboseOption,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Text,
    /// One JSON document
    Json,
    /// A shell command that carries the plan out
    Apt,
    /// The same as a RUN step; with --lock, one that checks each file's digest
    Dockerfile,
    /// Preferences for apt that keep it on the planned stack
    Pins,
    /// A Graphviz graph of the plan or the conflict
    Dot,
}

/// The plan for each architecture.
type Solved<'s, 'a> = [(&'a Problem, &'s Plan<'a>)];

pub fn run(mut args: Args) -> anyhow::Result<Answer> {
    let wishes = args.system.wishes(&args.words)?;
    let mut request = args.request.request_on(&wishes, &args.system);
    let build = args.buildinfo.as_deref().map(buildinfo::read).transpose()?;
    if let Some(build) = &build {
        buildinfo::ask_for(build, &mut request, &mut args.system);
    }
    let edits = args.lock.edits(&mut args.system)?;
    let open = |path| Update::new(path, request.clone(), &edits);
    let mut update = args.lock.lock.as_deref().map(open).transpose()?;
    let asked = update.as_ref().map_or(&request, Update::request);
    if let Some(update) = &update
        && update.is_first()
        && !planning::asks_for_something(asked)
    {
        let path = update.path().display();
        bail!("{path}: there is no such lock; to make it, name the packages to lock");
    }
    planning::require_something(asked)?;
    let (problems, facts) = match &mut update {
        Some(update) => lock::problems(update, &args.system)?,
        None => {
            let (system, facts) = args.system.load()?;
            (
                vec![Problem::new(system, request, args.system.inputs())],
                facts,
            )
        }
    };
    let refuse = |refusal, system| print_refusal(&args, &refusal, system).map(|()| Answer::No);
    let (mut plans, mut pins) = (Vec::new(), Vec::new());
    for Problem {
        system, request, ..
    } in &problems
    {
        SystemOptions::require_lists(system, request)?;
        if let Some(build) = &build
            && let Some(refusal) = buildinfo::lacking(build, system)?
        {
            return refuse(refusal, system);
        }
        // The process ends sooner than a planner is freed.
        let mut planner = std::mem::ManuallyDrop::new(Planner::new(system, &facts)?);
        let outcome = args.timeout.plan(&mut planner, request);
        if problems.len() > 1 && !matches!(outcome, Ok(Outcome::Plan(_))) {
            output::notice(format_args!("there is no plan for {}", system.native()));
        }
        let mut plan = match outcome? {
            Outcome::Plan(plan) => plan,
            Outcome::Refusal(refusal) => return refuse((&refusal).into(), system),
        };
        let unrecorded = build
            .as_ref()
            .and_then(|build| buildinfo::unrecorded(build, &plan));
        plan.warnings.extend(unrecorded.map(Warning::Remark));
        if matches!(args.format, Format::Pins) {
            pins.extend(planner.pins(&plan));
        }
        plans.push(plan);
    }
    let solved = Vec::from_iter(problems.iter().zip(plans.iter().map(|plan| &**plan)));
    let proof = plans
        .iter()
        .try_for_each(|plan| args.timeout.require_proof(plan));
    let update = update.filter(|_| proof.is_ok());
    let revision = update.as_ref().map(|it| it.revise(&solved)).transpose()?;
    if let Some((update, revision)) = update.as_ref().zip(revision.as_ref())
        && let Some(refusal) = args.lock.record(update, revision)?
    {
        return refuse(refusal, &problems[0].system);
    }
    match args.format {
        Format::Text => print_text(&args, &solved)?,
        Format::Json => print_json(&args, &solved, revision.as_ref())?,
        Format::Dot => output::print(&String::from_iter(solved.iter().map(|it| dot::plan(it.1))))?,
        Format::Pins | Format::Dockerfile if proof.is_err() => {}
        Format::Pins if pins.is_empty() => output::remark("the plan has nothing to pin"),
        Format::Pins => output::print(&wording::pins(&pins))?,
        Format::Apt | Format::Dockerfile => {
            script::print(&args, &solved, revision.as_ref(), &facts)?
        }
    }
    proof.map(|()| Answer::Yes)
}

fn print_text(args: &Args, solved: &Solved) -> anyhow::Result<()> {
    let mut page = Page::new();
    for (Problem { system, .. }, plan) in solved {
        if solved.len() > 1 {
            page.heading(&format!("For {}:", system.native()), Style::new());
        }
        text::plan(&mut page, plan, &args.system, args.detail.verbose);
        gaps::text(&mut page, system);
    }
    page.print()
}

fn print_json(args: &Args, solved: &Solved, revision: Option<&Revision>) -> anyhow::Result<()> {
    let of = |(problem, plan): &(&Problem, &Plan)| {
        gaps::json(json::plan(plan, &args.system), &problem.system)
    };
    let mut document = of(&solved[0]);
    if solved.len() > 1 {
        let each = solved.iter().map(|it| (it.0.system.native(), of(it)));
        document["architectures"] = Value::from_iter(each);
    }
    if let Some(revision) = revision {
        document["lock_changes"] = json!(revision.changes);
    }
    output::print_json(document)
}

fn print_refusal(args: &Args, refusal: &Explanation, system: &System) -> anyhow::Result<()> {
    if args.lock.lock.is_some() && !refusal.fixes.is_empty() {
        output::notice(
            "add --lock to any command that follows, to plan it from the lock's sources and base",
        );
    }
    let page = || {
        let mut page = Page::new();
        text::refusal(&mut page, refusal, &args.system);
        gaps::text(&mut page, system);
        page
    };
    // Standard output may be on its way into a file that apt reads, or into a shell, which must
    // fail as well. So the explanation goes to standard error.
    let print_instead = |result| {
        output::notice(console::strip_ansi_codes(page().text().trim_end()));
        output::print(result)
    };
    match args.format {
        Format::Text => page().print(),
        Format::Json => {
            output::print_json(gaps::json(json::refusal(refusal, &args.system), system))
        }
        Format::Dot => output::print(&dot::refusal(refusal)),
        Format::Pins => print_instead(""),
        Format::Apt => print_instead("false\n"),
        Format::Dockerfile => print_instead("RUN false\n"),
    }
}
