//! Fields that list files as lines of `DIGEST SIZE NAME`, one field for each digest algorithm. A
//! `Release` has such fields, and so do a source package, a `.buildinfo` and a `.changes`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::HashMap;

use super::entry::{self, Checksum, Entry};
use crate::error::excerpt;
use crate::{Result, Stanza, words};

/// A field's name, and the reader of its digests unless they are too weak to pass a file.
pub(crate) type FileList = (&'static str, Option<fn(&[u8]) -> Result<Checksum, String>>);

/// One line of such a field.
pub(crate) struct Row<'a> {
    digest: &'a [u8],
    pub size: u64,
    pub name: &'a [u8],
}

impl<'a> Row<'a> {
    /// Reads a line. In the `Files` of a `.changes`, it also has a section and a priority.
    pub fn read(line: &'a [u8]) -> Result<Self, String> {
        let mut words = words(line).fuse();
        match std::array::from_fn(|_| words.next()) {
            [Some(digest), Some(size), Some(name), None, _, _]
            | [Some(digest), Some(size), _, _, Some(name), None] => Ok(Self {
                digest,
                size: entry::size(size)?,
                name,
            }),
            _ => Err(format!(
                "expected 'DIGEST SIZE NAME', found {}",
                excerpt(line)
            )),
        }
    }
}

/// Each file in any of `lists` once, so that one with only a weak digest is not overlooked. It gets
/// its digest from the first list that has it. `entry_of` makes the entry for a name.
pub(crate) fn read<const N: usize>(
    stanza: Stanza<'_>,
    lists: [FileList; N],
    entry_of: impl Fn(&[u8]) -> Result<Entry, String>,
) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut positions: HashMap<&Path, usize> = HashMap::default();
    let fields = stanza.pick(lists.map(|(name, _)| name))?;
    for (field, (field_name, decode)) in fields.into_iter().zip(lists) {
        for line in field.iter().flat_map(|field| super::lines(field.value)) {
            let mut add = || {
                let Row { digest, size, name } = Row::read(line)?;
                let checksum = decode.map(|decode| decode(digest)).transpose()?;
                let path = super::undotted(Path::new(OsStr::from_bytes(name)));
                let at = *positions.entry(path).or_insert(entries.len());
                if at == entries.len() {
                    entries.push(Entry {
                        size: Some(size),
                        ..entry_of(name)?
                    });
                }
                merge(&mut entries[at], size, checksum).map_err(|what| {
                    format!("{} was listed before with another {what}", excerpt(name))
                })
            };
            let document = stanza.document();
            add().map_err(|cause| document.error_at(line, format!("{field_name}: {cause}")))?;
        }
    }
    Ok(entries)
}

/// Adds one more line about a file. The error is what the line contradicts.
fn merge(entry: &mut Entry, size: u64, checksum: Option<Checksum>) -> Result<(), &'static str> {
    if entry.size != Some(size) {
        return Err("size");
    }
    let Some(checksum) = checksum else {
        return Ok(());
    };
    let known = entry.checksum.get_or_insert_with(|| checksum.clone());
    match known.contradicts(&checksum) {
        true => Err("digest"),
        false => Ok(()),
    }
}
