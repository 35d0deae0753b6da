//! Generated files, and what can be timed on them.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::accelerator::PART;
use crate::checkpoints::SEGMENT;
use crate::read::{Buffer, missing_pages};
use crate::system::{page_size, thread_time};
use crate::{Backend, Checkpoints, Cpu, Digest, Hasher, Request, Sha256Stream, Simulated, Store};
use crate::{Verdict, Work, threads};

const SMALL_FILE: usize = 32 << 10;

/// The kinds of work that differ in speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// One large file without checkpoints: a single serial stream.
    LargeFirst,
    /// The same file with checkpoints.
    LargeAgain,
    /// Many files of 32 KiB.
    Small,
}

impl Workload {
    /// Every workload.
    pub const ALL: [Self; 3] = [Self::LargeFirst, Self::LargeAgain, Self::Small];
}

/// One thread's CPU time for the large file.
#[derive(Clone, Copy, Debug)]
pub struct Feeding {
    /// The file's size.
    pub bytes: u64,
    /// The time to verify it on the GPU.
    pub feeding: Duration,
    /// The time only to read it, into as much ordinary memory as a GPU's first staging areas have.
    pub reading: Duration,
}

/// Files of random bytes in a temporary folder, which goes when this is dropped.
pub struct Sample {
    folder: TempDir,
    store: Store,
    /// The large file, then the small ones.
    files: Vec<(PathBuf, Checkpoints)>,
}

