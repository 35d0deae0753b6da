//! What a build needs, and what it provides.

use std::sync::Arc;

use foldhash::HashMap;
use gpusolve_archive::{Group, Relation};

use super::ids::{BuildId, Span};

/// A group of alternatives, and the builds that meet it, in the order in which apt tries them.
pub(crate) struct Need<'a> {
    pub(crate) group: Group<'a>,
    pub(crate) spans: Arc<[Span]>,
}

/// Whether a plan must meet a [`Need`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strength {
    Required,
    Recommended,
}

/// A build, and one name that it provides.
pub(crate) type Provision<'a> = (BuildId, Relation<'a>);

/// The builds that meet a group, by its text and the address of the name of the architecture that
/// asks: `libc6 (>= 2.34)` recurs by thousands.
pub(super) type Groups<'a> = HashMap<(&'a str, usize), Arc<[Span]>>;
