//! Options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use gpusolve_hasher::Store;

use crate::help::OUTPUT;

/// The cache's folder for checkpoints.
pub const CHECKPOINTS: &str = "checkpoints";

/// The most bytes of checkpoints that the cache keeps, which is enough for 4 TB of files.
pub const MAX_CHECKPOINTS: u64 = 2 << 30;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// One JSON document
    Json,
}

#[derive(clap::Args)]
pub struct VerboseOption {
    /// List every package, file or system, where the text would only count them
    #[arg(short, long, help_heading = OUTPUT)]
    pub verbose: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cache")]
pub struct CacheOptions {
    /// Where caches are kept [default: $XDG_CACHE_HOME/gpusolve]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,

    /// Read no cache and write none
    #[arg(long)]
    no_cache: bool,
}

impl CacheOptions {
    /// The cache's folder, which may not exist yet; `None` when there is to be no cache.
    pub fn dir(&self) -> Option<PathBuf> {
        if self.no_cache {
            return None;
        }
        self.cache_dir
            .clone()
            .or_else(|| Some(xdg::BaseDirectories::new().cache_home?.join("gpusolve")))
    }

    /// The checkpoints in the cache.
    pub fn store(&self) -> Option<Store> {
        Some(Store::new(self.dir()?.join(CHECKPOINTS)).capped(MAX_CHECKPOINTS))
    }
}

/// Parses the value of an option that is a length of time.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .filter(|limit| !limit.is_zero())
        .ok_or("expected a number of seconds above 0")
}
