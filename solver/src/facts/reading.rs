//! Reads a package's part out of its name and version.

use gpusolve_archive::{Build, RelationKind};
use serde::Deserialize;

use super::numbers::Series;
use super::part::{CudaKind, DriverKind, Module, Part, Release};
use super::template::{Captures, Template, Text};

/// NVIDIA's first packages were for CUDA 5. In `libgloo-cuda-0`, the number is a library's.
const FIRST_CUDA: u16 = 5;

/// No name of a part of the driver has a shorter first word.
const FIRST_WORD: usize = 4;

/// One `[[package]]` entry. Of each list that is not empty, one template must match.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Reading {
    kind: Kind,
    #[serde(default)]
    pub(super) name: Vec<Template>,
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
    Floating,
    CudaCompiler,
    CudaToolkit,
    CudaBuild,
    CudaCompat,
    DcgmPlugin,
    DriverModule,
    DriverOpenModule,
    DriverPrebuiltModule,
    DriverPrebuiltOpenModule,
    DriverKernelSupport,
    DriverCudaLibrary,
    DriverLibrary,
    DriverMeta,
    DriverCompanion,
    DriverTool,
    JetsonDriver,
    ContainerToolkit,
    Kernel,
    Rocm,
    RocmDistribution,
    AmdgpuModule,
}

pub(super) fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

/// The driver branch that a name such as `nvidia-utils-535-server` holds.
pub(crate) fn branch_in(name: &str) -> Option<u16> {
    let word = name.split(['-']).find(|word| is_branch(word))?;
    word[..3].parse().ok()
}

/// `535`, or Debian's `390xx`.
fn is_branch(word: &str) -> bool {
    matches!(word.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', rest @ ..] if matches!(rest, b"" | b"xx"))
}

/// A driver package's name, split into the words that say which part it is, and those that say
/// which branch, flavour and kind of module. Packages with one stem are counterparts.
pub(crate) fn stem_and_variant(name: &str) -> (String, Vec<&str>) {
    let mut has_branch = false;
    let (variant, stem): (Vec<_>, Vec<_>) = name.split('-').partition(|word| {
        // In a kernel release, a later word of three digits is no branch.
        matches!(*word, "open" | "server" | "tesla" | "legacy")
            || is_branch(word) && !std::mem::replace(&mut has_branch, true)
    });
    (stem.join("-"), variant)
}

impl Reading {
    /// The part of a build whose name has given `from_name`, if the rest of the entry matches.
    pub(super) fn part<'a>(
        &self,
        from_name: Captures<'a>,
        version: Text<'a>,
        build: &Build<'a>,
    ) -> Option<Part<'a>> {
        let mut found = version.first(&self.version, from_name)?;
        if !self.source.is_empty() || !self.source_version.is_empty() {
            let (source, version) = build.source();
            found = Text::new(source).first(&self.source, found)?;
            found = Text::new(without_epoch(version)).first(&self.source_version, found)?;
        }
        let part = self
            .kind
            .part(found, from_name.major.is_some(), build.name)?;
        Some(if is_stub(part, build) {
            Part::Stub
        } else {
            part
        })
    }
}

fn is_stub(part: Part, build: &Build) -> bool {
    let Some(version) = part.of_driver() else {
        return false;
    };
    let fields = build.stanza.pick(["Section", "Description"]);
    let [section, description] = fields
        .unwrap_or_default()
        .map(|field| field.map(|f| f.value));
    let summary = description.and_then(|text| text.split(|&byte| byte == b'\n').next());
    let says_so = |word: &[u8]| word.eq_ignore_ascii_case(b"transitional");
    section.is_some_and(|section| section.ends_with(b"oldlibs"))
        || summary.is_some_and(|text| text.split(|b| !b.is_ascii_alphabetic()).any(says_so))
        || matches!(part, Part::Driver(..))
            && branch_in(build.name).is_some_and(|named| named != version.branch)
        || build.groups(RelationKind::Depends).flatten().any(|group| {
            let mut names = group.alternatives().flatten().map(|own| own.name);
            names.all(|other| is_later_branch(other, build.name))
        })
}

/// Whether `later` names the part of Ubuntu's driver that `name` does, in a later branch.
pub(crate) fn is_later_branch(later: &str, name: &str) -> bool {
    let is_switched = |word: &&str| matches!(*word, "tesla" | "legacy");
    later.get(..FIRST_WORD) == name.get(..FIRST_WORD)
        && branch_in(later)
            .zip(branch_in(name))
            .is_some_and(|(a, b)| a > b)
        && {
            let [(stem, variant), (other, _)] = [name, later].map(stem_and_variant);
            stem == other && !variant.iter().any(is_switched)
        }
}

impl Kind {
    fn part<'a>(self, found: Captures<'a>, named: bool, name: &str) -> Option<Part<'a>> {
        let (patch, gfx) = (found.patch, found.gfx);
        let series = found.major.map(|major| Series {
            major,
            minor: found.minor,
        });
        let release = |vendor| {
            series.map(|series| Release {
                vendor,
                series,
                patch,
            })
        };
        let cuda = series.filter(|series| series.major >= FIRST_CUDA);
        let driver = |kind| Some(Part::Driver(found.driver?, kind));
        let source = |module| match name.contains("dkms") {
            true => driver(DriverKind::Dkms(module)),
            false => driver(DriverKind::Source(module)),
        };
        let prebuilt = |module| {
            let branch = found
                .branch
                .or(found.driver.map(|version| version.branch))?;
            (found
                .kernel
                .map(|kernel| Part::Prebuilt(branch, module, kernel)))
            .or(found
                .flavour
                .map(|flavour| Part::PrebuiltMeta(branch, module, flavour)))
        };
        let rocm = |release: Release| {
            let suffixed = patch.is_some() && name.ends_with(&release.to_string());
            Part::Rocm {
                release,
                gfx,
                named: named || suffixed,
            }
        };
        match self {
            Self::None => Some(Part::None),
            Self::Floating => Some(Part::Floating),
            Self::CudaCompiler => Some(Part::Cuda(cuda?, CudaKind::Compiler)),
            Self::CudaToolkit => Some(Part::Cuda(cuda?, CudaKind::Toolkit)),
            Self::CudaBuild => Some(Part::Cuda(cuda?, CudaKind::Library)),
            Self::CudaCompat => cuda.map(Part::Compat),
            Self::DcgmPlugin => Some(Part::Dcgm(cuda?.major)),
            Self::DriverModule => source(Module::Proprietary),
            Self::DriverOpenModule => source(Module::Open),
            Self::DriverPrebuiltModule => prebuilt(Module::Proprietary),
            Self::DriverPrebuiltOpenModule => prebuilt(Module::Open),
            Self::DriverKernelSupport => driver(DriverKind::KernelSupport),
            Self::DriverCudaLibrary => driver(DriverKind::CudaLibrary),
            Self::DriverLibrary => driver(DriverKind::Library),
            Self::DriverMeta => driver(DriverKind::Meta),
            Self::DriverCompanion => driver(DriverKind::Companion),
            Self::DriverTool => driver(DriverKind::Tool),
            Self::JetsonDriver => series.map(Part::Jetson),
            Self::ContainerToolkit => release(true).map(Part::Container),
            Self::Kernel => {
                (found.kernel.map(Part::Kernel)).or(found.flavour.map(Part::KernelMeta))
            }
            Self::Rocm => release(true).map(rocm),
            Self::RocmDistribution => release(false).map(rocm),
            Self::AmdgpuModule => release(true).map(Part::Amdgpu),
        }
    }
}
