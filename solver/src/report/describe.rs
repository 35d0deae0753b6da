//! Turns rules into statements. Rules that differ only in versions share one.

use gpusolve_archive::{Group, MultiArch, Relation};

use super::statement::{
    Claim, Member, RelationText, Shortage, Statement, Stock, Supply, Versions, Violation,
};
use crate::platform::driver_of;
use crate::request::Wish;
use crate::rules::{Goal, Problem, Rule, Rules};
use crate::universe::{BuildId, PackageId, Selection, Span, Strength, Universe};
use crate::validate::Breach;

pub(crate) fn member(universe: &Universe, build: BuildId) -> Member {
    Member {
        label: universe.label(universe.owner(build)),
        version: universe.version(build).to_string(),
        position: universe.position(build),
        stack: universe.part(build).stack(),
    }
}

/// `builds`, by name, but first the one that decides which driver they belong to.
pub(super) fn driver_first(universe: &Universe, builds: &[BuildId]) -> Vec<Member> {
    let driver = driver_of(universe, &Selection::of(universe, builds.iter().copied()));
    let mut builds = builds.to_vec();
    builds.sort_by_key(|&build| (Some(build) != driver, universe.name(build)));
    builds
        .into_iter()
        .map(|build| member(universe, build))
        .collect()
}

pub(crate) fn violation(universe: &Universe, breach: &Breach) -> Violation {
    Violation {
        rule: breach.rule.clone(),
        culprits: breach
            .culprits
            .iter()
            .map(|&build| member(universe, build))
            .collect(),
        others: driver_first(universe, &breach.others),
    }
}

fn versions(universe: &Universe, package: PackageId, builds: &[BuildId]) -> Versions {
    Versions {
        label: universe.label(package),
        versions: builds
            .iter()
            .map(|&build| universe.version(build).to_string())
            .collect(),
        consecutive: universe.runs(builds.iter().copied()).len() == 1,
    }
}

fn stock(universe: &Universe, package: PackageId) -> Stock {
    let others: Vec<_> = universe
        .all(package)
        .builds()
        .filter(|&build| !universe.is_installed(build))
        .collect();
    Stock {
        installed: universe
            .installed_build(package)
            .map(|build| universe.version(build).to_string()),
        others: versions(universe, package, &others),
    }
}

/// Describes the rules of one problem, by their numbers.
#[derive(Clone, Copy)]
pub(crate) struct Describer<'d, 'a> {
    pub(crate) universe: &'d Universe<'a>,
    pub(crate) wishes: &'d [Wish],
    pub(crate) goals: &'d [Goal],
    pub(crate) rules: &'d Rules<'a>,
}

impl<'d, 'a> Describer<'d, 'a> {
    pub(crate) fn new(
        universe: &'d Universe<'a>,
        problem: &'d Problem,
        rules: &'d Rules<'a>,
    ) -> Self {
        Self {
            universe,
            wishes: &problem.request.wishes,
            goals: &problem.goals,
            rules,
        }
    }

    /// The package that a rule is about. A request may be about several.
    pub(super) fn package(self, number: usize) -> Option<PackageId> {
        let rule = self.rules.rule(number);
        rule.whole_package()
            .or(rule.build().map(|build| self.universe.owner(build)))
    }

