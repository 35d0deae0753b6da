//! Everything that a plan starts from: indexes, installed packages, pins and architectures.

use std::path::PathBuf;

use super::list::Kind;
use super::status::{Marks, Status};
use super::{AptVersion, List, Origin, Phasing, Preferences, Source};
use crate::build::NO_ARCHITECTURE;
use crate::{Build, Document, Index, Installed, Inventory, Result};

/// The inputs that a [`System`] lacks, and that could change an answer. Each result must mention
/// them.
#[derive(Clone, Debug, Default)]
pub struct Gaps {
    /// The sources, or the parts of them, that apt has no list for until its next update.
    pub missing_lists: Vec<String>,
    /// The files of apt's configuration that this user may not read.
    pub unread_files: Vec<PathBuf>,
}

/// A system to plan for. [`Inputs`](super::Inputs) reads one from files. A clone shares the
/// text of the lists.
///
/// ```
/// # use gpusolve_archive::{Document, Index, apt::{List, Origin, System}};
/// let text = "Package: hipcc\nVersion: 5.7.1-3\nArchitecture: amd64\n";
/// let index = Index::new(Document::from_bytes("Packages", text)?)?;
/// let mut system = System::new("amd64", &[]);
/// system.add_list(List::new(index, Origin::default()));
/// assert_eq!(system.packages("hipcc")?[0].offers[0].priority, 500);
/// # Ok::<(), gpusolve_archive::Error>(())
/// ```
#[derive(Clone)]
pub struct System {
    architectures: Vec<String>,
    /// How many of `architectures` the system had before anything was installed.
    before_installed: Option<usize>,
    /// Those of `architectures` that only installed packages have, and dpkg takes no more of.
    unconfigured: Vec<String>,
    lists: Vec<List>,
    status: Option<List>,
    installed: Vec<String>,
    pub(super) preferences: Preferences,
    pub(super) marks: Marks,
    pub(super) apt: AptVersion,
    /// The variants of architectures that apt takes, such as `amd64v3`, the best first.
    pub(super) variants: Vec<String>,
    /// apt's enabled sources of binary packages. That of a snapshot has the snapshot's URI.
    pub sources: Vec<Source>,
    /// How much is known of the installed packages.
    pub inventory: Inventory,
    /// What could not be read.
    pub gaps: Gaps,
    /// When the machine takes a phased update.
    pub phasing: Phasing,
    /// `APT::Install-Recommends`.
    pub install_recommends: bool,
    /// The release of the running kernel, as `uname -r` prints it.
    pub running_kernel: Option<String>,
    /// What the user should know about how the files were read.
    pub notices: Vec<String>,
}

impl System {
    /// A system with nothing installed and nothing on offer.
    pub fn new(native: &str, foreign: &[String]) -> Self {
        let mut system = Self {
            architectures: vec![native.into()],
            before_installed: None,
            unconfigured: Vec::new(),
            lists: Vec::new(),
            status: None,
            installed: Vec::new(),
            preferences: Preferences::default(),
            marks: Marks::default(),
            apt: AptVersion::default(),
            variants: Vec::new(),
            inventory: Inventory::default(),
            sources: Vec::new(),
            gaps: Gaps::default(),
            phasing: Phasing::default(),
            install_recommends: true,
            running_kernel: None,
            notices: Vec::new(),
        };
        foreign
            .iter()
            .for_each(|arch| system.add_architecture(arch));
        system
    }

    fn add_architecture(&mut self, arch: &str) {
        if self.own_arch(arch).is_none() {
            self.architectures.push(arch.into());
        }
    }

    /// Puts an index's packages on offer.
    pub fn add_list(&mut self, mut list: List) {
        let document = list.index.document();
        if document.was_flattened() {
            let name = document.name();
            let notice = format!("{name}: read as an index that a browser flattened onto one line");
            self.notices.push(notice);
        }
        list.apply(&self.preferences);
        self.lists.push(list);
    }

    /// Takes what is installed from dpkg's status. Every architecture in it becomes the system's.
    pub fn set_status(&mut self, index: Index) -> Result<()> {
        self.installed.clear();
        self.unconfigured.clear();
        let before = *self
            .before_installed
            .get_or_insert(self.architectures.len());
        self.architectures.truncate(before);
        for stanza in index.document().stanzas() {
            let [name, arch, status] = stanza.pick(["Package", "Architecture", "Status"])?;
            let status = Status::read(status.ok_or_else(|| stanza.lacks("Status"))?)?;
            if status.state.is_some() {
                let name = name.ok_or_else(|| stanza.lacks("Package"))?.text()?;
                let arch = arch.filter(|arch| !arch.value.is_empty());
                self.add_installed(name, arch.map_or(Ok(NO_ARCHITECTURE), |arch| arch.text())?);
            }
        }
        self.apt = AptVersion::installed(&index);
        let mut list = List::of_kind(Kind::Status, index, Origin::of_status());
        list.apply(&self.preferences);
        self.status = Some(list);
        Ok(())
    }

