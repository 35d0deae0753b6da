//! `gpusolve matrix`

use gpusolve_solver::{Fit, Matrix, Member, matrix};
use serde_json::{Value, json};

use super::Answer;
use crate::help::OUTPUT;
use crate::options::Format;
use crate::output;
use crate::planning::{StackOptions, SystemOptions, Timeout};
use crate::render::{Page, gaps};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve matrix libcudnn8 'cuda-toolkit-1?-?'
  gpusolve matrix 'libnccl2=2.2*' 'cuda-toolkit-12-*' --format json

Each cell is a plan of its own. The exit status is 0 if any pair fits.")]
pub struct Args {
    /// The packages of the rows, as in a request; the name may be a glob
    a: String,

    /// The packages of the columns
    b: String,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    stack: StackOptions,

    #[command(flatten)]
    system: SystemOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let base = args.stack.request_on(&args.system);
    let (system, facts) = args.system.load()?;
    let grid = args
        .timeout
        .run(|| matrix(&system, &facts, &args.a, &args.b, &base))?;
    match args.format {
        Format::Text => {
            let mut page = text(&grid);
            gaps::text(&mut page, &system);
            page.print()?;
        }
        Format::Json => output::print_json(gaps::json(document(&grid), &system))?,
    }
    Ok(grid
        .cells
        .iter()
        .flatten()
        .any(|&fit| fit == Fit::Fits)
        .into())
}

fn document(grid: &Matrix) -> Value {
    let groups = |groups: &[Vec<Member>]| {
        Value::from_iter(groups.iter().map(|group| {
            json!({"name": group[0].label, "versions": Value::from_iter(group.iter().map(|member| &member.version[..]))})
        }))
    };
    let word = |fit: &Fit| match fit {
        Fit::Fits => "fits",
        Fit::Mismatched => "mismatched",
        Fit::Impossible => "impossible",
    };
    let cells = Value::from_iter(
        grid.cells
            .iter()
            .map(|row| Value::from_iter(row.iter().map(word))),
    );
    json!({"rows": groups(&grid.rows), "columns": groups(&grid.columns), "cells": cells})
}

fn versions(group: &[Member]) -> String {
    match group {
        [first, _, .., last] => {
            let all = last.position - first.position + 1;
            let share = if group.len() < all {
                format!(" of {all}")
            } else {
                String::new()
            };
            format!(
                "{} … {} ({}{share})",
                first.version,
                last.version,
                group.len()
            )
        }
        _ => Vec::from_iter(group.iter().map(|member| &member.version[..])).join(", "),
    }
}

/// Columns are numbered, and named below the grid, since their names would never fit above it.
fn text(grid: &Matrix) -> Page {
    let mut page = Page::new();
    let mark = |fit: &Fit| match fit {
        Fit::Fits => "✓",
        Fit::Mismatched => "~",
        Fit::Impossible => "✗",
    };
    let numbers: Vec<_> = (1..=grid.columns.len())
        .map(|number| number.to_string())
        .collect();
    let labels = grid
        .rows
        .iter()
        .map(|group| format!("{} {}", group[0].label, versions(group)));
    let labels: Vec<_> = labels.collect();
    let widest = labels
        .iter()
        .map(|label| label.chars().count())
        .max()
        .unwrap_or(0);
    let fitting = page.width().map_or(usize::MAX, |width| {
        (width.saturating_sub(widest + 2) / 4).max(4)
    });
    for start in (0..numbers.len()).step_by(fitting) {
        let header: Vec<_> = [""]
            .into_iter()
            .chain(numbers[start..].iter().take(fitting).map(String::as_str))
            .collect();
        let row = |(label, cells): (&String, &Vec<Fit>)| {
            [label.clone()]
                .into_iter()
                .chain(
                    cells[start..]
                        .iter()
                        .take(fitting)
                        .map(|fit| mark(fit).into()),
                )
                .collect()
        };
        page.table(
            &header,
            &Vec::from_iter(labels.iter().zip(&grid.cells).map(row)),
            1,
        );
        page.gap();
    }
    for (number, group) in numbers.iter().zip(&grid.columns) {
        page.line(
            2,
            &format!("{number:>2}  {} {}", group[0].label, versions(group)),
        );
    }
    page.gap();
    page.line(
        0,
        "✓ fits   ~ installs, but is mismatched at run time   ✗ cannot be installed",
    );
    page
}
