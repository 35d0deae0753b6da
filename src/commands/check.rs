//! `gpusolve check`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::bail;
use console::Style;
use gpusolve_archive::apt::{Inputs, System};
use gpusolve_solver::{Broken, check_and_leak};
use serde_json::{Value, json};

use super::Answer;
use crate::help::{self, OUTPUT};
use crate::options::Format;
use crate::output::{self, count, thousands};
use crate::planning::{Requested, SystemOptions, Timeout};
use crate::render::{self, Page, gaps};
use crate::wording::Explanation;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve check --index Packages --background debian.Packages.xz
  gpusolve check --index Packages --root /       with this machine's lists as the background
  gpusolve check tensorrt ./driver.deb

A version passes if it can be installed beside the Essential packages. What is installed, pins and
GPU rules play no part.")]
#[command(mut_args(help::hide(&["status", "preferences", "target-release", "gpu-facts"])))]
pub struct Args {
    /// Check only these packages, in any form of a request
    #[arg(value_name = "PACKAGE")]
    packages: Vec<Requested>,

    /// An index that meets dependencies and is not itself checked; repeatable
    #[arg(long, value_name = "PATH")]
    background: Vec<PathBuf>,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    system: SystemOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,
}

pub fn run(mut args: Args) -> anyhow::Result<Answer> {
    let packages = args.system.wishes(&args.packages)?;
    let system = args.system.load_inputs(&Inputs {
        background: args.background.clone(),
        lists_only: true,
        ..args.system.inputs()
    })?;
    let checked = args.timeout.run(|| check_and_leak(&system, &packages))?;
    if system.lists().is_empty() {
        bail!("there is no index to check; run 'apt update', or give --index or --repo");
    }
    if checked.count == 0 {
        bail!(
            "there is nothing to check for {}; see --arch",
            system.architectures().join(" and ")
        );
    }
    let explain = |broken: &Broken| {
        let foreign = system
            .own_arch(&broken.arch)
            .filter(|&arch| arch != system.native());
        let arch = foreign.map(|arch| format!(":{arch}")).unwrap_or_default();
        let headline = format!(
            "{}{arch} {} cannot be installed.",
            broken.name, broken.version
        );
        Explanation {
            headline,
            ..(&*broken.refusal).into()
        }
    };
    let broken: Vec<_> = checked
        .broken
        .iter()
        .map(|broken| (broken, explain(broken)))
        .collect();
    match args.format {
        Format::Text => text(&system, checked.count, broken).print()?,
        Format::Json => {
            let broken = broken.iter().map(|(Broken { name, version, arch, .. }, refusal)| {
                let explanation = render::json::explanation(refusal);
                json!({"name": name, "version": version, "arch": arch, "explanation": explanation, "cause": refusal.cause})
            });
            let document = json!({"checked": checked.count, "broken": Value::from_iter(broken)});
            output::print_json(gaps::json(document, &system))?;
        }
    }
    Ok(checked.broken.is_empty().into())
}

/// Packages that share a cause stand together, the largest group first. Within a group, no
/// line of reasoning is said twice.
fn text(system: &System, checked: usize, mut broken: Vec<(&Broken, Explanation)>) -> Page {
    broken.sort_by(|a, b| a.1.cause.cmp(&b.1.cause));
    let mut groups: Vec<_> = broken.chunk_by(|a, b| a.1.cause == b.1.cause).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut page = Page::new();
    for group in &groups {
        page.heading(
            &format!(
                "{} This breaks {}:",
                group[0].1.cause,
                count(group.len(), "version")
            ),
            Style::new(),
        );
        let mut told = HashSet::new();
        for alike in group.chunk_by(|a, b| a.1.lines == b.1.lines) {
            for (
                Broken {
                    name,
                    version,
                    arch,
                    ..
                },
                _,
            ) in alike
            {
                page.line(2, &format!("{name} {version} ({arch})"));
            }
            for line in alike[0].1.lines.iter().filter(|&line| told.insert(line)) {
                page.styled(4, line, &Style::new().dim());
            }
        }
    }
    gaps::text(&mut page, system);
    page.gap();
    let verdict = match broken.len() {
        0 => "all can be installed".into(),
        number => format!(
            "{} cannot be installed, from {}",
            thousands(number as u64),
            count(groups.len(), "cause")
        ),
    };
    page.line(
        0,
        &format!("Checked {}: {verdict}.", count(checked, "package version")),
    );
    page
}
