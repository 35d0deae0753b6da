//! A build's part in a GPU stack.

use std::fmt;

use serde::Deserialize;

use super::numbers::{DriverVersion, Series};

/// A build's part in a GPU stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part<'a> {
    None,
    Cuda(Series, CudaKind),
    /// Lets a newer CUDA run on an older driver.
    Compat(Series),
    /// DCGM's plug-ins for one CUDA major.
    Dcgm(u16),
    Driver(DriverVersion, DriverKind),
    /// A module of a driver branch that is compiled for one kernel release.
    Prebuilt(u16, Module, &'a str),
    /// Depends on the prebuilt module for the current kernel of a flavour.
    PrebuiltMeta(u16, Module, &'a str),
    /// An empty package of a retired driver branch, which leads to another branch.
    Stub,
    /// Jetson's driver, with its L4T release.
    Jetson(Series),
    /// One of the container toolkit's packages.
    Container(Release),
    /// A kernel image, with its release.
    Kernel(&'a str),
    /// Depends on the current kernel image of a flavour.
    KernelMeta(&'a str),
    /// `named` says that the release is in the name, so that several can stand side by side.
    Rocm {
        release: Release,
        gfx: Option<&'a str>,
        named: bool,
    },
    /// AMD's kernel driver, as DKMS source.
    Amdgpu(Release),
    /// A metapackage whose version decides which series it depends on.
    Floating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CudaKind {
    /// A part of a toolkit that generates code for a card, or that depends on one.
    Compiler,
    /// Any other part of a toolkit.
    Toolkit,
    /// A library that was built against a toolkit.
    Library,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DriverKind {
    /// The module's source, registered with DKMS.
    Dkms(Module),
    /// The module's source alone.
    Source(Module),
    /// The files that any module of this version needs.
    KernelSupport,
    /// The library that CUDA programs load.
    CudaLibrary,
    Library,
    Meta,
    /// Runs only beside a driver of exactly its version.
    Companion,
    /// Has a driver's version, and works with others.
    Tool,
}

/// NVIDIA's two kernel modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Module {
    /// The one under a free licence, for Turing and later.
    Open,
    /// The closed one, for cards before Blackwell.
    Proprietary,
}

/// A release of ROCm, of AMD's driver or of the container toolkit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Release {
    /// Whether it is the vendor's build, not the distribution's.
    pub vendor: bool,
    /// The first two numbers.
    pub series: Series,
    /// The third, where it is known.
    pub patch: Option<u16>,
}

impl Release {
    /// What the packages of one ROCm release have in common. A distribution mixes releases on
    /// purpose and moves them with its C library, so its builds all have `None`.
    pub(crate) fn line(self) -> Option<Series> {
        self.vendor.then_some(self.series)
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let patch = text.split('.').nth(2).and_then(|patch| patch.parse().ok());
        Ok(Self {
            vendor: true,
            series: text.parse()?,
            patch,
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.series)?;
        self.patch
            .iter()
            .try_for_each(|patch| write!(f, ".{patch}"))
    }
}

/// The series that a package belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stack {
    /// A CUDA series.
    Cuda(Series),
    /// An NVIDIA driver version, or just its branch.
    Driver(DriverVersion),
    /// A release of Linux for Tegra, which holds Jetson's driver.
    Jetson(Series),
    /// A release of the container toolkit.
    Container(Release),
    /// A ROCm release.
    Rocm(Release),
    /// A release of AMD's kernel driver.
    Amdgpu(Release),
}

impl Part<'_> {
    pub(crate) fn stack(self) -> Option<Stack> {
        Some(match self {
            Self::Cuda(series, _) | Self::Compat(series) => Stack::Cuda(series),
            Self::Dcgm(major) => Stack::Cuda(Series { major, minor: None }),
            Self::Driver(version, _) => Stack::Driver(version),
            Self::Prebuilt(branch, ..) | Self::PrebuiltMeta(branch, ..) => {
                Stack::Driver(DriverVersion::of_branch(branch))
            }
            Self::Jetson(release) => Stack::Jetson(release),
            Self::Container(release) => Stack::Container(release),
            Self::Rocm { release, .. } => Stack::Rocm(release),
            Self::Amdgpu(release) => Stack::Amdgpu(release),
            _ => return None,
        })
    }

    /// The version of a module, a library or a metapackage of the driver.
    pub(crate) fn driver(self) -> Option<DriverVersion> {
        match self {
            Self::Driver(_, DriverKind::Companion | DriverKind::Tool) => None,
            Self::Driver(version, _) => Some(version),
            _ => None,
        }
    }

    pub(crate) fn companion(self) -> Option<DriverVersion> {
        match self {
            Self::Driver(version, DriverKind::Companion) => Some(version),
            _ => None,
        }
    }

    /// The version, or else the branch, of anything that belongs to one driver.
    pub(crate) fn of_driver(self) -> Option<DriverVersion> {
        match (self, self.stack()?) {
            (Self::Driver(_, DriverKind::Tool), _) => None,
            (_, Stack::Driver(version)) => Some(version),
            _ => None,
        }
    }

    /// The kind of a kernel module, in any of its forms.
    pub(crate) fn module(self) -> Option<Module> {
        match self {
            Self::Driver(_, DriverKind::Dkms(module) | DriverKind::Source(module))
            | Self::Prebuilt(_, module, _)
            | Self::PrebuiltMeta(_, module, _) => Some(module),
            _ => None,
        }
    }

    pub(crate) fn is_dkms(self) -> bool {
        matches!(self, Self::Driver(_, DriverKind::Dkms(_)))
    }

    /// Whether it shows that the machine is meant to load NVIDIA's module. A container has the
    /// libraries alone.
    pub(crate) fn is_kernel_side(self) -> bool {
        self.is_dkms()
            || matches!(
                self,
                Self::Driver(_, DriverKind::KernelSupport)
                    | Self::Prebuilt(..)
                    | Self::PrebuiltMeta(..)
            )
    }

    /// The series of a part of a toolkit, or of a library built against one.
    pub(crate) fn cuda(self) -> Option<Series> {
        match self {
            Self::Cuda(series, _) => Some(series),
            _ => None,
        }
    }

    pub(crate) fn library(self) -> Option<Series> {
        match self {
            Self::Cuda(series, CudaKind::Library) => Some(series),
            _ => None,
        }
    }

    /// The series of a part of one toolkit. A part that all minors of a major share has none.
    pub(crate) fn toolkit(self) -> Option<Series> {
        self.cuda()
            .filter(|series| series.minor.is_some() && self.library().is_none())
    }

    pub(crate) fn rocm(self) -> Option<Release> {
        match self {
            Self::Rocm { release, .. } => Some(release),
            _ => None,
        }
    }
}
