//! The scheduler's own cost, with any number of threads, on a kernel that does nothing.

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::checkpoints::{Recorder, SEGMENT};
use crate::sha256::{self, INITIAL_STATE};
use crate::{Backend, Cpu, Digest, Hasher, Request, Store, Verdict};

/// The cost of one job: a file of up to 64 KiB, or that much of a longer one.
#[derive(Clone, Copy, Debug)]
pub struct Overhead {
    /// The run's whole time, reading included.
    pub elapsed: Duration,
    /// The part that only one thread can do at a time, which bounds the rate of any number.
    pub serial: Duration,
}

/// Files of zeros, which take no room on a disk. They are in the page cache.
pub struct Zeros {
    folder: TempDir,
    names: Vec<PathBuf>,
    store: Option<Store>,
    jobs: u32,
}

impl Zeros {
    /// Makes `count` files of `length` bytes, which will be `split` at checkpoints or not.
    pub fn generate(count: usize, length: u64, split: bool) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let names: Vec<PathBuf> = (0..count).map(|it| it.to_string().into()).collect();
        for name in &names {
            let mut file = File::create_new(folder.path().join(name))?;
            file.set_len(length)?;
            io::copy(&mut file, &mut io::sink())?;
        }
        let store = split.then(|| Store::new(folder.path().join("checkpoints")));
        if let Some(store) = &store {
            // With a kernel that does nothing, every state is the initial one.
            let mut recorder = Recorder::default();
            ((0..length).step_by(SEGMENT)).for_each(|it| recorder.note(it, INITIAL_STATE));
            store.save(&recorder.finish(sha256::to_bytes(INITIAL_STATE), length))?;
        }
        Ok(Self {
            folder,
            names,
            store,
            jobs: count as u32 * length.div_ceil(SEGMENT as u64).max(1) as u32,
        })
    }

    /// Takes the files through a run on `threads`.
    pub fn overhead(&self, threads: NonZeroUsize) -> io::Result<Overhead> {
        let hasher = Hasher {
            cpu: Cpu::no_op(),
            jobs: threads,
            backend: Backend::Cpu,
            store: self.store.clone(),
        };
        let digest = sha256::to_bytes(INITIAL_STATE);
        let requests = self.names.iter().map(|name| Request {
            folder: self.folder.path(),
            name,
            size: None,
            digest: Some(Digest::Sha256(&digest)),
        });
        let requests: Vec<_> = requests.collect();
        let began = Instant::now();
        let (verdicts, work) = (hasher.verify(&requests, &|_| {})).map_err(io::Error::other)?;
        let overhead = Overhead {
            elapsed: began.elapsed() / self.jobs,
            serial: work.scheduling / self.jobs,
        };
        match verdicts.iter().all(|it| matches!(it, Verdict::Ok)) {
            true => Ok(overhead),
            false => Err(io::Error::other("a file of zeros did not pass")),
        }
    }
}
