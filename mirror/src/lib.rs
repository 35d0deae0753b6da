//! From a plan to a verified pool: signed Debian repositories, lock files, downloads, and the
//! audit and repair of mirrors.
//!
//! Trust runs from a signature to each index to each file. A download gets its final name only
//! once its digest is right, and nothing is written outside the pool.
//!
//! ```
//! use gpusolve_archive::Document;
//! use gpusolve_hasher::Hasher;
//! use gpusolve_mirror::{Client, Downloader, Fetch, Lock, Wanted};
//!
//! let (vendor, pool) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! std::fs::write(vendor.path().join("a_1_all.deb"), "abc")?;
//!
//! let lock = Lock::read(&Document::from_bytes("a.lock", "\
//! Gpusolve-Lock: 1\n\n\
//! Package: a\nVersion: 1\nArchitecture: all\nRepository: .\nFilename: a_1_all.deb\nSize: 3\n\
//! SHA256: ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\n\n\
//! End-Of-Lock: yes\n")?)?;
//!
//! let wanted = Wanted::of_lock(&lock, &vendor.path().join("a.lock"), &[])?;
//! let fetch = Fetch { wanted: &wanted, pool: pool.path(), sign: None, prune: false };
//! let downloader = Downloader {
//!     client: &Client::default(),
//!     connections: 4.try_into()?,
//!     store: None,
//!     progress: &|_| {},
//! };
//! let fetched = fetch.run(&Hasher::default(), &downloader, &|| {})?;
//! assert!(matches!(fetched.answers[..], [Some(Ok(()))]));
//! assert!(pool.path().join("Packages").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod address;
mod audit;
mod buildinfo;
mod checkpoints;
mod client;
mod consistency;
mod digest;
mod download;
mod failure;
mod fetch;
#[doc(hidden)]
pub mod fuzzing;
mod layout;
pub mod lock;
mod orphans;
mod part;
mod pool;
mod release;
mod repository;
mod signature;
mod slice;
mod threads;
mod version;
mod wanted;

pub use address::{Address, AddressError, is_variable_name};
pub use audit::{Carried, Contents, Suite};
pub use buildinfo::{BuildDependency, BuildEnvironment};
pub use checkpoints::download_checkpoints;
pub use client::Client;
pub use consistency::{conflicting_in_release, disagreements, has_index};
pub use download::{Downloader, Finding, Repaired, request};
pub use failure::{Failure, FailureKind};
pub use fetch::{Fetch, Fetched, Preview, Published};
pub use layout::CHECKPOINTS;
pub use lock::{Lock, LockedPackage};
pub use orphans::orphans;
pub use part::Part;
pub use release::Release;
pub use repository::{Repository, RepositoryError, Updater};
pub use signature::{Signature, SignatureError, Trust};
pub use slice::{Closure, Fit, Match, Selector, Slice, Slicer};
pub use wanted::{Wanted, distinct};
