//! The one place that calls varisat.

use std::sync::mpsc;
use std::time::Instant;

use varisat::{CnfFormula, ExtendFormula, Lit, Solver};

use super::trail::Trail;

/// Literals of a model, or some assumptions that cannot hold together.
pub(super) type Verdict = Result<Vec<Lit>, Vec<Lit>>;

/// varisat's verdict on the clauses under `assumptions`, unless the deadline comes first.
///
/// Each call has a solver of its own: in varisat 0.2.2, a failed call leaves marks behind, and a
/// later core may then lack a member.
pub(super) fn solve(
    trail: &Trail,
    assumptions: &[Lit],
    deadline: Option<Instant>,
) -> Option<Verdict> {
    if let Some(&false_one) = assumptions.iter().find(|&&lit| trail.is_fixed(!lit)) {
        return Some(Err(vec![false_one]));
    }
    let patience = match deadline {
        Some(deadline) => Some(deadline.checked_duration_since(Instant::now())?),
        None => None,
    };
    // Most versions are ruled out from the start. They would only burden varisat, which takes time for
    // each variable up to the highest. So the others are numbered anew.
    let (mut numbers, mut variables) = (vec![None; trail.variable_count()], Vec::new());
    let mut renumber = |lit: &Lit| {
        let number = numbers[lit.index()].get_or_insert_with(|| {
            variables.push(lit.var());
            variables.len() as u32 - 1
        });
        Lit::from_index(*number as usize, lit.is_positive())
    };
    let (mut formula, mut open) = (CnfFormula::new(), Vec::new());
    for clause in trail.given_clauses() {
        if !clause.iter().any(|&lit| trail.is_fixed(lit)) {
            open.clear();
            open.extend(
                clause
                    .iter()
                    .filter(|&&lit| !trail.is_fixed(!lit))
                    .map(&mut renumber),
            );
            formula.add_clause(&open);
        }
    }
    let assumptions = assumptions.iter().filter(|&&lit| !trail.is_fixed(lit));
    let assumptions: Vec<_> = assumptions.map(renumber).collect();
    let run = move || {
        let mut solver = Solver::new();
        solver.add_formula(&formula);
        solver.assume(&assumptions);
        solver
            .solve()
            .expect("varisat fails only when it writes a proof");
        let own = |lit: &Lit| variables[lit.index()].lit(lit.is_positive());
        match solver.failed_core() {
            Some(core) => Err(core.iter().map(own).collect()),
            None => Ok(solver.model().iter().flatten().map(own).collect()),
        }
    };
    let Some(patience) = patience else {
        return Some(run());
    };
    // varisat cannot be interrupted, so it gets a thread that can be left behind.
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(run()));
    receiver.recv_timeout(patience).ok()
}
