//! The one place that calls varisat.

use std::sync::mpsc;
use std::time::Instant;

use varisat::{CnfFormula, ExtendFormula, Lit, Solver, Var};

use super::trail::Trail;

const INFALLIBLE: &str = "varisat fails only when it writes a proof";

/// Literals of a model, or some assumptions that cannot hold together.
pub(super) type Verdict = Result<Vec<Lit>, Vec<Lit>>;

/// varisat's verdict on all clauses under `assumptions`, unless the deadline comes first.
pub(super) fn solve(
    trail: &Trail,
    assumptions: &[Lit],
    deadline: Option<Instant>,
) -> Option<Verdict> {
    if let Some(&false_one) = assumptions.iter().find(|&&lit| trail.is_fixed(!lit)) {
        return Some(Err(vec![false_one]));
    }
    let open = assumptions
        .iter()
        .copied()
        .filter(|&lit| !trail.is_fixed(lit));
    Question::new(trail, trail.clause_count()).solve(&Vec::from_iter(open), deadline)
}

/// Whether varisat finds that the first `count` clauses hold with the values that `trail` has.
pub(super) fn accepts_values(trail: &Trail, count: usize) -> bool {
    let question = Question::new(trail, count);
    let mut solver = Solver::new();
    // With the values first, varisat checks each clause as it comes, and need not store it.
    for (number, variable) in question.variables.iter().enumerate() {
        if let Some(value) = trail.value(variable.positive()) {
            solver.add_clause(&[Lit::from_index(number, value)]);
        }
    }
    solver.add_formula(&question.formula);
    solver.solve().expect(INFALLIBLE)
}

/// Clauses, without the variables that are fixed. Most versions are ruled out from the start, and
/// varisat takes time for each variable up to the highest. So the others are numbered anew.
struct Question {
    formula: CnfFormula,
    /// The new number of each variable, and the other way round.
    numbers: Vec<Option<u32>>,
    variables: Vec<Var>,
}

impl Question {
    /// The first `count` clauses.
    fn new(trail: &Trail, count: usize) -> Self {
        let mut question = Self {
            formula: CnfFormula::new(),
            numbers: vec![None; trail.variable_count()],
            variables: Vec::new(),
        };
        let mut open = Vec::new();
        for clause in trail.given_clauses(count) {
            if !clause.iter().any(|&lit| trail.is_fixed(lit)) {
                let lits = clause.iter().filter(|&&lit| !trail.is_fixed(!lit));
                open.clear();
                open.extend(lits.map(|&lit| question.renumber(lit)));
                question.formula.add_clause(&open);
            }
        }
        question
    }

    fn renumber(&mut self, lit: Lit) -> Lit {
        let number = self.numbers[lit.index()].get_or_insert_with(|| {
            self.variables.push(lit.var());
            self.variables.len() as u32 - 1
        });
        Lit::from_index(*number as usize, lit.is_positive())
    }

    /// Each question has a solver of its own: in varisat 0.2.2, a failed call leaves marks behind, and
    /// a later core may then lack a member.
    fn solve(mut self, assumptions: &[Lit], deadline: Option<Instant>) -> Option<Verdict> {
        let assumptions: Vec<_> = assumptions.iter().map(|&lit| self.renumber(lit)).collect();
        let run = move || {
            let mut solver = Solver::new();
            solver.add_formula(&self.formula);
            solver.assume(&assumptions);
            solver.solve().expect(INFALLIBLE);
            let own = |lit: &Lit| self.variables[lit.index()].lit(lit.is_positive());
            match solver.failed_core() {
                Some(core) => Err(core.iter().map(own).collect()),
                None => Ok(solver.model().iter().flatten().map(own).collect()),
            }
        };
        let Some(deadline) = deadline else {
            return Some(run());
        };
        // varisat cannot be interrupted, so it gets a thread that can be left behind.
        let patience = deadline.checked_duration_since(Instant::now())?;
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(run()));
        receiver.recv_timeout(patience).ok()
    }
}
