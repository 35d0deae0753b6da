//! The subcommands. Each has a module with its `Args` and a function `run`.

mod audit;
mod cache;
mod check;
mod devices;
mod edsp;
mod fetch;
mod generate;
mod hash;
mod install;
mod matrix;
mod mirror;
mod plan;
mod pool;
mod verify;
mod why;

/// What a command found. An error is the third outcome: no answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

// Only the options of the command that runs are built, which shortens the start of each run.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Plan an install, a removal or an upgrade, or explain why there is no plan
    Plan(plan::Args),
    /// Install a request or a lock, and check each file against its digest first
    Install(install::Args),
    /// Say why a package is installed or planned, or why it cannot be
    Why(why::Args),
    /// Show which versions of one package go with which of another
    Matrix(matrix::Args),
    /// Find the packages of an index that cannot be installed at all
    Check(check::Args),
    /// Find what is broken or mismatched on a machine, an image or a fleet
    Audit(audit::Args),
    /// Solve for apt, through its external solver protocol
    Edsp(edsp::Args),
    /// Download the packages of locks into a pool
    Fetch(fetch::Args),
    /// Download the packages that patterns match, and all they need, into a pool
    Mirror(mirror::Args),
    /// Check the files of a pool or a mirror against their digests, and repair them
    Verify(verify::Args),
    /// Print the SHA-256 of files, as sha256sum does
    Hash(hash::Args),
    /// List the CPU kernels and GPU adapters that can hash here
    Devices(devices::Args),
    /// Show the cache's size, or clear it
    Cache(cache::Args),
    /// Write the man pages, or the completions for a shell
    Generate(generate::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Answer> {
        match self {
            Self::Plan(args) => plan::run(args),
            Self::Install(args) => install::run(args),
            Self::Why(args) => why::run(args),
            Self::Matrix(args) => matrix::run(args),
            Self::Check(args) => check::run(args),
            Self::Audit(args) => audit::run(args),
            Self::Edsp(args) => edsp::run(args),
            Self::Fetch(args) => fetch::run(args),
            Self::Mirror(args) => mirror::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Hash(args) => hash::run(args),
            Self::Devices(args) => devices::run(args),
            Self::Cache(args) => cache::run(args),
            Self::Generate(args) => generate::run(args),
        }
    }
}
