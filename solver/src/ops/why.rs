//! Why a plan holds a package, or why it cannot.

use gpusolve_archive::RelationKind;

use super::fixes::refuse;
use super::planner::{Outcome, Planner, autoremove};
use super::solve::solve;
use crate::error::Error;
use crate::report::{Member, Plan, Refusal, member};
use crate::request::{Request, Wish};
use crate::rules::{Aim, Goal, Problem};
use crate::search::{Found, Walk};
use crate::universe::{BuildId, Selection, Universe};

/// The answer of [`Planner::why`].
pub enum Why<'a> {
    /// The system holds the package once the plan is carried out: where the chain to it starts, and its steps.
    Held(Root, Vec<WhyStep>),
    /// Nothing needs it, but it could be added: the plan that does so.
    Unneeded(Box<Plan<'a>>),
    /// The request has no plan with it.
    Impossible(Refusal),
}

/// Why the first package of a chain is there.
pub enum Root {
    /// The request has this wish.
    Requested(Wish),
    /// It is installed manually.
    Manual(Member),
    /// It is installed automatically, and nothing is removed unasked.
    Automatic(Member),
    /// It takes a removed package's place, or a GPU rule calls for it.
    ByRule(Member),
    /// It is Essential, and an upgrade brings it.
    Essential(Member),
}

/// One package's need for the next.
pub struct WhyStep {
    /// The package.
    pub package: Member,
    /// The field.
    pub kind: RelationKind,
    /// The relation.
    pub relation: String,
    /// The next package, where it only provides what the relation names.
    pub provider: Option<String>,
}

impl<'a> Planner<'a> {
    /// Why the plan for `request` holds `package`, or why it cannot.
    pub fn why(&mut self, package: &Wish, request: &Request) -> Result<Why<'a>, Error> {
        let universe = &mut self.universe;
        let goal = Goal::resolve(universe, 0, package.clone())?;
        if !goal.installs() {
            return Err(Error::Request(format!(
                "expected a package, not the removal '{package}'"
            )));
        }
        let mut problem = Problem::new(universe, request, Aim::Best)?;
        let mut selection = match solve(universe, &mut problem)? {
            Found::Plan(selection) => selection,
            Found::Contradiction(model) => {
                return refuse(universe, &problem, &model).map(Why::Impossible);
            }
        };
        autoremove(universe, &problem, &mut selection)?;
        if let Some(build) = selection.meeting(&goal.spans) {
            return Ok(chain(universe, &problem, &selection, build));
        }
        let mut with = request.clone();
        with.wishes.push(package.clone());
        Ok(match self.plan(&with)? {
            Outcome::Plan(plan) => Why::Unneeded(plan),
            Outcome::Refusal(refusal) => Why::Impossible(refusal),
        })
    }
}

/// The shortest chain to `build` from the request, else from a manually installed package.
fn chain<'a>(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
    mut build: BuildId,
) -> Why<'a> {
    let (walk, mut steps) = (Walk::new(universe, problem, selection), Vec::new());
    while let Some((parent, need)) = walk.parents[universe.owner(build).index()] {
        let is_direct = need
            .group
            .alternatives()
            .flatten()
            .any(|r| r.name == universe.name(build));
        steps.push(WhyStep {
            package: member(universe, parent),
            kind: need.group.kind,
            relation: need.group.to_string(),
            provider: (!is_direct).then(|| universe.label(universe.owner(build))),
        });
        build = parent;
    }
    steps.reverse();
    let (first, package) = (
        member(universe, build),
        universe.package(universe.owner(build)),
    );
    let root = match problem.goals.iter().find(|goal| goal.admits(build)) {
        Some(goal) => Root::Requested(problem.request.wishes[goal.origin].clone()),
        None if walk.by_rule.contains(&build) => Root::ByRule(first),
        None if package.installed.is_none() => Root::Essential(first),
        None if package.automatic => Root::Automatic(first),
        None => Root::Manual(first),
    };
    Why::Held(root, steps)
}
