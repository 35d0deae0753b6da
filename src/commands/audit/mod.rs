//! `gpusolve audit`: finds the faults of one system or of a fleet.

mod fleet;
mod report;
mod stack;
mod subject;

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::bail;
use gpusolve_archive::apt::{Inputs, System};
use gpusolve_archive::{Document, Installed};
use gpusolve_host::apt::quote;
use gpusolve_mirror::lock::{Drift, Lock};
use gpusolve_solver::{Facts, Planner, Request};

use super::Answer;
use crate::help::OUTPUT;
use crate::options::{Format, VerboseOption};
use crate::output;
use crate::planning::{self, StackOptions, SystemOptions, Timeout};
use crate::render::findings::{Described, Mend};
use crate::render::{Page, findings, gaps};
use fleet::Fleet;
use report::Report;
use stack::Stack;
use subject::Subject;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve audit --detect                                  this machine, with its cards
  gpusolve audit --status dpkg-l.txt --gpu V100            a pasted list
  gpusolve audit --image app.tar --gpu H100 --driver 535   an image, for a host
  gpusolve audit --status nodes/ --lock gpu.lock           a fleet, with one file for each node

It finds unmet dependencies, driver parts that are out of step, libraries that lack a card, mixed
CUDA majors or ROCm releases, and what the next 'apt upgrade' would break. The exit status is 1 if
it finds anything. Several systems are reported as a fleet, grouped by finding.")]
#[command(mut_arg("status", |it| it.value_name("PATH").help(
    "dpkg's status file; the output of 'dpkg -l', 'dpkg-query -W' or 'apt list --installed'; a \
     folder of such files; or - for standard input. Repeatable"
)))]
pub struct Args {
    /// A container image: an archive from 'docker save', an OCI archive or folder, or - for
    /// standard input; repeatable
    #[arg(long, value_name = "PATH")]
    image: Vec<PathBuf>,

    /// Also report each way in which a system has drifted from this lock
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    stack: StackOptions,

    #[command(flatten)]
    system: SystemOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,

    #[command(flatten)]
    detail: VerboseOption,
}

/// What is the same for every system of one run.
struct Auditor {
    args: Args,
    request: Request,
    facts: Facts,
    lock: Option<(PathBuf, Lock)>,
}

/// How many of a fleet's systems are in memory at a time. A status file takes about 1 MB.
const BATCH: usize = 128;

pub fn run(mut args: Args) -> anyhow::Result<Answer> {
    let statuses = args.system.take_statuses(!args.image.is_empty());
    let sources = subject::sources(&statuses, &args.image)?;
    let arch = args.system.arches().last().cloned();
    let mut batches = (sources.chunks(BATCH)).map(|batch| subject::read(batch, arch.as_ref()));
    // Only reading an archive shows whether it has several images.
    let first = batches.next().unwrap_or_default();
    let is_fleet = first.len() > 1 || statuses.iter().any(|path| path.is_dir());
    let read_lock = |path: PathBuf| Lock::read(&Document::open(&path)?).map(|lock| (path, lock));
    let auditor = Auditor {
        request: args.stack.request_on(&args.system),
        facts: args.system.facts()?,
        lock: args.lock.take().map(read_lock).transpose()?,
        args,
    };
    match is_fleet {
        true => auditor.fleet([first].into_iter().chain(batches)),
        false => auditor.single(first.first()),
    }
}

impl Auditor {
    /// Audits one subject, or else the system that the options name.
    fn single(&self, subject: Option<&Subject>) -> anyhow::Result<Answer> {
        let (system, inputs) = self.load(subject.map(|it| it.installed.clone()).transpose()?)?;
        let (report, stack) = self.audit(&system, &inputs, subject)?;
        match self.args.format {
            Format::Json => output::print_json(gaps::json(report.json(), &system))?,
            Format::Text => {
                let mut page = Page::new();
                findings::write_all(&mut page, &report.findings);
                gaps::text(&mut page, &system);
                let audited = output::count(report.installed, "installed package");
                report::conclude(
                    &mut page,
                    &audited,
                    report.findings.len(),
                    &report.unchecked,
                );
                page.print()?;
            }
        }
        if report.findings.is_empty() && !stack.is_empty() {
            self.remark_on_cards();
        }
        Ok(report.findings.is_empty().into())
    }

