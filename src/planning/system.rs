//! The options that say which system is planned for, and where its packages come from.

use std::path::{Path, PathBuf};

use anyhow::bail;
use gpusolve_archive::apt::{Base, Inputs, System};
use gpusolve_archive::{Document, is_name};
use gpusolve_solver::{Facts, Request, Wish};

use super::repositories::RepositoryOptions;
use super::requested::{Debs, Requested};
use crate::options::CacheOptions;
use crate::{output, wording};

#[derive(clap::Args)]
#[command(next_help_heading = "Where packages come from (default: this machine's apt)")]
pub struct SystemOptions {
    /// Read apt's and dpkg's state under DIR. Beside --index, --repo or --status, this machine's
    /// is read only with --root /
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,

    /// A Packages file, plain or compressed, or a folder of them; repeatable
    #[arg(long, value_name = "PATH")]
    index: Vec<PathBuf>,

    #[command(flatten)]
    pub repositories: RepositoryOptions,

    /// dpkg's status file, which says what is installed
    #[arg(long, value_name = "FILE")]
    status: Vec<PathBuf>,

    /// Whether `audit` reads the installed packages itself, from `--status` or `--image`.
    #[arg(skip)]
    has_outside_subjects: bool,

    #[command(flatten)]
    debs: Debs,

    /// A file of apt's pins; repeatable
    #[arg(long, value_name = "FILE")]
    preferences: Vec<PathBuf>,

    /// Prefer this release, as with apt's -t: a suite, a codename or a version
    #[arg(short, long, value_name = "RELEASE", alias = "default-release")]
    target_release: Option<String>,

    /// The native architecture
    #[arg(long, value_name = "ARCH", value_parser = architecture)]
    arch: Vec<String>,

    /// A foreign architecture; repeatable
    #[arg(long, value_name = "ARCH", value_parser = architecture)]
    foreign_arch: Vec<String>,

    /// A file that extends the built-in facts about GPU stacks; repeatable
    #[arg(long, value_name = "FILE")]
    pub gpu_facts: Vec<PathBuf>,

    #[command(flatten)]
    cache: CacheOptions,
}

fn architecture(text: &str) -> Result<String, &'static str> {
    match is_name(text) && !matches!(text, "all" | "any") {
        true => Ok(text.into()),
        false => Err("expected one of Debian's architectures, such as amd64"),
    }
}

impl SystemOptions {
    /// Whether no option names another system.
    pub fn is_this_machine(&self) -> bool {
        self.root.is_none()
            && self.index.is_empty()
            && !self.has_other_status()
            && self.repositories.is_empty()
    }

    /// Whether `--index`, `--repo` or `--deb` is given.
    pub fn names_sources(&self) -> bool {
        !self.index.is_empty() || !self.repositories.is_empty() || !self.debs.deb.is_empty()
    }

    fn has_other_status(&self) -> bool {
        self.has_outside_subjects || !self.status.is_empty()
    }

    /// Takes each `--status`, for `audit` to read. `has_images` says that it has other systems too.
    pub fn take_statuses(&mut self, has_images: bool) -> Vec<PathBuf> {
        self.has_outside_subjects = has_images || !self.status.is_empty();
        std::mem::take(&mut self.status)
    }

    /// The wish that one word of a request stands for. If it is a `.deb`, that becomes a source.
    pub fn wish(&mut self, word: &Requested) -> anyhow::Result<Wish> {
        self.debs.wish(word)
    }

    /// As [`Self::wish`], for each of `words`.
    pub fn wishes(&mut self, words: &[Requested]) -> anyhow::Result<Vec<Wish>> {
        words.iter().map(|word| self.wish(word)).collect()
    }

    /// The system's root folder; `None` if only its list of installed packages is known.
    pub(super) fn folder(&self) -> Option<&Path> {
        let this_machine = Path::new("/");
        match self.root.as_deref() {
            Some(root) if root == this_machine && self.has_other_status() => None,
            root => root.or(self.is_this_machine().then_some(this_machine)),
        }
    }

