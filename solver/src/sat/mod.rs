//! Ranked choices on top of varisat. Nothing here knows of packages.
//!
//! varisat has no decision order, and each call costs time in proportion to the whole formula. So
//! the ranking is a *script* that makes its choices best first, and unit propagation answers each at
//! once. Where the choices turn out not to fit together, a clause says so and the script runs again.
//! varisat takes over a question that needs much search, and certifies each final answer.

mod dead_ends;
mod learning;
mod minimise;
mod oracle;
mod refute;
mod trail;

use std::time::Instant;

pub(crate) use varisat::Lit;

use dead_ends::DeadEnds;
use foldhash::HashSet;
use oracle::Question;
use trail::Trail;

/// After this many runs of a script that met dead ends, a search finds the first wrong choice of each
/// run: it learns far better clauses from a problem that is really hard.
const UNAIDED_ROUNDS: usize = 3;

/// The clauses cannot all hold.
pub(crate) struct Unsatisfiable;

/// A formula, and the choices made under it.
#[derive(Default)]
pub(crate) struct Engine {
    trail: Trail,
    learned_clauses: Vec<Vec<Lit>>,
    dead_ends: DeadEnds,
    unranked_clauses: usize,
    deadline: Option<Instant>,
    has_asked_varisat: bool,
    has_guessed: bool,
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
    fn blame_conflict(&mut self) -> Vec<Lit> {
        let conflict = self.trail.clause(self.trail.conflict).to_vec();
        self.trail.blame(&conflict)
    }

    /// Whether propagation alone has found the clauses contradictory.
    pub(crate) fn is_broken(&self) -> bool {
        self.trail.is_broken()
    }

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

    /// Says that the clauses from here on only rank the models of those so far.
    pub(crate) fn begin_ranking(&mut self) {
        self.unranked_clauses = self.trail.clause_count();
    }

    /// Whether varisat finds that the clauses before the ranking hold with the values chosen so far.
    pub(crate) fn certifies_choices(&self) -> bool {
        let question = Question::new(&self.trail, self.unranked_clauses);
        let values = question.values_in(&self.trail);
        matches!(question.solve(&values, None), Some(Ok(_)))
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

#[cfg(test)]
mod tests {
    use super::*;

    const VARIABLES: usize = 9;

    fn random_formula(rng: &mut fastrand::Rng) -> (Engine, Vec<Lit>, Vec<u32>) {
        let mut engine = Engine::default();
        let lits: Vec<_> = (0..VARIABLES).map(|_| engine.new_lit()).collect();
        let mut models: Vec<u32> = (0..1 << VARIABLES).collect();
        for _ in 0..rng.usize(5..40) {
            let clause: Vec<_> = (0..rng.usize(2..5))
                .map(|_| lits[rng.usize(..VARIABLES)] ^ (rng.u8(..3) > 0))
                .collect();
            engine.add(&clause);
            models.retain(|m| {
                clause
                    .iter()
                    .any(|l| (m >> l.index() & 1 == 1) == l.is_positive())
            });
        }
        (engine, lits, models)
    }

    fn choose_all(engine: &mut Engine, lits: &[Lit]) -> Result<(), Unsatisfiable> {
        engine.settle(|engine| lits.iter().for_each(|&lit| _ = engine.choose(lit)))
    }

    fn chosen(engine: &Engine, lits: &[Lit]) -> u32 {
        lits.iter()
            .map(|&lit| u32::from(engine.value(lit) == Some(true)) << lit.index())
            .sum()
    }

    #[test]
    fn choices_give_the_first_model_in_their_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut engine, mut lits, models) = random_formula(&mut rng);
            lits.reverse();
            let found = choose_all(&mut engine, &lits)
                .ok()
                .map(|()| chosen(&engine, &lits));
            assert_eq!(found, models.last().copied());
        }
    }

    #[test]
    fn as_many_wishes_hold_as_can_and_every_such_model_stays() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let (mut engine, mut lits, models) = random_formula(&mut rng);
            let outcome = engine.satisfy_most(&lits);
            lits.reverse();
            let found = outcome
                .and_then(|()| choose_all(&mut engine, &lits))
                .ok()
                .map(|()| chosen(&engine, &lits));
            assert_eq!(
                found,
                models.into_iter().max_by_key(|model| model.count_ones())
            );
        }
    }

    #[test]
    fn our_own_search_and_varisat_agree_with_brute_force() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let (mut engine, mut lits, models) = random_formula(&mut rng);
            for _ in 0..5 {
                rng.shuffle(&mut lits);
                let assumed = Vec::from_iter(lits[..4].iter().map(|&lit| lit ^ rng.bool()));
                let fit = |lits: &[Lit]| {
                    let holds = |m: u32, l: &Lit| (m >> l.index() & 1 == 1) == l.is_positive();
                    models.iter().any(|&m| lits.iter().all(|l| holds(m, l)))
                };
                assert_eq!(engine.certifies_core(&assumed), !fit(&assumed));
                match engine.refute(&assumed) {
                    Some(core) => assert!(!fit(&core) && core.iter().all(|l| assumed.contains(l))),
                    None => assert!(fit(&assumed) && models.contains(&chosen(&engine, &lits))),
                }
            }
        }
    }

    /// Nine pigeons do not fit in eight holes, which takes more search than is tried without varisat.
    #[test]
    fn varisat_decides_a_hard_question() {
        let mut engine = Engine::default();
        let [last_pigeon, idle] = std::array::from_fn(|_| engine.new_lit());
        let seats: [[Lit; 8]; 9] =
            std::array::from_fn(|_| std::array::from_fn(|_| engine.new_lit()));
        engine.add(&[&seats[8][..], &[!last_pigeon]].concat());
        for (pigeon, own) in seats.iter().enumerate() {
            if pigeon < 8 {
                engine.add(own);
            }
            for (other, hole) in seats[..pigeon]
                .iter()
                .flat_map(|other| other.iter().zip(own))
            {
                engine.add(&[!*other, !*hole]);
            }
        }
        assert_eq!(engine.refute(&[idle, last_pigeon]), Some(vec![last_pigeon]));
        assert_eq!(engine.refute(&[idle]), None);
    }
}
