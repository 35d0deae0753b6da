//! Tests of whole runs, and the fixtures that they share.

mod auto;
mod checkpoints;
mod faults;
#[cfg(feature = "gpu")]
mod gpu;
mod reading;
mod vectors;

use std::path::{Path, PathBuf};

use sha2::{Digest as _, Sha256};
use tempfile::TempDir;

use crate::*;

pub const MIB: usize = 1 << 20;

/// An adapter, or `None` after saying that the test is skipped.
#[cfg(feature = "gpu")]
fn adapter() -> Option<Adapter> {
    match Adapter::all() {
        Ok(adapters) => adapters.into_iter().next(),
        Err(error) => {
            gpusolve_fixtures::skip(&error.to_string());
            None
        }
    }
}

/// One device for all the tests that do it no harm, as compiling the shader is slow.
#[cfg(feature = "gpu")]
fn shared_gpu() -> Option<Gpu> {
    use std::sync::LazyLock;
    static GPU: LazyLock<Option<Gpu>> = LazyLock::new(|| Some(Gpu::open(&adapter()?).unwrap()));
    GPU.clone()
}

fn on(backend: Backend) -> Hasher {
    Hasher {
        backend,
        ..Hasher::default()
    }
}

/// Each kernel that this CPU has, their mix, the GPU, and the GPU beside the CPU.
fn back_ends() -> Vec<(&'static str, Hasher)> {
    let mut all = vec![("cpu", on(Backend::Cpu))];
    for kernel in Kernel::ALL {
        match Cpu::only(kernel) {
            Ok(cpu) => all.push((
                kernel.name(),
                Hasher {
                    cpu,
                    ..on(Backend::Cpu)
                },
            )),
            Err(error) => assert_eq!(error, KernelError::Unsupported(kernel)),
        }
    }
    #[cfg(feature = "gpu")]
    if let Some(gpu) = shared_gpu() {
        all.push(("gpu", on(Backend::Gpu(gpu.clone()))));
        all.push(("both", on(Backend::Both(gpu))));
    }
    all
}

pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// Files with the digests that they were written with.
pub struct Pool {
    folder: TempDir,
    files: Vec<(PathBuf, [u8; 32])>,
}

impl Pool {
    pub fn of(contents: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let files = contents.into_iter().enumerate().map(|(index, bytes)| {
            let path = folder.path().join(index.to_string());
            std::fs::write(&path, &bytes).unwrap();
            (path, sha256(bytes.as_ref()))
        });
        Self {
            files: files.collect(),
            folder,
        }
    }

    pub fn path(&self, index: usize) -> &Path {
        &self.files[index].0
    }

    pub fn store(&self) -> Store {
        Store::new(self.folder.path().join("checkpoints"))
    }

    fn list_path(&self, index: usize) -> PathBuf {
        self.store().paths(&self.files[index].1).next().unwrap()
    }

    pub fn requests(&self) -> Vec<Request<'_>> {
        let requests = self.files.iter().map(|(name, digest)| Request {
            folder: self.folder.path(),
            name,
            size: None,
            digest: Some(Digest::Sha256(digest)),
        });
        requests.collect()
    }

    pub fn verify(&self, hasher: &Hasher) -> (Vec<Verdict>, Work) {
        hasher.verify(&self.requests(), &|_| {}).unwrap()
    }
}

pub fn flip(path: &Path, at: usize) {
    use std::os::unix::fs::FileExt;
    let file = std::fs::File::options()
        .read(true)
        .write(true)
        .open(path)
        .unwrap();
    let mut byte = [0];
    file.read_exact_at(&mut byte, at as u64).unwrap();
    file.write_all_at(&[byte[0] ^ (1 << (at % 8))], at as u64)
        .unwrap();
}

/// Verdicts in a form that compares and prints well.
fn summarize(verdicts: &[Verdict]) -> Vec<String> {
    let summarize = |verdict: &Verdict| match verdict {
        Verdict::Ok => "ok".to_owned(),
        Verdict::Corrupt { damaged } => format!("corrupt {damaged:?}"),
        Verdict::WrongSize { actual } => format!("size {actual}"),
        Verdict::Unverifiable => "unverifiable".to_owned(),
        Verdict::Missing => "missing".to_owned(),
        Verdict::Unreadable(fault) => fault.to_string(),
    };
    verdicts.iter().map(summarize).collect()
}

fn seeded(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    let rng_seed = RngSeed::Fixed(256);
    TestRunner::new(Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Config::default()
    })
}
