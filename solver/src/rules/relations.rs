//! The rules of Debian's relations, and of the multiarch specification.

use foldhash::HashMap;
use gpusolve_archive::{
    ArchQualifier, Constraint, MultiArch, Operator, Relation, RelationKind, Result,
};

use super::rule::{Rule, Rules};
use super::scope::Scope;
use crate::request::Request;
use crate::universe::{BuildId, Span, Strength, Term, Universe, provides_version};

/// Adds the rules of the open builds.
pub(super) fn add<'a>(
    universe: &Universe<'a>,
    scope: &Scope,
    request: &Request,
    rules: &mut Rules<'a>,
) -> Result<()> {
    let mut exclusions = Exclusions::new(universe, scope);
    let needs = |&build| universe.needs(build, Strength::Required).len();
    // Conflicts, GPU rules and the ranking usually add fewer rules than the dependencies do.
    rules.reserve(2 * scope.builds.iter().map(needs).sum::<usize>());
    for &build in &scope.builds {
        for need in universe.needs(build, Strength::Required) {
            if !request.assumes(need.group) {
                rules.add_need(universe, build, need);
            }
        }
    }
    // Most versions of a package conflict alike, and then share their rules.
    let fields = |build| {
        [RelationKind::Conflicts, RelationKind::Breaks]
            .map(|kind| universe.offer(build).build.field(kind))
    };
    for &package in &scope.packages {
        let open: Vec<_> = universe
            .all(package)
            .builds()
            .filter(|&build| scope.is_open(build))
            .collect();
        for alike in open.chunk_by(|&a, &b| fields(a) == fields(b)) {
            for run in universe.runs(alike.iter().copied()) {
                exclusions.derive(run, request, rules)?;
            }
        }
    }
    Ok(())
}

fn architectures(universe: &Universe, scope: &Scope, id: BuildId, rules: &mut Rules) {
    if universe.system.architectures().len() == 1 {
        return;
    }
    let build = &universe.offer(id).build;
    let is_same = |id| universe.offer(id).build.multi_arch == MultiArch::Same;
    for other in universe
        .loaded(build.name)
        .filter(|&p| p != universe.owner(id) && scope.knows(p))
    {
        let (operator, version) = (Operator::Exactly, build.version);
        let twin = (universe.admitted(other, Some(Constraint { operator, version })))
            .filter(|twin| is_same(id) && is_same(twin.first()));
        let apart = [universe.only(id), universe.all(other)].map(Term::outside);
        rules.add(
            Rule::Architectures(id, other),
            apart.into_iter().chain(twin.map(Term::within)),
        );
    }
}

/// Finds what Conflicts and Breaks hit. Nothing is loaded for them: a package out of scope is not
/// installed, and so cannot conflict with anything.
pub(crate) struct Exclusions<'u, 'a> {
    universe: &'u Universe<'a>,
    scope: &'u Scope,
    targets: HashMap<&'a str, Vec<Span>>,
}

impl<'u, 'a> Exclusions<'u, 'a> {
    pub(crate) fn new(universe: &'u Universe<'a>, scope: &'u Scope) -> Self {
        Self {
            universe,
            scope,
            targets: HashMap::default(),
        }
    }

    /// Adds the rules by which a run of builds with the same Conflicts and Breaks excludes others. The
    /// first term of each is the run's own.
    pub(crate) fn derive(
        &mut self,
        run: Span,
        request: &Request,
        rules: &mut Rules<'a>,
    ) -> Result<()> {
        let universe = self.universe;
        run.builds()
            .for_each(|id| architectures(universe, self.scope, id, rules));
        let (build, absent) = (&universe.offer(run.first()).build, Term::outside(run));
        for group in build
            .groups(RelationKind::Conflicts)
            .chain(build.groups(RelationKind::Breaks))
        {
            let group = group?;
            if !self.targets.contains_key(group.text) {
                let mut spans = Vec::new();
                for relation in group.alternatives() {
                    self.find(&relation?, &mut spans);
                }
                self.targets.insert(group.text, spans);
            }
            // A package never conflicts with its own name, for any architecture.
            for &span in self.targets[group.text].iter() {
                if universe.package(span.package).name != build.name {
                    rules.add(
                        Rule::Conflicts(run, group, span),
                        [absent, Term::outside(span)],
                    );
                }
            }
            let hits_assumed = request.assume.iter().any(|assumed| {
                group.alternatives().flatten().any(|relation| {
                    assumed.meets(&relation)
                        && (assumed.version.is_some() || relation.constraint.is_none())
                })
            });
            for id in run
                .builds()
                .filter(|&id| hits_assumed && !universe.is_installed(id))
            {
                rules.add(
                    Rule::ConflictsWithAssumed(id, group),
                    [Term::outside(universe.only(id))],
                );
            }
        }
        Ok(())
    }

    fn find(&self, relation: &Relation, spans: &mut Vec<Span>) {
        let universe = self.universe;
        let right_arch = |package| match relation.arch {
            None | Some(ArchQualifier::Any) => true,
            Some(ArchQualifier::Native) => {
                universe.package(package).arch == universe.system.native()
            }
            Some(ArchQualifier::Named(arch)) => universe.package(package).arch == arch,
        };
        let real = universe
            .loaded(relation.name)
            .filter(|&p| self.scope.knows(p) && right_arch(p));
        spans.extend(real.filter_map(|package| universe.admitted(package, relation.constraint)));
        let providers = universe
            .provisions(relation.name)
            .iter()
            .filter(|(build, provided)| {
                self.scope.is_open(*build)
                    && right_arch(universe.owner(*build))
                    && provides_version(provided, relation)
            });
        spans.extend(universe.runs(providers.map(|&(build, _)| build)));
    }
}
