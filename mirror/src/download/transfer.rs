//! Brings one file into a pool: by patching the damaged one, by resuming, or from the start.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use gpusolve_archive::manifest::Checksum;
use gpusolve_hasher::{Checkpoints, Store};

use super::attempt::{Attempt, HTML, Strategy};
use super::ranges::Ranges;
use super::reassembly::Reassembly;
use super::resume::{self, MIN_PROGRESS};
use super::slots::Slots;
use crate::FailureKind::{Absent, Local, Refused, Wrong};
use crate::pool::{Partial, Pool};
use crate::{Address, Client, Failure, checkpoints};

/// A file that a pool lacks, or holds damaged, and the means to get it.
pub(super) struct Transfer<'a> {
    pub path: &'a Path,
    pub size: Option<u64>,
    pub checksum: &'a Checksum,
    /// The file's addresses, to be tried in order.
    pub sources: &'a [Address],
    /// Where the pool's file is known to be damaged.
    pub damaged: &'a [Range<u64>],
    pub pool: &'a Pool,
    pub store: Option<&'a Store>,
    pub client: &'a Client,
    pub slots: &'a Slots,
    pub connections: usize,
    /// The total size of the files that start after this one.
    pub bytes_after: u64,
    /// Whether the partial file stays for the next run after an error of the disk.
    pub resumable: bool,
    /// Told how many bytes of the file there are so far.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl Transfer<'_> {
    /// Downloads the file. Whatever happens, its final name holds either what it did before or the
    /// verified file.
    pub fn run(&self) -> Result<(), Failure> {
        let fault = |cause| self.pool.fault(self.path, cause);
        let partial = self.pool.partial(self.path).map_err(fault)?;
        let result = self.fill(&partial);
        if result.is_err() && partial.file.metadata().is_ok_and(|it| it.len() == 0) {
            partial.discard();
        }
        result.and_then(|()| partial.commit().map_err(fault))
    }

    fn fill(&self, partial: &Partial) -> Result<(), Failure> {
        let size = match self.size {
            Some(size) => size,
            None => self.first_that_works(|source| self.ask_size(source))?,
        };
        let disk_failure = |cause: io::Error| {
            // On a full disk, the partial file is deleted to leave room for others.
            let is_full = matches!(
                cause.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded
            );
            if is_full || !self.resumable {
                partial.discard();
            }
            self.pool.fault(self.path, cause)
        };
        let (missing, copied) = self.choose_start(partial, size).map_err(disk_failure)?;
        let before = missing.bytes();
        let reassembly =
            Reassembly::new(&partial.file, size, self.checksum, missing, self.progress);
        if before == size {
            reassembly.clear().map_err(disk_failure)?;
        }
        let result =
            self.first_that_works(|source| self.download(&reassembly, source, &disk_failure));
        if result.is_err() && copied && reassembly.missing().bytes() == before {
            partial.discard();
        }
        result
    }

    /// Calls `try_once` for each source until one succeeds. The failure is the last one, except that
    /// "no such file" does not replace an earlier cause, which says more.
    fn first_that_works<T>(
        &self,
        try_once: impl Fn(&Address) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut failure = None;
        for source in self.sources {
            match try_once(source) {
                Err(next) if next.kind == Absent && failure.is_some() => {}
                Err(next) if next.kind != Local => failure = Some(next),
                result => return result,
            }
        }
        Err(failure.expect("a wanted file has a source"))
    }

    fn ask_size(&self, source: &Address) -> Result<u64, Failure> {
        let _slot = self.slots.take();
        let cause = "neither the manifest nor the server gives the file's size";
        (self.client.size(source)?).ok_or_else(|| Refused.at(source, cause))
    }

    /// Chooses what to resume from: the partial file of an earlier run, or a copy of the pool's bad
    /// file if that lacks less. Returns the ranges that are then missing, and whether it made that
    /// copy.
    fn choose_start(&self, partial: &Partial, size: u64) -> io::Result<(Ranges, bool)> {
        let is_worthwhile = |file: &File| file.metadata().is_ok_and(|it| it.len() >= MIN_PROGRESS);
        let old = self.pool.read(self.path).ok().filter(is_worthwhile);
        let list = self.checkpoints(size, old.is_some());
        let lacking = resume::lacking_in_partial(&partial.file, size, list.as_ref())?;
        if let Some(old) = old
            && let Some(damaged) = resume::lacking_in_old(&old, size, self.damaged, list.as_ref())
            && damaged.bytes() + MIN_PROGRESS <= lacking.bytes()
        {
            // On a failing disk, the old file may be unreadable while a new one can still be
            // written.
            return Ok(match resume::copy(&old, &partial.file, size) {
                Ok(()) => (damaged, true),
                Err(_) => (Ranges::one(0..size), false),
            });
        }
        Ok((lacking, false))
    }

    /// The file's checkpoints: from the store, or failing that from a source if `ask` is set.
    fn checkpoints(&self, size: u64, ask: bool) -> Option<Checkpoints> {
        let Checksum::Sha256(digest) = self.checksum else {
            return None;
        };
        let published = |source: &Address| {
            let (root, _slot) = (source.without(self.path)?, self.slots.take());
            checkpoints::download(self.client, &root, digest, size)
        };
        let stored = self.store.and_then(|store| store.load(digest, size));
        stored.or_else(|| self.sources.iter().filter(|_| ask).find_map(published))
    }

    /// Completes the file from `source`, and checks it. If it is wrong and came in pieces, the
    /// source gets one more chance, to send the whole file in one answer.
    fn download(
        &self,
        reassembly: &Reassembly,
        source: &Address,
        disk_failure: &(dyn Fn(io::Error) -> Failure + Sync),
    ) -> Result<(), Failure> {
        let mut strategy = Strategy {
            connections: self.connections,
            // Pieces cost requests, so a file is split only if the files after it are too small to
            // keep the other connections busy until it is done.
            split: reassembly.size.saturating_mul(self.connections as u64 - 1) > self.bytes_after,
            is_from_pieces: reassembly.missing().bytes() < reassembly.size,
        };
        let mut may_start_over = true;
        loop {
            let result = self.complete(reassembly, source, disk_failure, &mut strategy);
            let result = result.and_then(|()| reassembly.check(self.store).map_err(disk_failure));
            let failure = match result {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(_)) if reassembly.looks_like_html() => Wrong.at(source, HTML),
                Ok(Err(cause)) => Wrong.at(source, format_args!("wrong bytes: {cause}")),
                Err(failure) if failure.kind == Wrong => failure,
                Err(failure) => return Err(failure),
            };
            reassembly.clear().map_err(disk_failure)?;
            if !std::mem::take(&mut strategy.is_from_pieces) || !std::mem::take(&mut may_start_over)
            {
                return Err(failure);
            }
            strategy.split = false;
        }
    }

    /// Makes attempts until nothing is missing, or the retries are used up.
    fn complete(
        &self,
        reassembly: &Reassembly,
        source: &Address,
        disk_failure: &(dyn Fn(io::Error) -> Failure + Sync),
        strategy: &mut Strategy,
    ) -> Result<(), Failure> {
        let attempt = Attempt {
            client: self.client,
            slots: self.slots,
            source,
            reassembly,
            disk_failure,
            queue: Default::default(),
        };
        let missing = || reassembly.missing().bytes();
        // An attempt that makes progress uses up no retry. It must get further than every earlier
        // one, so that a server which keeps starting over cannot hold us for ever.
        let mut least = missing();
        let mut try_once = || match attempt.run(strategy) {
            Err(failure) if failure.kind.is_transient() && missing() + MIN_PROGRESS <= least => {
                least = missing();
                Ok(())
            }
            result => result,
        };
        while missing() > 0 {
            self.client.retry(source, &mut try_once)?;
        }
        Ok(())
    }
}