    /// Each `--arch`. Only a lock has several; elsewhere the last one counts.
    pub fn arches(&self) -> &[String] {
        &self.arch
    }

    pub fn inputs(&self) -> Inputs {
        let base = match &self.root {
            Some(root) => Base::Root(root.clone()),
            None if self.is_this_machine() => Base::Machine,
            None => Base::Empty,
        };
        Inputs {
            base,
            indexes: self.index.clone(),
            status: self.status.first().cloned(),
            preferences: self.preferences.clone(),
            arch: self.arch.last().cloned(),
            target_release: self.target_release.clone(),
            foreign_arches: self.foreign_arch.clone(),
            cache: self.cache.dir(),
            ..Inputs::default()
        }
    }

    /// Reads the system, and the facts about GPU stacks.
    pub fn load(&self) -> anyhow::Result<(System, Facts)> {
        Ok((self.load_inputs(&self.inputs())?, self.facts()?))
    }

    /// The facts about GPU stacks, with those of `--gpu-facts`.
    pub fn facts(&self) -> anyhow::Result<Facts> {
        facts(&self.gpu_facts)
    }

    /// Reads a system, and prints the notices about its files.
    pub fn load_inputs(&self, inputs: &Inputs) -> anyhow::Result<System> {
        if self.status.len() > 1 {
            bail!("only 'audit' takes more than one --status");
        }
        let mut inputs = inputs.clone();
        inputs.lists.extend(self.debs.lists()?);
        let system = self.repositories.load(&inputs)?;
        system.notices.iter().for_each(output::remark);
        output::defer_notices(wording::gaps(&system));
        Ok(system)
    }

    /// Refuses an upgrade on a system without lists, for which "nothing to change" would mislead.
    pub fn require_lists(system: &System, request: &Request) -> anyhow::Result<()> {
        if request.upgrade && system.lists().is_empty() {
            bail!(match system.sources.is_empty() {
                true => "there is no source to upgrade from; give --root, --index or --repo",
                false =>
                    "apt has no lists, so it is not known what can be upgraded; run 'apt update'",
            });
        }
        Ok(())
    }

    /// Makes `native` and `foreign` the architectures, unless options name them.
    pub fn default_architectures(&mut self, native: &str, foreign: Vec<String>) {
        if self.arch.is_empty() {
            self.arch.push(native.into());
        }
        if self.foreign_arch.is_empty() {
            self.foreign_arch = foreign;
        }
    }

    /// The arguments that name this system again, without credentials.
    pub(super) fn arguments(&self) -> Vec<String> {
        let paths = [
            ("--root", self.root.as_slice()),
            ("--index", &self.index),
            ("--deb", &self.debs.deb),
            ("--status", &self.status),
            ("--preferences", &self.preferences),
            ("--gpu-facts", &self.gpu_facts),
        ];
        let paths = paths.into_iter().flat_map(|(option, paths)| {
            paths.iter().map(move |p| (option, p.display().to_string()))
        });
        let names = [
            ("--target-release", self.target_release.as_slice()),
            ("--arch", &self.arch),
            ("--foreign-arch", &self.foreign_arch),
        ];
        let names = names
            .into_iter()
            .flat_map(|(option, names)| names.iter().map(move |name| (option, name.clone())));
        paths
            .chain(self.repositories.arguments())
            .chain(names)
            .flat_map(|(option, value)| [option.into(), value])
            .collect()
    }
}

/// The built-in facts, extended by the machine's file, the user's, and then `files`.
pub fn facts(files: &[PathBuf]) -> anyhow::Result<Facts> {
    let folders = [
        Some(Path::new("/etc").to_owned()),
        xdg::BaseDirectories::new().config_home,
    ]
    .into_iter()
    .flatten();
    let usual = folders
        .map(|folder| folder.join("gpusolve/gpu-facts.toml"))
        .filter(|path| path.exists());
    let mut facts = Facts::built_in();
    for path in usual.chain(files.iter().cloned()) {
        facts.extend(&Document::open(&path)?)?;
    }
    Ok(facts)
}
