//! Options that every command takes.

use std::path::PathBuf;

use gpusolve_hasher::Store;

/// The cache's folder for checkpoints.
pub const CHECKPOINTS: &str = "checkpoints";

/// The most bytes that the folder keeps, which is enough for 4 TB of files.
const MAX_CHECKPOINTS: u64 = 2 << 30;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// One JSON document
    Json,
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

    /// Its checkpoints.
    pub fn store(&self) -> Option<Store> {
        Some(Store::new(self.dir()?.join(CHECKPOINTS)).capped(MAX_CHECKPOINTS))
    }
}
