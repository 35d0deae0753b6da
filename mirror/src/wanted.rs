//! A package that a pool is to have.

use std::collections::BTreeMap;
use std::path::Path;

use gpusolve_archive::manifest::Entry;
use gpusolve_archive::{Build, Document, Error, Result, Stanza};

use crate::layout::{is_reserved, without_dots};
use crate::lock::address_in;
use crate::{Address, AddressError, Lock, LockedPackage, consistency, digest};

/// A package's file, where to get it, and what an index says of it.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// The package's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Its `Architecture` field.
    pub arch: String,
    /// Its file, which has a size, a digest, and a path that stays inside a pool.
    pub file: Entry,
    /// The file's addresses, to be tried in order.
    pub sources: Vec<Address>,
    /// The `Origin` of the distribution whose snapshots to ask, should those addresses fail.
    pub origin: Option<String>,
    /// Why its own repository is not among `sources`, for example because a variable in its URL is
    /// not set. That is reported only if the file has to be downloaded.
    pub(crate) unusable: Option<String>,
    /// Its stanza, without the line end after it.
    pub(crate) stanza: Vec<u8>,
    /// What it was made from, if it is a lock's.
    pub(crate) locked: Option<LockedPackage>,
}

impl Wanted {
    /// One for each package of the lock that was read from `path`. `mirrors` are asked before its
    /// own repositories, which is also how credentials are given.
    pub fn of_lock(lock: &Lock, path: &Path, mirrors: &[Address]) -> Result<Vec<Self>> {
        let mut repositories = BTreeMap::new();
        let wanted = |package: &LockedPackage| {
            let wanted = Self {
                name: package.name.clone(),
                version: package.version.clone(),
                arch: package.arch.clone(),
                file: package.file().clone(),
                sources: Vec::new(),
                unusable: None,
                origin: package.origin.clone(),
                stanza: package.index_stanza().into(),
                locked: Some(package.clone()),
            };
            let own = package.repository.as_ref().map(|name| {
                let known = repositories.entry(name.clone());
                known.or_insert_with(|| address_in(path, name)).clone()
            });
            Ok(wanted.with_sources(mirrors, own))
        };
        lock.packages().iter().map(wanted).collect()
    }

    /// Takes a package from its stanza in an index.
    pub fn of_stanza(stanza: Stanza) -> Result<Self> {
        let (build, file) = (Build::parse(stanza)?, Entry::of_package(stanza)?);
        let (name, version) = (build.name, build.version);
        match (file.size, &file.checksum) {
            (None, _) => Err(stanza.error(format_args!("{name} {version} has no Size"))),
            (_, None) => Err(stanza.error(format_args!("{name} {version}: {}", digest::NO_DIGEST))),
            _ => Ok(Self {
                name: name.into(),
                version: version.to_string(),
                arch: build.arch.into(),
                file,
                sources: Vec::new(),
                stanza: stanza.bytes().trim_ascii().into(),
                origin: None,
                unusable: None,
                locked: None,
            }),
        }
    }

    /// The same package, to be had from `mirrors` and then from its `own` repository. That name has
    /// no login, so it takes the one of its address among `roots`.
    pub fn found_in(self, mirrors: &[Address], own: Option<&str>, roots: &[Address]) -> Self {
        let address = |name: &str| {
            let known = roots.iter().find(|root| root.to_string() == name);
            known.map_or_else(|| name.parse(), |root| Ok(root.clone()))
        };
        self.with_sources(mirrors, own.map(address))
    }

    fn with_sources(self, mirrors: &[Address], own: Option<Result<Address, AddressError>>) -> Self {
        let address = own.as_ref().and_then(|it| it.as_ref().ok());
        Self {
            sources: addresses(mirrors, address, &self.file.path),
            unusable: own.and_then(Result::err).map(|it| it.to_string()),
            ..self
        }
    }

    /// The size of its file.
    pub fn size(&self) -> u64 {
        self.file.size.unwrap_or(0)
    }

    /// Whether `stanza` is a fuller description of the same locked package, and so is better for an
    /// index. A lock keeps no description.
    pub(crate) fn is_summary_of(&self, stanza: &[u8]) -> bool {
        let Some(locked) = self
            .locked
            .as_ref()
            .filter(|_| stanza.len() > self.stanza.len())
        else {
            return false;
        };
        let index = Document::from_bytes("", stanza);
        index.is_ok_and(|it| {
            it.stanzas()
                .all(|stanza| consistency::agrees(stanza, locked))
        })
    }
}

/// Each file once, with all of its sources. It is an error if two packages have one path.
pub fn distinct(wanted: impl IntoIterator<Item = Wanted>) -> Result<Vec<Wanted>> {
    let (mut files, mut positions) = (Vec::<Wanted>::new(), BTreeMap::new());
    for next in wanted {
        let path = without_dots(&next.file.path);
        let at = *positions.entry(path.clone()).or_insert(files.len());
        let is_same = |it: &Wanted| {
            (&it.name, &it.version, &it.arch) == (&next.name, &next.version, &next.arch)
                && !it.file.contradicts(&next.file)
        };
        if is_reserved(&path) || !files.get(at).is_none_or(is_same) {
            let cause = format_args!("its path, {}, is taken by another file", path.display());
            return Err(Error::new(
                format_args!("{} {}", next.name, next.version),
                cause,
            ));
        }
        let Some(first) = files.get_mut(at) else {
            files.push(next);
            continue;
        };
        for source in next.sources {
            let is_new = first.sources.iter().all(|it| it.url() != source.url());
            first.sources.extend(is_new.then_some(source));
        }
    }
    Ok(files)
}

/// Where a file is in `mirrors`, and then in its `own` repository unless that is one of them.
fn addresses(mirrors: &[Address], own: Option<&Address>, path: &Path) -> Vec<Address> {
    let is_given = |own: &Address| {
        mirrors
            .iter()
            .any(|it| it.url() == own.url() || it.to_string() == own.to_string())
    };
    let own = own.filter(|own| !is_given(own));
    mirrors.iter().chain(own).map(|it| it.join(path)).collect()
}
