//! Puts on offer what a lock records: its repositories, its pins, and its own packages.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gpusolve_archive::apt::{List, Origin, Preferences, SourceLine, System};
use gpusolve_archive::{Build, Document, Error, Index, Result};
use gpusolve_solver::{Action, Request};

use super::places::{repository_in, resolve, url_in};
use super::sources::{Source, Sources};
use super::{LockedPackage, Solution};
use crate::{Client, Repository, Trust, Updater};

impl Sources {
    /// Gives `system` the lists of the repositories from position `first` on. Each signature is
    /// checked with the keys that the lock has for that repository.
    pub(super) fn add_lists(
        &self,
        (lock, first): (&Path, usize),
        (client, cache): (&Client, Option<&Path>),
        system: &mut System,
    ) -> Result<()> {
        for source in &self.repositories[first..] {
            let fault = |cause: &dyn std::fmt::Display| {
                Error::new(
                    lock.display(),
                    format_args!("{}: {cause}", source.location()),
                )
            };
            let url = url_in(lock, &source.repository).map_err(|it| fault(&it))?;
            let repository = Repository::new(source.line(url)).map_err(|it| fault(&it))?;
            let keys = tempfile::NamedTempFile::new().map_err(|it| fault(&it))?;
            let packets = source
                .signed_by
                .iter()
                .flat_map(|name| &self.keyrings[name]);
            std::fs::write(&keys, Vec::from_iter(packets.copied())).map_err(|it| fault(&it))?;
            if source.signed_by.is_empty() && !source.trusted {
                return Err(fault(
                    &"the lock has no key for it; name it again, with --repo",
                ));
            }
            let updater = Updater {
                client,
                trust: &Trust::of(&[keys.path().into()]),
                architectures: system.architectures(),
                cache,
            };
            let mut notices = Vec::new();
            let lists = updater.lists(&repository, &mut notices)?;
            system.notices.extend(notices);
            lists.into_iter().for_each(|list| system.add_list(list));
        }
        Ok(())
    }

    /// Gives `system` the recorded pins.
    pub(super) fn set_pins(&self, lock: &Path, system: &mut System) -> Result<()> {
        let name = format!("the pins in {}", lock.display());
        let mut preferences = Preferences::default();
        preferences.read(&Document::from_bytes(name, &*self.preferences)?)?;
        system.set_preferences(preferences);
        Ok(())
    }
}

impl Source {
    /// Its line of `sources.list`, with `uri` for its repository, and without the keys.
    fn line(&self, uri: String) -> SourceLine {
        let flags = [
            ("trusted", self.trusted),
            ("check-valid-until", self.check_valid_until),
            ("check-date", self.check_date),
        ];
        let lists = [
            ("arch", &self.architectures),
            ("include", &self.include),
            ("exclude", &self.exclude),
        ];
        let flags = flags.map(|(name, is_set)| (name, is_set.to_string()));
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let lists = lists.map(|(name, items)| (name, items.join(",")));
        SourceLine {
            options: lists.chain(flags).collect(),
            uri,
            suite: self.suite.clone(),
            components: self.components.clone(),
        }
    }
}

fn index<'a>(lock: &Path, packages: impl IntoIterator<Item = &'a LockedPackage>) -> Result<Index> {
    let stanzas = packages.into_iter().map(|it| it.index_stanza() + "\n\n");
    let name = format!("the packages in {}", lock.display());
    Index::new(Document::from_bytes(name, String::from_iter(stanzas))?)
}

/// Offers `packages` to `system` as the lock describes them. Each keeps the origin that its
/// repository has in `system`, so that pins still match. One that `request` asks for as
/// `NAME/RELEASE` counts as being in that release.
pub(super) fn offer<'a>(
    lock: &Path,
    packages: impl Iterator<Item = &'a LockedPackage>,
    request: &Request,
    system: &mut System,
) -> Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for package in packages {
        let release = request.wishes.iter().find_map(|wish| match &wish.action {
            Action::Release(release) if wish.name == package.name => Some(release),
            _ => None,
        });
        let key = (&package.repository, &package.origin, release);
        groups.entry(key).or_default().push(package);
    }
    for ((repository, origin, release), packages) in groups {
        let mut origins = system.lists().iter().map(|list| &list.origin);
        let live = origins.find(|it| repository.is_some() && recorded(lock, it) == *repository);
        let live = live.cloned().unwrap_or_default();
        let origin = Origin {
            repository: repository.as_ref().map(|it| resolve(lock, it)),
            origin: origin.clone(),
            suite: release.cloned().or(live.suite),
            ..live
        };
        system.add_list(List::new(index(lock, packages)?, origin));
    }
    Ok(())
}

/// How the lock at `lock` names the repository of a list.
pub(super) fn recorded(lock: &Path, origin: &Origin) -> Option<String> {
    repository_in(lock, origin.repository.as_ref()?)
}

impl Solution {
    /// The packages whose locked file is no longer in any list of `system`, and which the lock
    /// should therefore offer itself. Where `needs_own_repository` holds for a label, the package counts
    /// only if its own repository is still among the sources, and has dropped it.
    pub(super) fn lost(
        &self,
        lock: &Path,
        system: &System,
        needs_own_repository: &dyn Fn(&str) -> bool,
    ) -> Result<BTreeSet<String>> {
        let lists = system.lists().iter();
        let lists = Vec::from_iter(lists.map(|list| (list, recorded(lock, &list.origin))));
        let index = index(lock, self.members.values().map(|it| &it.package))?;
        let mut lost = BTreeSet::new();
        for ((label, member), stanza) in self.members.iter().zip(index.document().stanzas()) {
            let (locked, own) = (Build::parse(stanza)?, &member.package.repository);
            let mut is_lost = !needs_own_repository(label) || lists.iter().any(|it| it.1 == *own);
            for (list, repository) in &lists {
                // A version that its own repository now has as another file is not lost. The user
                // is asked whether to accept that file.
                let builds_of_version = list.builds_of_version(&locked)?;
                is_lost &= !(builds_of_version.iter())
                    .any(|it| repository == own || it.is_same_build(&locked));
            }
            lost.extend(is_lost.then(|| label.clone()));
        }
        Ok(lost)
    }
}