    /// Replaces what is installed, and the automatic marks.
    pub fn set_installed(&mut self, installed: &Installed) -> Result<()> {
        self.inventory = installed.inventory;
        self.marks = installed
            .marks
            .as_ref()
            .map(Marks::read)
            .transpose()?
            .unwrap_or_default();
        self.set_status(installed.status.clone())
    }

    pub(super) fn add_installed(&mut self, name: &str, arch: &str) {
        if arch == NO_ARCHITECTURE && self.own_arch(arch).is_none() {
            self.unconfigured.push(arch.into());
        }
        self.add_architecture(arch);
        self.installed.push(name.into());
    }

    /// Says that dpkg takes packages only for the first `count` architectures.
    pub(super) fn limit_architectures(&mut self, count: usize) {
        self.unconfigured = self.architectures[count..].to_vec();
    }

    /// Whether dpkg takes packages for one of the system's architectures. What is installed for
    /// any other can only stay or go.
    pub fn is_configured(&self, arch: &str) -> bool {
        !self.unconfigured.iter().any(|other| other == arch)
    }

    /// Takes the automatic marks from apt's `extended_states`.
    pub fn set_marks(&mut self, document: &Document) -> Result<()> {
        self.marks = Marks::read(document)?;
        Ok(())
    }

    /// Replaces the pins.
    pub fn set_preferences(&mut self, preferences: Preferences) {
        for list in self.lists.iter_mut().chain(&mut self.status) {
            list.apply(&preferences);
        }
        self.preferences = preferences;
    }

    /// The pins in force, in their order of precedence, as the text of a preferences file.
    pub fn preferences_text(&self) -> String {
        self.preferences.to_string()
    }

    /// The native architecture.
    pub fn native(&self) -> &str {
        &self.architectures[0]
    }

    /// All architectures, the native one first.
    pub fn architectures(&self) -> &[String] {
        &self.architectures
    }

    /// The architecture that a build for `arch` counts as, if the system has it: the native one for
    /// `all`.
    pub fn own_arch(&self, arch: &str) -> Option<&str> {
        match arch {
            "all" => Some(self.native()),
            _ => self
                .architectures
                .iter()
                .map(String::as_str)
                .find(|&own| own == arch),
        }
    }

    /// The indexes.
    pub fn lists(&self) -> &[List] {
        &self.lists
    }

    pub(super) fn all_lists(&self) -> impl Iterator<Item = &List> {
        self.lists.iter().chain(&self.status)
    }

    /// The names of the installed packages, once for each architecture.
    pub fn installed_names(&self) -> &[String] {
        &self.installed
    }

    /// The installed builds, in the order of dpkg's status.
    pub fn installed_builds(&self) -> impl Iterator<Item = Result<Build<'_>>> {
        let stanzas = self
            .status
            .iter()
            .flat_map(|list| list.index.document().stanzas());
        stanzas.filter_map(|stanza| match Status::of(stanza) {
            Ok(status) => status.state.map(|_| Build::parse(stanza)),
            Err(error) => Some(Err(error)),
        })
    }

    /// The names of the real packages that `wanted` accepts, sorted.
    pub fn names(&self, wanted: impl Fn(&str) -> bool) -> Vec<&str> {
        sorted(
            self.all_lists()
                .flat_map(List::names)
                .filter(|name| wanted(name)),
        )
    }

    /// The names of the packages that may provide `name` in some version, sorted.
    pub fn providers(&self, name: &str) -> Vec<&str> {
        sorted(self.all_lists().flat_map(|list| list.providers_of(name)))
    }

    /// The names of the packages on offer that may name `name` in Replaces in some version, sorted.
    pub fn replacers(&self, name: &str) -> Vec<&str> {
        sorted(self.lists.iter().flat_map(|list| list.replacers_of(name)))
    }

    /// The names of the packages that are Essential in some version, sorted.
    pub fn essential_names(&self) -> Vec<&str> {
        self.providers(crate::index::ESSENTIAL)
    }

    /// The architectures that the indexes have `name` for, whether the system has them or not.
    pub fn architectures_of(&self, name: &str) -> Vec<&str> {
        let stanzas = self.lists.iter().flat_map(|list| list.stanzas_of(name));
        sorted(stanzas.filter_map(|stanza| stanza.require("Architecture").ok()))
    }
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names.dedup();
    names
}
