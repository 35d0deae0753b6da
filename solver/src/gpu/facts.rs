//! The facts file, and the role that it gives each package.

use std::collections::BTreeMap;

use gpusolve_archive::apt::Package;
use gpusolve_archive::{Build, Document};
use serde::Deserialize;

use super::template::{Captures, Template};
use super::{CudaPart, DriverPart, DriverVersion, Module, Release, Role, Series};

/// NVIDIA's first packages were for CUDA 5. In `libgloo-cuda-0`, the number is a library's.
const FIRST_CUDA: u16 = 5;

/// What is known about GPU stacks. The default knows nothing.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Facts {
    package: Vec<Reading>,
    oldest_driver: BTreeMap<Series, DriverVersion>,
    shipped_driver: BTreeMap<Series, DriverVersion>,
    capability: BTreeMap<Series, Card>,
}

/// What cards of one compute capability need.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Card {
    pub(crate) first_cuda: Series,
    pub(crate) last_cuda: Option<Series>,
    pub(crate) last_driver: Option<DriverVersion>,
    pub(crate) module: Option<Module>,
}

/// One `[[package]]` entry. Of each list that is not empty, one template must match.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Reading {
    kind: Kind,
    #[serde(default)]
    name: Vec<Template>,
    #[serde(default)]
    version: Vec<Template>,
    #[serde(default)]
    source: Vec<Template>,
    #[serde(default)]
    source_version: Vec<Template>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    None,
    CudaToolkit,
    CudaBuild,
    CudaCompat,
    DriverModule,
    DriverOpenModule,
    DriverLibrary,
    DriverMeta,
    DriverCompanion,
    DriverTool,
    Rocm,
    RocmDistribution,
}

impl Facts {
    /// The facts that this release was built with.
    pub fn built_in() -> Self {
        toml::from_str(include_str!("facts.toml")).expect("the built-in facts are tested")
    }

    /// Adds the facts of a file, which take precedence.
    pub fn extend(&mut self, document: &Document) -> gpusolve_archive::Result<()> {
        let bytes = document.bytes();
        let mut added: Self = toml::from_slice(bytes).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start.min(bytes.len()));
            document.error_at(&bytes[start..], error.message().trim())
        })?;
        added.package.append(&mut self.package);
        self.package = added.package;
        self.oldest_driver.append(&mut added.oldest_driver);
        self.shipped_driver.append(&mut added.shipped_driver);
        self.capability.append(&mut added.capability);
        Ok(())
    }

    /// The series of a build, such as `CUDA 12.4` or `driver 535.104.05`, if it has one.
    pub fn series_of(&self, build: &Build) -> Option<String> {
        let role = role(&self.readings_for(build.name), build);
        (role != Role::None).then(|| role.to_string())
    }

    /// The role of each of a package's versions.
    pub(crate) fn roles<'a>(&self, package: &Package<'a>) -> impl Iterator<Item = Role<'a>> {
        let readings = self.readings_for(package.name);
        package
            .offers
            .iter()
            .map(move |offer| role(&readings, &offer.build))
    }

    fn readings_for<'a>(&self, name: &'a str) -> Vec<(&Reading, Captures<'a>)> {
        (self.package.iter())
            .filter_map(|reading| Some((reading, first(&reading.name, name, Captures::default())?)))
            .collect()
    }

    /// The oldest driver that runs a CUDA series. Before 11, that is the one it shipped with. For
    /// a major that is not known, the last known one gives a floor.
    pub(crate) fn oldest_driver(&self, series: Series) -> Option<DriverVersion> {
        let known = self
            .oldest_driver
            .range(..=series)
            .next_back()
            .map(|(_, &driver)| driver);
        known.or_else(|| self.shipped_driver(series))
    }

    /// The driver that a toolkit shipped with, or else the last known toolkit before it.
    pub(crate) fn shipped_driver(&self, series: Series) -> Option<DriverVersion> {
        row(&self.shipped_driver, series)
    }

    pub(crate) fn card(&self, capability: Series) -> Option<Card> {
        row(&self.capability, capability)
    }
}

fn row<T: Copy>(table: &BTreeMap<Series, T>, key: Series) -> Option<T> {
    let minor = key.minor.or(Some(0));
    table
        .range(..=Series { minor, ..key })
        .next_back()
        .map(|(_, &value)| value)
}

fn first<'a>(templates: &[Template], text: &'a str, known: Captures<'a>) -> Option<Captures<'a>> {
    match templates {
        [] => Some(known),
        _ => templates
            .iter()
            .find_map(|template| template.read(text, known)),
    }
}

fn role<'a>(readings: &[(&Reading, Captures<'a>)], build: &Build<'a>) -> Role<'a> {
    let without_epoch =
        |version: &'a str| version.split_once(':').map_or(version, |(_, rest)| rest);
    let version = without_epoch(build.version.as_str());
    let read = |&(reading, from_name): &(&Reading, Captures<'a>)| {
        let mut found = first(&reading.version, version, from_name)?;
        if !reading.source.is_empty() || !reading.source_version.is_empty() {
            let (source, version) = build.source();
            found = first(&reading.source, source, found)?;
            found = first(&reading.source_version, without_epoch(version), found)?;
        }
        reading
            .kind
            .role(found, from_name.major.is_some(), build.name)
    };
    readings.iter().find_map(read).unwrap_or(Role::None)
}

impl Kind {
    fn role<'a>(self, found: Captures<'a>, named: bool, name: &str) -> Option<Role<'a>> {
        let Captures {
            major,
            minor,
            patch,
            driver,
            gfx,
        } = found;
        let series = major.map(|major| Series { major, minor });
        let cuda = |part| {
            Some(Role::Cuda {
                series: series.filter(|s| s.major >= FIRST_CUDA)?,
                part,
                named,
            })
        };
        let driver = |part| {
            Some(Role::Driver {
                version: driver?,
                part,
            })
        };
        let rocm = |vendor| {
            let release = Release {
                series: series?,
                vendor,
            };
            let suffixed =
                patch.is_some_and(|patch| name.ends_with(&format!("{}.{patch}", release.series)));
            Some(Role::Rocm {
                release,
                patch,
                gfx,
                named: named || suffixed,
            })
        };
        match self {
            Self::None => Some(Role::None),
            Self::CudaToolkit => cuda(CudaPart::Toolkit),
            Self::CudaBuild => cuda(CudaPart::Build),
            Self::CudaCompat => cuda(CudaPart::Compat),
            Self::DriverModule => driver(DriverPart::Module(Module::Proprietary)),
            Self::DriverOpenModule => driver(DriverPart::Module(Module::Open)),
            Self::DriverLibrary => driver(DriverPart::Library),
            Self::DriverMeta => driver(DriverPart::Meta),
            Self::DriverCompanion => driver(DriverPart::Companion),
            Self::DriverTool => driver(DriverPart::Tool),
            Self::Rocm => rocm(true),
            Self::RocmDistribution => rocm(false),
        }
    }
}
