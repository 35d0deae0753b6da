//! Which versions of one package go with which of another.

use gpusolve_archive::Pattern;
use gpusolve_archive::apt::System;
use rayon::prelude::*;

use super::solve::solve;
use crate::error::Error;
use crate::facts::Facts;
use crate::report::{Member, member};
use crate::request::{Action, Request, Wish};
use crate::rules::{Aim, Goal, Problem};
use crate::search::Found;
use crate::universe::{Span, Universe};
use crate::validate::breaches;

/// The cells are split into this many shares, each of which reads the packages that it needs anew.
const SHARES: usize = 16;
const SMALLEST_SHARE: usize = 32;

/// How two versions get along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// They install together, and an audit of the result finds no broken GPU rule.
    Fits,
    /// They install together, and the best plan for them breaks a GPU rule.
    Mismatched,
    /// No plan has both.
    Impossible,
}

/// The result of [`matrix`]. Versions that behave alike share a row or a column.
#[derive(Debug)]
pub struct Matrix {
    /// The versions in each row, by name and then lowest first.
    pub rows: Vec<Vec<Member>>,
    /// The versions in each column.
    pub columns: Vec<Vec<Member>>,
    /// By row, then by column.
    pub cells: Vec<Vec<Fit>>,
}

/// Solves `base` with each version of `rows` and each of `columns`. Both are written as in a
/// request, and their names may be globs.
pub fn matrix(
    system: &System,
    facts: &Facts,
    rows: &str,
    columns: &str,
    base: &Request,
) -> Result<Matrix, Error> {
    let mut universe = Universe::new(system, facts)?;
    let (rows, columns) = (
        members(&mut universe, rows)?,
        members(&mut universe, columns)?,
    );
    let pairs = rows
        .iter()
        .flat_map(|row| columns.iter().map(move |column| [row, column]));
    let fits = fits(system, facts, base, &Vec::from_iter(pairs))?;
    let cells = fits.chunks(columns.len()).map(<[Fit]>::to_vec).collect();
    let (rows, cells) = fold(rows, cells);
    let (columns, cells) = fold(columns, transpose(&cells));
    Ok(Matrix {
        rows,
        columns,
        cells: transpose(&cells),
    })
}

/// How each pair gets along.
fn fits(
    system: &System,
    facts: &Facts,
    base: &Request,
    pairs: &[[&Member; 2]],
) -> Result<Vec<Fit>, Error> {
    let shares = pairs
        .par_chunks(pairs.len().div_ceil(SHARES).max(SMALLEST_SHARE))
        .map(|pairs| {
            let mut universe = Universe::new(system, facts)?;
            pairs
                .iter()
                .map(|&pair| fit(&mut universe, base, pair))
                .collect::<Result<Vec<_>, _>>()
        });
    Ok(shares.collect::<Result<Vec<_>, _>>()?.concat())
}

fn members(universe: &mut Universe, text: &str) -> Result<Vec<Member>, Error> {
    let (name, rest) = text.split_at(text.find(['=', '/', '(', ':', ' ']).unwrap_or(text.len()));
    let mut names = vec![name];
    if Pattern::is_glob(name) {
        let glob = Pattern::glob(name);
        names = universe.system.names(|name| glob.matches(name));
        // As versions, so that `cuda-toolkit-12-10` follows `cuda-toolkit-12-9`.
        names.sort_by_key(|name| gpusolve_archive::Version::parse(name).ok());
    }
    let mut members = Vec::new();
    for name in &names {
        let goal = match Goal::resolve(universe, 0, format!("{name}{rest}").parse()?) {
            Err(Error::UnknownName { .. }) if names.len() > 1 => continue,
            other => other?,
        };
        members.extend(
            goal.spans
                .into_iter()
                .flat_map(Span::builds)
                .map(|build| member(universe, build)),
        );
    }
    match members.is_empty() {
        true => Err(Error::Request(format!(
            "no package version matches '{text}'"
        ))),
        false => Ok(members),
    }
}

fn fit(universe: &mut Universe, base: &Request, pair: [&Member; 2]) -> Result<Fit, Error> {
    let wish = |m: &Member| {
        Wish::new(
            &m.label,
            Action::Version(gpusolve_archive::Operator::Exactly, m.version.clone()),
        )
    };
    let request = Request {
        wishes: pair.map(wish).into(),
        no_recommends: true,
        ..base.clone()
    };
    let mut problem = Problem::new(universe, &request, Aim::Best)?;
    Ok(match solve(universe, &mut problem)? {
        Found::Plan(state) if breaches(universe, &request.gpu, &state).is_empty() => Fit::Fits,
        Found::Plan(_) => Fit::Mismatched,
        Found::Contradiction(_) => Fit::Impossible,
    })
}

/// Joins the members of one package whose lines are the same.
fn fold(members: Vec<Member>, lines: Vec<Vec<Fit>>) -> (Vec<Vec<Member>>, Vec<Vec<Fit>>) {
    let mut folded: Vec<(Vec<Member>, Vec<Fit>)> = Vec::new();
    for (member, line) in members.into_iter().zip(lines) {
        match folded
            .iter_mut()
            .find(|(group, own)| group[0].label == member.label && *own == line)
        {
            Some((group, _)) => group.push(member),
            None => folded.push((vec![member], line)),
        }
    }
    folded.into_iter().unzip()
}

fn transpose(cells: &[Vec<Fit>]) -> Vec<Vec<Fit>> {
    (0..cells[0].len())
        .map(|column| cells.iter().map(|row| row[column]).collect())
        .collect()
}
