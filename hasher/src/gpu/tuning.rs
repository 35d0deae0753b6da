//! The choices that decide a GPU's speed.

use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, memfd_create};

use super::AdapterKind;
use super::arena::{self, Arena};
use crate::accelerator::PART;

/// [`Upload::Write`] is chosen if a read into the card's memory reaches this many bytes a second,
/// or half the rate of a read into the host's. The second test alone would be too strict, since the
/// few bytes of a trial read stay in the CPU's cache when they go to the host's memory.
const FAST_WRITE: f64 = 5e9;

/// How a file's bytes reach the shader. The CPU copies them once in each case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upload {
    /// They are read into the host's memory, and the device copies them to its own.
    Copy,
    /// They are read into the host's memory, and hashed where they lie.
    InPlace,
    /// They are read into the device's memory, across the bus, as far as the CPU can reach it.
    Write,
}

impl Upload {
    /// Every way to upload.
    pub const ALL: [Self; 3] = [Self::Copy, Self::InPlace, Self::Write];
}

impl fmt::Display for Upload {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Copy => "copy",
            Self::InPlace => "in-place",
            Self::Write => "write",
        })
    }
}

/// The settings that decide a GPU's speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// How bytes reach the shader.
    pub upload: Upload,
    /// How many jobs one workgroup runs.
    pub workgroup: u32,
    /// The most memory that stays mapped for it. A batch takes half of this at most.
    pub staging_bytes: usize,
}

impl Tuning {
    /// The default for a device. On a card, [`Upload::Write`] is the fastest, since the upload ends
    /// when the read does. It needs resizable BAR, so that the CPU can map the card's memory, and a
    /// CPU that copies quickly across the bus.
    pub(super) fn choose(kind: AdapterKind, device: &wgpu::Device) -> Self {
        let writes_well = || {
            let rate = |upload| read_rate(device, upload);
            arena::mappable_bytes(device) >= 2 << 30
                && (rate(Upload::Write).zip(rate(Upload::Copy)))
                    .is_some_and(|(card, host)| card >= FAST_WRITE.min(host / 2.0))
        };
        let (upload, mebibytes) = match kind {
            AdapterKind::Discrete if writes_well() => (Upload::Write, 512),
            AdapterKind::Discrete | AdapterKind::Virtual => (Upload::Copy, 512),
            AdapterKind::Integrated => (Upload::InPlace, 256),
            AdapterKind::Software => (Upload::InPlace, 16),
        };
        Self {
            upload,
            workgroup: gpusolve_shaders::WORKGROUP_SIZE,
            staging_bytes: mebibytes << 20,
        }
    }
}

/// The bytes a second that Linux copies from the page cache into the staging memory of `upload`.
fn read_rate(device: &wgpu::Device, upload: Upload) -> Option<f64> {
    let length = PART / 4;
    let file = File::from(memfd_create("probe", MemfdFlags::CLOEXEC).ok()?);
    file.write_all_at(&vec![1; length], 0).ok()?;
    let mut staging = Arena::new(device, 1, upload).ok()?.next_staging()?;
    let mut best = Duration::MAX;
    for _ in 0..3 {
        let began = Instant::now();
        file.read_exact_at(&mut staging.memory[..length], 0).ok()?;
        best = best.min(began.elapsed());
    }
    Some(length as f64 / best.as_secs_f64())
}
