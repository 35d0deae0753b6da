//! Which builds meet a relation, by Debian Policy and the multiarch rules.

use std::rc::Rc;

use gpusolve_archive::{
    ArchQualifier, Group, MultiArch, Protection, Relation, RelationKind, Result,
};

use super::{BuildId, Span, Universe};

/// A group of alternatives, and the builds that meet it, in the order in which apt tries them.
pub(crate) struct Need<'a> {
    pub(crate) group: Group<'a>,
    pub(crate) spans: Rc<[Span]>,
}

/// Whether a plan must meet a [`Need`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strength {
    Required,
    Recommended,
}

/// A build, and one name that it provides.
pub(crate) type Provision<'a> = (BuildId, Relation<'a>);

impl<'a> Universe<'a> {
    /// A build's needs, once [`resolve`](Self::resolve) has worked them out; before that, none.
    pub(crate) fn needs(&self, build: BuildId, strength: Strength) -> &[Need<'a>] {
        self.builds[build.index()].needs[strength as usize]
            .as_deref()
            .unwrap_or_default()
    }

    /// Works out a build's needs, which loads the packages that they name.
    pub(crate) fn resolve(&mut self, id: BuildId, strength: Strength) -> Result<()> {
        if self.builds[id.index()].needs[strength as usize].is_some() {
            return Ok(());
        }
        let (build, arch) = (&self.offer(id).build, self.package(self.owner(id)).arch);
        let groups = match strength {
            Strength::Required => [RelationKind::PreDepends, RelationKind::Depends].map(Some),
            Strength::Recommended => [Some(RelationKind::Recommends), None],
        }
        .map(|kind| kind.map(|kind| build.groups(kind)));
        let mut needs = Vec::new();
        for group in groups.into_iter().flatten().flatten() {
            let group = group?;
            let spans = match self.groups.get(&(group.text, arch)) {
                Some(spans) => spans.clone(),
                None => {
                    let mut spans = Vec::new();
                    for relation in group.alternatives() {
                        self.find(&relation?, arch, &mut spans)?;
                    }
                    self.groups
                        .entry((group.text, arch))
                        .or_insert(spans.into())
                        .clone()
                }
            };
            needs.push(Need { group, spans });
        }
        self.builds[id.index()].needs[strength as usize] = Some(needs.into());
        Ok(())
    }

    /// Adds the builds that meet a dependency of a package of architecture `arch`.
    pub(crate) fn find(
        &mut self,
        relation: &Relation,
        arch: &str,
        spans: &mut Vec<Span>,
    ) -> Result<()> {
        let start = spans.len();
        let wanted = match relation.arch {
            None => Some(arch),
            Some(ArchQualifier::Native) => Some(self.system.native()),
            Some(ArchQualifier::Named(named)) => self.system.own_arch(named),
            Some(ArchQualifier::Any) => None,
        };
        let crosses = |multi_arch| match relation.arch {
            None => multi_arch == MultiArch::Foreign,
            Some(qualifier) => qualifier == ArchQualifier::Any && multi_arch == MultiArch::Allowed,
        };
        for package in self.load(relation.name)? {
            let admitted = self.admitted(package, relation.constraint);
            if wanted == Some(self.package(package).arch) {
                spans.extend(admitted);
            } else {
                let builds = admitted.into_iter().flat_map(Span::builds);
                spans
                    .extend(self.runs(builds.filter(|&b| crosses(self.offer(b).build.multi_arch))));
            }
        }
        let provisions = match self.load_providers(relation.name)? {
            true => &self.provisions[relation.name][..],
            false => &[],
        };
        let providers = provisions.iter().filter(|(build, provided)| {
            let own_arch = self.package(self.owner(*build)).arch;
            let right_arch = match provided.arch {
                None => wanted == Some(own_arch) || crosses(self.offer(*build).build.multi_arch),
                Some(ArchQualifier::Named(named)) => wanted == Some(named),
                any => any == relation.arch,
            };
            right_arch && provides_version(provided, relation)
        });
        spans.extend(self.runs(providers.map(|&(build, _)| build)));
        if spans.len() > start + 1 {
            spans[start..].sort_by_cached_key(|span| self.provider_rank(*span, relation.name));
        }
        Ok(())
    }

    /// apt's order: installed, the real package, Essential, native, Priority, name.
    fn provider_rank(&self, span: Span, wanted: &str) -> impl Ord + use<'a> {
        let (package, build) = (self.package(span.package), &self.offer(span.last()).build);
        let twin_installed = build.multi_arch == MultiArch::Same
            && self
                .loaded(package.name)
                .any(|twin| self.package(twin).installed.is_some());
        (
            (package.installed.is_none(), !twin_installed),
            package.name != wanted,
            (
                build.protection != Some(Protection::Essential),
                build.protection.is_none(),
            ),
            self.system
                .architectures()
                .iter()
                .position(|arch| arch == package.arch),
            (build.importance, package.name),
        )
    }

    /// Loads the packages that provide `name`, and says whether there are any.
    pub(crate) fn load_providers(&mut self, name: &str) -> Result<bool> {
        let providers = self.system.providers(name);
        for &provider in &providers {
            // Some packages provide a thousand names, so each is read just once, for all of them.
            if self.providers_read.insert(provider) {
                for package in self.load(provider)? {
                    for id in self.all(package).builds() {
                        for provided in self.offer(id).build.relations(RelationKind::Provides) {
                            let provided = provided?;
                            self.provisions
                                .entry(provided.name)
                                .or_default()
                                .push((id, provided));
                        }
                    }
                }
            }
        }
        Ok(!providers.is_empty() && self.provisions.contains_key(name))
    }
}

/// Only a versioned Provides meets a versioned relation (Debian Policy 7.5).
pub(crate) fn provides_version(provided: &Relation, relation: &Relation) -> bool {
    relation.constraint.is_none_or(|constraint| {
        (provided.constraint).is_some_and(|own| {
            own.operator == gpusolve_archive::Operator::Exactly && constraint.admits(own.version)
        })
    })
}
