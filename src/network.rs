//! Options of the commands that download.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use gpusolve_hasher::Store;
use gpusolve_mirror::{Address, Client};
use tempfile::TempDir;

use crate::options::{CHECKPOINTS, MAX_CHECKPOINTS};

#[derive(clap::Args)]
pub struct NetworkOptions {
    /// Give up on a connection that is silent for this long
    #[arg(
        long,
        value_name = "SECONDS",
        default_value = "30",
        help_heading = "Network"
    )]
    #[arg(value_parser = crate::options::seconds)]
    network_timeout: Duration,

    /// How often to ask again when a server is busy or a connection drops
    #[arg(long, value_name = "N", default_value = "3", help_heading = "Network")]
    retries: u32,
}

impl NetworkOptions {
    pub fn client(&self) -> Client {
        Client::new(self.network_timeout, self.retries)
    }
}

#[derive(clap::Args)]
pub struct ConnectionOptions {
    /// How many connections download at once: several files, or the parts of a large one
    #[arg(long, value_name = "N", default_value = "4", help_heading = "Network")]
    pub connections: NonZeroUsize,
}

#[derive(clap::Args)]
pub struct DownloadOptions {
    #[command(flatten)]
    pub limit: ConnectionOptions,

    #[command(flatten)]
    pub network: NetworkOptions,
}

/// A store that can be written to: the cache's, or without a cache, one that lasts for this run.
pub struct ScratchStore {
    pub store: Store,
    _folder: Option<TempDir>,
}

impl ScratchStore {
    pub fn new(cache: Option<PathBuf>) -> anyhow::Result<Self> {
        let cached = cache.map(|folder| folder.join(CHECKPOINTS));
        let is_writable =
            |it: &PathBuf| std::fs::create_dir_all(it).is_ok() && tempfile::tempfile_in(it).is_ok();
        let (store, _folder) = match cached.filter(is_writable) {
            Some(folder) => (Store::new(folder).capped(MAX_CHECKPOINTS), None),
            None => {
                let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
                (Store::new(folder.path()), Some(folder))
            }
        };
        Ok(Self { store, _folder })
    }
}

/// Reads the URL of `option`. This is not left to clap, whose errors would quote a password.
pub fn address(option: &'static str, url: &str) -> anyhow::Result<Address> {
    url.parse().context(option)
}

/// Reads the URLs of `--from`.
pub fn mirrors(urls: &[String]) -> anyhow::Result<Vec<Address>> {
    urls.iter().map(|url| address("--from", url)).collect()
}
