//! One word of a request on the command line, which may be a local `.deb`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use gpusolve_archive::apt::List;
use gpusolve_archive::{Build, Result};
use gpusolve_solver::{Action, Wish};

/// A package by name, or a file to install.
#[derive(Clone)]
pub enum Requested {
    Wish(Wish),
    Deb(PathBuf),
}

impl FromStr for Requested {
    type Err = <Wish as FromStr>::Err;

    /// A word that ends in `.deb` is a file, unless it could be a package's name and no file has it.
    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let is_file =
            word.ends_with(".deb") && (word.contains(['/', '_']) || PathBuf::from(word).is_file());
        match is_file || word.starts_with("./") || word.starts_with("../") {
            true => Ok(Self::Deb(word.into())),
            false => word.parse().map(Self::Wish),
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Debs {
    /// A local package file to use as a source; repeatable. The request NAME/local-deb picks it,
    /// and the request ./FILE.deb stands for both
    #[arg(long, value_name = "FILE")]
    pub(super) deb: Vec<PathBuf>,

    /// The files that have been read, each as a list of one package. Reading a file hashes all of
    /// it, which may be gigabytes, so that is done only once.
    #[arg(skip)]
    read: BTreeMap<PathBuf, List>,
}

impl Debs {
    /// The wish that a word stands for. If the word is a file, that is added to `--deb`.
    pub(super) fn wish(&mut self, word: &Requested) -> anyhow::Result<Wish> {
        let path = match word {
            Requested::Wish(wish) => return Ok(wish.clone()),
            Requested::Deb(path) => path,
        };
        let list = self.list(path)?;
        let build = Build::parse(list.index.document().only_stanza("a control file")?)?;
        let label = match build.arch {
            "all" => build.name.into(),
            arch => format!("{}:{arch}", build.name),
        };
        if !self.deb.contains(path) {
            self.deb.push(path.clone());
        }
        self.read.insert(path.clone(), list);
        Ok(Wish::new(&label, Action::Release(List::LOCAL_DEB.into())))
    }

    /// A list of one package for each file of `--deb`.
    pub(super) fn lists(&self) -> Result<Vec<List>> {
        self.deb.iter().map(|path| self.list(path)).collect()
    }

    fn list(&self, path: &Path) -> Result<List> {
        let known = self.read.get(path).cloned();
        known.map_or_else(|| List::of_deb(path), Ok)
    }
}
