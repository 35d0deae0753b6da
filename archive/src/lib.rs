//! Debian's formats: stanzas, versions, relations, indexes, manifests and apt's state.
//!
//! A [`Document`] is one file's text, and every error points to a line of it. [`apt::System`] holds
//! what apt would know, and [`manifest::Manifest`] the files that a document lists.
//!
//! ```
//! use gpusolve_archive::{Build, Document, RelationKind, Version};
//!
//! let text = "Package: hipcc\nVersion: 5.7.1-3\nArchitecture: amd64\nDepends: clang (>= 1:17)\n";
//! let index = Document::from_bytes("Packages", text)?;
//! let build = Build::parse(index.only_stanza("this index")?)?;
//! let clang = build.relations(RelationKind::Depends).next().unwrap()?;
//! assert!(clang.constraint.unwrap().admits(Version::parse("1:17.0.6-9")?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod apt;
mod build;
mod bytes;
pub mod cache;
mod cleartext;
mod compression;
mod deb;
mod document;
mod error;
mod field;
mod flattened;
mod identity;
pub mod image;
mod index;
mod installed;
mod limits;
pub mod manifest;
pub mod mapped;
mod pattern;
mod positions;
mod relation;
mod stanza;
mod tarball;
mod version;

pub use build::{Build, Download, Group, MAX_RELATIONS, MultiArch, Protection, RelationKind};
pub use cleartext::Cleartext;
pub use document::Document;
pub use error::{Error, Result};
pub use field::Field;
pub use index::Index;
pub use installed::{Installed, Inventory};
pub use limits::{MAX_DOCUMENT_SIZE, MAX_FIELD_SIZE};
pub use pattern::Pattern;
pub use relation::{
    ArchQualifier, Constraint, Operator, Relation, RelationError, is_name, relation_groups,
};
pub use stanza::{Stanza, Stanzas, words};
pub use version::{Version, VersionError};
