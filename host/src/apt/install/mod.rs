//! Installing: verified files go to apt, and dpkg's state is then compared with the plan.
//!
//! 1. Begin a [`Session`] on the [`Machine`], so that no other install runs at the same time.
//! 2. Read the machine and plan. If there is a [`Journal`], an earlier install is to be completed.
//! 3. Make the plan a [`Job`], and have the session download its files and run it.
//!
//! Only dpkg writes to dpkg's database.

mod files;
mod job;
mod journal;
mod machine;
mod session;
mod space;
mod state;

use std::path::PathBuf;

pub use files::Supply;
pub use job::Job;
pub use journal::Journal;
pub use machine::{Console, Machine};
pub use session::{Outcome, Session, Waiting};
pub use state::Difference;

/// Why an install did not start, or why its result is unknown. Only after `Input` may the system
/// have changed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file or a program could not be used.
    #[error(transparent)]
    Input(#[from] gpusolve_archive::Error),
    /// apt cannot be made to do the plan.
    #[error(transparent)]
    Plan(#[from] super::Error),
    /// This user may not take dpkg's lock.
    #[error("{}: permission denied; installing needs root", .0.display())]
    NotRoot(PathBuf),
    /// Another program holds this lock of dpkg's.
    #[error("{} is still held by another program, such as apt; try again, or raise --wait", .0.display())]
    Busy(PathBuf),
    /// dpkg's status is not the one that was planned for.
    #[error(
        "the installed packages changed after the plan was made, so it was not carried out; run the command again"
    )]
    Changed,
    /// A file system is too small.
    #[error("{} needs {} MB, and has {} MB free", .folder.display(), .needed.div_ceil(1_000_000), .free / 1_000_000)]
    Space {
        /// A folder on it.
        folder: PathBuf,
        /// The bytes that the plan takes there.
        needed: u64,
        /// The bytes that it has.
        free: u64,
    },
}
