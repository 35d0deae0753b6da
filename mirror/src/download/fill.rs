//! Gives a folder the files of packages: verifies what it has, and downloads the rest.

use std::path::Path;

use gpusolve_archive::manifest::{Checksum, Entry};
use gpusolve_archive::{Error, Result};
use gpusolve_hasher::{Digest, Hasher, Request, Verdict};

use super::{Downloader, Finding, Repaired, snapshot};
use crate::FailureKind::{Absent, Local, Wrong};
use crate::Wanted;

/// The request that has a hasher verify `entry`, whose file is at `name` in `pool`.
pub fn request<'a>(pool: &'a Path, name: &'a Path, entry: &'a Entry) -> Request<'a> {
    Request {
        folder: pool,
        name,
        size: entry.size,
        digest: entry.checksum.as_ref().map(|checksum| match checksum {
            Checksum::Sha256(digest) => Digest::Sha256(digest),
            Checksum::Sha512(digest) => Digest::Sha512(digest),
        }),
    }
}

impl Downloader<'_> {
    /// Puts each file at its path in `folder`, which is made if need be, and writes no index. There
    /// is one answer for each: `None` where the folder had it already.
    pub fn fill(&self, folder: &Path, wanted: &[Wanted], hasher: &Hasher) -> Result<Vec<Repaired>> {
        std::fs::create_dir_all(folder).map_err(Error::at(folder))?;
        let verdicts = self.examine(folder, wanted.iter().map(|it| &it.file), hasher)?;
        Ok(self.download(folder, wanted, &verdicts))
    }

    /// Verifies each of `files` in `folder`.
    pub(crate) fn examine<'e>(
        &self,
        folder: &'e Path,
        files: impl Iterator<Item = &'e Entry>,
        hasher: &Hasher,
    ) -> Result<Vec<Verdict>> {
        let requests = Vec::from_iter(files.map(|file| request(folder, &file.path, file)));
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let verdicts = hasher.verify(&requests, self.progress);
        Ok(verdicts.map_err(Error::at(folder))?.0)
    }

    /// Downloads each file whose verdict is not good. One that its sources no longer have is looked
    /// for in its distribution's snapshots.
    pub(crate) fn download(
        &self,
        folder: &Path,
        wanted: &[Wanted],
        verdicts: &[Verdict],
    ) -> Vec<Repaired> {
        let findings = wanted.iter().zip(verdicts).map(|(it, verdict)| Finding {
            pool: folder,
            name: &it.file.path,
            entry: &it.file,
            verdict,
        });
        let findings: Vec<_> = findings.collect();
        let mut answers = self.replace(&findings, |at| wanted[at].sources.clone(), true);
        for ((answer, verdict), package) in answers.iter_mut().zip(verdicts).zip(wanted) {
            if answer.is_none() && !matches!(verdict, Verdict::Ok) {
                let why = package.unusable.iter().map(|it| format!(" ({it})"));
                let why = String::from_iter(why);
                let cause = format!("no repository can be asked for it{why}; name one with --from");
                *answer = Some(Err(Absent.at(&package.name, cause)));
            }
        }
        // Snapshots are not asked after wrong bytes, which the user should hear of, nor after a
        // fault of the disk, which another source would not cure.
        let is_gone =
            |at: usize| matches!(&answers[at], Some(Err(it)) if !matches!(it.kind, Wrong | Local));
        let elsewhere = |at| match is_gone(at) {
            true => snapshot::addresses(&wanted[at], self.client),
            false => Vec::new(),
        };
        let recovered = self.replace(&findings, elsewhere, true);
        for (answer, recovered) in answers.iter_mut().zip(recovered) {
            if let Some(Ok(())) = recovered {
                *answer = recovered;
            }
        }
        answers
    }
}
