//! Finds the best plan in a scope, line by line of the ranking.

use std::ops::Range;

use super::choose::{Chooser, Stage, Upgrades};
use super::encoding::Encoding;
use super::walk::{closure, prune};
use crate::rules::{Criterion, Line, Model, Problem};
use crate::sat::{Engine, Lit, Unsatisfiable};
use crate::universe::{BuildId, Need, Selection, Universe};

pub(super) struct Best {
    pub(super) selection: Selection,
    /// Whether it gives up an aim that it might keep by moving to another branch of the driver.
    pub(super) disturbs: bool,
}

pub(super) struct Optimiser<'o, 'a> {
    universe: &'o Universe<'a>,
    pub(super) engine: Engine,
    encoding: Encoding,
    stages: Vec<Stage>,
}

/// The literal of each aim of `stages`.
fn selectors<'s>(stages: impl Iterator<Item = &'s Stage>) -> Vec<Lit> {
    stages
        .flat_map(|stage| &stage.aims)
        .map(|aim| aim.0)
        .collect()
}

impl<'o, 'a> Optimiser<'o, 'a> {
    pub(super) fn new(universe: &'o Universe<'a>) -> Self {
        Self {
            universe,
            engine: Engine::until(universe.deadline),
            encoding: Encoding::default(),
            stages: Vec::new(),
        }
    }

    /// The best plan for a `model` that has only its relations so far. If those are `in_doubt`, they are
    /// solved by themselves first, which is much less work than the ranking.
    pub(super) fn best_plan(
        &mut self,
        problem: &mut Problem,
        model: &mut Model<'a>,
        in_doubt: bool,
    ) -> Result<Best, Unsatisfiable> {
        let (universe, engine, encoding) = (self.universe, &mut self.engine, &mut self.encoding);
        let relations = model.hard;
        encoding.add(universe, &model.rules, 0..relations, None, engine);
        if in_doubt && engine.refute(&[]).is_some() {
            return Err(Unsatisfiable);
        }
        model.complete(universe, problem);
        encoding.add(universe, &model.rules, relations..model.hard, None, engine);
        if engine.is_broken() {
            return Err(Unsatisfiable);
        }
        for &package in &problem.scope.packages {
            encoding.declare(universe, package, engine);
        }
        engine.begin_ranking();
        self.add_stages(model);
        let mut plan = self.choose_needed(problem, model, &[])?;

        // Which build of a library is best depends on the toolkits that the plan has. If those are not
        // the ones that were guessed, or a library is built for another, the libraries are chosen again.
        if plan.builds().all(|build| problem.scope.is_open(build)) {
            let fit = problem.fit(universe, plan.builds());
            let guess = std::mem::replace(&mut problem.order.fit, fit);
            let distance = |build| problem.order.distance(universe, build);
            let involved =
                |state: &Selection| closure(universe, problem, state, state.changes(universe));
            let mut far = if problem.order.fit.targets.is_empty() {
                Vec::new()
            } else {
                involved(&plan)
            };
            far.retain(|&build| distance(build) > 0);
            if !far.is_empty()
                || guess != problem.order.fit
                    && plan
                        .changes(universe)
                        .any(|own| universe.part(own).library().is_some())
            {
                model.add_nearest(universe, problem);
                self.add_stages(model);
                far.retain(|&build| universe.is_installed(build));
                plan = self.choose_needed(problem, model, &far)?;
            }
        }
        let is_lost = |(lit, _): &(Lit, _)| self.engine.value(*lit) != Some(true);
        let disturbs = (self.stages.iter())
            .any(|stage| stage.line <= Line::Driver && stage.aims.iter().any(is_lost));
        Ok(Best {
            selection: self.add_recommended(problem, model, plan)?,
            disturbs,
        })
    }

    /// Encodes the criteria that have no stage yet.
    fn add_stages(&mut self, model: &Model) {
        for Criterion { line, aims } in &model.criteria[self.stages.len()..] {
            let mut select = |aim: &Range<usize>| {
                let selector = self.engine.new_lit();
                self.encoding.add(
                    self.universe,
                    &model.rules,
                    aim.clone(),
                    Some(selector),
                    &mut self.engine,
                );
                (selector, aim.clone())
            };
            let aims = aims.iter().map(&mut select).collect();
            self.stages.push(Stage {
                line: *line,
                aims,
                is_settled: false,
            });
        }
    }

