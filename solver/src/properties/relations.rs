//! Relations, policy and the ranking, on systems that have no GPU packages.

use std::cmp::Reverse;
use std::fmt::Write;

use fastrand::Rng;
use gpusolve_archive::apt::{Package, System};
use gpusolve_archive::{Pattern, RelationKind};
use varisat::{ExtendFormula, Lit};

use super::rounds;
use crate::rules::{Aim, Problem, Rules};
use crate::search::{Found, core, search};
use crate::universe::Universe;
use crate::validate::relations::faults;
use crate::{Action, Facts, Outcome, Planner, Request, check};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

fn relation(rng: &mut Rng) -> String {
    let name = if rng.u8(..5) == 0 {
        ["v", "w"][rng.usize(..2)]
    } else {
        NAMES[rng.usize(..5)]
    };
    let arch = [":any", ":i386"].get(rng.usize(..25)).unwrap_or(&"");
    match ["<<", "<=", "=", "=", ">=", ">>"].get(rng.usize(..12)) {
        Some(operator) => format!("{name}{arch} ({operator} {})", rng.u8(1..=3)),
        None => format!("{name}{arch}"),
    }
}

/// Two architectures, holds, pins, Essential packages, and a state that may be broken.
fn scenario(rng: &mut Rng) -> String {
    let (mut text, mut state) = (String::new(), String::new());
    for name in NAMES {
        let multi_arch = ["no", "same", "foreign", "allowed"][rng.usize(..4)];
        for arch in ["", ":i386"]
            .into_iter()
            .take(if rng.u8(..4) == 0 { 2 } else { 1 })
        {
            let versions = rng.u8(1..=3);
            for version in 1..=versions {
                write!(text, "{name}{arch} {version}; Multi-Arch: {multi_arch}").unwrap();
                for (field, odds) in [
                    ("Depends", 2),
                    ("Pre-Depends", 8),
                    ("Recommends", 4),
                    ("Conflicts", 5),
                    ("Breaks", 8),
                ] {
                    if rng.u8(..odds) == 0 {
                        let joint = if !matches!(field, "Conflicts" | "Breaks") && rng.bool() {
                            " | "
                        } else {
                            ", "
                        };
                        let relations: Vec<_> = (0..rng.u8(1..=2)).map(|_| relation(rng)).collect();
                        write!(text, "; {field}: {}", relations.join(joint)).unwrap();
                    }
                }
                if rng.u8(..6) == 0 {
                    let old = NAMES[rng.usize(..5)];
                    let field = if text.lines().last().unwrap().contains("Breaks") {
                        ""
                    } else {
                        "; Breaks: "
                    };
                    write!(
                        text,
                        "{}; Replaces: {old}",
                        if field.is_empty() {
                            String::new()
                        } else {
                            format!("{field}{old}")
                        }
                    )
                    .unwrap();
                }
                let extras = [
                    "; Provides: v",
                    "; Provides: w (= 2)",
                    "; Provides: v (= @), a",
                    "; Essential: yes",
                ];
                writeln!(text, "{}", extras.get(rng.usize(..12)).unwrap_or(&"")).unwrap();
            }
            if rng.u8(..if arch.is_empty() { 2 } else { 5 }) == 0 {
                let flag = ["hold", "auto", "auto", "auto"]
                    .get(rng.usize(..10))
                    .unwrap_or(&"");
                writeln!(
                    state,
                    "installed {name}{arch}={} {flag}",
                    rng.u8(1..=versions)
                )
                .unwrap();
            }
            if let Some(priority) = [-1, 50, 600, 1001].get(rng.usize(..16)) {
                writeln!(
                    state,
                    "pin {name}{arch}; version {}; {priority}",
                    rng.u8(1..=3)
                )
                .unwrap();
            }
        }
    }
    text + &state
}

