//! Reads a [`System`] from apt's own state, from files that the user names, or from both.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;

use super::files::{index_files, is_denied};
use super::sources::{self, Found};
use super::{AptVersion, Config, List, System, journal, settings, variants};
use crate::{Document, Error, Index, Installed, Result, is_name, words};

/// Whose apt state to start from.
#[derive(Clone, Debug, Default)]
pub enum Base {
    /// No system: nothing is installed or on offer.
    #[default]
    Empty,
    /// This machine's.
    Machine,
    /// That of the system in a folder.
    Root(PathBuf),
}

/// The files that describe a system.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The state to start from.
    pub base: Base,
    /// More `Packages` files, or folders of them.
    pub indexes: Vec<PathBuf>,
    /// More lists, which come before all others.
    pub lists: Vec<List>,
    /// As `indexes`, but marked as [background](List::background). Beside `indexes`, so are the
    /// base's lists.
    pub background: Vec<PathBuf>,
    /// Leave out what is installed, and the pins.
    pub lists_only: bool,
    /// dpkg's status, in place of the base's and of its automatic marks.
    pub status: Option<PathBuf>,
    /// As `status`, but already read, and perhaps from a list without relations. If both are given,
    /// this one counts.
    pub installed: Option<Installed>,
    /// Preferences files, which take precedence over the base's.
    pub preferences: Vec<PathBuf>,
    /// The release to prefer, as with apt's `-t`, in place of `APT::Default-Release`.
    pub target_release: Option<String>,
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
        let config = self.config()?;
        let config = config.as_ref();
        let status = self.open_status(config)?;
        let mut system = self.empty_system(config, status.as_ref())?;
        for list in self.lists.iter().cloned().chain(more(&mut system)?) {
            system.add_list(list);
        }
        self.add_lists(config, &mut system)?;
        if self.lists_only {
            return Ok(system);
        }
        let configured = system.architectures().len();
        let is_native = |arch: &String| arch == system.native();
        let is_dpkgs_arch = status.iter().flat_map(|it| &it.arch).all(is_native);
        if let Some(status) = status {
            system.set_installed(&status)?;
        }
        settings::read_preferences(
            &self.preferences,
            self.target_release.as_deref(),
            config,
            &mut system,
        )?;
        if let Some(config) = config {
            settings::read_options(config, &mut system);
        }
        // The base's automatic marks and its list of architectures describe its own packages, so
        // they are not applied to a status from elsewhere.
        if let Some(config) = config.filter(|_| self.status.is_none() && self.installed.is_none()) {
            let marks = config.path("Dir::State::extended_states");
            if marks.exists() {
                system.set_marks(&Document::open(&marks)?)?;
            }
            if is_dpkgs_arch {
                system.limit_architectures(configured);
            }
        }
        Ok(system)
    }

    /// Reads only what is installed.
    pub fn load_installed(&self) -> Result<System> {
        let config = self.config()?;
        let status = self.open_status(config.as_ref())?;
        let mut system = self.empty_system(config.as_ref(), status.as_ref())?;
        status
            .map(|status| system.set_installed(&status))
            .transpose()?;
        Ok(system)
    }

    fn config(&self) -> Result<Option<Config>> {
        match &self.base {
            Base::Empty => Ok(None),
            Base::Machine => Config::of_machine().map(Some),
            Base::Root(root) => Config::load(root, None).map(Some),
        }
    }

    fn open_status(&self, config: Option<&Config>) -> Result<Option<Installed>> {
        if self.installed.is_some() {
            return Ok(self.installed.clone());
        }
        // apt takes an absent status for an empty one. We do so only if the root has apt's
        // configuration folder, so that a mistyped root does not pass for a system with nothing
        // installed.
        let own = config.and_then(|config| {
            let path = config.status_file();
            let is_absent =
                matches!(path.try_exists(), Ok(false)) && config.path("Dir::Etc").is_dir();
            let is_dispensable = self.lists_only && is_denied(&path);
            (!is_absent && !is_dispensable).then_some(path)
        });
        let Some(path) = &self.status else {
            return own
                .map(|path| Installed::from_status(journal::status(&path)?, None))
                .transpose();
        };
        match Installed::open(path)? {
            list if !list.inventory.has_relations() => Err(Error::new(
                list.name(),
                "this list has no relations, which is enough only for an audit; give /var/lib/dpkg/status",
            )),
            status => Ok(Some(status)),
        }
    }

    fn add_lists(&self, config: Option<&Config>, system: &mut System) -> Result<()> {
        let named = |paths: &[PathBuf]| -> Result<Vec<Found>> {
            let files = paths
                .iter()
                .map(|path| index_files(path))
                .collect::<Result<Vec<_>>>()?;
            Ok(files
                .into_iter()
                .flatten()
                .map(|(path, origin)| Found::new(path, origin))
                .collect())
        };
        let mut files = named(&self.indexes)?;
        let mut foreground = files.len();
        if let Some(config) = config {
            files.extend(sources::enabled_lists(config, system)?);
        }
        if foreground == 0 && system.lists().is_empty() {
            foreground = files.len();
        }
        files.extend(named(&self.background)?);
        let mut seen = BTreeSet::new();
        let files = files.into_iter().enumerate();
        let files: Vec<_> = files
            .filter(|(_, found)| seen.insert(found.path.clone()))
            .collect();
        let open = |(position, found): (usize, Found)| {
            let mut list = List::new(
                Index::open(&found.path, self.cache.as_deref())?,
                found.origin,
            );
            list.filter = found.filter;
            list.background = position >= foreground;
            Ok(list)
        };
        let lists: Vec<Result<List>> = match files.len() {
            ..=1 => files.into_iter().map(open).collect(),
            _ => files.into_par_iter().map(open).collect(),
        };
        lists
            .into_iter()
            .try_for_each(|list| list.map(|list| system.add_list(list)))
    }

    /// A system that has only its architectures. They come from the first of these that has an
    /// answer: the options, apt's configuration, dpkg's `arch` file, the installed dpkg, this
    /// program's own build.
    fn empty_system(&self, config: Option<&Config>, status: Option<&Installed>) -> Result<System> {
        let mut known = Vec::new();
        let arch_file = config.map(|config| config.status_file().with_file_name("arch"));
        if let Some(path) = arch_file.filter(|path| path.exists()) {
            let document = Document::open(&path)?;
            for word in words(document.bytes()) {
                let arch = str::from_utf8(word).ok().filter(|arch| is_name(arch));
                let arch = arch.ok_or_else(|| document.error_at(word, "bad architecture name"))?;
                known.push(arch.to_owned());
            }
        }
        let native = (self.arch.as_deref())
            .or(config.and_then(|config| config.get("APT::Architecture")))
            .or(known.first().map(String::as_str))
            .or(status.and_then(|status| status.arch.as_deref()))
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
        let mut system = System::new(native, &foreign);
        system.apt = status
            .map(|it| AptVersion::installed(&it.status))
            .unwrap_or_default();
        if let Some(config) = config {
            system.variants = variants::enabled(config, system.architectures());
            system.gaps.unread_files.clone_from(&config.unread);
        }
        Ok(system)
    }
}

/// Debian's name for the architecture that this program was built for.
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
