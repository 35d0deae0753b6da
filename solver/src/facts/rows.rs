//! The rows of the facts file's tables.

use serde::Deserialize;

use super::card::Vendor;
use super::numbers::{DriverVersion, Series};
use super::part::Module;
use super::template::Templates;

/// What cards of one compute capability need.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Generation {
    pub(crate) name: Option<String>,
    pub(crate) first_cuda: Series,
    pub(crate) last_cuda: Option<Series>,
    pub(crate) last_driver: Option<DriverVersion>,
    pub(crate) module: Option<Module>,
}

/// What Jetson's driver of one L4T release runs.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Jetson {
    pub(crate) cuda: Series,
    pub(crate) last_compat: Option<Series>,
}

/// What a release of AMD's kernel driver works with.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Amdgpu {
    pub(crate) first_rocm: Series,
    pub(crate) last_rocm: Option<Series>,
    pub(crate) fails_from_linux: Option<Series>,
}

/// The cards that some versions of a library lack, though no name shows it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Library {
    pub(crate) title: String,
    pub(crate) name: Templates,
    pub(crate) limits: Vec<LibraryLimit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LibraryLimit {
    /// The versions that the row speaks of: `from` and later ones, or those `before`.
    pub(crate) from: Option<Series>,
    pub(crate) before: Option<Series>,
    /// They lack the capabilities below one, those from one on, or some of AMD's targets.
    pub(crate) lacks_below: Option<Series>,
    pub(crate) lacks_from: Option<Series>,
    #[serde(default)]
    pub(crate) lacks: Vec<String>,
}

/// Builds that own a file of other packages, and declare no conflict with them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct SharedFiles {
    pub(crate) name: Templates,
    pub(crate) version: Templates,
    pub(crate) with: Vec<String>,
}

/// What a name such as `@toolkit` stands for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Role {
    pub(crate) title: String,
    /// Whose cards it is for, unless it is for any.
    pub(crate) vendor: Option<Vendor>,
    /// Who publishes its packages.
    pub(crate) repository: String,
    /// The packages of which one is installed. An earlier entry outranks all later ones.
    pub(crate) choice: Vec<RoleChoice>,
}

/// Some packages that can fill a role. Each `with` list gives one more package to go with them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RoleChoice {
    pub(crate) name: Templates,
    #[serde(default)]
    pub(crate) with: Vec<Vec<String>>,
    /// The packages that show a desktop, and what then goes with them too.
    #[serde(default)]
    pub(crate) desktop: Vec<String>,
    #[serde(default)]
    pub(crate) with_desktop: Vec<Vec<String>>,
    #[serde(default)]
    pub(crate) with_nvswitch: Vec<Vec<String>>,
}
