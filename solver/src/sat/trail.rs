//! The clauses, and unit propagation over them with two watched literals.

use std::ops::Range;

use varisat::Lit;

/// A clause's number, doubled, plus which of its first two literals is watched.
type Watch = u32;
const END: Watch = Watch::MAX;

/// Why a variable has its value.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Decision,
    Clause(u32),
}

#[derive(Clone, Copy)]
struct Variable {
    cause: Cause,
    /// The level on which it got its value. On level 0, the clauses give it whatever is decided.
    level: u32,
    /// It is marked while this equals the trail's `mark`.
    mark: u32,
}

struct Clause {
    lits: Range<u32>,
    /// For each watched literal, the next watch on it. Linked lists spare a vector per literal.
    next: [Watch; 2],
    is_learned: bool,
}

#[derive(Default)]
pub(super) struct Trail {
    clauses: Vec<Clause>,
    lits: Vec<Lit>,
    /// By literal: its first watch, and whether it is true.
    watches: Vec<Watch>,
    holds: Vec<bool>,
    /// The true literals, in the order in which they became so.
    assigned: Vec<Lit>,
    /// Where each level after level 0 starts in `assigned`.
    levels: Vec<usize>,
    variables: Vec<Variable>,
    mark: u32,
    /// Learned clauses of one literal, which are yet to be put on level 0.
    units: Vec<Lit>,
    /// The clause that the last failed propagation found false.
    pub(super) conflict: u32,
    /// How many times a variable has been given a value.
    pub(super) work: usize,
    broken: bool,
}

impl Trail {
    pub(super) fn variable_count(&self) -> usize {
        self.holds.len() / 2
    }

    pub(super) fn new_lit(&mut self) -> Lit {
        let lit = Lit::from_index(self.variable_count(), true);
        self.holds.extend([false; 2]);
        self.watches.extend([END; 2]);
        self.variables.push(Variable {
            cause: Cause::Decision,
            level: 0,
            mark: 0,
        });
        lit
    }

    #[inline]
    pub(super) fn value(&self, lit: Lit) -> Option<bool> {
        match (self.holds[lit.code()], self.holds[(!lit).code()]) {
            (false, false) => None,
            (holds, _) => Some(holds),
        }
    }

    pub(super) fn is_broken(&self) -> bool {
        self.broken
    }

    /// Whether `lit` is true whatever is decided.
    pub(super) fn is_fixed(&self, lit: Lit) -> bool {
        self.holds[lit.code()] && self.level(lit) == 0
    }

    pub(super) fn level(&self, lit: Lit) -> usize {
        self.variables[lit.index()].level as usize
    }

    pub(super) fn cause(&self, lit: Lit) -> Cause {
        self.variables[lit.index()].cause
    }

    pub(super) fn assigned(&self) -> &[Lit] {
        &self.assigned
    }

    pub(super) fn clear_marks(&mut self) {
        self.mark += 1;
    }

    /// Marks the variable of `lit`, and says whether it was unmarked.
    pub(super) fn mark(&mut self, lit: Lit) -> bool {
        std::mem::replace(&mut self.variables[lit.index()].mark, self.mark) != self.mark
    }

    pub(super) fn is_marked(&self, lit: Lit) -> bool {
        self.variables[lit.index()].mark == self.mark
    }

    pub(super) fn clause_count(&self) -> usize {
        self.clauses.len()
    }

    /// Those of the first `count` clauses that were added, and not learned.
    pub(super) fn given_clauses(&self, count: usize) -> impl Iterator<Item = &[Lit]> {
        (0..count as u32)
            .filter(|&number| !self.clauses[number as usize].is_learned)
            .map(|number| self.clause(number))
    }

    pub(super) fn clause(&self, number: u32) -> &[Lit] {
        let lits = &self.clauses[number as usize].lits;
        &self.lits[lits.start as usize..lits.end as usize]
    }

    /// Adds a clause, and takes back all decisions.
    pub(super) fn add(&mut self, clause: &[Lit]) {
        self.undo_to(0);
        if clause.iter().any(|&lit| self.holds[lit.code()]) {
            return;
        }
        let start = self.lits.len();
        for &lit in clause {
            // The first two are watched, and must differ.
            if !self.holds[(!lit).code()] && self.lits.get(start) != Some(&lit) {
                self.lits.push(lit);
            }
        }
        match self.lits[start..] {
            [] => self.broken = true,
            [only] => {
                self.lits.pop();
                self.broken |= !self.propagate(only, Cause::Decision);
            }
            _ => drop(self.watch(start, false)),
        }
    }

