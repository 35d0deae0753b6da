//! Whether some literals can hold together: a short search that learns from conflicts, and then varisat.

use varisat::Lit;

use super::engine::Engine;
use super::oracle;

/// The search gives way to varisat after this many assignments, and this many more for each
/// variable. That is about what it costs to hand a formula over.
const WORK: usize = 50_000;
const WORK_PER_VARIABLE: usize = 40;

/// Once time has run out, a search gets this many times less work.
const HASTE: usize = 8;

/// The level that holds all assumptions.
const ASSUMED: usize = 1;

impl Engine {
    /// Some of `assumptions` that cannot hold together. If all can, the answer is `None`, and each
    /// variable has its value in a model.
    pub(crate) fn refute(&mut self, assumptions: &[Lit]) -> Option<Vec<Lit>> {
        let work = WORK + WORK_PER_VARIABLE * self.trail.variable_count();
        let limit = self.trail.work + if self.has_guessed { work / HASTE } else { work };
        self.trail.restart();
        while self.trail.work < limit {
            if self.trail.depth() == 0
                && let Some(core) = self.assume(assumptions)
            {
                return Some(core);
            }
            if self.decide_rest_false() {
                return None;
            }
            loop {
                let learned = self.trail.learn();
                let level = learned.get(1).map_or(0, |&lit| self.trail.level(lit));
                self.trail.undo_to(level);
                if self.trail.assert(&learned) || level == 0 {
                    break;
                } else if level == ASSUMED {
                    return Some(self.blame_conflict().into_iter().map(|lit| !lit).collect());
                }
            }
        }
        self.trail.restart();
        self.has_asked_varisat = true;
        match oracle::solve(&self.trail, assumptions, self.deadline) {
            _ if self.is_broken() => Some(Vec::new()),
            Some(Ok(model)) => {
                self.assume(&model);
                self.decide_rest_false();
                None
            }
            Some(Err(core)) => {
                self.add(&Vec::from_iter(core.iter().map(|&lit| !lit)));
                Some(core)
            }
            None => {
                self.has_guessed = true;
                Some(assumptions.to_vec())
            }
        }
    }

    /// Makes `assumptions` true on one level, or returns those that propagation finds at odds.
    fn assume(&mut self, assumptions: &[Lit]) -> Option<Vec<Lit>> {
        if self.is_broken() {
            return Some(Vec::new());
        }
        self.trail.open_level();
        for &lit in assumptions {
            let blamed = match self.value(lit) {
                Some(false) => [self.trail.blame(&[lit]), vec![!lit]].concat(),
                None if !self.trail.decide(lit) => self.blame_conflict(),
                _ => continue,
            };
            self.trail.undo_to(0);
            return Some(blamed.into_iter().map(|lit| !lit).collect());
        }
        None
    }

    /// Makes each open variable false, and says whether that went without conflict.
    fn decide_rest_false(&mut self) -> bool {
        (0..self.trail.variable_count()).all(|index| {
            let lit = Lit::from_index(index, false);
            self.value(lit).is_some() || {
                self.trail.open_level();
                self.trail.decide(lit)
            }
        })
    }

    /// Whether the choices so far extend to a model without any search.
    pub(super) fn can_leave_the_rest_false(&mut self) -> bool {
        let depth = self.trail.depth();
        let fits = self.decide_rest_false();
        self.trail.undo_to(depth);
        fits
    }
}
