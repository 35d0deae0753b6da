//! Plans for requests on one system.

use std::time::Instant;

use gpusolve_archive::Build;
use gpusolve_archive::apt::System;

use super::alternatives::{instead, join_moves};
use super::fixes::refuse;
use super::solve::solve;
use super::unneeded::unneeded;
use crate::error::Error;
use crate::facts::{Facts, Part};
use crate::report::{PinRecord, Plan, Refusal, Warning, assemble, pins_for_stack};
use crate::request::Request;
use crate::rules::{Aim, Problem};
use crate::search::Found;
use crate::universe::{BuildId, Selection, Universe};
use crate::validate::validate;

/// The answer to a request.
pub enum Outcome<'a> {
    /// The best plan.
    Plan(Box<Plan<'a>>),
    /// Why there is none.
    Refusal(Refusal),
}

/// Answers requests about one system. What it has parsed for one serves the next.
pub struct Planner<'a> {
    pub(super) universe: Universe<'a>,
}

impl<'a> Planner<'a> {
    /// A planner for `system`.
    pub fn new(system: &'a System, facts: &'a Facts) -> Result<Self, Error> {
        Ok(Self {
            universe: Universe::new(system, facts)?,
        })
    }

    /// Sets the time after which no question is searched for long. An answer may then be a plan that
    /// is [not proven best](Plan::is_proven), a refusal that is [cut short](Refusal::is_cut_short), or
    /// [`Error::TimedOut`]. A search by varisat that is given up keeps a thread busy until it ends.
    pub fn set_deadline(&mut self, deadline: Instant) {
        self.universe.deadline = Some(deadline);
    }

    /// The best plan for a request, or why it has none.
    pub fn plan(&mut self, request: &Request) -> Result<Outcome<'a>, Error> {
        let universe = &mut self.universe;
        let mut problem = Problem::new(universe, request, Aim::Best)?;
        let mut state = match solve(universe, &mut problem)? {
            Found::Plan(state) => state,
            Found::Contradiction(model) => {
                return refuse(universe, &problem, &model).map(Outcome::Refusal);
            }
        };
        let removing = instead(universe, &problem, &state)?;
        let swept = autoremove(universe, &problem, &mut state)?;
        let mut plan = assemble(universe, &mut problem, &state, &swept)?;
        plan.instead = removing;
        plan.warnings
            .extend(problem.is_cut_short.then_some(Warning::NotProvenBest));
        join_moves(universe, &mut plan)?;
        Ok(Outcome::Plan(plan.into()))
    }

    /// The installed packages that belong to a GPU stack: each one's name, with the architecture if
    /// that is foreign, and its build.
    pub fn installed_stack(&self) -> impl Iterator<Item = (String, &Build<'a>)> {
        let universe = &self.universe;
        (universe.installed_builds())
            .filter(|&build| universe.part(build).stack().is_some())
            .map(|build| {
                (
                    universe.label(universe.owner(build)),
                    &universe.offer(build).build,
                )
            })
    }

    /// The automatic packages that nothing needs after one of this planner's plans, which
    /// `apt autoremove` would remove. Those whose name `keep` accepts always count as needed.
    pub fn unneeded(
        &self,
        plan: &Plan,
        keep: impl Fn(&str) -> bool,
    ) -> Result<Vec<Build<'a>>, Error> {
        let universe = &self.universe;
        let is_claimed = |label| plan.present.iter().any(|present| present.label == label);
        let builds = unneeded(universe, &plan.selection, |own| {
            keep(universe.name(own)) || is_claimed(universe.label(universe.owner(own)))
        })?;
        Ok(builds
            .into_iter()
            .map(|build| universe.offer(build).build.clone())
            .collect())
    }

    /// Preferences that keep plain apt on the stack that one of this planner's plans leaves, while the
    /// fixes within that stack still arrive.
    pub fn pins(&self, plan: &Plan) -> Vec<PinRecord> {
        pins_for_stack(&self.universe, &plan.request.gpu, &plan.selection)
    }
}

/// Takes out of `state` what nothing needs, if the request asks for that, and returns it. Kernels
/// stay, since only apt knows which it keeps; so do the driver and its companions, which a machine
/// needs though no package does, and the toolkit whose metapackage a mend may have removed.
pub(super) fn autoremove(
    universe: &Universe,
    problem: &Problem,
    state: &mut Selection,
) -> Result<Vec<BuildId>, Error> {
    let request = &problem.request;
    if !request.autoremove || request.no_remove {
        return Ok(Vec::new());
    }
    let keep = |build| {
        let part = universe.part(build);
        universe.name(build).starts_with("linux-")
            || part.of_driver().is_some()
            || matches!(
                part,
                Part::Compat(_) | Part::Dcgm(_) | Part::Amdgpu(_) | Part::Jetson(_)
            )
            || request.mend && part.cuda().is_some()
            || problem.goals.iter().any(|goal| goal.admits(build))
    };
    let swept = unneeded(universe, state, keep)?;
    for &build in &swept {
        state.set(universe.owner(build), None);
    }
    validate(universe, problem, state)?;
    Ok(swept)
}
