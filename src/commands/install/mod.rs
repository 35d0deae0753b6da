//! `gpusolve install`: plans, asks, downloads, and has apt carry the plan out.

mod report;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use gpusolve_archive::Document;
use gpusolve_archive::apt::{Inputs, System};
use gpusolve_hasher::Hasher;
use gpusolve_host::apt::install::{Console, Job, Journal, Machine, Session, Supply, Waiting};
use gpusolve_mirror::{Address, Downloader, Failure, Lock};
use gpusolve_solver::{Outcome, Planner, Request};

use super::Answer;
use crate::help::{self, OUTPUT};
use crate::network::{self, ConnectionOptions};
use crate::options::{Format, VerboseOption};
use crate::planning::{self, RequestOptions, Requested, SystemOptions, Timeout};
use crate::{hashing, output};
use report::Report;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sudo gpusolve install --detect @driver @toolkit @cudnn      for this machine's cards
  sudo gpusolve install --upgrade                             stays in each GPU series
  sudo gpusolve install --lock gpu.lock --yes                 needs no apt source
  sudo gpusolve install --lock gpu.lock --pool debs --yes     needs no network

It shows the plan, asks, verifies each file, and has apt install exactly those. If it fails or is
killed, running it again finishes the job.")]
#[command(mut_arg("root", |it| it.help("Install in the system under DIR, with its own apt")))]
#[command(mut_args(help::hide(&["status"])))]
pub struct Args {
    /// What to install or remove, as for 'gpusolve plan'
    #[arg(value_name = "REQUEST", conflicts_with = "lock")]
    words: Vec<Requested>,

    /// Install the packages of this lock, which is never written
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    /// Take every file from this pool, and use no network
    #[arg(long, value_name = "DIR", requires = "lock", conflicts_with = "from")]
    pool: Option<PathBuf>,

    /// A repository to try before each package's own, such as a mirror; repeatable
    #[arg(long, value_name = "URL")]
    from: Vec<String>,

    /// Go ahead without asking
    #[arg(short, long)]
    yes: bool,

    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// How long to wait for another program to release dpkg's lock
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    wait: u64,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    request: RequestOptions,

    #[command(flatten)]
    system: SystemOptions,

    #[command(flatten)]
    limit: ConnectionOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,

    #[command(flatten)]
    detail: VerboseOption,
}

pub fn run(mut args: Args) -> anyhow::Result<Answer> {
    ensure!(
        args.system.inputs().status.is_none(),
        "install plans for what is really installed, so it takes no --status"
    );
    let console = Console {
        is_interactive: io::stdin().is_terminal(),
        reserves_stdout: args.format == Format::Json,
    };
    let machine = Machine::open(args.system.root.as_deref(), console)?;
    // Here --index and --repo add to this machine, as they do for other commands under `--root /`.
    if !args.system.is_this_machine() {
        args.system.root.get_or_insert("/".into());
    }
    let mirrors = network::mirrors(&args.from)?;
    let lock = args
        .lock
        .as_ref()
        .map(|it| Lock::read(&Document::open(it)?))
        .transpose()?;
    let may_change = !args.dry_run && (args.yes || console.is_interactive);
    let begin = || Session::begin(&machine, Duration::from_secs(args.wait), &announce_wait);
    let session = may_change.then(begin).transpose()?;

    let (system, request, inputs) = problem(&mut args, &machine, lock.as_ref())?;
    let earlier = Journal::read(&machine)?;
    let resumed = earlier
        .as_ref()
        .map(|it| it.resume(&request, &system))
        .transpose()?;
    if earlier.is_some() {
        output::notice("an earlier install did not finish; this one completes it");
    }
    let facts = planning::facts(&args.system.gpu_facts)?;
    let mut planner = Planner::new(&system, &facts)?;
    let mut plan = match args
        .timeout
        .plan(&mut planner, resumed.as_ref().unwrap_or(&request))?
    {
        Outcome::Plan(plan) => plan,
        Outcome::Refusal(mut refusal) => {
            // A fix is a `plan` command, which would not read the lock.
            refusal.fixes.retain(|_| lock.is_none());
            return Report::of_refusal(&args, &refusal, &system)?.finish(Answer::No);
        }
    };
    if let Some(lock) = &lock {
        lock.adjust(&mut plan, &system);
    }
    let job = Job::new(&plan, &request, &system, &inputs, &facts, earlier)?;
    let report = Report::of_plan(&args, &plan, &system, !job.is_empty())?;
    if let Err(unproven) = args.timeout.require_proof(&plan) {
        return report.finish(Answer::No).and(Err(unproven));
    }
    let Some(session) = session.filter(|_| !job.is_empty()) else {
        report.finish(Answer::Yes)?;
        ensure!(
            may_change || args.dry_run,
            "there is no terminal to ask on; give --yes or --dry-run"
        );
        return Ok(Answer::Yes);
    };
    if !args.yes && !report.is_confirmed()? {
        return report.finish(Answer::No);
    }
    match &download(&args, &system, &mirrors, &session, &job)?[..] {
        [] => report.finish_with_outcome(&session.run(&job)?),
        failures => report.finish_with_failures(failures),
    }
}

