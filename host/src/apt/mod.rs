//! Having apt and dpkg carry out a plan.
//!
//! A [`Script`] is the shell commands for a plan, and [`install`] runs apt itself. Either way, apt
//! is told every change and its resolver is off, so it only orders the changes and checks them.

mod builds;
mod downloads;
pub mod install;
mod locked;
mod marks;
mod script;
mod shell;
mod transaction;

use gpusolve_mirror::lock::label;
use marks::Marks;
pub use script::Script;
pub use shell::{MAX_COMMAND, join, quote};
use transaction::{Addition, File, Transaction};

/// Why apt cannot be made to do a plan.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is unreadable or malformed.
    #[error(transparent)]
    Input(#[from] gpusolve_archive::Error),
    /// The plan relies on these names, which dpkg does not know.
    #[error(
        "apt cannot carry out a plan that assumes {}; install a dummy package that provides it, \
         for example with equivs, and plan without --assume",
        .0.join(", ")
    )]
    Assumed(Vec<String>),
    /// apt would remove or reinstall this package on its own.
    #[error(
        "apt does nothing else while {0} is half-installed; plan with --fix-broken to install it \
         again, or with {0}- to remove it"
    )]
    HalfInstalled(String),
    /// This package must be given to apt as a file, and its index does not say enough.
    #[error("{0} has to be installed from its file, but its index gives no path or no digest")]
    NoFile(String),
    /// A lock's packages could not be planned.
    #[error(transparent)]
    Solver(#[from] gpusolve_solver::Error),
    /// The lock's packages for this architecture cannot be installed on its base. That happens if
    /// it was planned with `--assume`.
    #[error("the lock's packages for {0} need something that neither the lock nor its base has")]
    Incomplete(String),
}
