//! A formula, and single choices under it.

use std::time::Instant;

use varisat::Lit;

use super::dead_ends::DeadEnds;
use super::oracle;
use super::trail::Trail;

/// The clauses cannot all hold.
pub(crate) struct Unsatisfiable;

/// A formula, and the choices made under it.
#[derive(Default)]
pub(crate) struct Engine {
    pub(super) trail: Trail,
    pub(super) learned_clauses: Vec<Vec<Lit>>,
    pub(super) dead_ends: DeadEnds,
    unranked_clauses: usize,
    pub(super) deadline: Option<Instant>,
    pub(super) has_asked_varisat: bool,
    pub(super) has_guessed: bool,
}

impl Engine {
    /// After the deadline, what a short search cannot satisfy is taken to be unsatisfiable.
    pub(crate) fn until(deadline: Option<Instant>) -> Self {
        Self {
            deadline,
            ..Self::default()
        }
    }

    /// Whether that has happened. Models are still right then, but refutations may be wrong.
    pub(crate) fn has_guessed(&self) -> bool {
        self.has_guessed
    }

    pub(crate) fn new_lit(&mut self) -> Lit {
        self.trail.new_lit()
    }

    /// Adds a clause, and takes back all choices.
    pub(crate) fn add(&mut self, clause: &[Lit]) {
        self.trail.add(clause);
    }

    /// The value that the choices so far give to `lit`.
    #[inline]
    pub(crate) fn value(&self, lit: Lit) -> Option<bool> {
        self.trail.value(lit)
    }

    /// Makes `lit` true if it can be, else false, and says which.
    ///
    /// If it can be neither, an earlier choice was wrong. That is noted as a clause for the next
    /// run, and this run goes on, so that one run finds all wrong choices that are independent.
    pub(crate) fn choose(&mut self, lit: Lit) -> bool {
        loop {
            if let Some(value) = self.value(lit) {
                return value;
            }
            if self.dead_ends.rule_out(lit) {
                return false;
            }
            let depth = self.trail.depth();
            self.trail.open_level();
            if self.trail.decide(lit) {
                return true;
            }
            let learned = self.trail.learn();
            self.trail.undo_to(depth);
            self.trail.open_level();
            if !self.trail.assert(&learned) {
                let blamed = self.blame_conflict();
                self.trail.undo_to(depth);
                self.dead_ends.note(lit, &blamed);
                self.learned_clauses.push(blamed);
            }
        }
    }

    /// The clause that forbids the decisions behind the last conflict.
    pub(super) fn blame_conflict(&mut self) -> Vec<Lit> {
        let conflict = self.trail.clause(self.trail.conflict).to_vec();
        self.trail.blame(&conflict)
    }

    /// Whether propagation alone has found the clauses contradictory.
    pub(crate) fn is_broken(&self) -> bool {
        self.trail.is_broken()
    }

    /// Says that the clauses from here on only rank the models of those so far.
    pub(crate) fn begin_ranking(&mut self) {
        self.unranked_clauses = self.trail.clause_count();
    }

    /// Whether varisat finds that the clauses before the ranking hold with the values chosen so far.
    pub(crate) fn certifies_choices(&self) -> bool {
        oracle::accepts_values(&self.trail, self.unranked_clauses)
    }

    /// Whether varisat finds that `assumptions` cannot hold together, or has no time to say otherwise.
    pub(crate) fn certifies_core(&self, assumptions: &[Lit]) -> bool {
        // What our own search has refuted is not worth a thread.
        let deadline = self.deadline.filter(|_| self.has_asked_varisat);
        self.is_broken()
            || !matches!(
                oracle::solve(&self.trail, assumptions, deadline),
                Some(Ok(_))
            )
    }
}
