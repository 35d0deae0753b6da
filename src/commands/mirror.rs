//! `gpusolve mirror`: a pool from which each package that a pattern matches can be installed.

use anyhow::ensure;
use console::Style;
use gpusolve_archive::Index;
use gpusolve_archive::apt::{Base, System};
use gpusolve_mirror::{Fit, Match, Selector, Slice, Slicer};
use gpusolve_solver::{Refusal, Request};
use indicatif::ProgressStyle;
use serde_json::{Value, json};

use super::Answer;
use super::pool::PoolOptions;
use crate::help::OUTPUT;
use crate::options::{Format, VerboseOption};
use crate::planning::{StackOptions, SystemOptions, Timeout};
use crate::render::{self, Page, gaps};
use crate::wording::Explanation;
use crate::{hashing, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve mirror 'nvidia-*' 'libcu*' --dry-run             how large it would be
  gpusolve mirror @driver @toolkit --gpu H100 --pool debs   from this machine's apt sources
  gpusolve mirror 'libnccl*' --cuda 12.4 --all-versions --status node.status --pool debs \\
      --repo 'https://example.com/cuda ./' --keyring vendor.asc --sign ops@example.com --prune

Each match is planned by itself, within --timeout, so matches that conflict all go in. The pool is
for machines that have the packages of --status installed, or without that, none.")]
#[command(mut_arg("status", |it| it.help("dpkg's status file on the machines that will install from the pool")))]
#[command(mut_arg("root", |it| it.help("Take the sources and pins from the apt under DIR. Beside --index or --repo, this \
     machine's are read only with --root /")))]
pub struct Args {
    /// A name, a glob such as 'libcu*', or a role such as @driver; with :ARCH, =VERSION or /SUITE
    /// as in a request
    #[arg(value_name = "PATTERN", required = true)]
    patterns: Vec<Selector>,

    /// Take every version of a match that fits the GPU options, and not only the best
    #[arg(long)]
    all_versions: bool,

    /// Also take recommended packages
    #[arg(long)]
    recommends: bool,

    /// Leave out recommended packages, which is the default here
    #[arg(long, alias = "no-install-recommends", overrides_with = "recommends")]
    no_recommends: bool,

    #[command(flatten)]
    pool: PoolOptions,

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

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let (mirrors, repositories) = (args.pool.mirrors()?, &args.system.repositories);
    let (system, facts) = (load(&args)?, args.system.facts()?);
    let request = Request {
        no_recommends: !args.recommends,
        ..args.stack.request_on(&args.system)
    };
    let bar = hashing::bar(0);
    bar.set_style(ProgressStyle::with_template(
        "{wide_bar} {pos} of {len} solved",
    )?);
    let slicer = Slicer {
        system: &system,
        facts: &facts,
        request: &request,
        all_versions: args.all_versions,
        search: &|count, search| {
            bar.set_length(count as u64);
            args.timeout.run(search);
            bar.inc(1);
        },
    };
    let slice = slicer.cut(&args.patterns);
    bar.finish_and_clear();
    let slice = slice?;

    let wanted = slice.wanted(&mirrors, &repositories.roots(system.native())?)?;
    let [installable, _, broken] = counts(&slice).map(|(_, count)| count);
    // With nothing to take, pruning would empty the pool.
    let fill = || (args.pool).fill(&wanted, &repositories.client(), args.system.inputs().cache);
    let report = (installable > 0).then(fill).transpose()?;
    match args.format {
        Format::Text => {
            let mut page = Page::new();
            write_matches(&mut page, &slice);
            if let Some(report) = &report {
                report.write_files(&mut page, args.detail.verbose);
            }
            gaps::text(&mut page, &system);
            page.gap();
            page.line(0, &summary(&slice));
            report.iter().for_each(|it| it.write_summary(&mut page));
            page.print()?;
        }
        Format::Json => {
            let mut document = report.as_ref().map_or(json!({}), |it| it.json());
            document["matches"] = slice.matches.iter().map(json).collect();
            output::print_json(gaps::json(document, &system))?;
        }
    }
    let filled = report.map(|it| it.conclude()).transpose()?;
    Ok((filled == Some(true) && broken == 0).into())
}

/// The sources, with only `--status` installed: the pool is for other machines than this one.
fn load(args: &Args) -> anyhow::Result<System> {
    ensure!(
        args.system.arches().len() <= 1,
        "mirror takes one --arch; run it once for each, with the same --pool and no --prune"
    );
    let mut inputs = args.system.inputs();
    let has_sources = !inputs.indexes.is_empty() || !args.system.repositories.is_empty();
    if matches!(inputs.base, Base::Empty) && !has_sources {
        inputs.base = Base::Machine;
    }
    let mut system = args.system.load_inputs(&inputs)?;
    if inputs.status.is_none() {
        system.set_status(Index::from_bytes("status".into(), Vec::new(), None)?)?;
    }
    (system.running_kernel, system.install_recommends) = (None, true);
    ensure!(
        system.inventory.has_relations(),
        "--status must be dpkg's status file here, since a list of packages has no relations"
    );
    ensure!(
        !args.pool.prune || system.gaps.missing_lists.is_empty(),
        "--prune would delete the packages of the sources that have no list; run 'apt update'"
    );
    Ok(system)
}

fn status<'a>(fit: &'a Fit) -> (&'static str, Option<&'a Refusal>) {
    match fit {
        Fit::Installable(_) => ("installable", None),
        Fit::Unsuited(refusal) => ("unsuited", Some(refusal)),
        Fit::Broken(refusal) => ("broken", Some(refusal)),
    }
}

fn counts(slice: &Slice) -> [(&'static str, usize); 3] {
    ["installable", "unsuited", "broken"].map(|name| {
        let matches = slice.matches.iter();
        (name, matches.filter(|it| status(&it.fit).0 == name).count())
    })
}

fn summary(slice: &Slice) -> String {
    let matched = output::thousands(slice.matches.len() as u64);
    format!("{matched} matched: {}.", output::tally(counts(slice)))
}

/// Lists the matches that are left out: with the cause if the GPU options exclude them, and with the
/// whole reasoning if they cannot be installed at all.
fn write_matches(page: &mut Page, slice: &Slice) {
    for Match { wish, fit } in &slice.matches {
        match fit {
            Fit::Installable(_) => {}
            Fit::Unsuited(refusal) => {
                let line = format!("{wish}: {}", Explanation::from(&**refusal).cause);
                page.status(status(fit).0, Style::new().yellow(), &line);
            }
            Fit::Broken(refusal) => {
                page.status(status(fit).0, Style::new().red(), &wish.to_string());
                (Explanation::from(&**refusal).lines.iter())
                    .for_each(|line| page.styled(16, line, &Style::new().dim()));
            }
        }
    }
}

fn json(Match { wish, fit }: &Match) -> Value {
    let (status, refusal) = status(fit);
    let chosen = match fit {
        Fit::Installable(closure) => &closure.chosen[..],
        _ => &[],
    };
    json!({
        "request": wish.to_string(),
        "status": status,
        "packages": Value::from_iter(chosen.iter().map(ToString::to_string)),
        "explanation": refusal.map(|it| render::json::explanation(&it.into())),
    })
}
