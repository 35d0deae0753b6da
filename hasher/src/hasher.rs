//! The entry points: verifying files against digests, and computing their digests.

use std::fs::File;
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};

use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::limits::{LimitError, Limits};
use crate::read::{Fault, Folder, Location};
use crate::schedule::{self, Caller, MAX_READERS, Outcome, Progress, Query, ReadMode, Resources};
use crate::store::Store;
use crate::threads;
use crate::verdict::{Digest, Hashed, Request, Verdict};
use crate::work::Work;

/// How many files, spread over the list, are looked up first to learn how long a lookup takes.
const SAMPLES: usize = 5;

/// A lookup that takes this long has waited for storage, which many threads can do at once.
const SLOW_LOOKUP: Duration = Duration::from_micros(50);

/// One thread is started for each this many quick lookups. With more files than this, their folder
/// is also opened once, so that its path is not resolved for each.
const MANY_FILES: usize = 256;

/// The settings for verifying and hashing files.
///
/// A run has two effects on the whole process. It raises the soft limit on open files to the hard
/// limit. It may also install a handler for `SIGBUS`, so that a mapped file that is cut short does
/// not kill the process; any other such signal goes on to the handler that was there before.
pub struct Hasher {
    /// The CPU kernels to use.
    pub cpu: Cpu,
    /// How many threads hash or feed the GPU, at most. Tight resource limits lower it.
    pub jobs: NonZeroUsize,
    /// Whether a GPU takes part.
    pub backend: Backend,
    /// Where checkpoints are read and recorded, if anywhere.
    pub store: Option<Store>,
}

impl Default for Hasher {
    fn default() -> Self {
        Self {
            cpu: Cpu::detect(),
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            backend: Backend::Auto,
            store: None,
        }
    }
}

impl Hasher {
    /// One verdict for each request, in order. A file is hashed once, however many name it.
    pub fn verify(
        &self,
        requests: &[Request<'_>],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(Vec<Verdict>, Work), LimitError> {
        // Nearly always one folder holds all the files, so only one is opened.
        let common = requests.get(MANY_FILES).and_then(|request| {
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let open = rustix::fs::open(request.folder, flags, Mode::empty()).ok()?;
            Some((request.folder.as_os_str(), open))
        });
        let examine = |index: usize| {
            let request = &requests[index];
            let mut location = request.location();
            if let Some((_, open)) = common
                .as_ref()
                .filter(|it| it.0 == request.folder.as_os_str())
            {
                location.folder = Folder::Open(open.as_fd());
            }
            let stamp = request.examine(location)?;
            Ok(Query {
                index,
                location,
                stamp,
                expected: request.digest,
                has_checkpoints: match (&self.store, request.digest) {
                    (Some(store), Some(Digest::Sha256(it))) => store.holds(it, stamp.length),
                    _ => false,
                },
            })
        };
        let judge = |query: &Query<'_>, outcome: &Outcome, mode| {
            let found = verdict(query.expected, outcome);
            // A file that was read in one call cannot be a mix of two versions. Any other is looked
            // up again, in case it changed during the run.
            if mode == ReadMode::AtOnce && matches!(found, Verdict::Ok) {
                return found;
            }
            let request = &requests[query.index];
            match request.examine(request.location()) {
                Ok(stamp) if stamp == query.stamp => found,
                Ok(_) => Fault::Changed.into(),
                Err(verdict) => verdict,
            }
        };
        self.run(requests.len(), examine, judge, progress)
    }

    /// The SHA-256 of each path, in order. Pipes, devices and files whose size says nothing, such
    /// as those in `/proc`, are read to their end one by one.
    pub fn hash(
        &self,
        paths: &[&Path],
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(Vec<Hashed>, Work), LimitError> {
        let examine = |index: usize| {
            let location = Location::of(paths[index]);
            let stamp = location.stamp().map_err(Err)?;
            Ok(Query {
                index,
                location,
                stamp,
                expected: None,
                has_checkpoints: false,
            })
        };
        let judge = |_: &Query<'_>, outcome: &Outcome, _| match outcome {
            Outcome::Sha256 { digest, .. } => Ok(*digest),
            Outcome::Sha512(_) => unreachable!("no SHA-512 was asked for"),
            Outcome::Failed(fault) => Err(fault.clone()),
        };
        let (mut digests, mut work) = self.run(paths.len(), examine, judge, progress)?;
        for (digest, path) in digests.iter_mut().zip(paths) {
            if let Err(Fault::NotRegular(_) | Fault::Changed) = digest {
                *digest = File::open(path)
                    .map_err(Fault::from)
                    .and_then(|it| work.hash_stream(it));
            }
        }
        Ok((digests, work))
    }

    /// Returns one answer for each of `count` files. `examine` either gives the answer without
    /// hashing, as for a missing file, or asks for the file to be hashed, after which `judge` gives
    /// it.
    fn run<'a, T: Send + Sync>(
        &self,
        count: usize,
        examine: impl Fn(usize) -> Result<Query<'a>, T> + Sync,
        judge: impl Fn(&Query<'_>, &Outcome, ReadMode) -> T + Sync,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(Vec<T>, Work), LimitError> {
        let mut limits = Limits::measure()?;
        let answers: Vec<OnceLock<T>> = (0..count).map(|_| OnceLock::new()).collect();
        let answer = |index: usize, value| assert!(answers[index].set(value).is_ok());

        let threads = self.examiners(count, |index| drop(examine(index)));
        let queries = threads::filter_map(threads.min(limits.threads), count, |index| {
            examine(index).map_err(|value| answer(index, value)).ok()
        });
        let resources = Resources {
            cpu: &self.cpu,
            jobs: self.jobs.get(),
            gpu: self.backend.gpu_source(&mut limits),
            limits,
        };
        let caller = Caller {
            store: self.store.as_ref(),
            finish: &|query, outcome, mode| {
                answer(query.index, judge(query, outcome, mode));
            },
            progress,
        };
        let work = schedule::run(queries, resources, caller);
        let answers = answers
            .into_iter()
            .map(|answer| answer.into_inner().expect("every file has an answer"));
        Ok((answers.collect(), work))
    }

    /// How many threads should `examine` the `count` files.
    fn examiners(&self, count: usize, examine: impl Fn(usize)) -> usize {
        let is_slow = |sample: &usize| {
            let began = Instant::now();
            examine(sample * count / SAMPLES);
            began.elapsed() > SLOW_LOOKUP
        };
        match count > SAMPLES && (0..SAMPLES).filter(is_slow).count() > SAMPLES / 2 {
            true => self.jobs.get().max(MAX_READERS),
            false => self.jobs.get().min(1 + count / MANY_FILES),
        }
    }
}

/// Compares what hashing found with the `expected` digest.
fn verdict(expected: Option<Digest<'_>>, outcome: &Outcome) -> Verdict {
    let (found, damaged) = match outcome {
        Outcome::Failed(fault) => return fault.clone().into(),
        Outcome::Sha512(digest) => (Digest::Sha512(digest), None),
        Outcome::Sha256 { digest, damage } => {
            let damage = damage
                .as_ref()
                .filter(|it| Some(Digest::Sha256(&it.against)) == expected);
            (Digest::Sha256(digest), damage.map(|it| it.ranges.clone()))
        }
    };
    match Some(found) == expected {
        true => Verdict::Ok,
        false => Verdict::Corrupt {
            damaged: damaged.unwrap_or_default(),
        },
    }
}
