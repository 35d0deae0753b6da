//! Puts a minimal contradiction in order: from the request, along dependencies, to the cause.

use foldhash::{HashMap, HashSet};

use super::describe::Describer;
use super::refusal::{Edge, Link, Refusal, Step};
use super::statement::Claim;
use crate::rules::Rule;
use crate::universe::{PackageId, Span};

/// Rules that share a sentence.
struct Group {
    package: Option<PackageId>,
    /// The rules' numbers.
    rules: Vec<usize>,
    /// The runs of versions that the rules ask for.
    spans: Vec<Span>,
}

pub(crate) struct Derivation<'d, 'a> {
    describer: Describer<'d, 'a>,
    groups: Vec<Group>,
    by_package: HashMap<PackageId, Vec<usize>>,
    /// For each package, how many groups ask for it.
    askers: HashMap<PackageId, usize>,
}

/// Whether `spans`, in order, leave out no version of `all`.
fn covers(spans: &[Span], all: Span) -> bool {
    let reached = spans.iter().try_fold(all.first().index(), |next, span| {
        (span.first().index() <= next).then(|| next.max(span.last().index() + 1))
    });
    reached == Some(all.last().index() + 1)
}

impl<'d, 'a> Derivation<'d, 'a> {
    /// The refusal, without edges and fixes.
    pub(crate) fn refusal(&self) -> Refusal {
        let Describer { wishes, goals, .. } = self.describer;
        let origin = |group| match *self.rule(group) {
            Rule::Request(position) => Some(wishes[goals[position].origin].clone()),
            _ => None,
        };
        let mut wishes: Vec<_> = self.groups.iter().filter_map(origin).collect();
        wishes.dedup();
        let clashes = self.version_clashes();
        Refusal {
            wishes,
            steps: [self.steps(), clashes.clone()].concat(),
            causes: [self.causes(), clashes].concat(),
            edges: Vec::new(),
            also: Vec::new(),
            fixes: Vec::new(),
            is_cut_short: false,
        }
    }

    /// The derivation from the rules with the numbers in `core`.
    pub(crate) fn new(describer: Describer<'d, 'a>, core: impl Iterator<Item = usize>) -> Self {
        let (mut groups, mut by_package) = (Vec::new(), HashMap::<_, Vec<_>>::default());
        let (mut numbers, rules) = (HashMap::default(), describer.rules);
        for rule in core {
            let package = describer.package(rule);
            let number = *numbers
                .entry((package, describer.key(rule)))
                .or_insert_with(|| {
                    package.iter().for_each(|&package| {
                        by_package.entry(package).or_default().push(groups.len())
                    });
                    groups.push(Group {
                        package,
                        rules: Vec::new(),
                        spans: Vec::new(),
                    });
                    groups.len() - 1
                });
            groups[number].rules.push(rule);
            if matches!(
                rules.rule(rule),
                Rule::Request(_) | Rule::Depends(..) | Rule::Hold(_) | Rule::Keep(..)
            ) {
                let wanted = rules.spans(rule).into_iter().filter(|&(_, wanted)| wanted);
                groups[number].spans.extend(wanted.map(|(span, _)| span));
            }
        }
        let mut askers = HashMap::default();
        for group in &mut groups {
            group.spans.sort_by_key(|span| span.first());
            for spans in group.spans.chunk_by(|a, b| a.package == b.package) {
                *askers.entry(spans[0].package).or_default() += 1;
            }
        }
        // A package's groups go by version.
        let lowest = |&number: &usize| {
            groups[number]
                .rules
                .iter()
                .filter_map(|&own| rules.rule(own).build())
                .min()
        };
        by_package
            .values_mut()
            .for_each(|numbers| numbers.sort_by_cached_key(lowest));
        Self {
            describer,
            groups,
            by_package,
            askers,
        }
    }

    fn rule(&self, group: &Group) -> &'d Rule<'a> {
        self.describer.rules.rule(group.rules[0])
    }

    /// Whether a group calls for a package without being called for itself.
    fn is_root(&self, group: &Group) -> bool {
        self.rule(group).build().is_none() && !group.spans.is_empty()
    }

    fn is_dependency(&self, group: &Group) -> bool {
        matches!(self.rule(group), Rule::Depends(..)) && !group.spans.is_empty()
    }

