//! Shrinks rules that cannot all hold to a set from which none can be left out.

use foldhash::HashMap;

use super::encoding::Encoding;
use super::mentions::Mentions;
use crate::error::Error;
use crate::rules::{Rule, Rules};
use crate::sat::{Engine, Lit};
use crate::universe::{BuildId, PackageId, Selection, Universe};

/// Some rules, each of which is switched on by assuming a literal. They go by their positions here.
struct Selectors {
    engine: Engine,
    encoding: Encoding,
    selectors: Vec<Lit>,
    positions: HashMap<Lit, usize>,
}

impl Selectors {
    fn new(universe: &Universe, rules: &Rules, numbers: &[usize]) -> Self {
        let (mut engine, mut encoding) = (Engine::until(universe.deadline), Encoding::default());
        let mut select = |&number: &usize| {
            let selector = engine.new_lit();
            encoding.add(
                universe,
                rules,
                number..number + 1,
                Some(selector),
                &mut engine,
            );
            selector
        };
        let selectors: Vec<_> = numbers.iter().map(&mut select).collect();
        let positions = selectors.iter().copied().zip(0..).collect();
        Self {
            engine,
            encoding,
            selectors,
            positions,
        }
    }

    /// Some of these rules that cannot hold together, in order; or `None` if all can.
    fn refute(&mut self, numbers: impl Iterator<Item = usize>) -> Option<Vec<usize>> {
        let core = self.engine.refute(&Vec::from_iter(
            numbers.map(|number| self.selectors[number]),
        ))?;
        let mut core: Vec<_> = core
            .iter()
            .map(|selector| self.positions[selector])
            .collect();
        core.sort_unstable();
        core.dedup();
        Some(core)
    }
}

/// Builds of `packages` that keep all rules, if there are such.
pub(crate) fn any_model(
    universe: &Universe,
    rules: &Rules,
    packages: &[PackageId],
) -> Option<Vec<BuildId>> {
    let (mut engine, mut encoding) = (Engine::default(), Encoding::default());
    encoding.add(universe, rules, 0..rules.len(), None, &mut engine);
    packages
        .iter()
        .for_each(|&own| encoding.declare(universe, own, &mut engine));
    let builds = packages.iter().flat_map(|&own| universe.all(own).builds());
    let is_satisfiable = engine.refute(&[]).is_none();
    let holds = |&build: &BuildId| engine.value(encoding.build(build)) == Some(true);
    is_satisfiable.then(|| builds.filter(holds).collect())
}

/// The numbers of a minimal contradiction among the first `count` rules. varisat has certified it.
/// If time runs out, it may not be minimal.
pub(crate) fn minimal<'a>(
    universe: &Universe<'a>,
    rules: &Rules<'a>,
    count: usize,
) -> Result<Vec<usize>, Error> {
    let failure = || Error::Internal("there is a plan where the search found none".into());
    // The request is assumed last. Propagation then starts from it, and finds the conflict that the
    // fewest steps lead to.
    let mut all = Selectors::new(universe, rules, &Vec::from_iter(0..count));
    let numbers = all.refute((0..count).rev()).ok_or_else(failure)?;
    let mut selectors = Selectors::new(universe, rules, &numbers);
    let mentions = Mentions::new(rules, &numbers);
    let builds: Vec<_> = (mentions.packages())
        .flat_map(|package| universe.all(package).builds())
        .collect();
    let mut shrinking = Shrinking {
        universe,
        rules,
        numbers: &numbers,
        mentions,
        verdicts: vec![None; numbers.len()],
    };
    let mut order: Vec<_> = (0..numbers.len()).collect();
    // The request is tried first: from a state that breaks only it, `rotate` reaches the most rules.
    order.sort_by_key(|&position| !matches!(rules.rule(numbers[position]), Rule::Request(_)));
    for position in order {
        if shrinking.verdicts[position].is_some() {
            continue;
        }
        let others = (0..numbers.len())
            .rev()
            .filter(|&other| other != position && shrinking.verdicts[other] != Some(false));
        let core = selectors.refute(others);
        if selectors.engine.has_guessed() {
            shrinking
                .verdicts
                .iter_mut()
                .for_each(|verdict| *verdict = verdict.or(Some(true)));
        } else if let Some(core) = core {
            for (other, verdict) in shrinking.verdicts.iter_mut().enumerate() {
                *verdict = verdict.or(core.binary_search(&other).is_err().then_some(false));
            }
        } else {
            let holds = |&build: &BuildId| {
                selectors.engine.value(selectors.encoding.build(build)) == Some(true)
            };
            shrinking.rotate(
                position,
                Selection::of(universe, builds.iter().copied().filter(holds)),
            );
        }
    }
    let needed = (0..numbers.len()).filter(|&position| shrinking.verdicts[position] == Some(true));
    let assumed: Vec<_> = needed.clone().map(|own| selectors.selectors[own]).collect();
    (selectors.engine.certifies_core(&assumed))
        .then(|| needed.map(|own| numbers[own]).collect())
        .ok_or_else(failure)
}

/// Rules go by their positions in `numbers` here too.
struct Shrinking<'s, 'a> {
    universe: &'s Universe<'a>,
    rules: &'s Rules<'a>,
    numbers: &'s [usize],
    mentions: Mentions,
    /// For each rule, whether the contradiction needs it, once that is known.
    verdicts: Vec<Option<bool>>,
}

enum Step {
    /// Give a package this build, and see which rules then break.
    Try(PackageId, Option<BuildId>),
    Undo(PackageId, Option<BuildId>),
}

impl Shrinking<'_, '_> {
    /// `state` breaks only the rule `first`, which is therefore needed. If mending that rule by
    /// changing one package breaks just one other, that one is needed too, and so on down a whole
    /// chain without a search.
    fn rotate(&mut self, first: usize, mut state: Selection) {
        let mut steps = Vec::new();
        self.mark(first, &mut steps);
        while let Some(step) = steps.pop() {
            match step {
                Step::Undo(package, build) => drop(state.set(package, build)),
                Step::Try(package, build) => {
                    steps.push(Step::Undo(package, state.set(package, build)));
                    let numbers = self.mentions.at_risk(package, &state);
                    if numbers.clone().all(|own| self.verdicts[own].is_some()) {
                        continue;
                    }
                    let mut broken = numbers.filter(|&number| {
                        self.verdicts[number] != Some(false)
                            && self.rules.is_broken(self.numbers[number], &state)
                    });
                    let first_two = (broken.next(), broken.next());
                    drop(broken);
                    if let (Some(only), None) = first_two
                        && self.verdicts[only].is_none()
                    {
                        self.mark(only, &mut steps);
                    }
                }
            }
        }
    }

    fn mark(&mut self, number: usize, steps: &mut Vec<Step>) {
        self.verdicts[number] = Some(true);
        for (span, wanted) in self.rules.spans(self.numbers[number]) {
            let package = span.package;
            match wanted {
                true => steps.extend(span.builds().map(|build| Step::Try(package, Some(build)))),
                false => {
                    // Stepping to a neighbouring version walks through all that fail alike.
                    let all = self.universe.all(package);
                    let (below, above) = (
                        self.universe.position(span.first()),
                        self.universe.position(span.last()) + 1,
                    );
                    let neighbours =
                        [below.checked_sub(1), Some(above)].map(|at| all.builds().nth(at?));
                    steps.extend(
                        neighbours
                            .into_iter()
                            .flatten()
                            .map(|build| Step::Try(package, Some(build))),
                    );
                    steps.push(Step::Try(package, None));
                }
            }
        }
    }
}
