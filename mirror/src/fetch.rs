//! Fills a pool, and publishes it as a repository that apt can install from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gpusolve_archive::manifest::Checksum;
use gpusolve_archive::{Error, Result};
use gpusolve_hasher::{Hasher, Store, Verdict};

use crate::layout::without_dots;
use crate::pool::publish::{is_signed, publish};
use crate::pool::{Catalogue, Listed, Others, Pool, Records, prune, sign};
use crate::{Downloader, Repaired, Wanted, checkpoints};

/// A job that adds packages to a pool, beside those that it has already.
pub struct Fetch<'a> {
    /// The packages, as [`distinct`](crate::distinct) leaves them.
    pub wanted: &'a [Wanted],
    /// The pool, which need not exist yet.
    pub pool: &'a Path,
    /// The key that `gpg` signs the release with.
    pub sign: Option<&'a str>,
    /// Whether to delete the other packages that gpusolve put in the pool.
    pub prune: bool,
}

/// What a [`Fetch`] did.
pub struct Fetched {
    /// One answer for each package: `None` where the pool had it already.
    pub answers: Vec<Repaired>,
    /// The pool's new state. It is `None` if a download failed; the index then gains no package,
    /// and nothing is pruned.
    pub published: Option<Published>,
    /// The packages whose entries had changed since the pool's last release, and were set back.
    pub restored: Vec<PathBuf>,
    /// Whether its signature was deleted, since it was for an older release.
    pub lost_signature: bool,
}

/// A pool, after its index was written.
pub struct Published {
    /// How many packages the index has.
    pub listed: usize,
    /// Whether its release is signed.
    pub is_signed: bool,
    /// The files that were deleted, and their sizes.
    pub pruned: Vec<(PathBuf, u64)>,
    /// The packages that pruning left, because gpusolve did not put them there as they are.
    pub spared: BTreeSet<PathBuf>,
}

/// What a [`Fetch`] would do, judging by the sizes of files alone.
pub struct Preview {
    /// For each package, whether the pool has it.
    pub present: Vec<bool>,
    /// The files that would be deleted, and their sizes.
    pub pruned: Vec<(PathBuf, u64)>,
}

/// What a pool's records said of a file that is about to be replaced.
struct Withdrawn {
    /// The position of the wanted package that replaces it.
    position: usize,
    listed: Listed,
    download: Option<Listed>,
}

