//! Replaces the files of a pool that failed verification, several at a time.

mod attempt;
mod fill;
mod ranges;
mod reassembly;
mod resume;
mod slots;
pub(crate) mod snapshot;
mod transfer;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use gpusolve_archive::manifest::Entry;
use gpusolve_hasher::{Progress, Store, Verdict};

use crate::FailureKind::Wrong;
use crate::layout::without_dots;
use crate::pool::Pool;
use crate::{Address, Client, Failure, digest, threads};
pub use fill::request;
use slots::Slots;
use transfer::Transfer;

/// A listed file, and what verification made of it.
#[derive(Clone, Copy)]
pub struct Finding<'a> {
    /// The pool.
    pub pool: &'a Path,
    /// The file's path from there.
    pub name: &'a Path,
    /// What it should be.
    pub entry: &'a Entry,
    /// What it is.
    pub verdict: &'a Verdict,
}

/// How files are downloaded.
pub struct Downloader<'a> {
    /// The client that makes the requests.
    pub client: &'a Client,
    /// How many connections are open at once, for files or for the ranges of one.
    pub connections: NonZeroUsize,
    /// Where the checkpoints of new files are recorded, if anywhere.
    pub store: Option<&'a Store>,
    /// Told of the bytes to get, and of those got and hashed.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// Whether one file was downloaded, or why not. It is `None` for a file that was left alone.
pub type Repaired = Option<Result<(), Failure>>;

impl Downloader<'_> {
    /// Downloads the bad files, and gives one answer for each finding, in order. `sources` is
    /// called with a finding's position, and gives the file's addresses, or none to leave it alone.
    pub fn repair(
        &self,
        findings: &[Finding],
        sources: impl Fn(usize) -> Vec<Address>,
    ) -> Vec<Repaired> {
        self.replace(findings, sources, false)
    }

    /// As [`repair`](Self::repair). With `resumable`, a partial file stays for the next run even
    /// after an error of the disk, unless the disk is full.
    fn replace(
        &self,
        findings: &[Finding],
        sources: impl Fn(usize) -> Vec<Address>,
        resumable: bool,
    ) -> Vec<Repaired> {
        let path = |finding: &Finding| without_dots(&finding.pool.join(finding.name));
        let mut files: HashMap<PathBuf, Job> = HashMap::new();
        for (at, finding) in findings.iter().enumerate() {
            if !matches!(finding.verdict, Verdict::Ok)
                && let sources = sources(at)
                && !sources.is_empty()
            {
                let job = files.entry(path(finding)).or_insert_with(|| Job {
                    finding: *finding,
                    sources,
                    positions: Vec::new(),
                    bytes_after: 0,
                    result: OnceLock::new(),
                });
                job.positions.push(at);
            }
        }
        for finding in findings {
            // Two manifests disagree on this file, so a download for one would break it for the
            // other.
            if let Some(job) = files.get(&path(finding))
                && (matches!(finding.verdict, Verdict::Ok)
                    || finding.entry.contradicts(job.finding.entry))
            {
                let cause = "it is listed twice, with different contents";
                let _ = job.result.set(Err(Wrong.at(finding.name.display(), cause)));
            }
        }
        let mut jobs: Vec<Job> = files.into_values().collect();
        jobs.sort_by_key(|job| (Reverse(job.size()), job.positions[0]));
        let mut bytes_after = 0_u64;
        for job in jobs.iter_mut().rev() {
            (job.bytes_after, bytes_after) = (bytes_after, bytes_after.saturating_add(job.size()));
        }
        self.run(&jobs, resumable);

        let mut answers = vec![None; findings.len()];
        for job in jobs {
            // A finding with another kind of digest gets no answer, since the download was not
            // checked against that.
            let same = |&at: &usize| findings[at].entry.checksum == job.finding.entry.checksum;
            for at in job.positions.iter().copied().filter(same) {
                answers[at] = job.result.get().cloned();
            }
        }
        answers
    }

    fn run(&self, jobs: &[Job], resumable: bool) {
        let mut pools = HashMap::new();
        for job in jobs {
            (self.progress)(Progress::Queued(job.size()));
            (pools.entry(job.finding.pool)).or_insert_with(|| Pool::open(job.finding.pool));
        }
        let connections = self.connections.get();
        let slots = Slots::new(connections);
        let transfer = |job: &Job, progress: &(dyn Fn(u64) + Sync)| {
            let Finding {
                pool,
                name,
                entry,
                verdict,
            } = job.finding;
            let checksum = entry.checksum.as_ref();
            let transfer = Transfer {
                path: name,
                size: entry.size,
                checksum: checksum.ok_or_else(|| Wrong.at(name.display(), digest::NO_DIGEST))?,
                sources: &job.sources,
                damaged: match verdict {
                    Verdict::Corrupt { damaged } => damaged,
                    _ => &[],
                },
                pool: pools[pool].as_ref().map_err(Failure::clone)?,
                store: self.store,
                client: self.client,
                slots: &slots,
                connections,
                bytes_after: job.bytes_after,
                resumable,
                progress,
            };
            transfer.run()
        };
        // There are twice as many threads as connections, so that a connection goes to another file
        // while one is hashed, flushed or waiting for a retry.
        threads::for_each(jobs, connections.saturating_mul(2), |job| {
            let shown = AtomicU64::new(0);
            let progress = |length: u64| {
                let length = length.min(job.size());
                let before = shown.fetch_max(length, Ordering::Relaxed);
                (self.progress)(Progress::Hashed(length.saturating_sub(before)));
            };
            job.result.get_or_init(|| transfer(job, &progress));
            (self.progress)(Progress::Skipped(job.size() - shown.into_inner()));
        });
    }
}

/// One file to get, however many findings name it.
struct Job<'a> {
    finding: Finding<'a>,
    sources: Vec<Address>,
    positions: Vec<usize>,
    /// The total size of the jobs that start after it.
    bytes_after: u64,
    result: OnceLock<Result<(), Failure>>,
}

impl Job<'_> {
    fn size(&self) -> u64 {
        self.finding.entry.size.unwrap_or(0)
    }
}
