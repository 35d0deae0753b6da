//! Clauses that follow from a conflict.

use varisat::Lit;

use super::trail::{Cause, Trail};

impl Trail {
    /// The clause that forbids the decisions which make all of `lits` false.
    pub(super) fn blame(&mut self, lits: &[Lit]) -> Vec<Lit> {
        let (mut pending, mut blamed) = (lits.to_vec(), Vec::new());
        self.clear_marks();
        while let Some(lit) = pending.pop() {
            if self.level(lit) > 0 && self.mark(lit) {
                match self.cause(lit) {
                    Cause::Decision => blamed.push(lit),
                    Cause::Clause(number) => pending.extend(self.clause(number)),
                }
            }
        }
        blamed
    }

    /// After a conflict on a level with one decision: the clause of the first unique implication
    /// point. Its first literal is the only one of this level, and its second is of the next highest.
    pub(super) fn learn(&mut self) -> Vec<Lit> {
        let (mut learned, mut unresolved) = (Vec::new(), 0);
        let (mut number, mut position) = (self.conflict, self.assigned().len());
        self.clear_marks();
        loop {
            for at in 0..self.clause(number).len() {
                let lit = self.clause(number)[at];
                if self.level(lit) > 0 && self.mark(lit) {
                    match self.level(lit) == self.depth() {
                        true => unresolved += 1,
                        false => learned.push(lit),
                    }
                }
            }
            let earlier = &self.assigned()[..position];
            position = (earlier.iter().rposition(|&lit| self.is_marked(lit)))
                .expect("a conflict has a literal of the last level");
            let lit = self.assigned()[position];
            unresolved -= 1;
            match self.cause(lit) {
                Cause::Clause(cause) if unresolved > 0 => number = cause,
                _ => {
                    learned.sort_by_key(|&lit| std::cmp::Reverse(self.level(lit)));
                    learned.insert(0, !lit);
                    return learned;
                }
            }
        }
    }
}
