//! A `Packages` index that can be searched by name.
//!
//! Opening one only finds where each name is. A stanza is parsed when somebody asks for its name,
//! so a plan pays for the packages that it reaches, and a fault in any other does not stop it.

mod cache;
mod scan;
mod table;

use std::path::Path;

use crate::{Document, Result, Stanza, Stanzas};
pub(crate) use scan::ESSENTIAL;
use table::{Role, Table};

/// The stanzas of one file, by the names that they have and provide.
#[derive(Clone)]
pub struct Index {
    document: Document,
    table: Table,
}

impl Index {
    /// Opens an index: plain, compressed, or flattened by a browser. With a `cache` folder, the
    /// work is kept there for the next time; the cache never changes the result.
    pub fn open(path: &Path, cache: Option<&Path>) -> Result<Self> {
        match cache {
            Some(folder) => cache::open(path, folder),
            None => Self::new(Document::open(path)?),
        }
    }

    /// As [`open`](Self::open), for content that is already in memory. Errors use `name`.
    pub fn from_bytes(name: String, bytes: Vec<u8>, cache: Option<&Path>) -> Result<Self> {
        match cache {
            Some(folder) => cache::of_bytes(name, bytes, folder),
            None => Self::new(Document::from_bytes(name, bytes)?),
        }
    }

    /// Indexes a document.
    pub fn new(document: Document) -> Result<Self> {
        let document = document.unflatten()?;
        let table = scan::scan(&document)?;
        Ok(Self { document, table })
    }

    /// The text behind the index.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The stanzas of the package `name`. The table holds only hashes of names, so a very rare
    /// collision adds another package's stanza, and callers compare the name.
    pub(crate) fn stanzas_of(&self, name: &str) -> impl Iterator<Item = Stanza<'_>> + use<'_> {
        self.table.find(name, Role::Package).filter_map(|offset| {
            Stanzas::new(&self.document, self.document.bytes().get(offset..)?).next()
        })
    }

    /// The packages that provide `name` in some version. One may be repeated, and a very rare hash
    /// collision adds one that does not provide it.
    pub(crate) fn providers_of(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        (self.table.find(name, Role::Provider)).filter_map(|offset| self.name_at(offset))
    }

    /// Likewise, the packages that name `name` in Replaces.
    pub(crate) fn replacers_of(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        (self.table.find(name, Role::Replacer)).filter_map(|offset| self.name_at(offset))
    }

    /// The name of each stanza's package, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let mut offsets: Vec<_> = self.table.packages().collect();
        offsets.sort_unstable();
        offsets
            .into_iter()
            .filter_map(|offset| self.name_at(offset))
    }

    /// How many stanzas there are.
    pub fn stanza_count(&self) -> usize {
        self.table.packages().count()
    }

    fn name_at(&self, offset: usize) -> Option<&str> {
        let lines = self.document.bytes().get(offset..)?;
        str::from_utf8(scan::first_package(lines)?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(text: &str) -> Result<Index> {
        Index::new(Document::from_bytes("Packages", text)?)
    }

    #[test]
    fn names_and_provided_names_are_found() {
        let index = index(
            "Package: a\nProvides: x (= 1),\n y:any\n\nVersion: 2\npackage:a\n\nPACKAGE: b\nprovides: y\nReplaces: x (<< 1), a\n",
        )
        .unwrap();
        assert_eq!(index.stanzas_of("a").count(), 2);
        assert_eq!(index.stanzas_of("x").count(), 0);
        assert_eq!(index.providers_of("y").collect::<Vec<_>>(), ["a", "b"]);
        assert_eq!(index.replacers_of("x").collect::<Vec<_>>(), ["b"]);
        assert_eq!(
            index.replacers_of("y").count() + index.providers_of("a").count(),
            0
        );
        assert_eq!(index.names().count(), 3);
    }

    #[test]
    fn names_are_limited() {
        let stanza = format!("Package: a\nProvides: {}\n\n", "b,".repeat(100_000));
        let error = index(&stanza.repeat(80)).err().unwrap();
        assert_eq!(error.cause, "it has over the limit of 8 million names");
    }

    #[test]
    fn faults_that_could_hide_a_package_stop_the_whole_index() {
        let whole = "Package: a\nVersion: 1\nFilename: a.deb\nSize: 1\n\n";
        for (rest, line, cause) in [
            ("Package: b\nPackage: c\n", 7, "blank line missing"),
            ("Version: 1\n", 6, "no Package field"),
            ("404 not found\n", 6, "expected 'Field: value'"),
            ("Package: b\nVersion: 1\nDepends: a", 6, "cut off"),
        ] {
            let error = index(&format!("{whole}{rest}")).err().unwrap();
            assert_eq!(error.line, Some(line), "{error}");
            assert!(error.cause.contains(cause), "{error}");
        }
        assert!(index(whole.repeat(2).trim_end()).is_ok());
    }
}
