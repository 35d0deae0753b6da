//! Reads a [`System`] from apt's own state, from files that the user names, or from both.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::config::parts;
use super::files::index_files;
use super::{Config, List, Origin, Phasing, Preferences, System, sources};
use crate::{Document, Error, Index, Result, is_name, words};

/// Whose apt state to start from.
#[derive(Clone, Debug, Default)]
pub enum Base {
    /// Nobody's: nothing is installed or on offer.
    #[default]
    Empty,
    /// This machine's.
    Machine,
    /// That of the system in a folder.
    Root(PathBuf),
}

/// The files that describe a system.
#[derive(Default)]
pub struct Inputs {
    /// The state to start from.
    pub base: Base,
    /// More `Packages` files, or folders of them.
    pub indexes: Vec<PathBuf>,
    /// Likewise, but marked as [background](List::background). Beside `indexes`, so are the
    /// base's lists.
    pub background: Vec<PathBuf>,
    /// Leave out what is installed, and the pins.
    pub lists_only: bool,
    /// dpkg's status, in place of the base's and of its automatic marks.
    pub status: Option<PathBuf>,
    /// Preferences files, which take precedence over the base's.
    pub preferences: Vec<PathBuf>,
    /// The native architecture, in place of the base's.
    pub arch: Option<String>,
    /// The foreign architectures, in place of the base's.
    pub foreign_arches: Vec<String>,
    /// The folder to cache indexes in.
    pub cache: Option<PathBuf>,
}

impl Inputs {
    /// Reads the files. It writes nothing but the cache.
    pub fn load(&self) -> Result<System> {
        self.load_with(|_| Ok(Vec::new()))
    }

    /// As [`load`](Self::load), with more lists that count like `indexes`. `more` is given the
    /// system while it has only its architectures.
    pub fn load_with(&self, more: impl FnOnce(&mut System) -> Result<Vec<List>>) -> Result<System> {
        let config = match &self.base {
            Base::Empty => None,
            Base::Machine => Some(Config::of_machine()?),
            Base::Root(root) => Some(Config::load(root, None)?),
        };
        let config = config.as_ref();
        let own_status = config.map(|config| match config.get("Dir::State::status") {
            Some(_) => config.path("Dir::State::status"),
            None => config.path("Dir").join("var/lib/dpkg/status"),
        });
        // A mistyped root must not pass for a system with nothing installed.
        let status = self.status.as_ref().or(own_status.as_ref());
        let status = status.map(|path| Index::open(path, None)).transpose()?;
        let arch_file = own_status.map(|status| status.with_file_name("arch"));
        let mut system = self.empty_system(config, arch_file.as_deref(), status.as_ref())?;
        for list in more(&mut system)? {
            system.add_list(list);
        }
        let mut files = Vec::new();
        for path in &self.indexes {
            files.extend(index_files(path)?);
        }
        let foreground = files.len();
        if let Some(config) = config {
            files.extend(enabled_lists(config, &mut system)?);
        }
        let foreground = if foreground == 0 && system.lists().is_empty() {
            files.len()
        } else {
            foreground
        };
        for path in &self.background {
            files.extend(index_files(path)?);
        }
        let mut seen = BTreeSet::new();
        let files = files.into_iter().enumerate();
        let files: Vec<_> = files
            .filter(|(_, (path, _))| seen.insert(path.clone()))
            .collect();
        let open = |(position, (path, origin)): (usize, (PathBuf, Origin))| {
            let mut list = List::new(Index::open(&path, self.cache.as_deref())?, origin);
            list.background = position >= foreground;
            Ok(list)
        };
        let lists: Vec<Result<List>> = match files.len() {
            ..=1 => files.into_iter().map(open).collect(),
            _ => files.into_par_iter().map(open).collect(),
        };
        for list in lists {
            system.add_list(list?);
        }
        if self.lists_only {
            return Ok(system);
        }
        if let Some(status) = status {
            system.set_status(status)?;
        }
        self.read_preferences(config, &mut system)?;
        if let Some(config) = config {
            read_settings(config, &mut system);
            // The marks are about the base's own packages, not those of another status.
            let marks = config.path("Dir::State::extended_states");
            if self.status.is_none() && marks.exists() {
                system.set_marks(&Document::open(&marks)?)?;
            }
        }
        Ok(system)
    }

