//! Manifests made of stanzas. A binary package's stanza describes one file; a source package's,
//! a build's or an upload's lists several, once for each algorithm.

use super::entry::{self, Checksum, Entry};
use super::file_lists::{self, FileList};
use crate::{Document, Field, Result, Stanza};

/// The fields that list files, the preferred digest first.
const LISTS: [FileList; 5] = [
    ("Checksums-Sha256", Some(Checksum::sha256)),
    ("Checksums-Sha512", Some(Checksum::sha512)),
    ("Checksums-Sha1", None),
    ("Checksums-Md5", None),
    ("Files", None),
];

/// The text that has been read is given back to the kernel after this many stanzas. An index is
/// mostly descriptions, and so takes several times the memory of the entries made from it.
const STANZAS_IN_MEMORY: usize = 10_000;

pub fn read(document: &Document) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (index, stanza) in document.stanzas().enumerate() {
        if index % STANZAS_IN_MEMORY == STANZAS_IN_MEMORY - 1 {
            document.release();
        }
        match binary_package(stanza)? {
            Some(entry) => entries.push(entry),
            None => entries.extend(listed_files(stanza)?),
        }
    }
    Ok(entries)
}

fn value<'a, T>(field: Field<'a>, parse: fn(&'a [u8]) -> Result<T, String>) -> Result<T> {
    parse(field.value).map_err(|cause| field.error(cause))
}

impl Entry {
    /// The file of a binary package's stanza.
    pub fn of_package(stanza: Stanza<'_>) -> Result<Self> {
        binary_package(stanza)?.ok_or_else(|| stanza.lacks("Filename"))
    }
}

fn binary_package(stanza: Stanza<'_>) -> Result<Option<Entry>> {
    let names = [
        "Filename",
        "Size",
        "SHA256",
        "SHA512",
        "Package",
        "Version",
        "Architecture",
    ];
    let [
        filename,
        size,
        sha256,
        sha512,
        package,
        version,
        architecture,
    ] = stanza.pick(names)?;
    let Some(filename) = filename else {
        return Ok(None);
    };
    let mut entry = value(filename, Entry::in_pool)?;
    entry.size = size.map(|size| value(size, entry::size)).transpose()?;
    entry.checksum = match (sha256, sha512) {
        (Some(digest), _) => Some(value(digest, Checksum::sha256)?),
        (None, Some(digest)) => Some(value(digest, Checksum::sha512)?),
        (None, None) => None,
    };
    if let (Some(package), Some(version), Some(architecture)) = (package, version, architecture) {
        entry.name_as_apt_does(package.text()?, version.text()?, architecture.text()?);
    }
    Ok(Some(entry))
}

/// The files of a source package, a build or an upload.
fn listed_files(stanza: Stanza<'_>) -> Result<Vec<Entry>> {
    let [directory, version] = stanza.pick(["Directory", "Version"])?;
    let epoch = version
        .map(Field::text)
        .transpose()?
        .and_then(|version| version.split_once(':'));
    let entries = file_lists::read(stanza, LISTS, |name| {
        let mut entry = match directory {
            Some(directory) => Entry::in_pool(&[directory.value, name].join(&b'/'))?,
            None => Entry::in_pool(name)?,
        };
        if let (Some((epoch, _)), Ok(name)) = (epoch, str::from_utf8(name)) {
            restore_epoch(&mut entry, name, epoch);
        }
        Ok(entry)
    })?;
    match entries.is_empty() {
        true => Err(stanza
            .error("this stanza names no file: it has no Filename, Checksums-Sha256 or Files")),
        false => Ok(entries),
    }
}

/// A package's file name leaves out the epoch of its version, and apt's name for it does not.
fn restore_epoch(entry: &mut Entry, name: &str, epoch: &str) {
    if let Some((stem, "deb" | "udeb" | "ddeb")) = name.rsplit_once('.')
        && let [package, version, architecture] = stem.split('_').collect::<Vec<_>>()[..]
    {
        entry.name_as_apt_does(package, &format!("{epoch}:{version}"), architecture);
    }
}
