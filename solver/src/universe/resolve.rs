//! Which builds meet a relation, by Debian Policy and the multiarch rules.

use std::collections::hash_map::Entry;

use gpusolve_archive::{
    ArchQualifier, Group, MultiArch, Protection, Relation, RelationKind, Result,
};

use super::ids::{BuildId, PackageId, Span};
use super::need::{Groups, Need, Provision, Strength};
use super::packages::Universe;

/// The needs of a build whose package has the architecture `arch`. `find` adds the builds that meet a relation.
pub(super) fn needs_of<'a>(
    groups: impl Iterator<Item = Result<Group<'a>>>,
    arch: &str,
    known: &mut Groups<'a>,
    mut find: impl FnMut(&Relation, &mut Vec<Span>) -> Result<()>,
) -> Result<Box<[Need<'a>]>> {
    let (mut needs, mut spans) = (Vec::new(), Vec::new());
    for group in groups {
        let group = group?;
        let spans = match known.entry((group.text, arch.as_ptr().addr())) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                spans.clear();
                for relation in group.alternatives() {
                    find(&relation?, &mut spans)?;
                }
                entry.insert(spans[..].into()).clone()
            }
        };
        needs.push(Need { group, spans });
    }
    Ok(needs.into())
}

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
        let (groups, arch) = self.groups_of(id, strength);
        let mut known = std::mem::take(&mut self.groups);
        let needs = needs_of(groups, arch, &mut known, |own, spans| {
            self.find(own, arch, spans)
        });
        self.groups = known;
        self.builds[id.index()].needs[strength as usize] = Some(needs?);
        Ok(())
    }

    /// The groups of a build's needs, and the architecture that they are for.
    pub(super) fn groups_of(
        &self,
        id: BuildId,
        strength: Strength,
    ) -> (impl Iterator<Item = Result<Group<'a>>> + use<'a>, &'a str) {
        let build = &self.offer(id).build;
        let (first, second) = match strength {
            Strength::Required => (
                RelationKind::PreDepends,
                Some(build.groups(RelationKind::Depends)),
            ),
            Strength::Recommended => (RelationKind::Recommends, None),
        };
        let groups = build.groups(first).chain(second.into_iter().flatten());
        (groups, self.package(self.owner(id)).arch)
    }

    /// Adds the builds that meet a dependency of a package of architecture `arch`.
    pub(crate) fn find(
        &mut self,
        relation: &Relation,
        arch: &str,
        spans: &mut Vec<Span>,
    ) -> Result<()> {
        self.load(relation.name).map(drop)?;
        self.load_providers(relation.name)?;
        self.find_loaded(relation, arch, spans);
        Ok(())
    }

    /// As [`find`](Self::find), among the packages that are loaded.
    pub(super) fn find_loaded(&self, relation: &Relation, arch: &str, spans: &mut Vec<Span>) {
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
        for package in self.loaded(relation.name) {
            let admitted = self.admitted(package, relation.constraint);
            if wanted == Some(self.package(package).arch) {
                spans.extend(admitted);
            } else {
                let builds = admitted.into_iter().flat_map(Span::builds);
                spans
                    .extend(self.runs(builds.filter(|&b| crosses(self.offer(b).build.multi_arch))));
            }
        }
        let providers = self
            .provisions(relation.name)
            .iter()
            .filter(|(build, provided)| {
                let own_arch = self.package(self.owner(*build)).arch;
                let right_arch = match provided.arch {
                    None => {
                        wanted == Some(own_arch) || crosses(self.offer(*build).build.multi_arch)
                    }
                    Some(ArchQualifier::Named(named)) => wanted == Some(named),
                    any => any == relation.arch,
                };
                right_arch && provides_version(provided, relation)
            });
        spans.extend(self.runs(providers.map(|&(build, _)| build)));
        if spans.len() > start + 1 {
            spans[start..].sort_by_cached_key(|span| self.provider_rank(*span, relation.name));
        }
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
        if !self.is_complete {
            for provider in self.system.providers(name) {
                self.load(provider)?
                    .try_for_each(|own| self.read_provides(own))?;
            }
        }
        Ok(self.provisions.contains_key(name))
    }

    /// Notes what each version of a package provides. Some provide a thousand names, so each package
    /// is read just once, for all of them.
    pub(crate) fn read_provides(&mut self, package: PackageId) -> Result<()> {
        if !self.provides_are_read[package.index()] {
            let builds = self.all(package).builds();
            for id in builds {
                for provided in self.offer(id).build.relations(RelationKind::Provides) {
                    let provided = provided?;
                    self.provisions
                        .entry(provided.name)
                        .or_insert_with(|| Vec::with_capacity(1))
                        .push((id, provided));
                }
            }
            self.provides_are_read[package.index()] = true;
        }
        Ok(())
    }

    /// The builds that provide `name`, of the packages whose Provides have been read.
    pub(crate) fn provisions(&self, name: &str) -> &[Provision<'a>] {
        self.provisions.get(name).map_or(&[], Vec::as_slice)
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