    fn step(&self, group: &Group) -> Step {
        Step::Statement(self.describer.statement(&group.rules))
    }

    /// The reasoning: chains of dependencies, then the facts that they run into.
    fn steps(&self) -> Vec<Step> {
        let (mut steps, mut told) = (Vec::new(), vec![false; self.groups.len()]);
        let mut visited = HashSet::default();
        let mut roots: Vec<_> = (0..self.groups.len())
            .filter(|&n| self.is_root(&self.groups[n]))
            .collect();
        roots.sort_by_key(|&number| !matches!(self.rule(&self.groups[number]), Rule::Request(_)));
        for number in roots {
            let root = &self.groups[number];
            let leads_on = |span: &Span| {
                self.dependencies(span.package).next().is_some() && !visited.contains(&span.package)
            };
            match *self.rule(root) {
                // A plain wish needs no step, since the refusal's list of wishes names it.
                Rule::Request(position) => {
                    let goal = &self.describer.goals[position];
                    told[number] =
                        goal.package.is_some() && self.describer.wishes[goal.origin] == goal.wish;
                }
                _ if !root.spans.iter().any(leads_on) => continue,
                _ => {}
            }
            if !std::mem::replace(&mut told[number], true) {
                steps.push(self.step(root));
            }
            let mut pending: Vec<_> = root.spans.iter().rev().map(|span| span.package).collect();
            while let Some(package) = pending.pop() {
                if visited.insert(package) {
                    self.follow(package, &mut visited, &mut told, &mut pending, &mut steps);
                }
            }
        }
        let mut rest: Vec<_> = self
            .groups
            .iter()
            .zip(told)
            .filter(|(_, told)| !told)
            .map(|(group, _)| group)
            .collect();
        rest.sort_by_key(|group| self.rule(group).build().is_none());
        steps.extend(rest.into_iter().map(|group| self.step(group)));
        steps
    }

    fn dependencies(&self, package: PackageId) -> impl Iterator<Item = usize> {
        let numbers = self.by_package.get(&package).into_iter().flatten().copied();
        numbers.filter(|&number| self.is_dependency(&self.groups[number]))
    }

    /// Tells the dependencies of `package`, as a chain as far as versions do not matter.
    fn follow(
        &self,
        package: PackageId,
        visited: &mut HashSet<PackageId>,
        told: &mut [bool],
        pending: &mut Vec<PackageId>,
        steps: &mut Vec<Step>,
    ) {
        let (mut chain, mut links) = (vec![self.describer.universe.label(package)], Vec::new());
        let mut end = Some(package);
        while let Some((number, target, label)) = end.and_then(|package| self.link(package)) {
            links.push(number);
            chain.push(label);
            end = visited.insert(target).then_some(target);
        }
        links.iter().for_each(|&number| told[number] = true);
        match links[..] {
            [] => {}
            // Where the version matters, one link is clearer as a sentence.
            [only] if chain[1].ends_with(')') => steps.push(self.step(&self.groups[only])),
            _ => steps.push(Step::Chain(chain)),
        }
        let mut targets = Vec::new();
        for number in end
            .into_iter()
            .flat_map(|package| self.dependencies(package))
        {
            told[number] = true;
            steps.push(self.step(&self.groups[number]));
            targets.extend(self.groups[number].spans.iter().map(|span| span.package));
        }
        pending.extend(targets.into_iter().rev());
    }

    /// The one dependency of a package, if a link in a chain says all about it: its group, its target,
    /// and the target's name with the versions that matter.
    fn link(&self, package: PackageId) -> Option<(usize, PackageId, String)> {
        let universe = self.describer.universe;
        let mut about_builds = (self.by_package.get(&package)?.iter().copied())
            .filter(|&number| self.rule(&self.groups[number]).build().is_some());
        let number = about_builds
            .next()
            .filter(|&n| self.is_dependency(&self.groups[n]) && about_builds.next().is_none())?;
        let (Rule::Depends(_, group), spans) =
            (self.rule(&self.groups[number]), &self.groups[number].spans)
        else {
            return None;
        };
        let target = spans[0].package;
        let relation = group
            .alternatives()
            .next()?
            .ok()
            .filter(|_| !group.text.contains('|'))?;
        if relation.name != universe.package(target).name
            || spans.iter().any(|span| span.package != target)
        {
            return None;
        }
        // The versions are left out if this dependency can lead to all of them, and no other leads there.
        let all = universe.all(target);
        let label = match spans.iter().all(|&span| span == spans[0]) {
            true if spans[0] != all => relation.to_string(),
            false if self.askers[&target] > 1 || !covers(spans, all) => return None,
            _ => universe.label(target),
        };
        Some((number, target, label))
    }

