//! The text of a `Release` file: which suite it describes, and which indexes that has.

use std::path::PathBuf;

use super::Origin;
use super::files::EXTENSIONS;
use crate::build::is_yes;
use crate::manifest::file_lists::{self, FileList, Row};
use crate::manifest::{self, Checksum, Entry};
use crate::{Document, Field, Result, Stanza, words};

/// The fields that list files, the preferred digest first.
const LISTS: [FileList; 4] = [
    ("SHA256", Some(Checksum::sha256)),
    ("SHA512", Some(Checksum::sha512)),
    ("SHA1", None),
    ("MD5Sum", None),
];

/// A `Release` file, or the signed text of an `InRelease`. Each part is parsed when it is asked for,
/// so a plan does not pay for the long lists of files.
pub struct ReleaseFile(Document);

impl ReleaseFile {
    /// Takes text whose signature has been taken off.
    pub fn new(document: Document) -> Self {
        Self(document)
    }

    /// Opens `InRelease`, or else `Release`, at the path that `locate` gives for that name. As in
    /// apt, the first one that exists counts. Its signature is not checked.
    pub(super) fn find(locate: impl Fn(&str) -> PathBuf) -> Result<Option<Self>> {
        let mut paths = ["InRelease", "Release"].into_iter().map(locate);
        let Some(path) = paths.find(|path| path.is_file()) else {
            return Ok(None);
        };
        let mut document = Document::open(&path)?;
        document.strip_signature()?;
        Ok(Some(Self(document)))
    }

    /// Whether a document, signed or not, is a release. In no other kind of document does a field
    /// that is named after a digest hold a list.
    pub fn recognise(document: &Document) -> bool {
        let has = |stanza: Stanza, wanted: &dyn Fn(Field) -> bool| {
            stanza.fields().map_while(Result::ok).any(wanted)
        };
        let lists_files = |field: Field| {
            LISTS.iter().any(|(name, _)| field.is(name)) && words(field.value).nth(2).is_some()
        };
        // In a signed file, the first stanza is the signature's header.
        (document.stanzas().take(2))
            .any(|it| has(it, &lists_files) && !has(it, &|field| field.is("Package")))
    }

    /// Its fields. It is an error if the file is empty or has a second stanza.
    pub fn stanza(&self) -> Result<Stanza<'_>> {
        self.0.only_stanza("a Release file")
    }

    /// The text of a field, if it is there and can be read.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.stanzas().next()?.get(name).ok()?
    }

    /// What pins match against. Like apt, this reads only the first stanza, and accepts none.
    pub fn origin(&self) -> Result<Origin> {
        let Some(stanza) = self.0.stanzas().next() else {
            return Ok(Origin::default());
        };
        #[rustfmt::skip]
        let [origin, label, suite, archive, codename, version, not_automatic, upgrades] = stanza.pick([
            "Origin", "Label", "Suite", "Archive", "Codename", "Version", "NotAutomatic",
            "ButAutomaticUpgrades",
        ])?;
        let text = |field: Option<Field>| Some(String::from_utf8_lossy(field?.value).into_owned());
        Ok(Origin {
            origin: text(origin),
            label: text(label),
            suite: text(suite.or(archive)),
            codename: text(codename),
            version: text(version),
            not_automatic: is_yes(not_automatic),
            automatic_upgrades: is_yes(upgrades),
            ..Origin::default()
        })
    }

    /// Each file that it lists, with its best digest and its path from the release's own folder.
    pub fn files(&self) -> Result<Vec<Entry>> {
        file_lists::read(self.stanza()?, LISTS, Entry::in_pool)
    }

    /// Whether it lists the index `stem`, in any compression, with anything in it; `None` if it
    /// lists no files at all. apt keeps no list for an empty index, nor for one that is not listed.
    pub(super) fn has_index(&self, stem: &str) -> Option<bool> {
        let lists = self.0.stanzas().next()?.pick(LISTS.map(|(name, _)| name));
        let lists = lists.into_iter().flatten().flatten();
        let mut answer = None;
        for row in lists.flat_map(|it| manifest::lines(it.value).flat_map(Row::read)) {
            match row.name.strip_prefix(stem.as_bytes()) {
                Some(b"") => return Some(row.size > 0),
                Some(end) if EXTENSIONS.iter().any(|it| it.as_bytes() == end) => {
                    answer = Some(true)
                }
                _ => answer = answer.or(Some(false)),
            }
        }
        answer
    }
}

/// The origin that `release` states, or an unknown one for a repository without a release.
pub(super) fn origin_of(release: Option<&ReleaseFile>) -> Result<Origin> {
    release.map_or(Ok(Origin::default()), ReleaseFile::origin)
}
