//! The whole problem as rules: those that no plan breaks, then those that rank the plans.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::goal::Goal;
use super::problem::{Aim, Problem};
use super::rule::{Rule, Rules};
use super::{policy, relations};
use crate::error::Error;
use crate::facts::{Part, Release, Stack};
use crate::platform::{CardNeed, GpuRule, Machine, Preference, Requirement, counterparts};
use crate::universe::{BuildId, PackageId, Selection, Term, Universe};

/// A line of the ranking. Each outranks all later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Line {
    /// An upgrade stays in its series, and waits for phased updates.
    Upgrade,
    /// Under [`Aim::RemoveRatherThanDisturb`], nothing is downgraded and the driver stays.
    Undisturbed,
    /// The fewest manually installed packages go.
    Removals,
    /// Pins, kernels and toolkits are not given up for the sake of a GPU rule.
    Anchors,
    /// A mend never removes the driver.
    DriverKept,
    /// The fewest rules of a working machine are broken.
    Working,
    /// No toolkit of a second major comes, so that none is added for the next line's sake.
    OneToolkit,
    /// Each library is built for the major of a toolkit.
    LibraryMajor,
    /// The driver stays, and no needless parts of one come. Nor does a native package give way.
    Driver,
    /// No second ROCm release comes.
    OneRocm,
    /// The fewest packages are downgraded.
    Downgrades,
    /// No second CUDA major comes, and then no second toolkit.
    OneMajor,
    OneMinor,
    /// A new toolkit is no newer than the driver.
    Shipped,
    /// New CUDA builds are near to the series in use.
    Nearest,
    /// Automatic parts of a driver are swapped too. This alone comes after the requested versions.
    Counterparts,
}

impl Line {
    /// Whether as many of its aims as possible hold. Otherwise an earlier aim outranks all later ones.
    pub(crate) fn counts(self) -> bool {
        use Line::*;
        matches!(
            self,
            Removals | Working | OneToolkit | OneRocm | Downgrades | OneMajor | OneMinor
        )
    }

    /// A mend would rather remove a package than leave the machine broken, and rather move the driver
    /// up than something else down.
    fn place(self, mending: bool) -> (Self, u8) {
        match self {
            Self::Anchors if mending => (Self::Working, 1),
            Self::Removals if mending => (Self::LibraryMajor, 1),
            Self::Downgrades if mending => (Self::LibraryMajor, 2),
            _ => (self, 0),
        }
    }
}

/// One line's aims. An aim is some rules, which all hold or count as one failure.
pub(crate) struct Criterion {
    pub(crate) line: Line,
    pub(crate) aims: Vec<Range<usize>>,
}

#[derive(Default)]
pub(crate) struct Model<'a> {
    pub(crate) rules: Rules<'a>,
    /// How many rules, from the first on, no plan breaks.
    pub(crate) hard: usize,
    /// The rest, in order of rank.
    pub(crate) criteria: Vec<Criterion>,
}

type Clause<'a> = (Rule<'a>, Vec<Term>);

fn clause<'a>(
    Requirement {
        subject,
        reason,
        terms,
    }: Requirement<Preference>,
) -> Clause<'a> {
    (Rule::Preference(subject, Arc::new(reason)), terms)
}

impl<'a> Model<'a> {
    /// The rules of the request, of policy and of relations. [`complete`](Self::complete) adds the rest.
    pub(crate) fn of_relations(universe: &Universe<'a>, problem: &Problem) -> Result<Self, Error> {
        let Problem {
            request,
            goals,
            scope,
            ..
        } = problem;
        let mut rules = Rules::default();
        for (position, goal) in goals.iter().enumerate() {
            for terms in goal.clauses(&mut rules.variables) {
                rules.add(Rule::Request(position), terms);
            }
        }
        policy::add(universe, scope, request, goals, &mut rules);
        relations::add(universe, scope, request, &mut rules)?;
        Ok(Self {
            hard: rules.len(),
            rules,
            criteria: Vec::new(),
        })
    }