fn request(rng: &mut Rng) -> Request {
    let wish = |name: &str, rng: &mut Rng| match rng.u8(..8) {
        0 => format!("{name}-"),
        1 | 2 => format!("{name}={}", rng.u8(1..=2)),
        3 => format!("{name}=[12]"),
        _ => name.into(),
    };
    let count = rng.usize(1..=2);
    let wishes: Vec<_> = rng
        .choose_multiple(NAMES, count)
        .into_iter()
        .map(|name| wish(name, rng))
        .collect();
    Request {
        upgrade: rng.u8(..5) == 0,
        no_remove: rng.u8(..10) == 0,
        no_recommends: rng.bool(),
        ..Request::parse(wishes.iter().map(String::as_str)).unwrap()
    }
}

/// For each package, the position of its version.
type State = Vec<Option<usize>>;

struct BruteForce<'a> {
    system: &'a System,
    packages: Vec<Package<'a>>,
}

impl<'a> BruteForce<'a> {
    fn new(system: &'a System) -> Self {
        let packages = NAMES
            .iter()
            .flat_map(|name| system.packages(name).unwrap())
            .collect();
        Self { system, packages }
    }

    fn states(&self) -> Vec<State> {
        self.packages
            .iter()
            .fold(vec![Vec::new()], |states, package| {
                let choices = || (0..package.offers.len()).map(Some).chain([None]);
                states
                    .iter()
                    .flat_map(|state| choices().map(|choice| [&state[..], &[choice]].concat()))
                    .collect()
            })
    }

    fn native(&self, name: &str) -> usize {
        self.packages
            .iter()
            .position(|package| package.name == name)
            .unwrap()
    }

    /// The validator judges relations and policy. It leaves the finer points of a request open.
    fn is_valid(&self, state: &State, request: &Request) -> bool {
        let granted = request.wishes.iter().all(|wish| {
            let own = self.native(&wish.name);
            let version = state[own].map(|at| self.packages[own].offers[at].build.version.as_str());
            match &wish.action {
                Action::Remove => {
                    (self.packages.iter().zip(state).enumerate()).all(|(number, (package, at))| {
                        package.name != wish.name
                            || at.is_none()
                            || number != own && package.installed.is_some()
                    })
                }
                Action::Version(_, wanted) | Action::Glob(wanted) => {
                    version.is_some_and(|v| Pattern::glob(wanted).matches(v))
                }
                _ => version.is_some(),
            }
        });
        let outcomes: Vec<_> = self.packages.iter().zip(state.iter().copied()).collect();
        let downgrades_unasked = |&(package, at): &(&Package, Option<usize>)| {
            let stated = request
                .wishes
                .iter()
                .any(|wish| wish.name == package.name && wish.states_version());
            package
                .installed
                .is_some_and(|old| package.offers[old].build.protection.is_some())
                && at.is_some_and(|at| package.is_downgrade(at))
                && !(stated && package.arch == "amd64")
        };
        let wishes: Vec<_> = request.wishes.iter().collect();
        let gives_way = |&(package, at): &(&Package, Option<usize>)| {
            let own = self.native(package.name);
            let is_removed = request
                .wishes
                .iter()
                .any(|wish| wish.name == package.name && wish.action == Action::Remove);
            package.arch != "amd64"
                && package.installed.is_none()
                && at.is_some()
                && self.packages[own].installed.is_some()
                && state[own].is_none()
                && !is_removed
        };
        granted
            && !outcomes.iter().any(gives_way)
            && !outcomes.iter().any(downgrades_unasked)
            && faults(self.system, &outcomes, request, &wishes)
                .unwrap()
                .is_empty()
    }