    /// A system with the right architectures: from the options, apt's configuration, dpkg's list,
    /// the installed dpkg, or this program's own, whichever first has an answer.
    fn empty_system(
        &self,
        config: Option<&Config>,
        arch_file: Option<&Path>,
        status: Option<&Index>,
    ) -> Result<System> {
        let mut known = Vec::new();
        if let Some(path) = arch_file.filter(|path| path.exists()) {
            let document = Document::open(path)?;
            for word in words(document.bytes()) {
                let arch = str::from_utf8(word).ok().filter(|arch| is_name(arch));
                let arch = arch.ok_or_else(|| document.error_at(word, "bad architecture name"))?;
                known.push(arch.to_owned());
            }
        }
        let dpkg = status.and_then(|index| index.stanzas_of("dpkg").next());
        let native = (self.arch.as_deref())
            .or(config.and_then(|config| config.get("APT::Architecture")))
            .or(known.first().map(String::as_str))
            .or(dpkg.and_then(|stanza| stanza.require("Architecture").ok()))
            .unwrap_or(host_architecture());
        let configured = config
            .map(|config| config.list("APT::Architectures"))
            .unwrap_or_default();
        let foreign = match (&self.foreign_arches[..], &configured[..]) {
            ([], []) if self.arch.is_some() => known.get(1..).unwrap_or_default().to_vec(),
            ([], []) => known.clone(),
            ([], configured) => configured.iter().map(|&arch| arch.into()).collect(),
            (given, _) => given.to_vec(),
        };
        Ok(System::new(native, &foreign))
    }

    fn read_preferences(&self, config: Option<&Config>, system: &mut System) -> Result<()> {
        let mut files = self.preferences.clone();
        if let Some(config) = config {
            files.extend(Some(config.path("Dir::Etc::preferences")).filter(|path| path.is_file()));
            files.extend(parts(
                &config.path("Dir::Etc::preferencesparts"),
                &["", "pref"],
            )?);
        }
        let mut preferences = Preferences::default();
        for file in files {
            system
                .notices
                .extend(preferences.read(&Document::open(&file)?)?);
        }
        if let Some(release) = config.and_then(|config| config.get("APT::Default-Release")) {
            let fault = |cause| Error::new("APT::Default-Release", cause);
            let origins = system.all_lists().map(|list| &list.origin);
            if !preferences
                .set_default_release(release, origins)
                .map_err(fault)?
            {
                return Err(fault(format!("no source has the release '{release}'")));
            }
        }
        system.set_preferences(preferences);
        Ok(())
    }
}

fn enabled_lists(config: &Config, system: &mut System) -> Result<Vec<(PathBuf, Origin)>> {
    let mut files =
        Vec::from_iter(Some(config.path("Dir::Etc::sourcelist")).filter(|p| p.is_file()));
    files.extend(parts(
        &config.path("Dir::Etc::sourceparts"),
        &["list", "sources"],
    )?);
    let folder = config.path("Dir::State::lists");
    let mut lists = Vec::new();
    for file in files {
        for source in sources::read(&Document::open(&file)?, system.architectures())? {
            let found = source.lists(&folder)?;
            if found.is_empty() {
                let source = source.describe();
                system.notices.push(format!(
                    "apt has no list for {source}; run 'apt-get update'"
                ));
            }
            lists.extend(found);
        }
    }
    Ok(lists)
}

fn read_settings(config: &Config, system: &mut System) {
    system.install_recommends = config.flag("APT::Install-Recommends").unwrap_or(true);
    let machine_id = fs::read_to_string(config.path("Dir").join("etc/machine-id")).ok();
    system.phasing = Phasing::new(
        config,
        config.get("APT::Machine-ID").or(machine_id.as_deref()),
    );
    system.running_kernel = running_kernel(config);
}

pub(super) fn running_kernel(config: &Config) -> Option<String> {
    let release = fs::read_to_string(config.path("Dir").join("proc/sys/kernel/osrelease"));
    Some(release.ok()?.trim().into())
}

fn host_architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "i386",
        "aarch64" => "arm64",
        "arm" => "armhf",
        "powerpc64" => "ppc64el",
        "loongarch64" => "loong64",
        same => same,
    }
}