    /// Adds the GPU rules and the ranking.
    pub(crate) fn complete(&mut self, universe: &Universe, problem: &Problem) {
        let mut aims = Aims::default();
        aims.add_policy(universe, problem);
        aims.add_platform(universe, problem, &mut self.rules);
        self.hard = self.rules.len();
        self.add(aims);
        self.criteria
            .sort_by_key(|criterion| criterion.line.place(problem.request.mend));
    }

    fn add(&mut self, aims: Aims<'a>) {
        for (line, aims) in aims.0 {
            let add = |aim: Vec<Clause<'a>>| {
                let start = self.rules.len();
                aim.into_iter()
                    .for_each(|(rule, terms)| self.rules.add(rule, terms));
                start..self.rules.len()
            };
            let aims = aims.into_iter().map(add).collect();
            self.criteria.push(Criterion { line, aims });
        }
    }

    /// Adds [`Line::Nearest`], once the series in use is known. Each distance from it is shut out, the
    /// furthest first: everywhere, or else in each package that has a nearer build.
    pub(crate) fn add_nearest(&mut self, universe: &Universe, problem: &Problem) {
        let distance = |build| problem.order.distance(universe, build);
        let targets: Vec<_> = problem
            .order
            .fit
            .targets
            .iter()
            .map(|&(series, _)| series)
            .collect();
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for build in problem.possible_builds(universe) {
            if distance(build) > universe.replaced(build).map_or(0, distance) {
                classes.entry(distance(build)).or_default().push(build);
            }
        }
        let forbid = |builds: &[BuildId]| {
            let rule = |&build: &BuildId| {
                let reason =
                    Preference::NearestBuild(universe.part(build).cuda()?, targets.clone());
                Some((
                    Rule::Preference(universe.only(build), reason.into()),
                    vec![Term::outside(universe.only(build))],
                ))
            };
            Vec::from_iter(builds.iter().filter_map(rule))
        };
        let mut aims = Aims::default();
        for (far, class) in classes.into_iter().rev() {
            aims.push(Line::Nearest, forbid(&class));
            for builds in class.chunk_by(|&a, &b| universe.owner(a) == universe.owner(b)) {
                if universe
                    .all(universe.owner(builds[0]))
                    .builds()
                    .any(|other| distance(other) < far)
                {
                    aims.push(Line::Nearest, forbid(builds));
                }
            }
        }
        self.add(aims);
    }
}

/// An installed foreign package changes only while its installed native twin stays.
fn native_stays<'a>(
    universe: &Universe,
    problem: &Problem,
    foreign: PackageId,
) -> Option<Clause<'a>> {
    let native = universe.native(universe.package(foreign).name)?;
    let is_named = |goal: &Goal| goal.package == Some(native) || goal.package == Some(foreign);
    if native == foreign || problem.goals.iter().any(is_named) {
        return None;
    }
    universe.installed_build(native)?;
    let terms = vec![
        Term::within(universe.all(native)),
        Term::within(universe.only(universe.installed_build(foreign)?)),
        Term::outside(universe.all(foreign)),
    ];
    Some((Rule::Native(native, foreign), terms))
}

#[derive(Default)]
struct Aims<'a>(BTreeMap<Line, Vec<Vec<Clause<'a>>>>);

impl<'a> Aims<'a> {
    fn push(&mut self, line: Line, aim: Vec<Clause<'a>>) {
        if !aim.is_empty() {
            self.0.entry(line).or_default().push(aim);
        }
    }

    /// Makes each preference an aim of its own.
    fn each(&mut self, line: Line, preferences: Vec<Requirement<Preference>>) {
        preferences
            .into_iter()
            .for_each(|own| self.push(line, vec![clause(own)]));
    }

    /// Makes each list one aim.
    fn groups(&mut self, line: Line, groups: Vec<Vec<Requirement<Preference>>>) {
        groups
            .into_iter()
            .for_each(|own| self.push(line, own.into_iter().map(clause).collect()));
    }