    /// Manual removals without a successor, then downgrades, then the versions of the requested packages.
    fn rank(&self, state: &State, request: &Request) -> impl Ord + std::fmt::Debug + use<> {
        let outcomes = || self.packages.iter().zip(state);
        let has_successor = |old: &Package| {
            let version = old.offers[old.installed.unwrap()].build.version;
            let is_asked = request.wishes.iter().any(|wish| {
                wish.name == old.name && wish.action == Action::Remove && old.arch == "amd64"
            });
            !is_asked
                && outcomes().any(|(new, at)| {
                    let names = |kind| {
                        at.is_some_and(|at| {
                            new.offers[at].build.relations(kind).flatten().any(|r| {
                                r.name == old.name && r.constraint.is_none_or(|c| c.admits(version))
                            })
                        })
                    };
                    new.arch == old.arch
                        && names(RelationKind::Replaces)
                        && (names(RelationKind::Breaks) || names(RelationKind::Conflicts))
                })
        };
        let removals = outcomes()
            .filter(|(p, at)| {
                p.installed.is_some() && !p.automatic && at.is_none() && !has_successor(p)
            })
            .count();
        let downgrades =
            outcomes().filter(|&(package, at)| at.is_some_and(|at| package.is_downgrade(at)));
        let versions: Vec<_> = (request.wishes.iter().map(|wish| self.native(&wish.name)))
            .filter_map(|own| Some((&self.packages[own], state[own]?)))
            .map(|(package, at)| {
                (
                    package.is_downgrade(at),
                    Reverse((package.offers[at].priority, at)),
                )
            })
            .collect();
        (removals, downgrades.count(), versions)
    }

    fn after(&self, plan: &crate::Plan) -> State {
        let is = |package: &Package, build: &gpusolve_archive::Build| {
            (package.name, package.arch) == (build.name, build.arch)
        };
        let outcome = |package: &Package| match plan
            .install
            .iter()
            .find(|install| is(package, &install.build))
        {
            Some(install) => package
                .offers
                .iter()
                .position(|offer| offer.build.version == install.build.version),
            None => package.installed.filter(|_| {
                !plan
                    .remove
                    .iter()
                    .any(|removal| is(package, &removal.build))
            }),
        };
        self.packages.iter().map(outcome).collect()
    }
}

#[test]
fn a_plan_exists_when_brute_force_finds_one_and_ranks_as_high() {
    let (mut plans, mut refusals, mut fixes) = (0, 0, 0);
    for seed in rounds() {
        let mut rng = Rng::with_seed(seed);
        let (text, request) = (scenario(&mut rng), request(&mut rng));
        let (system, facts) = (gpusolve_fixtures::system(&text), Facts::default());
        let context = format!("seed {seed}: {request:?}\n{text}");
        let brute = BruteForce::new(&system);
        let valid = brute
            .states()
            .into_iter()
            .filter(|state| brute.is_valid(state, &request));
        let best = valid.map(|state| brute.rank(&state, &request)).min();
        let mut planner = Planner::new(&system, &facts).unwrap();
        match planner
            .plan(&request)
            .unwrap_or_else(|error| panic!("{error}, {context}"))
        {
            Outcome::Plan(plan) => {
                plans += 1;
                let state = brute.after(&plan);
                assert!(brute.is_valid(&state, &request), "{context}");
                assert_eq!(Some(brute.rank(&state, &request)), best, "{context}");
                // Nothing new can be left out. Recommends may repeat what a dependency has brought.
                for (number, package) in brute
                    .packages
                    .iter()
                    .enumerate()
                    .filter(|_| request.no_recommends)
                {
                    let mut without = state.clone();
                    let is_new = without[number].take().is_some() && package.installed.is_none();
                    let is_essential = request.upgrade
                        && package
                            .offers
                            .iter()
                            .any(|offer| offer.build.protection.is_some());
                    assert!(
                        !is_new
                            || is_essential
                            || !brute.is_valid(&without, &request)
                            || Some(brute.rank(&without, &request)) > best,
                        "{} is needless, {context}",
                        package.name
                    );
                }
            }
            Outcome::Refusal(refusal) => {
                refusals += 1;
                assert!(best.is_none(), "{refusal:?}, {context}");
                assert!(
                    !refusal.steps.is_empty() || request.wishes.len() > 1,
                    "{context}"
                );
                for fix in refusal.fixes {
                    fixes += 1;
                    let outcome = Planner::new(&system, &facts)
                        .unwrap()
                        .plan(&fix.request)
                        .unwrap();
                    assert!(matches!(outcome, Outcome::Plan(_)), "{fix:?}, {context}");
                }
            }
        }
    }
    assert!(
        plans > 100 && refusals > 50 && fixes > 30,
        "{plans} plans, {refusals} refusals, {fixes} fixes"
    );
}

