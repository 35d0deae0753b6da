//! The two lists of a pool: its index, and the record of what gpusolve downloaded into it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use gpusolve_archive::apt::ReleaseFile;
use gpusolve_archive::manifest::Entry;
use gpusolve_archive::{Document, Error, Result, Stanza};
use gpusolve_hasher::Verdict;

use super::folder::Pool;
use crate::layout::{BY_HASH, DOWNLOADS, EXTENSIONS, INDEX, stem, without_dots};
use crate::{LockedPackage, Release, Wanted, consistency, digest};

/// A package in a list.
#[derive(Clone)]
pub(crate) struct Listed {
    pub file: Entry,
    /// Its stanza, without the line end after it.
    pub stanza: Vec<u8>,
}

/// Packages by their paths.
pub(crate) type Catalogue = BTreeMap<PathBuf, Listed>;

/// A pool's index, and its record of downloads.
pub(crate) struct Records {
    pub index: Catalogue,
    pub downloads: Catalogue,
    /// The entries of downloads that the index no longer has as they were released.
    changed: Catalogue,
}

impl Listed {
    /// Whether it gives the same file and relations as `other`.
    fn says_as(&self, other: &Self) -> bool {
        let agree = || {
            let [own, other] = [self, other].map(|it| Document::from_bytes("", &*it.stanza).ok());
            let (own, other) = (own?, other?);
            let other = LockedPackage::new(other.stanzas().next()?, None).ok()?;
            Some(consistency::agrees(own.stanzas().next()?, &other))
        };
        self.stanza == other.stanza || agree() == Some(true)
    }
}

impl From<&Wanted> for Listed {
    fn from(wanted: &Wanted) -> Self {
        Self {
            file: wanted.file.clone(),
            stanza: wanted.stanza.clone(),
        }
    }
}

impl Records {
    pub fn read(pool: &Pool) -> Result<Self> {
        let plain_first = EXTENSIONS.iter().rev().map(|it| format!("{INDEX}{it}"));
        let mut found = plain_first.filter_map(|name| open(pool, &name).transpose());
        let released = released(pool);
        let advise = |mut error: Error| {
            if released.is_some() {
                error.cause += "; deleting this file goes back to the index of the pool's release";
            }
            error
        };
        let index = found.next().transpose().map_err(advise)?;
        let downloads = match open(pool, DOWNLOADS)? {
            Some(record) => catalogue(Some(&record), |_| true)?,
            None if pool.has(BY_HASH.as_ref()) => Catalogue::new(),
            // A pool from gpusolve 0.1 has neither a record nor a by-hash folder. Its downloads are
            // told by the form of their stanzas.
            None => catalogue(index.as_ref(), is_from_a_lock)?,
        };
        let current = index.as_ref().or(released.as_ref());
        let index = catalogue(current, |_| true).map_err(advise)?;
        let is_changed = current.map(Document::bytes) != released.as_ref().map(Document::bytes);
        let mut changed = catalogue(released.as_ref().filter(|_| is_changed), |_| true)?;
        changed.retain(|path, old| {
            downloads.contains_key(path) && index.get(path).is_some_and(|own| !own.says_as(old))
        });
        Ok(Self {
            index,
            downloads,
            changed,
        })
    }

    /// Takes back the changes to the entries of gpusolve's downloads, so that damage to the index is
    /// never signed, and returns their paths. An entry stays if its file has been replaced too.
    pub fn undo_changes(
        &mut self,
        examine: impl FnOnce(&[&Entry]) -> Result<Vec<Verdict>>,
    ) -> Result<Vec<PathBuf>> {
        let changed = std::mem::take(&mut self.changed);
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let verdicts = examine(&Vec::from_iter(changed.values().map(|it| &it.file)))?;
        let mut undone = Vec::new();
        for ((path, old), verdict) in changed.into_iter().zip(verdicts) {
            if matches!(verdict, Verdict::Ok) || !self.index[&path].file.contradicts(&old.file) {
                self.index.insert(path.clone(), old);
                undone.push(path);
            }
        }
        Ok(undone)
    }

    pub fn save_downloads(&self, pool: &Pool) -> Result<()> {
        Ok(pool.update(DOWNLOADS.as_ref(), &text(&self.downloads))?)
    }
}

/// The text of an index that lists `catalogue`.
pub(super) fn text(catalogue: &Catalogue) -> Vec<u8> {
    let stanzas = catalogue.values().flat_map(|it| [&it.stanza[..], b"\n\n"]);
    stanzas.collect::<Vec<_>>().concat()
}

/// The index that the pool's release lists, if a copy of it is intact.
fn released(pool: &Pool) -> Option<Document> {
    let release = ReleaseFile::new(open(pool, "Release").ok()??);
    let release = Release::read(&release).ok()?;
    let mut forms = (release.files.iter()).filter(|(path, _)| stem(path) == *INDEX);
    forms.find_map(|(path, entry)| {
        let copies = [path.clone()].into_iter().chain(release.by_hash(entry));
        let mut copies = copies.filter_map(|copy| pool.bytes(&copy));
        let bytes = copies.find(|bytes| digest::check(bytes, entry).is_ok())?;
        Document::from_bytes(pool.path().join(path).display().to_string(), bytes).ok()
    })
}

fn open(pool: &Pool, name: &str) -> Result<Option<Document>> {
    match pool.read(name.as_ref()) {
        Ok(file) => {
            Document::from_reader(&pool.path().join(name).display().to_string(), file).map(Some)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(pool.fault(name.as_ref(), error).into()),
    }
}

fn catalogue(document: Option<&Document>, wanted: fn(Stanza) -> bool) -> Result<Catalogue> {
    let stanzas = document.into_iter().flat_map(Document::stanzas);
    let listed = |stanza: Stanza| {
        let (file, stanza) = (
            Entry::of_package(stanza)?,
            stanza.bytes().trim_ascii().into(),
        );
        Ok((without_dots(&file.path), Listed { file, stanza }))
    };
    stanzas.filter(|&it| wanted(it)).map(listed).collect()
}

/// Whether a stanza is just as `fetch` writes it. Any other tool adds a description.
fn is_from_a_lock(stanza: Stanza) -> bool {
    let package = LockedPackage::new(stanza, None);
    package.is_ok_and(|it| it.index_stanza().as_bytes() == stanza.bytes().trim_ascii())
}