    /// A step for each package of which two others ask different versions.
    fn version_clashes(&self) -> Vec<Step> {
        let universe = self.describer.universe;
        let mut asked = HashMap::<_, Vec<(&Group, Span)>>::default();
        let (mut steps, mut lesser) = (Vec::new(), Vec::new());
        for group in self
            .groups
            .iter()
            .filter(|group| !matches!(self.rule(group), Rule::Hold(_)))
        {
            for &span in group
                .spans
                .iter()
                .filter(|span| **span != universe.all(span.package))
            {
                let earlier = asked.entry(span.package).or_default();
                let clashes = |&(asker, other): &(&Group, Span)| {
                    (asker.package != group.package
                        || asker.package.is_none() && asker.rules != group.rules)
                        && (other.last() < span.first() || span.last() < other.first())
                };
                // If the package's versions each fail for a reason of their own, the clash is not the cause.
                let mut own = self.by_package.get(&span.package).into_iter().flatten();
                let has_own_rules = own.any(|&number| {
                    !matches!(self.rule(&self.groups[number]), Rule::Architectures(..))
                });
                if earlier.iter().any(clashes) {
                    let steps = if has_own_rules {
                        &mut lesser
                    } else {
                        &mut steps
                    };
                    steps.push(Step::OneVersion(universe.label(span.package)));
                }
                earlier.push((group, span));
            }
        }
        // Where nothing else is to blame, a version needs what only another of its own package has.
        let is_link = |group| self.is_dependency(group) || self.is_root(group);
        if steps.is_empty() && self.groups.iter().all(is_link) {
            steps = lesser;
        }
        steps.dedup();
        steps
    }

    /// What the chains run into, put alike for every package that fails on it.
    fn causes(&self) -> Vec<Step> {
        let universe = self.describer.universe;
        let ends = self
            .groups
            .iter()
            .filter(|group| !self.is_dependency(group) && !self.is_root(group))
            .filter(|group| !matches!(self.rule(group), Rule::Broken(_)));
        let cause = |group| match *self.rule(group) {
            Rule::Depends(build, relation) => {
                let arch = universe.package(universe.owner(build)).arch;
                Step::NothingMeets(
                    relation.to_string(),
                    (arch != universe.system.native()).then(|| arch.into()),
                )
            }
            Rule::Architectures(_, other) => {
                Step::OneArchitecture(universe.package(other).name.into())
            }
            _ => self.step(group),
        };
        ends.map(cause).collect()
    }

    /// The groups as a graph over package names.
    pub(crate) fn edges(&self) -> Vec<Edge> {
        let universe = self.describer.universe;
        let mut edges = Vec::new();
        for group @ Group { spans, .. } in &self.groups {
            let statement = self.describer.statement(&group.rules);
            let mut links = match (self.rule(group), &statement.claim) {
                (Rule::Request(_) | Rule::Depends(..), _) if !spans.is_empty() => {
                    let is_plain = spans
                        .iter()
                        .all(|span| *span == universe.all(spans[0].package));
                    spans
                        .iter()
                        .map(|span| Link::Needs(universe.label(span.package), is_plain))
                        .collect()
                }
                (
                    &(Rule::Conflicts(.., Span { package, .. }) | Rule::Architectures(_, package)),
                    _,
                ) => vec![Link::Excludes(universe.label(package))],
                (_, Claim::Gpu(crate::platform::GpuRule::SharedFiles(other), _)) => {
                    vec![Link::Excludes(other.clone())]
                }
                _ => vec![Link::Fact],
            };
            links.dedup();
            edges.extend(links.into_iter().map(|link| Edge {
                statement: statement.clone(),
                link,
            }));
        }
        edges
    }
}