    /// Adds a learned clause of which only the first literal is not false, and makes that true. It
    /// says whether that went without conflict.
    pub(super) fn assert(&mut self, learned: &[Lit]) -> bool {
        let start = self.lits.len();
        self.lits.extend(learned);
        let number = self.watch(start, true);
        if learned.len() == 1 && self.depth() > 0 {
            self.units.push(learned[0]);
        }
        let holds = self.propagate(learned[0], Cause::Clause(number));
        self.broken |= !holds && self.depth() == 0;
        holds
    }

    /// Makes a clause of the literals from `start` on, and returns its number.
    fn watch(&mut self, start: usize, is_learned: bool) -> u32 {
        let (number, mut next) = (self.clauses.len() as u32, [END; 2]);
        if let [first, second, ..] = self.lits[start..] {
            next = [(first, 0), (second, 1)].map(|(lit, slot)| {
                std::mem::replace(&mut self.watches[lit.code()], number * 2 + slot)
            });
        }
        let lits = start as u32..self.lits.len() as u32;
        self.clauses.push(Clause {
            lits,
            next,
            is_learned,
        });
        number
    }

    pub(super) fn open_level(&mut self) {
        self.levels.push(self.assigned.len());
    }

    /// Makes an open literal true on the last level, and says whether that went without conflict.
    pub(super) fn decide(&mut self, lit: Lit) -> bool {
        self.propagate(lit, Cause::Decision)
    }

    pub(super) fn depth(&self) -> usize {
        self.levels.len()
    }

    pub(super) fn decisions(&self) -> Vec<Lit> {
        let start = self.levels.first().copied().unwrap_or(self.assigned.len());
        let is_decision = |&lit: &Lit| matches!(self.cause(lit), Cause::Decision);
        self.assigned[start..]
            .iter()
            .copied()
            .filter(is_decision)
            .collect()
    }

    #[inline]
    pub(super) fn undo_to(&mut self, depth: usize) {
        if let Some(&start) = self.levels.get(depth) {
            self.levels.truncate(depth);
            self.assigned
                .drain(start..)
                .for_each(|lit| self.holds[lit.code()] = false);
        }
    }

    /// Takes back all decisions, and fixes the single literals that were learned under them.
    pub(super) fn restart(&mut self) {
        self.undo_to(0);
        while let Some(unit) = self.units.pop() {
            self.add(&[unit]);
        }
    }

    fn assign(&mut self, lit: Lit, cause: Cause) {
        let variable = &mut self.variables[lit.index()];
        (variable.cause, variable.level) = (cause, self.levels.len() as u32);
        self.holds[lit.code()] = true;
        self.assigned.push(lit);
        self.work += 1;
    }

    fn propagate(&mut self, first: Lit, cause: Cause) -> bool {
        let mut done = self.assigned.len();
        self.assign(first, cause);
        while let Some(&lit) = self.assigned.get(done) {
            done += 1;
            if !self.visit_watches(!lit) {
                return false;
            }
        }
        true
    }

    /// Moves each watch off a literal that has become false, or draws the consequence.
    fn visit_watches(&mut self, failed: Lit) -> bool {
        let mut previous = END;
        let mut watch = self.watches[failed.code()];
        while watch != END {
            let (number, slot) = (watch as usize / 2, watch as usize % 2);
            let clause = &mut self.clauses[number];
            let next = clause.next[slot];
            let lits = &mut self.lits[clause.lits.start as usize..clause.lits.end as usize];
            let other = lits[1 - slot];
            let usable = |&at: &usize| !self.holds[(!lits[at]).code()] && lits[at] != other;
            if self.holds[other.code()] {
                previous = watch;
            } else if let Some(at) = (2..lits.len()).find(usable) {
                lits.swap(slot, at);
                clause.next[slot] = std::mem::replace(&mut self.watches[lits[slot].code()], watch);
                match previous {
                    END => self.watches[failed.code()] = next,
                    _ => self.clauses[previous as usize / 2].next[previous as usize % 2] = next,
                }
            } else if self.holds[(!other).code()] {
                self.conflict = number as u32;
                return false;
            } else {
                self.assign(other, Cause::Clause(number as u32));
                previous = watch;
            }
            watch = next;
        }
        true
    }
}
