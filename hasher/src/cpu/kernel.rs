//! The CPU kernels by name.

use std::fmt;

#[cfg(target_arch = "aarch64")]
use super::arm_sha2;
use super::portable;
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512, sha_ni};
use crate::sha256::{Block, State};

/// A way to hash on the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kernel {
    /// Sixteen streams in AVX-512 vectors.
    Avx512,
    /// Up to four streams interleaved on the SHA extensions.
    ShaNi,
    /// Eight streams in AVX2 vectors.
    Avx2,
    /// Up to four streams interleaved on arm64's SHA-2 instructions.
    ArmSha2,
    /// One stream through the `sha2` crate, on any CPU.
    Portable,
}

/// Why a kernel cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KernelError {
    /// The CPU lacks its instructions.
    #[error("this CPU lacks the instructions for the {0} kernel")]
    Unsupported(Kernel),
    /// It disagreed with the reference at start-up.
    #[error("the {0} kernel failed its known-answer test on this CPU")]
    WrongAnswer(Kernel),
}

/// Advances each state over its lane of blocks. The lanes are equally long.
pub type Compress = fn(&mut [State], &[&[Block]]);

impl Kernel {
    /// Every kernel, whether or not this CPU can run it.
    pub const ALL: [Self; 5] = [
        Self::Avx512,
        Self::ShaNi,
        Self::Avx2,
        Self::ArmSha2,
        Self::Portable,
    ];

    /// Its name on a command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::ShaNi => "sha-ni",
            Self::Avx2 => "avx2",
            Self::ArmSha2 => "arm-sha2",
            Self::Portable => "portable",
        }
    }

    /// The most streams that it hashes at once.
    pub fn lanes(self) -> usize {
        match self {
            Self::Avx512 => 16,
            Self::ShaNi | Self::ArmSha2 => 4,
            Self::Avx2 => 8,
            Self::Portable => 1,
        }
    }

    /// The widths that are worth timing. A vector kernel costs the same however few lanes are in
    /// use.
    pub(super) fn widths(self) -> std::ops::RangeInclusive<usize> {
        let narrowest = if matches!(self, Self::ShaNi | Self::ArmSha2) {
            1
        } else {
            self.lanes()
        };
        narrowest..=self.lanes()
    }

    pub(super) fn function(self) -> Result<Compress, KernelError> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 if avx512::supported() => Ok(avx512::compress),
            #[cfg(target_arch = "x86_64")]
            Self::ShaNi if sha_ni::supported() => Ok(sha_ni::compress),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 if avx2::supported() => Ok(avx2::compress),
            #[cfg(target_arch = "aarch64")]
            Self::ArmSha2 if arm_sha2::supported() => Ok(arm_sha2::compress),
            Self::Portable => Ok(portable::compress),
            _ => Err(KernelError::Unsupported(self)),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