/// Solves rules in the plainest encoding, with varisat checking its own proof as it goes.
fn is_satisfiable(
    universe: &Universe,
    rules: &Rules,
    numbers: &[usize],
    without: Option<usize>,
) -> bool {
    let mut solver = varisat::Solver::new();
    solver.enable_self_checking();
    let builds: Vec<Lit> = (0..universe.build_count())
        .map(|_| solver.new_lit())
        .collect();
    for &number in numbers {
        let mut clause = Vec::new();
        for (span, wanted) in rules.spans(number) {
            let all = universe.all(span.package).builds();
            for (one, other) in all
                .clone()
                .flat_map(|one| all.clone().map(move |other| (one, other)))
                .filter(|(a, b)| a < b)
            {
                solver.add_clause(&[!builds[one.index()], !builds[other.index()]]);
            }
            let run = span.builds().map(|build| builds[build.index()]);
            if wanted {
                clause.extend(run);
            } else {
                let none = solver.new_lit();
                run.for_each(|build| solver.add_clause(&[!none, !build]));
                clause.push(none);
            }
        }
        if Some(number) != without {
            solver.add_clause(&clause);
        }
    }
    solver.solve().expect("the proof checks")
}

#[test]
fn each_explanation_is_a_certified_and_minimal_contradiction() {
    let mut largest = 0;
    for seed in rounds().flat_map(|round| round * 4..round * 4 + 4) {
        let mut rng = Rng::with_seed(seed);
        let (system, facts) = (
            gpusolve_fixtures::system(&scenario(&mut rng)),
            Facts::default(),
        );
        let universe = &mut Universe::new(&system, &facts).unwrap();
        let mut problem = Problem::new(universe, &request(&mut rng), Aim::Best).unwrap();
        if let Found::Contradiction(model) = search(universe, &mut problem).unwrap() {
            let core = core::minimal(universe, &model.rules, model.hard).unwrap();
            assert!(
                !is_satisfiable(universe, &model.rules, &core, None),
                "seed {seed}"
            );
            assert!(
                core.iter()
                    .all(|&rule| is_satisfiable(universe, &model.rules, &core, Some(rule))),
                "seed {seed}"
            );
            largest = largest.max(core.len());
        }
    }
    assert!(
        largest >= 6,
        "the largest contradiction has {largest} rules"
    );
}

#[test]
fn check_names_exactly_what_brute_force_cannot_install() {
    let mut count = 0;
    for seed in rounds().step_by(2) {
        let text = scenario(&mut Rng::with_seed(seed));
        let index: Vec<_> = text
            .lines()
            .filter(|line| !line.starts_with("installed") && !line.starts_with("pin"))
            .collect();
        let system = gpusolve_fixtures::system(&index.join("\n"));
        let brute = BruteForce::new(&system);
        let essential = Request::parse(system.essential_names()).unwrap();
        let valid: Vec<_> = brute
            .states()
            .into_iter()
            .filter(|state| brute.is_valid(state, &essential))
            .collect();
        let mut expected = Vec::new();
        for (number, package) in brute.packages.iter().enumerate() {
            let broken = (0..package.offers.len())
                .filter(|&at| !valid.iter().any(|state| state[number] == Some(at)));
            expected.extend(broken.map(|at| {
                format!(
                    "{}:{}={}",
                    package.name, package.arch, package.offers[at].build.version
                )
            }));
        }
        let found = check(&system, &[]).unwrap().broken;
        let found: Vec<_> = found
            .iter()
            .map(|b| format!("{}:{}={}", b.name, b.arch, b.version))
            .collect();
        assert_eq!(found, expected, "seed {seed}\n{text}");
        count += found.len();
    }
    assert!(count > 100, "only {count} broken packages");
}
