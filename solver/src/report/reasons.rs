//! Why a plan removes or downgrades a package, or passes over some version.
//!
//! Each reason is a rule that the plan keeps, and would break if it did otherwise.

use std::cell::RefCell;

use super::describe::{Describer, driver_first, member};
use super::statement::{Claim, Fate, Reason, Statement, Via};
use crate::facts::Part;
use crate::platform::Preference;
use crate::rules::{Goal, Model, Problem, Rule};
use crate::search::Walk;
use crate::universe::{BuildId, PackageId, Selection, Universe};

/// How many other packages may move along with a version before its reason is given up on.
const MOST_MOVES: usize = 2000;

pub(super) struct Reasons<'r, 'a> {
    describer: Describer<'r, 'a>,
    problem: &'r Problem,
    plan: &'r Selection,
    /// A copy of the plan, in which each reason tries its changes and then takes them back.
    scratch: RefCell<Selection>,
    hard: usize,
    /// The numbers of the rules that the plan keeps: by package, those that speak only of packages,
    /// and then the GPU rules, which may speak of variables.
    by_package: Vec<Vec<usize>>,
    of_platform: Vec<usize>,
    /// By package: how far it stands from the request.
    distances: Vec<usize>,
}

/// A reason, and whether a request for the version would override it and leave a working machine.
pub(super) struct Obstacle {
    pub(super) reason: Reason,
    pub(super) gives_way: bool,
}

impl From<Claim> for Reason {
    fn from(claim: Claim) -> Self {
        Self {
            via: None,
            statement: Statement {
                subject: None,
                claim,
            },
            fate: None,
        }
    }
}

impl<'r, 'a> Reasons<'r, 'a> {
    pub(super) fn new(
        universe: &'r Universe<'a>,
        problem: &'r Problem,
        model: &'r Model<'a>,
        plan: &'r Selection,
    ) -> Self {
        let rules = &model.rules;
        let order = Walk::new(universe, problem, plan).order;
        let mut distances = vec![order.len(); universe.package_count()];
        for (distance, &build) in order.iter().enumerate() {
            distances[universe.owner(build).index()] = distance;
        }
        let (mut by_package, mut of_platform) =
            (vec![Vec::new(); universe.package_count()], Vec::new());
        let ranked = model
            .criteria
            .iter()
            .flat_map(|criterion| &criterion.aims)
            .flat_map(Clone::clone);
        for number in (0..model.hard).chain(ranked.filter(|&number| !rules.is_broken(number, plan)))
        {
            if rules.terms(number).iter().any(|term| term.span().is_none()) {
                of_platform.push(number);
                continue;
            }
            for span in rules.terms(number).iter().filter_map(|term| term.span()) {
                let numbers: &mut Vec<_> = &mut by_package[span.package.index()];
                numbers.extend(Some(number).filter(|_| numbers.last() != Some(&number)));
            }
        }
        Self {
            describer: Describer::new(universe, problem, rules),
            problem,
            plan,
            scratch: plan.clone().into(),
            hard: model.hard,
            by_package,
            of_platform,
            distances,
        }
    }

    /// The rules about `package` that `state` breaks. Those that involve no other package come
    /// first, then those whose other package is nearest to the request.
    fn broken(&self, package: PackageId, state: &Selection) -> Vec<usize> {
        let rules = self.describer.rules;
        let numbers = self.by_package[package.index()].iter().copied();
        let mut broken: Vec<_> = numbers
            .filter(|&number| rules.is_broken(number, state))
            .collect();
        broken.sort_by_cached_key(|&number| {
            let others = rules
                .terms(number)
                .iter()
                .filter_map(|term| term.span())
                .filter(|span| span.package != package);
            others
                .map(|other| self.distances[other.package.index()])
                .min()
        });
        broken
    }

    fn broken_on_platform(&self, state: &Selection) -> impl Iterator<Item = usize> {
        self.of_platform
            .iter()
            .copied()
            .filter(|&number| self.describer.rules.is_broken(number, state))
    }

    /// The rule as a reason, where `state` breaks it since `package` has changed.
    fn reason(&self, number: usize, state: &Selection, package: PackageId, is_own: bool) -> Reason {
        let Describer {
            universe, rules, ..
        } = self.describer;
        let mut statement = self.describer.statement(&[number]);
        let subject = self.describer.package(number);
        if let Claim::Gpu(_, others) | Claim::Preference(_, others) = &mut statement.claim {
            let mut offenders = rules.variables.offenders(rules.terms(number), state);
            offenders.retain(|&build| Some(universe.owner(build)) != subject);
            *others = driver_first(universe, &offenders);
        }
        let build = state.get(package);
        if rules.rule(number).builds().any(|own| Some(own) == build) {
            statement.subject = None;
        }
        let via = build.map_or_else(
            || Via::Removes(universe.label(package)),
            |build| Via::Needs(member(universe, build)),
        );
        Reason {
            via: (!is_own).then_some(via),
            statement,
            fate: None,
        }
    }

