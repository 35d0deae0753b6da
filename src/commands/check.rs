//! `gpusolve check`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::bail;
use console::Style;
use gpusolve_archive::apt::Inputs;
use gpusolve_solver::{Broken, Checked, Wish, check};
use serde_json::{Value, json};

use super::Answer;
use crate::options::Format;
use crate::output::{self, count, thousands};
use crate::planning::{SystemOptions, Timeout};
use crate::render::{self, Page};

#[derive(clap::Args)]
#[command(after_help = "\
A version passes if it can be installed beside the Essential packages. What is installed, pins and
GPU rules play no part.

Examples:
  gpusolve check --index Packages --background debian.Packages.xz
  gpusolve check --index Packages --root /       this machine's lists as background
  gpusolve check tensorrt libnccl2")]
pub struct Args {
    /// Check only these packages, in any form of a request
    #[arg(value_name = "PACKAGE")]
    packages: Vec<Wish>,

    /// An index that meets dependencies and is not itself checked; repeatable
    #[arg(long, value_name = "PATH")]
    background: Vec<PathBuf>,

    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    system: SystemOptions,
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let system = args.system.load_inputs(&Inputs {
        background: args.background.clone(),
        lists_only: true,
        ..args.system.inputs()
    })?;
    let checked = args.timeout.run(|| check(&system, &args.packages))?;
    if checked.count == 0 {
        bail!(
            "there is nothing to check for {}; see --arch",
            system.architectures().join(" and ")
        );
    }
    match args.format {
        Format::Text => text(&checked).print()?,
        Format::Json => {
            let broken = checked.broken.iter().map(|Broken { name, version, arch, refusal }| {
                let explanation = render::json::explanation(refusal);
                json!({"name": name, "version": version, "arch": arch, "explanation": explanation, "cause": refusal.cause})
            });
            output::print_json(
                json!({"checked": checked.count, "broken": Value::from_iter(broken)}),
            )?;
        }
    }
    Ok(checked.broken.is_empty().into())
}

/// Packages that share a cause stand together, the largest group first. Within a group, no
/// line of reasoning is said twice.
fn text(checked: &Checked) -> Page {
    let mut broken: Vec<_> = checked.broken.iter().collect();
    broken.sort_by_key(|broken| &broken.refusal.cause);
    let mut groups: Vec<_> = broken
        .chunk_by(|a, b| a.refusal.cause == b.refusal.cause)
        .collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut page = Page::new();
    for group in &groups {
        page.heading(
            &format!(
                "{} This breaks {}:",
                group[0].refusal.cause,
                count(group.len(), "version")
            ),
            Style::new(),
        );
        let mut told = HashSet::new();
        for alike in group.chunk_by(|a, b| a.refusal.lines == b.refusal.lines) {
            for Broken {
                name,
                version,
                arch,
                ..
            } in alike
            {
                page.line(2, &format!("{name} {version} ({arch})"));
            }
            for line in alike[0]
                .refusal
                .lines
                .iter()
                .filter(|&line| told.insert(line))
            {
                page.styled(4, line, &Style::new().dim());
            }
        }
    }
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
        &format!(
            "Checked {}: {verdict}.",
            count(checked.count, "package version")
        ),
    );
    page
}
