//! What a run hashed and on which hardware, and the hashing of pipes.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::time::Duration;

use sha2::digest::{Output, Update};
use sha2::{Sha256, Sha512};

use crate::{Digest, Fault, GpuError, Hashed, Kernel, Verdict};

/// What a run hashed, and on which hardware. A file that is hashed again to confirm a mismatch
/// counts twice.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The bytes hashed on the CPU.
    pub cpu_bytes: u64,
    /// The CPU kernels that hashed them.
    pub kernels: BTreeSet<Kernel>,
    /// The bytes hashed on the GPU.
    pub gpu_bytes: u64,
    /// The GPU that took part.
    pub adapter: Option<String>,
    /// Why the GPU dropped out and left its share to the CPU.
    pub gpu_failure: Option<GpuError>,
    /// The time spent in choosing work, which only one thread can do at a time.
    pub scheduling: Duration,
}

impl Work {
    /// The SHA-256 of all that `reader` yields, such as a pipe, counted as part of this work.
    pub fn hash_stream(&mut self, reader: impl Read) -> Hashed {
        self.drain::<Sha256>(reader).map(Into::into)
    }

    /// Checks all that `reader` yields against `expected`, and counts it as part of this work.
    pub fn verify_stream(&mut self, reader: impl Read, expected: Digest<'_>) -> Verdict {
        let matched = match expected {
            Digest::Sha256(expected) => self.hash_stream(reader).map(|it| it == *expected),
            Digest::Sha512(expected) => self.drain::<Sha512>(reader).map(|it| it == *expected),
        };
        match matched {
            Ok(true) => Verdict::Ok,
            Ok(false) => Verdict::Corrupt {
                damaged: Vec::new(),
            },
            Err(fault) => fault.into(),
        }
    }

    fn drain<D: sha2::Digest + Update>(&mut self, reader: impl Read) -> Result<Output<D>, Fault> {
        let mut hash = digest_io::IoWrapper(D::new());
        self.cpu_bytes += io::copy(
            &mut io::BufReader::with_capacity(64 << 10, reader),
            &mut hash,
        )?;
        self.kernels.insert(Kernel::Portable);
        Ok(hash.0.finalize())
    }
}