    /// The builds that meet a dependency.
    pub(crate) fn spans(self, build: BuildId, group: Group) -> &'d [Span] {
        let mut needs = self.universe.needs(build, Strength::Required).iter();
        needs
            .find(|need| need.group.text == group.text)
            .map_or(&[], |need| &need.spans)
    }

    /// Rules about one package that have the same key can share a statement.
    pub(super) fn key(self, number: usize) -> String {
        let names =
            |group: Group| Vec::from_iter(group.alternatives().flatten().map(|r| r.name)).join("|");
        match *self.rules.rule(number) {
            Rule::Depends(build, group) => {
                format!("{} {}", names(group), self.spans(build, group).is_empty())
            }
            Rule::Conflicts(_, group, span) => {
                format!("{} {} {:?}", group.kind.field(), names(group), span.package)
            }
            Rule::Request(position) => position.to_string(),
            _ => format!("{:?}", self.claim(&[number])),
        }
    }

    /// One statement for rules with the same package and key.
    pub(super) fn statement(self, numbers: &[usize]) -> Statement {
        let mut builds: Vec<_> = numbers
            .iter()
            .flat_map(|&number| self.rules.rule(number).builds())
            .collect();
        builds.sort_unstable();
        builds.dedup();
        let subject = self.package(numbers[0]).map(|package| {
            let is_whole = matches!(self.rules.rule(numbers[0]), Rule::Conflicts(..))
                && builds.len() == self.universe.all(package).builds().len();
            versions(self.universe, package, if is_whole { &[] } else { &builds })
        });
        Statement {
            subject,
            claim: self.claim(numbers),
        }
    }

    fn claim(self, numbers: &[usize]) -> Claim {
        let universe = self.universe;
        let version =
            |build: Option<BuildId>| build.map(|build| universe.version(build).to_string());
        match *self.rules.rule(numbers[0]) {
            Rule::Request(position) => self.request(&self.goals[position]),
            Rule::Depends(build, group) => Claim::Depends(
                group.kind,
                self.relation(numbers),
                self.supply(build, group),
            ),
            Rule::Conflicts(_, group, span) => {
                let is_direct = group
                    .alternatives()
                    .flatten()
                    .any(|r| r.name == universe.package(span.package).name);
                Claim::Conflicts(
                    group.kind,
                    self.relation(numbers),
                    (!is_direct).then(|| universe.label(span.package)),
                )
            }
            Rule::ConflictsWithAssumed(_, group) => Claim::ConflictsWithAssumed(group.to_string()),
            Rule::Architectures(build, other) => match universe.offer(build).build.multi_arch {
                MultiArch::Same => Claim::MultiArchVersion(stock(universe, other)),
                _ => Claim::NotMultiArch(universe.label(other)),
            },
            Rule::Native(_, twin) => Claim::Native(universe.label(twin)),
            Rule::Hold(package) => Claim::Hold(version(universe.installed_build(package))),
            Rule::Keep(_, guard) => Claim::Keep(guard),
            Rule::NoDowngrade(build, guard) => {
                Claim::NoDowngrade(version(universe.replaced(build)).unwrap_or_default(), guard)
            }
            Rule::Pin(build) => Claim::Pin(
                universe.offer(build).priority,
                universe.offer(build).pin.map(|pin| pin.place.clone()),
            ),
            Rule::NotCandidate(build) => {
                Claim::NotCandidate(version(universe.candidate(universe.owner(build))))
            }
            Rule::NoNew(_) => Claim::NoNew,
            Rule::Gpu(_, ref rule) => Claim::Gpu((**rule).clone(), Vec::new()),
            Rule::Preference(_, ref preference) => {
                Claim::Preference((**preference).clone(), Vec::new())
            }
            Rule::Manual(_) => Claim::Manual,
            Rule::Older(_) => Claim::Older,
            Rule::Phased(_) => Claim::Phased,
            Rule::Broken(_) => Claim::Broken,
        }
    }

    fn request(self, goal: &Goal) -> Claim {
        let (universe, wish) = (self.universe, goal.wish.clone());
        if !goal.bundles.is_empty() || goal.lack.is_some() {
            let mut firsts: Vec<_> = goal
                .bundles
                .iter()
                .map(|bundle| universe.label(universe.owner(bundle.lead)))
                .collect();
            let mut seen = foldhash::HashSet::default();
            firsts.retain(|label| seen.insert(label.clone()));
            return Claim::StandsFor(wish, firsts, goal.lack.clone());
        }
        match goal.package {
            package if goal.spans.is_empty() => {
                Claim::Unavailable(wish, package.map(|package| stock(universe, package)))
            }
            None if goal.installs() => Claim::Requested(wish, self.labels(goal.spans.iter())),
            _ => Claim::Requested(wish, Vec::new()),
        }
    }

    fn labels<'s>(self, spans: impl Iterator<Item = &'s Span>) -> Vec<String> {
        let mut labels: Vec<_> = spans
            .map(|span| self.universe.label(span.package))
            .collect();
        labels.dedup();
        labels
    }

    /// The relation that several versions have, each perhaps with a version of its own in it.
    fn relation(self, numbers: &[usize]) -> RelationText {
        let mut texts: Vec<_> = (numbers.iter())
            .filter_map(|&number| match *self.rules.rule(number) {
                Rule::Conflicts(run, group, _) => Some((run.first(), group.to_string())),
                Rule::Depends(build, group) => Some((build, group.to_string())),
                _ => None,
            })
            .collect();
        texts.sort();
        let version = |build| self.universe.version(build).to_string();
        let without_own = |(build, text): &(BuildId, String)| {
            text.replace(&format!(" {})", version(*build)), ")")
        };
        let (first, last) = (&texts[0], &texts[texts.len() - 1]);
        if texts.iter().all(|(_, text)| *text == first.1) {
            RelationText::Same(first.1.clone())
        } else if texts
            .iter()
            .all(|own| without_own(own) == without_own(first))
        {
            RelationText::OwnVersion(first.1.clone(), version(first.0))
        } else {
            RelationText::Rising(first.1.clone(), last.1.clone())
        }
    }

    fn supply(self, build: BuildId, group: Group) -> Supply {
        let (universe, spans) = (self.universe, self.spans(build, group));
        let relations: Vec<_> = group.alternatives().flatten().collect();
        let names =
            |relation: &Relation, span: &Span| relation.name == universe.package(span.package).name;
        let providers = self.labels(
            spans
                .iter()
                .filter(|span| !relations.iter().any(|relation| names(relation, span))),
        );
        if !providers.is_empty() {
            return Supply::Providers(providers);
        }
        let arch = universe.package(universe.owner(build)).arch;
        let shortage = |relation: &Relation| {
            let own = universe
                .loaded(relation.name)
                .find(|&package| universe.package(package).arch == arch);
            match own.or(universe.loaded(relation.name).next()) {
                None if universe.system.providers(relation.name).is_empty() => {
                    Shortage::Absent(relation.name.into())
                }
                None => Shortage::NoProvider(relation.to_string(), arch.into()),
                Some(package) if universe.admitted(package, relation.constraint).is_none() => {
                    Shortage::Versions(stock(universe, package))
                }
                Some(package) => Shortage::MultiArch(format!(
                    "{}:{}",
                    relation.name,
                    universe.package(package).arch
                )),
            }
        };
        let unmet = relations
            .iter()
            .filter(|relation| !spans.iter().any(|span| names(relation, span)));
        Supply::Short(relations.len(), unmet.map(shortage).collect())
    }
}