    /// Why an installed build cannot stay.
    pub(super) fn against_installed(&self, installed: BuildId) -> Reason {
        self.try_changes(|state, moved| {
            moved.push(self.describer.universe.owner(installed));
            self.keep(installed, state)
        })
    }

    /// Lends out the plan to `changes`, which must list each package that it changes.
    fn try_changes<T>(&self, changes: impl FnOnce(&mut Selection, &mut Vec<PackageId>) -> T) -> T {
        let (state, mut moved) = (&mut self.scratch.borrow_mut(), Vec::new());
        let outcome = changes(state, &mut moved);
        moved
            .into_iter()
            .for_each(|own| _ = state.set(own, self.plan.get(own)));
        outcome
    }

    fn keep(&self, installed: BuildId, state: &mut Selection) -> Reason {
        let (
            Describer {
                universe, rules, ..
            },
            problem,
        ) = (self.describer, self.problem);
        let package = universe.owner(installed);
        let new = state
            .set(package, Some(installed))
            .map(|new| universe.offer(new));
        let mut broken: Vec<_> = self
            .broken(package, state)
            .into_iter()
            .chain(self.broken_on_platform(state))
            .collect();
        broken.sort_by_key(|&number| {
            (
                number >= self.hard,
                number >= self.hard && self.describer.package(number) != Some(package),
            )
        });
        let Some(&number) = broken.first() else {
            return Reason::from(match new {
                Some(new) if new.priority >= 1000 => {
                    Claim::PinnedOver(new.pin.map(|pin| pin.place.clone()))
                }
                Some(_) if !problem.request.locked.is_empty() => Claim::NotLocked,
                Some(_) => Claim::Outranked,
                None => Claim::Unneeded,
            });
        };
        let mut reason = self.reason(number, state, package, true);
        if matches!(rules.rule(number), Rule::Depends(own, _) if *own == installed) {
            let wanted = rules
                .spans(number)
                .into_iter()
                .filter(|&(_, wanted)| wanted)
                .map(|(span, _)| span.package);
            reason.fate = wanted
                .into_iter()
                .find(|&other| universe.installed_build(other).is_some())
                .map(|other| match self.plan.get(other) {
                    Some(build) => Fate::Has(member(universe, build)),
                    None => Fate::Removes(universe.label(other)),
                });
        }
        reason
    }

    /// Why the plan does not take `version`, in place of `rival` if that is of another package.
    pub(super) fn against_version(&self, version: BuildId, rival: Option<PackageId>) -> Obstacle {
        self.try_changes(|state, moved| {
            let obstacle = self.take(version, rival, state, moved);
            moved.extend(rival);
            obstacle
        })
    }