    /// The best plan without Recommends. `far` are installed builds that should move to nearer ones.
    ///
    /// Most plans meet every aim, and one run of the script shows that. Only a line that counts its aims
    /// and loses one needs the search for a true minimum.
    fn choose_needed(
        &mut self,
        problem: &Problem,
        model: &Model<'a>,
        far: &[BuildId],
    ) -> Result<Selection, Unsatisfiable> {
        let Self {
            universe,
            engine,
            encoding,
            stages,
        } = self;
        loop {
            // Once a line has lost as few aims as it can, the later lines decide which ones it loses,
            // so its aims are not chosen first. The rules of a working machine have their own order.
            let is_open = |stage: &&Stage| {
                stage.line != Line::Counterparts
                    && !(stage.is_settled && stage.line != Line::Working)
            };
            let lits = |stages: &[Stage]| selectors(stages.iter().filter(is_open));
            let first = lits(stages);
            let chooser = Chooser {
                universe,
                problem,
                model,
                encoding,
                stages,
            };
            let mut short = None;
            let draft = engine.settle(|engine| {
                first.iter().for_each(|&lit| _ = engine.choose(lit));
                let loses = |stage: &Stage| {
                    stage
                        .aims
                        .iter()
                        .any(|&(lit, _)| engine.value(lit) == Some(false))
                };
                short = stages
                    .iter()
                    .position(|stage| stage.line.counts() && !stage.is_settled && loses(stage));
                short.is_none().then(|| chooser.needed(engine, far))
            })?;
            if let Some(draft) = draft {
                let kept = chooser.kept_rules(engine);
                return Ok(prune(
                    universe,
                    problem,
                    &model.rules,
                    &kept,
                    draft,
                    &Selection::default(),
                ));
            }
            // The lines before the one that fell short have their best outcome now.
            let short = short.expect("there is a draft unless a line fell short");
            let mut won = lits(&stages[..short]);
            won.retain(|&lit| engine.value(lit) == Some(true));
            won.into_iter().for_each(|lit| engine.add(&[lit]));
            engine.satisfy_most(&selectors([&stages[short]].into_iter()))?;
            stages[short].is_settled = true;
        }
    }

    /// Recommends come first where they change nothing that is installed, then where an upgrade does.
    fn add_recommended(
        &mut self,
        problem: &Problem,
        model: &Model<'a>,
        mut plan: Selection,
    ) -> Result<Selection, Unsatisfiable> {
        let Self {
            universe,
            engine,
            encoding,
            stages,
        } = self;
        let chooser = Chooser {
            universe,
            problem,
            model,
            encoding,
            stages,
        };
        let kept = chooser.kept_rules(engine);
        let mut won = selectors(stages.iter());
        won.retain(|&lit| engine.value(lit) == Some(true));
        for upgrades in [Upgrades::Forbidden, Upgrades::Allowed] {
            let is_open =
                |need: &Need| !need.spans.is_empty() && plan.meeting(&need.spans).is_none();
            let lacks = plan
                .builds()
                .any(|build| problem.recommendations(universe, build).any(is_open));
            if !lacks || upgrades == Upgrades::Allowed && universe.installed.is_empty() {
                break;
            }
            won.drain(..).for_each(|lit| engine.add(&[lit]));
            plan.removals(universe)
                .for_each(|package| engine.add(&[!encoding.present(universe, package)]));
            for build in plan.builds() {
                let is_free = universe.is_installed(build)
                    && !problem.goals.iter().any(|goal| goal.admits(build));
                engine.add(&[if is_free {
                    encoding.present(universe, universe.owner(build))
                } else {
                    encoding.build(build)
                }]);
            }
            let extended = engine.settle(|engine| chooser.recommended(engine, &plan, upgrades))?;
            plan = prune(universe, problem, &model.rules, &kept, extended, &plan);
        }
        Ok(plan)
    }
}