    /// Removals, downgrades and phased updates.
    fn add_policy(&mut self, universe: &Universe, problem: &Problem) {
        let mut parts: Vec<_> = problem
            .builds(universe)
            .filter(|&own| universe.part(own).of_driver().is_some())
            .collect();
        parts.retain(|_| !problem.request.gpu.no_inference && !removes_driver(universe, problem));
        parts.sort_unstable();
        for (package, successors) in &problem.manual {
            let others = universe
                .installed_build(*package)
                .map(|own| counterparts(universe, &parts, own));
            let spans = [universe.all(*package)]
                .into_iter()
                .chain(others.unwrap_or_default())
                .chain(successors.iter().copied());
            self.push(
                Line::Removals,
                vec![(Rule::Manual(*package), spans.map(Term::within).collect())],
            );
        }
        for &package in &universe.installed {
            let builds = universe.all(package).builds();
            let older = universe.runs(builds.clone().filter(|&build| universe.is_downgrade(build)));
            let older: Vec<_> = older
                .into_iter()
                .map(|run| (Rule::Older(run), vec![Term::outside(run)]))
                .collect();
            if problem.aim == Aim::RemoveRatherThanDisturb {
                self.push(Line::Undisturbed, older.clone());
            }
            self.push(Line::Downgrades, older);
            self.push(
                Line::Driver,
                Vec::from_iter(native_stays(universe, problem, package)),
            );
            let waits = |build| universe.offer(build).deferred;
            if problem.request.upgrade
                && universe.candidate(package).is_some_and(waits)
                && !problem
                    .goals
                    .iter()
                    .any(|goal| goal.package == Some(package))
            {
                let waiting = builds.filter(|&build| {
                    !universe.is_installed(build) && !is_security_fix(universe, build)
                });
                let rule = |build| {
                    (
                        Rule::Phased(build),
                        vec![Term::outside(universe.only(build))],
                    )
                };
                self.push(Line::Upgrade, waiting.map(rule).collect());
            }
        }
    }

    fn add_platform(&mut self, universe: &Universe, problem: &Problem, rules: &mut Rules<'a>) {
        let (request, before) = (&problem.request, Selection::installed(universe));
        // `cuda-compat` is never added unasked, so the rules know only what is asked for.
        let counts = |&build: &BuildId| {
            !matches!(universe.part(build), Part::Compat(_))
                || universe.replaced(build).is_some()
                || problem.goals.iter().any(|goal| goal.admits(build))
        };
        let mut machine = Machine::new(
            universe,
            &request.gpu,
            &before,
            problem.possible_builds(universe).filter(counts),
            &mut rules.variables,
        );
        machine.working_rules();
        let keeps_driver = !removes_driver(universe, problem);
        if !request.gpu.no_inference {
            machine.change_rules(request.mend);
            self.add_preferences(&mut machine, problem, keeps_driver);
        }
        let requirements = std::mem::take(&mut machine.requirements);
        let key = |own: &Requirement| (own.subject.package, own.reason.clone());
        let is_broken = |own: &&Requirement| !rules.variables.any_holds(&own.terms, &before);
        let broken: HashSet<_> = requirements.iter().filter(is_broken).map(key).collect();
        let mut working = BTreeMap::<_, Vec<_>>::new();
        for requirement in requirements {
            let was_broken = !broken.is_empty() && broken.contains(&key(&requirement));
            let Requirement {
                subject,
                reason,
                terms,
            } = requirement;
            let is_hard = reason.is_hard(request.gpu.driver.is_some());
            // What an option rules out is never added, though an installed version may break the rule too.
            // But a version that is too old for a card is no reason to hold back a newer one.
            let is_step_up =
                request.upgrade && matches!(reason, GpuRule::Card(.., CardNeed::AddedIn(..)));
            let is_exempt =
                was_broken && (!is_hard || is_step_up || before.within(subject).is_some());
            let is_inferred = !is_hard || matches!(reason, GpuRule::SharedFiles(_));
            if is_exempt && !request.mend
                || is_inferred && request.gpu.no_inference
                || reason == GpuRule::KeepsPart && !keeps_driver
            {
                continue;
            }
            let aim = aim_of(&reason, subject.package, was_broken, request.mend);
            let rule = Rule::Gpu(subject, reason.into());
            match is_hard && !is_exempt {
                true => rules.add(rule, terms),
                false => working.entry(aim).or_default().push((rule, terms)),
            }
        }
        working
            .into_iter()
            .for_each(|((line, ..), aim)| self.push(line, aim));
    }