impl Sample {
    /// Writes one file of `large` mebibytes, and `small` mebibytes of small ones.
    pub fn generate(large: usize, small: usize) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let store = Store::new(folder.path().join("checkpoints"));
        let small = std::iter::repeat_n((SMALL_FILE, 1), (small << 20) / SMALL_FILE);
        let mut random = fastrand::Rng::with_seed(0);
        let mut files = Vec::new();
        for (size, chunks) in std::iter::once((1 << 20, large)).chain(small) {
            let name = PathBuf::from(files.len().to_string());
            let mut file = File::create(folder.path().join(&name))?;
            let (mut stream, mut chunk) = (Sha256Stream::new(), vec![0; size]);
            for _ in 0..chunks {
                random.fill(&mut chunk);
                file.write_all(&chunk)?;
                stream.update(&chunk);
            }
            let list = stream.finish();
            store.save(&list)?;
            files.push((name, list));
        }
        Ok(Self {
            folder,
            store,
            files,
        })
    }

    fn files(&self, workload: Workload) -> &[(PathBuf, Checkpoints)] {
        match workload {
            Workload::Small => &self.files[1..],
            _ => &self.files[..1],
        }
    }

    /// The size of a workload.
    pub fn bytes(&self, workload: Workload) -> u64 {
        (self.files(workload).iter().map(|(_, list)| list.length())).sum()
    }

    /// Verifies a workload with `hasher`, whose store is replaced, and returns how long it took.
    /// It is an error if a file fails, or if the CPU had to stand in for a GPU.
    pub fn time(&self, hasher: &mut Hasher, workload: Workload) -> io::Result<Duration> {
        self.warm()?;
        without_failure(self.verify(hasher, workload)?)
    }

    /// Verifies the large file with checkpoints under `auto`'s policy, on `cpu` and `adapter`.
    pub fn simulate(&self, cpu: &Cpu, adapter: Simulated) -> io::Result<(Duration, Work)> {
        let mut hasher = Hasher {
            cpu: cpu.clone(),
            backend: Backend::Simulated(adapter.with_known_links(&self.files[0].1).with_memory()),
            ..Hasher::default()
        };
        self.warm()?;
        self.verify(&mut hasher, Workload::LargeAgain)
    }

    fn verify(&self, hasher: &mut Hasher, workload: Workload) -> io::Result<(Duration, Work)> {
        hasher.store = (workload == Workload::LargeAgain).then(|| self.store.clone());
        let files = self.files(workload);
        let digests: Vec<_> = files.iter().map(|(_, list)| list.digest()).collect();
        let requests = files
            .iter()
            .zip(&digests)
            .map(|((name, _), digest)| Request {
                folder: self.folder.path(),
                name,
                size: None,
                digest: Some(Digest::Sha256(digest)),
            });
        let requests: Vec<_> = requests.collect();

        let began = Instant::now();
        let (verdicts, work) = (hasher.verify(&requests, &|_| {})).map_err(io::Error::other)?;
        let elapsed = began.elapsed();
        let passed = verdicts.iter().all(|it| matches!(it, Verdict::Ok));
        match passed && work.cpu_bytes + work.gpu_bytes == self.bytes(workload) {
            true => Ok((elapsed, work)),
            false => Err(io::Error::other(
                "a generated file did not verify at the first attempt",
            )),
        }
    }

    /// Brings back any pages of the large file that the kernel has evicted, since a run would not.
    fn warm(&self) -> io::Result<()> {
        let file = File::open(self.folder.path().join(&self.files[0].0))?;
        for gap in missing_pages(&file, file.metadata()?.len())? {
            for offset in gap.step_by(page_size() as usize) {
                file.read_exact_at(&mut [0], offset)?;
            }
        }
        Ok(())
    }

    /// The best of three times for one thread to feed the GPU of `backend`, and to read as much.
    pub fn feeding(&self, backend: Backend) -> io::Result<Feeding> {
        let mut hasher = Hasher {
            backend,
            jobs: NonZeroUsize::MIN,
            ..Hasher::default()
        };
        let mut buffer = Buffer::new(4 * PART);
        let (mut feeding, mut reading) = (Duration::MAX, Duration::MAX);
        for _ in 0..3 {
            self.warm()?;
            // A lone worker is the calling thread.
            let began = thread_time();
            without_failure(self.verify(&mut hasher, Workload::LargeAgain)?)?;
            let fed = thread_time();
            self.read(0, 1, &mut buffer)?;
            feeding = feeding.min(fed - began);
            reading = reading.min(thread_time() - fed);
        }
        Ok(Feeding {
            bytes: self.bytes(Workload::LargeAgain),
            feeding,
            reading,
        })
    }

    /// The best of three rates, in bytes a second, at which `threads` only read the large file into
    /// memory. No GPU can be fed faster.
    pub fn read_rate(&self, threads: usize) -> io::Result<f64> {
        let buffers = (0..threads).map(|_| std::sync::Mutex::new(Buffer::new(4 * PART)));
        let buffers: Vec<_> = buffers.collect();
        (0..3).try_fold(0.0, |best: f64, _| {
            let began = Instant::now();
            let read = |me: usize| self.read(me, threads, &mut buffers[me].lock().unwrap());
            let shares = threads::broadcast(threads, read);
            let bytes = shares.into_iter().sum::<io::Result<u64>>()?;
            Ok(best.max(bytes as f64 / began.elapsed().as_secs_f64()))
        })
    }

    /// Reads one of `shares` equal shares of the large file, going round `buffer`.
    fn read(&self, share: usize, shares: usize, buffer: &mut [u8]) -> io::Result<u64> {
        let file = File::open(self.folder.path().join(&self.files[0].0))?;
        let count = self.bytes(Workload::LargeAgain) as usize / SEGMENT / shares;
        let (windows, _) = buffer.as_chunks_mut::<SEGMENT>();
        for segment in share * count..(share + 1) * count {
            let at = segment % windows.len();
            file.read_exact_at(&mut windows[at], (segment * SEGMENT) as u64)?;
        }
        Ok((count * SEGMENT) as u64)
    }
}

fn without_failure((elapsed, work): (Duration, Work)) -> io::Result<Duration> {
    (work.gpu_failure).map_or(Ok(elapsed), |failure| Err(io::Error::other(failure)))
}