impl Fetch<'_> {
    /// Downloads the packages, and writes the pool's index. Only one run changes a pool at a time,
    /// and `waiting` is called if this one has to wait. The pool's checkpoints come from the
    /// downloader's store, so the hasher should use the same store.
    pub fn run(
        &self,
        hasher: &Hasher,
        downloader: &Downloader,
        waiting: &dyn Fn(),
    ) -> Result<Fetched> {
        // A key that cannot sign is better found before the downloads than after.
        self.sign
            .map(|key| sign::clearsign(key, b"\n"))
            .transpose()?;
        std::fs::create_dir_all(self.pool).map_err(Error::at(self.pool))?;
        let pool = Pool::open(self.pool)?;
        let _lock = pool.lock_index(waiting)?;
        let (mut records, was_signed) = (Records::read(&pool)?, is_signed(&pool));
        let restored = records
            .undo_changes(|files| downloader.examine(self.pool, files.iter().copied(), hasher))?;

        let files = self.wanted.iter().map(|it| &it.file);
        let verdicts = downloader.examine(self.pool, files, hasher)?;
        let withdrawn = self.withdraw_conflicts(&pool, &mut records, &verdicts)?;
        let lacking = self.wanted.iter().zip(&verdicts);
        let lacking = lacking.filter(|(_, verdict)| !matches!(verdict, Verdict::Ok));
        let claims = lacking.map(|(it, _)| (without_dots(&it.file.path), it.into()));
        records.downloads.extend(claims);
        records.save_downloads(&pool)?;

        let answers = downloader.download(self.pool, self.wanted, &verdicts);
        let complete = answers.iter().flatten().all(Result::is_ok);
        let published = match complete {
            true => Some(self.finish(&pool, records, hasher, downloader)?),
            false => self
                .restore(&pool, records, withdrawn, &answers)
                .map(|()| None)?,
        };
        Ok(Fetched {
            answers,
            restored: if complete { restored } else { Vec::new() },
            published,
            lost_signature: was_signed && !is_signed(&pool),
        })
    }

    /// Says what [`run`](Self::run) would do. It changes nothing, and hashes nothing.
    pub fn preview(&self) -> Result<Preview> {
        let size = |path: &Path| Some(self.pool.join(path).metadata().ok()?.len());
        let present = self
            .wanted
            .iter()
            .map(|it| size(&it.file.path) == it.file.size);
        let mut pruned = Vec::new();
        if self.prune && self.pool.exists() {
            let (pool, own) = (Pool::open(self.pool)?, self.catalogue(&Catalogue::new()));
            let downloads = Records::read(&pool)?.downloads.into_keys();
            let others = downloads.filter(|it| !own.contains_key(it)).collect();
            let others = prune::unneeded(&pool, others, &own).into_iter();
            pruned.extend(others.filter_map(|it| size(&it).map(|size| (it, size))));
        }
        let present = present.collect();
        Ok(Preview { present, pruned })
    }

    /// The wanted packages, with the stanzas of the `old` index where those say more.
    fn catalogue(&self, old: &Catalogue) -> Catalogue {
        let listed = |wanted: &Wanted| {
            let path = without_dots(&wanted.file.path);
            let old = old.get(&path).filter(|it| wanted.is_summary_of(&it.stanza));
            (path, old.cloned().unwrap_or_else(|| wanted.into()))
        };
        self.wanted.iter().map(listed).collect()
    }

    /// Deals with each wanted path where the pool's index lists other bytes, which another lock may
    /// need. Without pruning that is an error. With it, an index without those paths is published
    /// before the files are replaced.
    fn withdraw_conflicts(
        &self,
        pool: &Pool,
        Records {
            index, downloads, ..
        }: &mut Records,
        verdicts: &[Verdict],
    ) -> Result<Vec<Withdrawn>> {
        let mut withdrawn = Vec::new();
        for (position, (wanted, verdict)) in self.wanted.iter().zip(verdicts).enumerate() {
            let path = without_dots(&wanted.file.path);
            let differs = |old: &Listed| old.file.contradicts(&wanted.file);
            if matches!(verdict, Verdict::Ok | Verdict::Missing)
                || !index.get(&path).is_some_and(differs)
            {
                continue;
            }
            if !self.prune {
                let cause = "the pool lists other bytes at this path, which another lock may \
                             need; --prune replaces them, and so does deleting the file";
                return Err(Error::new(self.pool.join(path).display(), cause));
            }
            withdrawn.extend(index.remove(&path).map(|listed| Withdrawn {
                position,
                listed,
                download: downloads.get(&path).cloned(),
            }));
        }
        if !withdrawn.is_empty() {
            publish(pool, index, self.sign, true)?;
        }
        Ok(withdrawn)
    }

    /// Lists again each withdrawn package whose file is still there, since its replacement failed.
    fn restore(
        &self,
        pool: &Pool,
        mut records: Records,
        mut withdrawn: Vec<Withdrawn>,
        answers: &[Repaired],
    ) -> Result<()> {
        withdrawn.retain(|it| matches!(answers[it.position], Some(Err(_))));
        if withdrawn.is_empty() {
            return Ok(());
        }
        for Withdrawn {
            listed, download, ..
        } in withdrawn
        {
            let path = without_dots(&listed.file.path);
            records.downloads.remove(&path);
            records
                .downloads
                .extend(download.map(|it| (path.clone(), it)));
            records.index.insert(path, listed);
        }
        records.save_downloads(pool)?;
        publish(pool, &records.index, self.sign, false)
    }

    /// Publishes the new index, whose files are now all in place. Only then are the files deleted
    /// that it no longer names.
    fn finish(
        &self,
        pool: &Pool,
        mut records: Records,
        hasher: &Hasher,
        downloader: &Downloader,
    ) -> Result<Published> {
        let mut index = self.catalogue(&records.index);
        let examine = |files: &[&_]| downloader.examine(self.pool, files.iter().copied(), hasher);
        let Others {
            listed,
            to_delete,
            spared,
        } = Others::of(pool, &records, &index, self.prune, examine)?;
        index.extend(listed);

        self.publish_checkpoints(pool, downloader.store)?;
        let withdraw =
            !to_delete.is_empty() || records.index.keys().any(|it| !index.contains_key(it));
        publish(pool, &index, self.sign, withdraw)?;
        let mut pruned = Vec::new();
        if self.prune {
            for path in prune::unneeded(pool, to_delete, &index) {
                pool.remove(&path)?;
                let size = records.downloads[&path].file.size.unwrap_or(0);
                pruned.push((path, size));
            }
            let gone = records.downloads.extract_if(.., |path, _| !pool.has(path));
            gone.for_each(|(path, _)| prune::remove_empty_folders(pool, &path));
            prune::sweep(pool, &index)?;
            records.save_downloads(pool)?;
        }
        Ok(Published {
            listed: index.len(),
            is_signed: is_signed(pool),
            pruned,
            spared,
        })
    }

    /// Copies each large file's checkpoints from `store` into the pool. The file has just passed
    /// verification, so they are the right ones.
    fn publish_checkpoints(&self, pool: &Pool, store: Option<&Store>) -> Result<()> {
        for wanted in self.wanted.iter().filter(|it| Store::suits(it.size())) {
            if let Some(Checksum::Sha256(digest)) = &wanted.file.checksum
                && let Some(list) = store.and_then(|it| it.load(digest, wanted.size()))
            {
                pool.update(&checkpoints::path(digest), &list.encode())?;
            }
        }
        Ok(())
    }
}
