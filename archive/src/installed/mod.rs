//! What is installed on a system, from dpkg's status or from a list that somebody pasted.

mod pasted;
mod row;

use std::path::Path;

use crate::{Document, Index, Result};

/// How much is known of the installed packages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inventory {
    /// All of them, with their relations, as dpkg's status has them.
    #[default]
    Status,
    /// All of them, but only by name and version, as `dpkg -l` prints them.
    List,
    /// Some of them, by name and version. Nothing follows from what an excerpt lacks.
    Excerpt,
}

impl Inventory {
    /// Whether the installed packages come with their relations.
    pub fn has_relations(self) -> bool {
        self == Self::Status
    }

    /// Whether more may be installed than is listed.
    pub fn is_excerpt(self) -> bool {
        self == Self::Excerpt
    }
}

/// The installed packages of one system. A clone shares their text.
#[derive(Clone)]
pub struct Installed {
    /// In the form of dpkg's status.
    pub(crate) status: Index,
    /// apt's `extended_states`.
    pub(crate) marks: Option<Document>,
    /// How much the source tells.
    pub inventory: Inventory,
    /// The native architecture, where the source shows it.
    pub arch: Option<String>,
}

impl Installed {
    /// Reads dpkg's status, or the output of `dpkg -l`, `dpkg-query -W` or `apt list --installed`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(Document::open(path)?)
    }

    /// As [`open`](Self::open), for a file that has been opened.
    pub fn read(document: Document) -> Result<Self> {
        // A status is told from a pasted list by a line that starts one of these two fields, which
        // each of its stanzas has.
        let is_field = |line: &[u8]| {
            let name = line
                .split(|&byte| byte == b':')
                .next()
                .unwrap_or_default()
                .trim_ascii_end();
            line.contains(&b':')
                && [&b"Package"[..], b"Status"]
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(name))
        };
        let is_empty = document.stanzas().next().is_none();
        match is_empty || document.bytes().split(|&byte| byte == b'\n').any(is_field) {
            true => Self::from_status(document, None),
            false => pasted::read(&document),
        }
    }

    /// Reads dpkg's status, with apt's automatic marks.
    pub fn from_status(status: Document, marks: Option<Document>) -> Result<Self> {
        let status = Index::new(status)?;
        let dpkg = status.stanzas_of("dpkg").next();
        let arch = dpkg
            .and_then(|stanza| stanza.require("Architecture").ok())
            .map(String::from);
        Ok(Self {
            status,
            marks,
            inventory: Inventory::Status,
            arch,
        })
    }

    /// A system of the same architecture with nothing installed.
    pub fn emptied(&self) -> Result<Self> {
        let empty = Self::from_status(Document::from_bytes(self.name(), [])?, None)?;
        Ok(Self {
            arch: self.arch.clone(),
            ..empty
        })
    }

    /// The name of the file that it was read from.
    pub fn name(&self) -> &str {
        self.status.document().name()
    }
}
