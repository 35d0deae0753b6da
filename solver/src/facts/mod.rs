//! What is known about GPU stacks: the facts file, and the part that it gives each package.

mod card;
mod numbers;
mod part;
mod reading;
mod rows;
mod template;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use gpusolve_archive::{Build, Document};
use serde::Deserialize;

pub use card::{Card, Market, PciId, Vendor};
pub use numbers::{DriverVersion, Series};
pub(crate) use part::{CudaKind, DriverKind, Part};
pub use part::{Module, Release, Stack};
use reading::{Reading, without_epoch};
pub(crate) use reading::{branch_in, is_later_branch, stem_and_variant};
use rows::{Amdgpu, Generation, Jetson, Library, SharedFiles};
pub(crate) use rows::{Role, RoleChoice};
use template::{Captures, Text};

/// What is known about GPU stacks. The default knows nothing.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Facts {
    package: Vec<Reading>,
    oldest_driver: BTreeMap<Series, DriverVersion>,
    shipped_driver: BTreeMap<Series, DriverVersion>,
    capability: BTreeMap<Series, Generation>,
    compat: BTreeMap<Series, Vec<u16>>,
    jetson: BTreeMap<Series, Jetson>,
    amdgpu: BTreeMap<Release, Amdgpu>,
    module_flavour: BTreeMap<String, String>,
    pub(crate) library: Vec<Library>,
    pub(crate) shared_files: Vec<SharedFiles>,
    pub(crate) role: BTreeMap<String, Role>,
    pub(crate) sibling: BTreeMap<String, String>,
}

impl Facts {
    /// The facts that this release was built with.
    pub fn built_in() -> Self {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/facts.json")))
            .expect("the built-in facts are tested")
    }

