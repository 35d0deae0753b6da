//! Runs a script again and again, until its choices fit together.

use foldhash::HashSet;
use varisat::Lit;

use super::dead_ends::DeadEnds;
use super::engine::{Engine, Unsatisfiable};

/// After this many runs of a script that met dead ends, a search finds the first wrong choice of each
/// run: it learns far better clauses from a problem that is really hard.
const UNAIDED_ROUNDS: usize = 3;

impl Engine {
    /// Runs `script` until all its choices fit together. They then stay in force.
    pub(crate) fn settle<T>(
        &mut self,
        mut script: impl FnMut(&mut Self) -> T,
    ) -> Result<T, Unsatisfiable> {
        for round in 0.. {
            self.trail.restart();
            self.dead_ends = DeadEnds::default();
            if self.is_broken() {
                break;
            }
            let outcome = script(self);
            let mut learned = std::mem::take(&mut self.learned_clauses);
            if learned.is_empty() && self.can_leave_the_rest_false() {
                return Ok(outcome);
            }
            let choices = self.trail.decisions();
            if learned.is_empty() || round >= UNAIDED_ROUNDS {
                learned.extend(self.first_wrong_choice(choices.clone())?);
            } else if round == 0 && self.refute(&[]).is_some() {
                break;
            }
            if learned.is_empty() {
                self.trail.restart();
                choices.into_iter().for_each(|lit| _ = self.choose(lit));
                return Ok(outcome);
            }
            learned.iter().for_each(|clause| self.add(clause));
        }
        Err(Unsatisfiable)
    }

    /// A clause against the first of `choices` that the earlier ones rule out, if there is one.
    fn first_wrong_choice(
        &mut self,
        mut choices: Vec<Lit>,
    ) -> Result<Option<Vec<Lit>>, Unsatisfiable> {
        let mut earliest = None;
        while let Some(core) = self.refute(&choices) {
            if self.has_guessed {
                // A guess blames every choice, so the first that fails is found by bisection.
                let ends = Vec::from_iter(0..choices.len());
                let end = ends.partition_point(|&end| self.refute(&choices[..end]).is_none());
                return Ok(Some(choices[..end].iter().map(|&lit| !lit).collect()));
            }
            let culprits: HashSet<_> = core.iter().collect();
            let last = choices.iter().rposition(|lit| culprits.contains(lit));
            choices.truncate(last.ok_or(Unsatisfiable)?);
            earliest = Some(core.iter().map(|&lit| !lit).collect());
        }
        Ok(earliest)
    }
}
