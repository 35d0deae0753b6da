//! SHA-256 of many large files on every CPU lane and the GPU.
//!
//! SHA-256 is a chain, so one file is one serial stream. A [`Hasher`] goes past that bound by
//! hashing many streams on each core, and by splitting a file that has proved good once at its
//! [`Checkpoints`]. Every byte is read and hashed on every run.
//!
//! ```
//! use gpusolve_hasher::{Digest, Hasher, Request, Sha256Stream, Verdict};
//!
//! let pool = tempfile::tempdir()?;
//! std::fs::write(pool.path().join("a.deb"), "abc")?;
//!
//! let mut stream = Sha256Stream::new();
//! stream.update(b"abc");
//! let digest = stream.finish().digest();
//!
//! let request = Request {
//!     folder: pool.path(),
//!     name: "a.deb".as_ref(),
//!     size: Some(3),
//!     digest: Some(Digest::Sha256(&digest)),
//! };
//! let (verdicts, _) = Hasher::default().verify(&[request], &|_| {})?;
//! assert!(matches!(verdicts[..], [Verdict::Ok]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Terms
//!
//! | Term | Meaning |
//! |---|---|
//! | State | The 32 bytes that SHA-256 carries from one block to the next |
//! | Checkpoint | A stored state from the middle of a file |
//! | Link | The bytes between two checkpoints, which can be hashed apart from the rest |
//! | Stream | Bytes that must be hashed in order: a whole file, or some of its links |
//! | Piece | The part of a stream that is read and hashed in one step, 64 KiB at most |
//! | Kernel | Code that runs SHA-256's compression function on one kind of hardware |
//! | Lane | A kernel's room for one stream. Its width is the number of lanes in use |
//!
//! # Features
//!
//! Without the default feature `gpu`, the crate builds without wgpu.

mod accelerator;
mod backend;
mod checkpoints;
mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod hasher;
mod limits;
pub mod measure;
mod read;
mod schedule;
mod sha256;
mod simulated;
mod store;
mod stream;
mod system;
#[cfg(test)]
mod tests;
mod threads;
mod verdict;
mod work;

pub use accelerator::GpuError;
pub use backend::Backend;
pub use checkpoints::Checkpoints;
pub use cpu::{Cpu, Kernel, KernelError};
#[cfg(feature = "gpu")]
pub use gpu::{Adapter, AdapterKind, Gpu, Stages, Tuning, Upload};
pub use hasher::Hasher;
pub use limits::LimitError;
pub use read::Fault;
pub use schedule::Progress;
pub use simulated::{Failure, Simulated};
pub use store::Store;
pub use stream::Sha256Stream;
pub use verdict::{Digest, Hashed, Request, Verdict};
pub use work::Work;
