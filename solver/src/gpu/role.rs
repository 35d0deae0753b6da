//! A build's part in a GPU stack.

use std::fmt;

use serde::Deserialize;

use super::{DriverVersion, Series};

/// A build's part in a GPU stack. `named` says that the series is in the package's name, so that
/// several can stand side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role<'a> {
    None,
    Cuda {
        series: Series,
        part: CudaPart,
        named: bool,
    },
    Driver {
        version: DriverVersion,
        part: DriverPart,
    },
    Rocm {
        release: Release,
        patch: Option<u16>,
        gfx: Option<&'a str>,
        named: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CudaPart {
    Toolkit,
    /// A library that was built against a toolkit.
    Build,
    /// Lets a newer CUDA run on an older driver.
    Compat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DriverPart {
    Module(Module),
    Library,
    Meta,
    /// Runs only beside a driver of exactly its version.
    Companion,
    /// Has a driver's version, and works with others.
    Tool,
}

/// A ROCm release from one origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Release {
    pub(crate) series: Series,
    /// AMD's build, not the distribution's.
    pub(crate) vendor: bool,
}

impl Release {
    /// A distribution mixes releases on purpose and moves them with its C library, so its builds
    /// all fit each other.
    pub(crate) fn fits(self, other: Self) -> bool {
        self.vendor == other.vendor && (!self.vendor || self.series.overlaps(other.series))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let origin = if self.vendor {
            ""
        } else {
            "the distribution's "
        };
        write!(f, "{origin}ROCm {}", self.series)
    }
}

impl Role<'_> {
    /// The version of a kernel module, a library or a metapackage of the driver.
    pub(crate) fn driver(self) -> Option<DriverVersion> {
        match self {
            Self::Driver {
                part: DriverPart::Companion | DriverPart::Tool,
                ..
            } => None,
            Self::Driver { version, .. } => Some(version),
            _ => None,
        }
    }

    /// The series of a toolkit part or a library built against one.
    pub(crate) fn cuda(self) -> Option<Series> {
        match self {
            Self::Cuda {
                series,
                part: CudaPart::Toolkit | CudaPart::Build,
                ..
            } => Some(series),
            _ => None,
        }
    }

    pub(crate) fn toolkit(self) -> Option<Series> {
        self.cuda().filter(|_| {
            matches!(
                self,
                Self::Cuda {
                    part: CudaPart::Toolkit,
                    ..
                }
            )
        })
    }

    /// The CUDA major of a `cuda-compat` package, whose library runs that major and all before it.
    pub(crate) fn compat(self) -> Option<u16> {
        match self {
            Self::Cuda {
                series,
                part: CudaPart::Compat,
                ..
            } => Some(series.major),
            _ => None,
        }
    }

    pub(crate) fn rocm(self) -> Option<Release> {
        match self {
            Self::Rocm { release, .. } => Some(release),
            _ => None,
        }
    }
}

impl fmt::Display for Role<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Cuda { series, .. } => write!(f, "CUDA {series}"),
            Self::Driver { version, .. } => write!(f, "driver {version}"),
            Self::Rocm { release, .. } => release.fmt(f),
        }
    }
}

/// NVIDIA's two kernel modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Module {
    Open,
    Proprietary,
}
