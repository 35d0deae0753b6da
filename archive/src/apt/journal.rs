//! dpkg's journal: the changes that an interrupted dpkg has not yet written to its status.

use std::path::Path;

use crate::{Document, Error, Result, Stanza};

/// The status at `path` as dpkg sees it: with the numbered files of the folder `updates` applied.
/// apt reads only the status, but refuses to work until dpkg has merged those files into it.
pub(super) fn status(path: &Path) -> Result<Document> {
    let (status, folder) = (Document::open(path)?, path.with_file_name("updates"));
    let is_numbered = |path: &Path| {
        path.file_name()
            .is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit))
    };
    let entries = folder.read_dir().into_iter().flatten();
    let mut files = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()
        .map_err(Error::at(&folder))?;
    files.retain(|file| is_numbered(file));
    if files.is_empty() {
        return Ok(status);
    }
    files.sort();
    let updates = files
        .iter()
        .map(|file| Document::open(file))
        .collect::<Result<Vec<_>>>()?;
    let keyed = |stanza| Ok((Key::of(stanza)?, stanza));
    let mut stanzas = status.stanzas().map(keyed).collect::<Result<Vec<_>>>()?;
    for update in updates.iter().flat_map(Document::stanzas).map(keyed) {
        let (key, stanza) = update?;
        stanzas.retain(|(old, _)| !key.replaces(old));
        stanzas.push((key, stanza));
    }
    let texts = Vec::from_iter(
        stanzas
            .iter()
            .map(|(_, stanza)| stanza.bytes().trim_ascii_end()),
    );
    Document::from_bytes(
        format!("{} with its updates", status.name()),
        [&texts.join(&b"\n\n"[..])[..], b"\n"].concat(),
    )
}

/// What identifies a package's entry in dpkg's status.
struct Key<'a> {
    name: &'a str,
    arch: Option<&'a str>,
    is_multi_arch: bool,
}

impl<'a> Key<'a> {
    fn of(stanza: Stanza<'a>) -> Result<Self> {
        Ok(Self {
            name: stanza.require("Package")?,
            arch: stanza.get("Architecture")?,
            is_multi_arch: stanza.get("Multi-Arch")? == Some("same"),
        })
    }

    /// A package that is not `Multi-Arch: same` has one entry, whose architecture may change.
    fn replaces(&self, old: &Self) -> bool {
        self.name == old.name
            && (self.arch == old.arch || !self.is_multi_arch && !old.is_multi_arch)
    }
}
