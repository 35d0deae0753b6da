//! Ranked choices on top of varisat. Nothing here knows of packages.
//!
//! varisat has no decision order, and each call costs time in proportion to the whole formula. So
//! the ranking is a *script* that makes its choices best first, and unit propagation answers each at
//! once. Where the choices turn out not to fit together, a clause says so and the script runs again.
//! varisat takes over a question that needs much search, and certifies each final answer.

mod dead_ends;
mod engine;
mod learning;
mod minimise;
mod oracle;
mod refute;
mod settle;
mod trail;

pub(crate) use engine::{Engine, Unsatisfiable};
pub(crate) use varisat::Lit;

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

    #[test]
    fn varisat_accepts_just_the_choices_that_extend_to_a_model() {
        let (mut rng, mut refused) = (fastrand::Rng::with_seed(4), 0);
        for _ in 0..500 {
            let (mut engine, lits, mut models) = random_formula(&mut rng);
            if engine.is_broken() {
                continue;
            }
            engine.begin_ranking();
            engine.choose(lits[0]);
            for lit in &lits {
                let value = engine.value(*lit);
                models.retain(|m| value.is_none_or(|own| own == (m >> lit.index() & 1 == 1)));
            }
            assert_eq!(engine.certifies_choices(), !models.is_empty());
            refused += usize::from(models.is_empty());
        }
        assert!(refused > 0);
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
