//! Says what a rule means. Rules that differ only in versions share one sentence.

use gpusolve_archive::{Group, MultiArch, Protection, Relation, RelationKind};

use crate::gpu::GpuRule;
use crate::rule::{Guard, Rule};
use crate::search::Problem;
use crate::universe::{BuildId, PackageId, Span, Strength, Universe};
use crate::words::{self, list, short_list, stock};

#[derive(Clone, Copy)]
pub(crate) struct Wording<'w, 'a> {
    pub(crate) universe: &'w Universe<'a>,
    pub(crate) problem: &'w Problem,
}

impl<'w, 'a> Wording<'w, 'a> {
    /// The package that a rule is about. A request may be about several.
    pub(crate) fn package(self, rule: Rule) -> Option<PackageId> {
        match rule {
            Rule::Hold(package) | Rule::Keep(package, _) | Rule::NoNew(package) => Some(package),
            _ => rule.build().map(|build| self.universe.owner(build)),
        }
    }

    /// The builds that meet a dependency.
    pub(crate) fn spans(self, build: BuildId, group: Group) -> &'w [Span] {
        let needs = self.universe.needs(build, Strength::Required);
        needs
            .iter()
            .find(|need| need.group.text == group.text)
            .map_or(&[], |need| &need.spans)
    }

    /// Rules about one package that have the same key can share a sentence.
    pub(crate) fn key(self, rule: Rule) -> String {
        let names =
            |group: Group| Vec::from_iter(group.alternatives().flatten().map(|r| r.name)).join("|");
        match rule {
            Rule::Depends(build, group) => {
                format!("{} {}", names(group), self.spans(build, group).is_empty())
            }
            Rule::Conflicts(_, group, span) => {
                format!("{} {} {:?}", group.kind.field(), names(group), span.package)
            }
            Rule::Request(position) => position.to_string(),
            _ => self.predicate(&[rule]),
        }
    }

    /// One sentence for rules with the same package and key, without the full stop.
    pub(crate) fn sentence(self, rules: &[Rule]) -> String {
        let mut builds: Vec<_> = rules.iter().flat_map(|rule| rule.builds()).collect();
        builds.sort_unstable();
        builds.dedup();
        let subject = match (self.package(rules[0]), &builds[..]) {
            (None, _) => return self.predicate(rules),
            (Some(package), []) => self.universe.label(package),
            (Some(package), _)
                if matches!(rules[0], Rule::Conflicts(..))
                    && builds.len() == self.universe.all(package).builds().len() =>
            {
                self.universe.label(package)
            }
            _ => words::subject(self.universe, &builds),
        };
        format!("{subject} {}", self.predicate(rules))
    }

    /// The sentence without its subject.
    pub(crate) fn predicate(self, rules: &[Rule]) -> String {
        let universe = self.universe;
        let version = |build| universe.offer(build).build.version;
        match rules[0] {
            Rule::Request(position) => self.request(position),
            Rule::Depends(build, group) => {
                let verb = if group.kind == RelationKind::PreDepends {
                    "pre-depends on"
                } else {
                    "depends on"
                };
                format!(
                    "{verb} {}{}",
                    self.relation(rules),
                    self.supply(build, group)
                )
            }
            Rule::Conflicts(_, group, span) => {
                let verb = if group.kind == RelationKind::Breaks {
                    "breaks"
                } else {
                    "conflicts with"
                };
                let direct = group
                    .alternatives()
                    .flatten()
                    .any(|r| r.name == universe.package(span.package).name);
                let provider = format!(", which {} provides", universe.label(span.package));
                format!(
                    "{verb} {}{}",
                    self.relation(rules),
                    if direct { "" } else { &provider }
                )
            }
            Rule::ConflictsWithAssumed(_, group) => {
                format!("conflicts with {group}, which is assumed to be provided")
            }
            Rule::Architectures(build, other)
                if universe.offer(build).build.multi_arch != MultiArch::Same =>
            {
                format!(
                    "cannot stand beside {}, since it is not Multi-Arch: same",
                    universe.label(other)
                )
            }
            Rule::Architectures(_, other) => format!(
                "can stand beside {} only if both are Multi-Arch: same at one version ({})",
                universe.label(other),
                stock(universe, other),
            ),
            Rule::Hold(package) => match universe.installed_build(package) {
                Some(build) => format!("is on hold at version {}", version(build)),
                None => "is on hold, and so stays uninstalled".into(),
            },
            Rule::Keep(_, Guard::NoRemove) => "is installed, and removals are forbidden".into(),
            Rule::Keep(_, guard) => format!("is {}, so it is never removed", guard.noun()),
            Rule::NoDowngrade(build, guard) => {
                let installed = universe
                    .installed_build(universe.owner(build))
                    .map_or(version(build), version);
                format!(
                    "is older than the installed {installed}, which is {}",
                    guard.noun()
                )
            }
            Rule::Pin(build) => {
                let offer = universe.offer(build);
                let place = offer.pin.map_or("apt's preferences", |pin| &pin.place);
                format!("has pin priority {}, from {place}", offer.priority)
            }
            Rule::NotCandidate(build) => match universe.candidate(universe.owner(build)) {
                Some(candidate) => format!(
                    "is not apt's candidate, {}, and pinning is strict",
                    version(candidate)
                ),
                None => "is not apt's candidate, and pinning is strict".into(),
            },
            Rule::NoNew(_) => "is not installed, and new packages are forbidden".into(),
            Rule::Gpu(build, rule) => {
                let predicate = rule.predicate(universe, &self.problem.request.gpu, build);
                match rule {
                    GpuRule::Companion(part) => format!("{predicate} ({})", stock(universe, part)),
                    _ => predicate,
                }
            }
        }
    }

    fn request(self, position: usize) -> String {
        let goal = &self.problem.goals[position];
        match (&goal.obstacle, goal.package) {
            (Some(obstacle), _) => obstacle.clone(),
            (_, Some(package)) if goal.spans.is_empty() => {
                format!(
                    "no version matches {}: {}",
                    goal.wish,
                    stock(self.universe, package)
                )
            }
            _ if goal.spans.is_empty() => format!("nothing provides {}", goal.wish),
            _ if !goal.installs() => format!(
                "the request rules out {}",
                goal.wish.to_string().trim_end_matches('-')
            ),
            (_, None) => format!(
                "the request asks for {}, which {}",
                goal.wish,
                self.providers(&goal.spans)
            ),
            _ => format!("the request asks for {}", goal.wish),
        }
    }

    fn providers(self, spans: &[Span]) -> String {
        let mut labels: Vec<_> = spans
            .iter()
            .map(|span| self.universe.label(span.package))
            .collect();
        labels.dedup();
        format!(
            "{} provide{}",
            short_list(&labels),
            if labels.len() == 1 { "s" } else { "" }
        )
    }

    /// The relation that several versions have, each perhaps with a version of its own in it.
    fn relation(self, rules: &[Rule]) -> String {
        let mut groups: Vec<_> = (rules.iter())
            .filter_map(|rule| match *rule {
                Rule::Conflicts(run, group, _) => Some((run.first(), group)),
                Rule::Depends(build, group) => Some((build, group)),
                _ => None,
            })
            .collect();
        groups.sort_by_key(|&(build, _)| build);
        let (first, last) = (
            groups[0].1.to_string(),
            groups[groups.len() - 1].1.to_string(),
        );
        let own = |&(build, group): &(BuildId, Group)| {
            let version = self.universe.offer(build).build.version;
            group
                .to_string()
                .replace(&format!(" {version})"), " its own version)")
        };
        if groups.iter().all(|(_, group)| group.to_string() == first) {
            first
        } else if groups.iter().all(|group| own(group) == own(&groups[0])) {
            own(&groups[0])
        } else {
            format!("{first}, rising to {last}")
        }
    }

    /// What there is to meet a dependency with, where the relation itself does not say.
    fn supply(self, build: BuildId, group: Group) -> String {
        let (universe, spans) = (self.universe, self.spans(build, group));
        let relations: Vec<_> = group.alternatives().flatten().collect();
        let is_named = |span: &Span| {
            relations
                .iter()
                .any(|r| r.name == universe.package(span.package).name)
        };
        let providers: Vec<_> = spans
            .iter()
            .copied()
            .filter(|span| !is_named(span))
            .collect();
        if !providers.is_empty() {
            return format!(", which {}", self.providers(&providers));
        }
        let unmet = |relation: &&Relation| {
            !spans
                .iter()
                .any(|span| universe.package(span.package).name == relation.name)
        };
        let (mut absent, mut remarks) = (Vec::new(), Vec::new());
        for relation in relations.iter().filter(unmet) {
            let arch = universe.package(universe.owner(build)).arch;
            let own = universe
                .loaded(relation.name)
                .find(|&package| universe.package(package).arch == arch);
            let prefix = if relations.len() == 1 {
                String::new()
            } else {
                format!("of {}, ", relation.name)
            };
            match own.or(universe.loaded(relation.name).next()) {
                None if universe.system.providers(relation.name).is_empty() => {
                    absent.push(relation.name)
                }
                None => remarks.push(format!("nothing provides {relation} for {arch}")),
                Some(package) if universe.admitted(package, relation.constraint).is_none() => {
                    remarks.push(format!("{prefix}{}", stock(universe, package)));
                }
                Some(package) => {
                    let other = universe.package(package);
                    remarks.push(format!(
                        "the Multi-Arch field of {}:{} does not let it serve",
                        other.name, other.arch
                    ));
                }
            }
        }
        match (absent.len(), relations.len()) {
            (1, 1) => return ", which is in no index".into(),
            (count, all) if count == all => return ", none of which is in any index".into(),
            (0, _) => {}
            _ => remarks.insert(0, format!("no index has {}", list(&absent, "or"))),
        }
        if remarks.is_empty() {
            String::new()
        } else {
            format!(", but {}", remarks.join("; "))
        }
    }
}

impl Guard {
    fn noun(self) -> &'static str {
        match self {
            Self::Field(Protection::Essential) => "Essential",
            Self::Field(Protection::Protected) => "Protected",
            Self::Apt => "essential to apt itself",
            Self::RunningKernel => "the running kernel",
            Self::NoRemove => "installed",
        }
    }
}