    /// Takes the version, and then all that this needs, until a rule cannot be mended. A rule that
    /// leaves no choice comes before a preference.
    fn take(
        &self,
        version: BuildId,
        rival: Option<PackageId>,
        state: &mut Selection,
        moved: &mut Vec<PackageId>,
    ) -> Obstacle {
        let (
            Describer {
                universe, rules, ..
            },
            problem,
        ) = (self.describer, self.problem);
        moved.push(universe.owner(version));
        rival
            .into_iter()
            .for_each(|rival| _ = state.set(rival, None));
        state.set(moved[0], Some(version));
        let obstacle = |number, state: &Selection, package, first| Obstacle {
            reason: self.reason(number, state, package, package == first),
            gives_way: number >= self.hard && !matches!(rules.rule(number), Rule::Gpu(..)),
        };
        let mut objection = None;
        let mut next = 0;
        while let Some(&package) = moved.get(next).filter(|_| next < MOST_MOVES) {
            next += 1;
            for number in self.broken(package, state) {
                // The request and the series in use both follow from the rival, so neither is a reason.
                let is_about_the_rival = rival.is_some()
                    && match rules.rule(number) {
                        Rule::Preference(_, own) => {
                            matches!(**own, Preference::NearestBuild(..))
                                && universe.part(version).toolkit().is_some()
                        }
                        rule => matches!(rule, Rule::Request(_)),
                    };
                if !rules.is_broken(number, state) || is_about_the_rival {
                    continue;
                } else if number >= self.hard {
                    objection =
                        objection.or_else(|| Some(obstacle(number, state, package, moved[0])));
                } else if let Some(other) = self.mend(number, state, moved) {
                    moved.push(other);
                } else {
                    let others = || {
                        rules
                            .spans(number)
                            .into_iter()
                            .map(|(span, _)| span.package)
                            .filter(|&own| own != package)
                    };
                    let involves = |goal: &Goal| others().any(|other| Some(other) == goal.package);
                    let is_final = others().next().is_none() || problem.goals.iter().any(involves);
                    return objection
                        .filter(|_| !is_final)
                        .unwrap_or_else(|| obstacle(number, state, package, moved[0]));
                }
            }
            let has_part = |package: &PackageId| {
                state
                    .get(*package)
                    .is_none_or(|own| universe.part(own) != Part::None)
            };
            if next < moved.len() || objection.is_some() || !moved.iter().any(has_part) {
                continue;
            }
            let broken = self
                .broken_on_platform(state)
                .find(|&number| !matches!(rules.rule(number), Rule::Request(_)));
            if let Some(number) = broken
                && !self.bring_into_step(number, state, moved)
            {
                let subject = self
                    .describer
                    .package(number)
                    .filter(|own| moved.contains(own));
                return obstacle(number, state, subject.unwrap_or(moved[0]), moved[0]);
            }
        }
        objection.unwrap_or_else(|| {
            let is_locked = |&package: &PackageId| {
                self.plan
                    .get(package)
                    .is_some_and(|own| problem.order.is_locked(own))
            };
            let claim = match &moved[1..] {
                _ if is_locked(&rival.unwrap_or(moved[0])) => Claim::NotLocked,
                [] => Claim::Outranked,
                others => Claim::AlsoChanges(
                    others
                        .iter()
                        .map(|&package| universe.label(package))
                        .collect(),
                ),
            };
            Obstacle {
                reason: Reason::from(claim),
                gives_way: true,
            }
        })
    }

    /// Where a rule asks for one version between packages, moves those that lag to the series of the
    /// first moved package. It says whether all of them could.
    fn bring_into_step(
        &self,
        number: usize,
        state: &mut Selection,
        moved: &mut Vec<PackageId>,
    ) -> bool {
        let (
            Describer {
                universe, rules, ..
            },
            problem,
        ) = (self.describer, self.problem);
        let offenders = rules.variables.offenders(rules.terms(number), state);
        let (ahead, lagging): (Vec<_>, Vec<_>) = offenders
            .into_iter()
            .partition(|&own| moved.contains(&universe.owner(own)));
        let series = ahead.first().map(|&own| universe.part(own).stack());
        let step = |&build: &BuildId| {
            let builds = universe
                .all(universe.owner(build))
                .builds()
                .filter(|&own| Some(universe.part(own).stack()) == series);
            problem.order.sorted(universe, builds).first().copied()
        };
        let steps: Option<Vec<_>> = lagging.iter().map(step).collect();
        let is_agreement = matches!(rules.rule(number), Rule::Gpu(_, rule) if rule.is_agreement());
        let Some(steps) = steps.filter(|steps| is_agreement && !steps.is_empty()) else {
            return false;
        };
        for build in steps {
            state.set(universe.owner(build), Some(build));
            moved.push(universe.owner(build));
        }
        true
    }

    /// Mends a rule by moving a package that has not moved yet, and is not held to a version by the
    /// request: to its candidate, into the plan, or if it is automatic or has a successor, out of it.
    fn mend(&self, number: usize, state: &mut Selection, moved: &[PackageId]) -> Option<PackageId> {
        let (
            Describer {
                universe, rules, ..
            },
            problem,
        ) = (self.describer, self.problem);
        let mut spans = rules.spans(number);
        spans.retain(|(span, _)| !moved.contains(&span.package));
        let towards = spans.iter().filter_map(|&(span, wanted)| {
            let build = match state.get(span.package) {
                None => wanted.then(|| problem.order.best(universe, span))?,
                Some(_) => universe.candidate(span.package)?,
            };
            let forbidden = problem
                .goals
                .iter()
                .any(|goal| goal.package == Some(span.package) && !goal.admits(build));
            (!forbidden).then_some((span.package, Some(build)))
        });
        let may_go = |&package: &PackageId| {
            let has_successor = |(own, successors): &(_, Vec<_>)| {
                *own == package && state.meeting(successors).is_some()
            };
            universe.package(package).automatic || problem.manual.iter().any(has_successor)
        };
        let out = spans.iter().map(|(span, _)| span.package).filter(may_go);
        let moves: Vec<_> = towards.chain(out.map(|package| (package, None))).collect();
        moves.into_iter().find_map(|(package, build)| {
            let before = state.set(package, build);
            if rules.is_broken(number, state) {
                state.set(package, before);
                return None;
            }
            Some(package)
        })
    }
}
