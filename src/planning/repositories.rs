//! `--repo` and `--keyring`.

use std::path::PathBuf;

use anyhow::Context;
use gpusolve_archive::apt::{Inputs, System};
use gpusolve_mirror::{Address, Client, Repository, Trust, Updater};

use crate::network::NetworkOptions;

#[derive(clap::Args)]
pub struct RepositoryOptions {
    /// A repository, as in sources.list: 'URL SUITE COMPONENT...' or 'URL ./', after options such
    /// as [trusted=yes]; repeatable
    // This is not parsed by clap, whose errors would quote a password.
    #[arg(long, value_name = "LINE")]
    repo: Vec<String>,

    /// The keys that may sign a --repo, binary or armoured; repeatable [default: apt's keyrings]
    #[arg(long, value_name = "FILE", requires = "repo")]
    keyring: Vec<PathBuf>,

    #[command(flatten)]
    network: NetworkOptions,
}

impl RepositoryOptions {
    pub fn is_empty(&self) -> bool {
        self.repo.is_empty()
    }

    pub fn keyrings(&self) -> &[PathBuf] {
        &self.keyring
    }

    pub fn client(&self) -> Client {
        self.network.client()
    }

    pub fn repositories(&self) -> anyhow::Result<Vec<Repository>> {
        let parse = |(line, number): (&String, usize)| {
            line.parse().with_context(|| match self.repo.len() {
                1 => "--repo".into(),
                _ => format!("--repo number {number}"),
            })
        };
        self.repo.iter().zip(1..).map(parse).collect()
    }

    /// The address of each repository, with its login.
    pub fn roots(&self, native: &str) -> anyhow::Result<Vec<Address>> {
        Ok(Vec::from_iter(
            self.repositories()?.iter().map(|it| it.root(native)),
        ))
    }

    /// The system of `inputs`, with the lists of the repositories.
    pub fn load(&self, inputs: &Inputs) -> anyhow::Result<System> {
        let repositories = self.repositories()?;
        Ok(inputs.load_with(|system| {
            let updater = Updater {
                client: &self.client(),
                trust: &Trust::of(self.keyrings()),
                architectures: system.architectures(),
                cache: inputs.cache.as_deref(),
            };
            let (mut lists, mut notices) = (Vec::new(), Vec::new());
            for repository in &repositories {
                lists.extend(updater.lists(repository, &mut notices)?);
            }
            system.notices.extend(notices);
            Ok(lists)
        })?)
    }

    /// The options and their values, without credentials.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static str, String)> {
        let repositories = self.repositories().into_iter().flatten();
        let keyrings = (self.keyring.iter()).map(|path| ("--keyring", path.display().to_string()));
        (repositories.map(|it| ("--repo", it.to_string()))).chain(keyrings)
    }
}
