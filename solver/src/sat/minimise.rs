//! Satisfies as many wishes as can hold together, by the OLL algorithm.
//!
//! Each set of wishes that is refuted costs one failure. The set is replaced by the wish that
//! at most one of its members fails; if that is refuted in turn, by "at most two", and so on.

use foldhash::{HashMap, HashSet};
use varisat::Lit;

use super::engine::{Engine, Unsatisfiable};

/// Counts failed wishes, one column of a sequential counter at a time.
struct Counter {
    wishes: Vec<Lit>,
    /// For the current bound *k*: entry *i* is true if *k* of the first *i* + 1 wishes fail.
    column: Vec<Lit>,
}

impl Counter {
    /// The next column. Its last entry is true if one more wish fails than the last column's did.
    fn raise(&mut self, engine: &mut Engine) -> Lit {
        let column: Vec<_> = self.wishes.iter().map(|_| engine.new_lit()).collect();
        for (at, (&wish, &count)) in self.wishes.iter().zip(&column).enumerate() {
            if at > 0 {
                engine.add(&[!column[at - 1], count]);
            }
            match (&self.column[..], at) {
                ([], _) => engine.add(&[wish, count]),
                (_, 0) => {}
                (fewer, _) => engine.add(&[wish, !fewer[at - 1], count]),
            }
        }
        self.column = column;
        self.column[self.wishes.len() - 1]
    }
}

impl Engine {
    /// Keeps only the models in which the most `wishes` hold; or all, if time runs out.
    pub(crate) fn satisfy_most(&mut self, wishes: &[Lit]) -> Result<(), Unsatisfiable> {
        self.trail.restart();
        if self.is_broken() {
            return Err(Unsatisfiable);
        }
        let mut wishes = wishes.to_vec();
        wishes.retain(|&lit| self.value(lit).is_none());
        let mut counters: HashMap<Lit, Counter> = HashMap::default();
        while !wishes.is_empty() {
            // Disjoint cores are gathered before any is relaxed, which keeps them small.
            let mut cores = Vec::new();
            while let Some(core) = self.refute(&wishes) {
                let core = self.trim(core)?;
                if self.has_guessed {
                    return Ok(());
                }
                let members: HashSet<_> = core.iter().collect();
                wishes.retain(|lit| !members.contains(lit));
                cores.push(core);
            }
            if cores.is_empty() {
                break;
            }
            for core in cores {
                self.add(&core.iter().map(|&lit| !lit).collect::<Vec<_>>());
                let mut raised: Vec<_> =
                    core.iter().filter_map(|lit| counters.remove(lit)).collect();
                if core.len() > 1 {
                    let mut counter = Counter {
                        wishes: core,
                        column: Vec::new(),
                    };
                    counter.raise(self);
                    raised.push(counter);
                }
                for mut counter in raised {
                    let within_bound = !counter.raise(self);
                    wishes.push(within_bound);
                    counters.insert(within_bound, counter);
                }
            }
        }
        wishes.into_iter().for_each(|lit| self.add(&[lit]));
        Ok(())
    }

    /// Shrinks a core while assuming it in reverse order gives a smaller one.
    fn trim(&mut self, mut core: Vec<Lit>) -> Result<Vec<Lit>, Unsatisfiable> {
        while core.len() > 1 {
            match self.refute(&core) {
                Some(smaller) if smaller.len() < core.len() => core = smaller,
                _ => break,
            }
        }
        if core.is_empty() {
            Err(Unsatisfiable)
        } else {
            Ok(core)
        }
    }
}