    fn fleet(&self, batches: impl Iterator<Item = Vec<Subject>>) -> anyhow::Result<Answer> {
        // The sources are read once for each architecture, which decides what a --repo offers.
        let mut bases = BTreeMap::<Option<String>, (System, Inputs)>::new();
        let mut fleet = Fleet::default();
        for subjects in batches {
            for installed in subjects.iter().flat_map(|subject| &subject.installed) {
                if let Entry::Vacant(entry) = bases.entry(installed.arch.clone()) {
                    entry.insert(self.load(Some(installed.emptied()?))?);
                }
            }
            let audit = |subject: &Subject| {
                let installed = subject.installed.as_ref().map_err(Clone::clone)?;
                let (system, inputs) = &bases[&installed.arch];
                let mut system = system.clone();
                system.set_installed(installed)?;
                self.audit(&system, inputs, Some(subject))
            };
            let results = in_parallel(&subjects, audit);
            for (subject, result) in subjects.into_iter().zip(results) {
                fleet.add(subject.name, result);
            }
        }
        // Where no system could be read, no sources were.
        let none = System::new("all", &[]);
        let base = bases.values().next().map_or(&none, |(base, _)| base);
        fleet.print(self.args.format, self.args.detail.verbose, base)?;
        fleet.answer()
    }

    /// A stack with no finding may still not work on the user's card, which only they can name.
    fn remark_on_cards(&self) {
        if self.args.format == Format::Text && self.request.gpu.all_cards().is_empty() {
            output::remark("to check that the stack supports a card too, give --gpu or --detect");
        }
    }

    fn load(&self, installed: Option<Installed>) -> anyhow::Result<(System, Inputs)> {
        let inputs = Inputs {
            installed,
            ..self.args.system.inputs()
        };
        Ok((self.args.system.load_inputs(&inputs)?, inputs))
    }

    fn audit(
        &self,
        system: &System,
        inputs: &Inputs,
        subject: Option<&Subject>,
    ) -> anyhow::Result<(Report, Stack)> {
        if system.installed_names().is_empty() {
            match subject {
                Some(subject) => bail!("{}: it has no installed package", subject.name),
                None => bail!(
                    "nothing is installed, so there is nothing to audit; give --status, --image or --root"
                ),
            }
        }
        // `plan` can read neither a pasted list nor an image. For those, the suggested command names
        // no system, and is meant to be run on the system itself.
        let status = subject.and_then(|subject| subject.status.as_deref());
        let options = (subject.is_none() || status.is_some()).then_some(&self.args.system);
        let plan_command = |request: &Request| planning::plan_command(options, status, request);
        let mut planner = Planner::new(system, &self.facts)?;
        let found = self.args.timeout.run(|| planner.audit(&self.request))?;
        let described = found
            .iter()
            .map(|finding| findings::describe(finding, system, inputs, &plan_command));
        let drift = self
            .lock
            .as_ref()
            .map(|(path, lock)| drift(path, lock, system))
            .transpose()?;
        let report = Report::new(system, described.chain(drift.flatten()).collect());
        Ok((report, Stack::of(system, &planner)))
    }
}

/// One finding for all the ways in which `system` differs from the lock at `path`, if it does.
fn drift(path: &Path, lock: &Lock, system: &System) -> anyhow::Result<Option<Described>> {
    let mut drifts = lock.drift(system)?;
    drifts
        .retain(|drift| !(system.inventory.is_excerpt() && matches!(drift, Drift::Missing { .. })));
    Ok((!drifts.is_empty()).then(|| Described {
        kind: "drift",
        heading: "Drifted from the lock",
        description: drifts.iter().map(ToString::to_string).collect(),
        symptoms: Vec::new(),
        advice: "To mend it, run this on the system:".into(),
        mend: Mend::Command(format!(
            "gpusolve install --lock {}",
            quote(&path.to_string_lossy())
        )),
    }))
}

/// Runs `work` on each item, and returns the results in order. This uses plain threads, because an
/// audit uses rayon itself: a rayon thread that waits would start on another system, and that time
/// would count against the first system's `--timeout`.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let share = || {
        let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(positions.map_while(|at| Some((at, work(items.get(at)?)))))
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(
            (0..rayon::current_num_threads().min(items.len())).map(|_| scope.spawn(share)),
        );
        let join = |thread: std::thread::ScopedJoinHandle<_>| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().flat_map(join).collect()
    });
    results.sort_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}
