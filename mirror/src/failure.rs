//! Why a file could not be had.

use std::fmt::Display;

/// A failed transfer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Failure {
    /// What kind of failure it is, which decides whether to retry.
    pub kind: FailureKind,
    /// The address or the path.
    pub place: String,
    /// What went wrong there.
    pub cause: String,
}

/// The kinds of [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The source has no such file, or answers 403, as object stores do for one that they lack.
    Absent,
    /// The source has other bytes than those wanted.
    Wrong,
    /// The source refuses, and asking again would not change that.
    Refused,
    /// The server does not answer.
    Unreachable,
    /// The server is busy, or the transfer broke off.
    Interrupted,
    /// The pool cannot take the file.
    Local,
}

impl FailureKind {
    pub(crate) fn at(self, place: impl Display, cause: impl Display) -> Failure {
        Failure {
            kind: self,
            place: place.to_string(),
            cause: cause.to_string(),
        }
    }

    /// Whether it shows that the source cannot supply the file, and not just that this try failed.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Absent | Self::Wrong | Self::Refused)
    }

    /// Whether another try may succeed.
    pub(crate) fn is_transient(self) -> bool {
        matches!(self, Self::Unreachable | Self::Interrupted)
    }
}

impl From<Failure> for gpusolve_archive::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.place, failure.cause)
    }
}
