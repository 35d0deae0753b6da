//! Why there is no answer.

use crate::facts::Series;

/// Why there is no answer, neither a plan nor a refusal.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A stanza that the request reaches is malformed.
    #[error(transparent)]
    Input(#[from] gpusolve_archive::Error),
    /// No package has or provides a requested name.
    #[error("unknown {} '{name}'", if name.starts_with('@') { "role" } else { "package" })]
    UnknownName {
        /// The name.
        name: String,
        /// What may be behind it.
        hint: Hint,
    },
    /// A wish names an architecture that the system lacks.
    #[error("{wish}: this system lacks the architecture {arch}")]
    UnknownArchitecture {
        /// The wish, as it was written.
        wish: String,
        /// The architecture.
        arch: String,
    },
    /// The facts have no row for a compute capability.
    #[error("unknown compute capability {0}")]
    UnknownCapability(Series),
    /// The request makes no sense.
    #[error("{0}")]
    Request(String),
    /// The deadline came before a plan or a refusal was known.
    #[error("time ran out before it was known whether a plan exists")]
    TimedOut,
    /// The validator rejected a plan. This is a bug.
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

/// What may be behind an unknown name.
#[derive(Debug)]
pub enum Hint {
    /// The indexes have it only for these architectures; and the system's own.
    Architectures(Vec<String>, String),
    /// There is no index at all.
    NoIndex,
    /// The names that are most like it. There may be none.
    Near(Vec<String>),
    /// The name is no role, and these are.
    Roles(Vec<String>),
}
