//! The two steps that every operation is made of: finding a valid state, and explaining that there is none.

use crate::error::Error;
use crate::report::{Derivation, Describer, Refusal};
use crate::rules::{Model, Problem};
use crate::search::{Found, core, search};
use crate::universe::Universe;
use crate::validate::validate;

/// The best state, passed by the validator; or rules that leave none.
pub(super) fn solve<'a>(
    universe: &mut Universe<'a>,
    problem: &mut Problem,
) -> Result<Found<'a>, Error> {
    let found = search(universe, problem)?;
    if let Found::Plan(state) = &found {
        validate(universe, problem, state)?;
    }
    Ok(found)
}

/// As [`solve`], for a question on the side, which goes without an answer once time has run out.
pub(super) fn try_solve<'a>(
    universe: &mut Universe<'a>,
    problem: &mut Problem,
) -> Result<Option<Found<'a>>, Error> {
    if universe.is_out_of_time() {
        return Ok(None);
    }
    match solve(universe, problem) {
        Err(Error::TimedOut) => Ok(None),
        found => found.map(Some),
    }
}

/// The refusal for a contradiction, without fixes, and the numbers of its rules.
pub(super) fn explain<'a>(
    universe: &Universe<'a>,
    problem: &Problem,
    model: &Model<'a>,
) -> Result<(Refusal, Vec<usize>), Error> {
    let core = core::minimal(universe, &model.rules, model.hard)?;
    let describer = Describer::new(universe, problem, &model.rules);
    let derivation = Derivation::new(describer, core.iter().copied());
    let refusal = Refusal {
        edges: derivation.edges(),
        ..derivation.refusal()
    };
    Ok((refusal, core))
}