    /// Adds the facts of a file, which take precedence.
    pub fn extend(&mut self, document: &Document) -> gpusolve_archive::Result<()> {
        let bytes = document.bytes();
        let mut added: Self = toml::from_slice(bytes).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start.min(bytes.len()));
            document.error_at(&bytes[start..], error.message().trim())
        })?;
        self.package.splice(..0, added.package);
        self.oldest_driver.append(&mut added.oldest_driver);
        self.shipped_driver.append(&mut added.shipped_driver);
        self.capability.append(&mut added.capability);
        self.compat.append(&mut added.compat);
        self.jetson.append(&mut added.jetson);
        self.amdgpu.append(&mut added.amdgpu);
        self.module_flavour.append(&mut added.module_flavour);
        self.library.append(&mut added.library);
        self.shared_files.append(&mut added.shared_files);
        self.role.append(&mut added.role);
        self.sibling.append(&mut added.sibling);
        Ok(())
    }

    /// Whether a build is a module, a library or a metapackage of NVIDIA's driver.
    pub fn is_driver(&self, build: &Build) -> bool {
        let part = self.parts(build.name)(build);
        part.driver().is_some() || part.module().is_some()
    }

    /// Whether a build is a kernel image or a GPU's kernel module, which only a reboot puts to use.
    pub fn is_kernel_or_module(&self, build: &Build) -> bool {
        let part = self.parts(build.name)(build);
        part.is_dkms() || matches!(part, Part::Kernel(_) | Part::Prebuilt(..) | Part::Amdgpu(_))
    }

    /// Whether `role`, such as `driver`, can stand for the package `name` or bring it along.
    pub fn is_in_role(&self, role: &str, name: &str) -> bool {
        let (stem, _) = stem_and_variant(name);
        let mut choices = self.role.get(role).into_iter().flat_map(|it| &it.choice);
        choices.any(|choice| {
            let others = [&choice.with, &choice.with_desktop, &choice.with_nvswitch];
            let mut others = others.into_iter().flatten().flatten();
            choice.name.matches(name) || others.any(|other| *other == name || *other == stem)
        })
    }

    /// What the facts make of a build, for those who write patterns. The form may change.
    pub fn describe(&self, build: &Build) -> Option<String> {
        Some(self.parts(build.name)(build))
            .filter(|&part| part != Part::None)
            .map(|part| format!("{part:?}"))
    }

    /// A function that gives the part of any version of the package `name`.
    pub(crate) fn parts<'a>(&self, name: &'a str) -> impl Fn(&Build<'a>) -> Part<'a> {
        let name = Text::new(name);
        let readings: Vec<_> = (self.package.iter())
            .filter(|entry| name.may_match(&entry.name))
            .filter_map(|entry| Some((entry, name.first(&entry.name, Captures::default())?)))
            .collect();
        move |build| {
            if readings.is_empty() {
                return Part::None;
            }
            let version = Text::new(without_epoch(build.version.as_str()));
            let mut parts = readings
                .iter()
                .filter_map(|(entry, read)| entry.part(*read, version, build));
            parts.next().unwrap_or(Part::None)
        }
    }

    /// The oldest driver that runs a CUDA series. Before 11, that is the one it shipped with. For
    /// a major that is not known, the last known one gives a floor.
    pub(crate) fn oldest_driver(&self, series: Series) -> Option<DriverVersion> {
        let known = self.oldest_driver.range(..=series).next_back();
        (known.map(|(_, &driver)| driver)).or_else(|| self.shipped_driver(series))
    }

    pub(crate) fn cuda_majors(&self) -> impl Iterator<Item = u16> {
        self.oldest_driver.keys().map(|series| series.major)
    }

    /// The newest CUDA major that a driver runs, from 11 on.
    pub(crate) fn newest_cuda(&self, driver: DriverVersion) -> Option<u16> {
        let mut majors = self.oldest_driver.iter();
        Some(
            majors
                .rfind(|(_, oldest)| driver.reaches(**oldest))?
                .0
                .major,
        )
    }

    /// The driver that a toolkit shipped with, or else the last known toolkit before it.
    pub(crate) fn shipped_driver(&self, series: Series) -> Option<DriverVersion> {
        row(&self.shipped_driver, series).copied()
    }

    pub(crate) fn generation(&self, capability: Series) -> Option<&Generation> {
        row(&self.capability, capability)
    }

    /// Whether `cuda-compat` of a series works on a driver. A series that is newer than the table
    /// is taken to serve what the last row does, and the branches that came since.
    pub(crate) fn compat_serves(&self, compat: Series, driver: DriverVersion) -> bool {
        row(&self.compat, compat).is_none_or(|served| {
            served.contains(&driver.branch)
                || !self.compat.contains_key(&compat) && served.iter().all(|&b| b < driver.branch)
        })
    }

    /// The series of `cuda-compat` that let a CUDA series run on a driver, the nearest first.
    pub(crate) fn compats_for(
        &self,
        cuda: Series,
        driver: DriverVersion,
    ) -> impl Iterator<Item = Series> {
        let later = self.compat.keys().copied().filter(move |&own| own > cuda);
        let own = Some(cuda).filter(|own| own.minor.is_some());
        own.into_iter()
            .chain(later)
            .filter(move |&own| self.compat_serves(own, driver))
    }

    pub(crate) fn jetson(&self, release: Series) -> Option<Jetson> {
        row(&self.jetson, release).copied()
    }

    pub(crate) fn amdgpu(&self, release: Release) -> Option<Amdgpu> {
        self.amdgpu
            .range(..=release)
            .next_back()
            .map(|(_, &row)| row)
    }

    /// The flavour in the names of a kernel flavour's prebuilt modules.
    pub(crate) fn module_flavour(&self, flavour: &str) -> String {
        let (word, rest) = flavour.split_at(flavour.find('-').unwrap_or(flavour.len()));
        [
            self.module_flavour.get(word).map_or(word, String::as_str),
            rest,
        ]
        .concat()
    }
}

fn row<T>(table: &BTreeMap<Series, T>, key: Series) -> Option<&T> {
    let minor = key.minor.or(Some(0));
    Some(table.range(..=Series { minor, ..key }).next_back()?.1)
}

/// The first two numbers of a build's own version.
pub(crate) fn series_of_version(build: &Build) -> Option<Series> {
    let mut numbers = without_epoch(build.version.as_str()).split(|c: char| !c.is_ascii_digit());
    let major = numbers.next()?.parse().ok()?;
    Some(Series {
        major,
        minor: numbers.next().and_then(|minor| minor.parse().ok()),
    })
}
