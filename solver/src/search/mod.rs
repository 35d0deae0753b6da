//! From a problem to its best plan: widens the scope until the ranking's answer is that of the whole
//! universe.

mod choose;
pub(crate) mod core;
mod encoding;
mod mentions;
mod optimise;
mod walk;

pub(crate) use walk::{Walk, closure, depends_on};

use optimise::Optimiser;

use crate::error::Error;
use crate::rules::{Breadth, Model, Problem};
use crate::universe::{BuildId, Selection, Span, Universe};

/// The outcome of a search.
pub(crate) enum Found<'a> {
    Plan(Selection),
    /// A model whose hard rules cannot all hold.
    Contradiction(Model<'a>),
}

pub(crate) fn search<'a>(
    universe: &mut Universe<'a>,
    problem: &mut Problem,
) -> Result<Found<'a>, Error> {
    let mut widenings = 0;
    loop {
        let (mut model, mut optimiser) = (
            Model::of_relations(universe, problem)?,
            Optimiser::new(universe),
        );
        let best = optimiser.best_plan(problem, &mut model, widenings > 1);
        let engine = optimiser.engine;
        problem.is_cut_short |= engine.has_guessed();
        let best = match best {
            Ok(best) => best,
            Err(_) if engine.has_guessed() => return Err(Error::TimedOut),
            Err(_) => return Ok(Found::Contradiction(model)),
        };
        if best.disturbs && problem.open_counterparts(universe)? {
            continue;
        }
        let unopened: Vec<_> = best
            .selection
            .builds()
            .filter(|&build| !problem.scope.is_open(build))
            .collect();
        if unopened.is_empty() {
            return match engine.certifies_choices() {
                true => Ok(Found::Plan(best.selection)),
                false => Err(Error::Internal("varisat refutes the plan".into())),
            };
        }
        widenings += 1;
        let (breadth, roots) = match widenings {
            1 => (Breadth::Likeliest, unopened),
            2..6 => (
                Breadth::FirstPackage,
                rivals(universe, problem, &best.selection, &unopened),
            ),
            _ => (
                Breadth::All,
                rivals(universe, problem, &best.selection, &unopened),
            ),
        };
        problem.open(universe, roots, breadth)?;
    }
}

/// `builds`, and the versions that could stand in for each of them in `selection`.
fn rivals(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
    builds: &[BuildId],
) -> Vec<BuildId> {
    let parents = Walk::new(universe, problem, selection).parents;
    let mut rivals = Vec::new();
    for &build in builds {
        let package = universe.owner(build);
        match problem.goals.iter().find(|goal| goal.admits(build)) {
            Some(goal) if !goal.bundles.is_empty() => {
                rivals.extend(goal.spans.iter().copied().flat_map(Span::builds))
            }
            goal => {
                let asked = parents[package.index()]
                    .into_iter()
                    .flat_map(|(_, need)| need.spans.iter());
                let mut spans = goal
                    .into_iter()
                    .flat_map(|goal| &goal.spans)
                    .chain(asked)
                    .copied();
                rivals.extend(
                    spans
                        .find(|span| span.contains(build))
                        .unwrap_or(universe.all(package))
                        .builds(),
                );
            }
        }
    }
    rivals
}