    fn add_preferences(&mut self, machine: &mut Machine, problem: &Problem, keeps_driver: bool) {
        if problem.request.upgrade {
            self.each(Line::Upgrade, machine.same_series());
        } else if keeps_driver {
            self.each(Line::Driver, machine.driver_stays());
        }
        if problem.aim == Aim::RemoveRatherThanDisturb && !problem.request.upgrade {
            self.each(Line::Undisturbed, machine.driver_stays());
        }
        self.each(Line::Anchors, machine.pins());
        self.each(Line::Anchors, machine.kernels_and_toolkits_stay());
        self.each(Line::Driver, machine.no_needless_parts());
        self.each(Line::Driver, machine.modules_come_as_before());
        self.each(Line::Driver, machine.kernels_come_by_metapackage());
        self.groups(
            Line::OneToolkit,
            machine.no_second(|part| Some(Stack::Cuda(part.toolkit()?.major_only()))),
        );
        self.groups(
            Line::OneMajor,
            machine.no_second(|part| Some(Stack::Cuda(part.cuda()?.major_only()))),
        );
        self.groups(
            Line::OneMinor,
            machine.no_second(|part| part.toolkit().map(Stack::Cuda)),
        );
        self.groups(
            Line::OneRocm,
            machine.no_second(|part| {
                let series = part.rocm()?.line();
                let line = Release {
                    vendor: series.is_some(),
                    series: series.unwrap_or_default(),
                    patch: None,
                };
                Some(Stack::Rocm(line))
            }),
        );
        self.groups(Line::Shipped, machine.toolkits_shipped_with_the_driver());
        if keeps_driver && !problem.only_removes() && problem.request.gpu.driver.is_none() {
            self.each(Line::Counterparts, machine.parts_have_counterparts());
        }
    }
}

/// The aim that a rule of a working machine is a part of. Of two aims that cannot both hold, the
/// later gives way.
fn aim_of(
    rule: &GpuRule,
    subject: PackageId,
    was_broken: bool,
    mending: bool,
) -> (Line, u8, Option<PackageId>) {
    let (line, place, by_package) = match rule {
        GpuRule::KeepsPart if mending => (Line::DriverKept, 0, true),
        GpuRule::KeepsPart => (Line::Working, 0, true),
        GpuRule::OneDriver(_) => (Line::Working, 1, false),
        GpuRule::Module {
            for_new_driver: false,
            ..
        } => (Line::Working, 2, false),
        GpuRule::Companion(_) => (Line::Working, 3, false),
        GpuRule::DriverRunsCuda { .. } => (Line::Working, 4, false),
        GpuRule::OneRelease(Stack::Rocm(_)) => (Line::Working, 5, false),
        GpuRule::OneRelease(_) => (Line::Working, 6, false),
        GpuRule::AmdgpuKernel(_) => (Line::Working, 7, false),
        GpuRule::AmdgpuWindow(..) => (Line::Working, 8, false),
        GpuRule::NextModule { .. } => (Line::Working, 10, true),
        GpuRule::ToolkitMajor(_) => (Line::LibraryMajor, 0, true),
        _ => (Line::Working, 9, true),
    };
    (line, place, (by_package || was_broken).then_some(subject))
}

/// Whether the request removes an installed part of the driver, and asks for no other.
fn removes_driver(universe: &Universe, problem: &Problem) -> bool {
    let is_part = |&build: &BuildId| universe.part(build).of_driver().is_some();
    let mut wanted = problem
        .goals
        .iter()
        .filter(|goal| goal.installs())
        .flat_map(|goal| &goal.spans);
    universe
        .installed_builds()
        .filter(is_part)
        .any(|build| problem.goals.iter().any(|goal| goal.rules_out(build)))
        && !wanted.any(|span| {
            span.builds()
                .any(|build| universe.part(build).driver().is_some())
        })
}

fn is_security_fix(universe: &Universe, build: BuildId) -> bool {
    let suite = universe
        .offer(build)
        .list
        .and_then(|list| list.origin.suite.as_ref());
    !universe.offer(build).deferred && suite.is_some_and(|suite| suite.ends_with("-security"))
}