fn announce_wait(waiting: Waiting) {
    match waiting {
        Waiting::Session => output::notice("waiting for another install to end"),
        Waiting::Lock(path) => output::notice(format_args!("waiting for {}", path.display())),
    }
}

/// Reads the machine and its sources, or the lock in their place. Returns that system, the request,
/// and the inputs that the system was read from.
fn problem(
    args: &mut Args,
    machine: &Machine,
    lock: Option<&Lock>,
) -> anyhow::Result<(System, Request, Inputs)> {
    let wishes = args.system.wishes(&args.words)?;
    let given = args.request.request_on(&wishes, &args.system);
    let mut inputs = Inputs {
        base: machine.base(),
        ..args.system.inputs()
    };
    let Some((lock, path)) = lock.zip(args.lock.as_ref()) else {
        planning::require_something(&given)?;
        let system = args.system.load_inputs(&inputs)?;
        SystemOptions::require_lists(&system, &given)?;
        return Ok((system, given, inputs));
    };
    let names_sources = args.system.names_sources();
    let names_pins = !inputs.preferences.is_empty() || inputs.target_release.is_some();
    // Only these three options can go with a lock, since they do not change what it installs.
    let rest = Request {
        unhold: Vec::new(),
        no_remove: false,
        fix_broken: false,
        ..given.clone()
    };
    if names_sources || names_pins || rest != Request::default() {
        bail!(
            "a lock is installed as it is; to change its request or sources, use 'gpusolve plan --lock'"
        );
    }
    let (system, mut request) = machine.with_lock(lock, path, &mut inputs)?;
    request.unhold.extend(given.unhold);
    request.no_remove |= given.no_remove;
    Ok((system, request, inputs))
}

fn download(
    args: &Args,
    system: &System,
    mirrors: &[Address],
    session: &Session,
    job: &Job,
) -> anyhow::Result<Vec<Failure>> {
    let pool = args.pool.as_ref().map(|pool| {
        let folder = pool
            .canonicalize()
            .with_context(|| pool.display().to_string())?;
        network::address("--pool", &folder.to_string_lossy())
    });
    let pool = pool.transpose()?;
    let roots = args.system.repositories.roots(system.native())?;
    let supply = match (&pool, &args.lock) {
        (Some(pool), _) => Supply::Pool(pool),
        (None, Some(_)) => Supply::OrSnapshots(mirrors),
        (None, None) => Supply::Repositories {
            mirrors,
            roots: &roots,
        },
    };
    let client = args.system.repositories.client();
    Ok(hashing::with_bar(|progress| {
        let downloader = Downloader {
            client: &client,
            connections: args.limit.connections,
            store: None,
            progress,
        };
        session.download(job, &supply, &downloader, &Hasher::default())
    })??)
}
