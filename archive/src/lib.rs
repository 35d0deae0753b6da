//! Debian's formats: stanzas, versions, relations, indexes, manifests and apt's state.

pub mod apt;
mod build;
mod bytes;
pub mod cache;
mod compression;
mod document;
mod error;
mod field;
mod flattened;
mod index;
pub mod manifest;
mod pattern;
mod relation;
mod stanza;
mod version;

pub use build::{Build, Download, Group, MultiArch, Protection, RelationKind};
pub use document::{Document, MAX_DOCUMENT_SIZE};
pub use error::{Error, Result};
pub use field::{Field, MAX_FIELD_SIZE};
pub use index::Index;
pub use pattern::Pattern;
pub use relation::{
    ArchQualifier, Constraint, Operator, Relation, RelationError, is_name, relation_groups,
};
pub use stanza::{Stanza, Stanzas, words};
pub use version::{Version, VersionError};
