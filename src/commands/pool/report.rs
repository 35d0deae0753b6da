//! What a run did to a pool, as text and as JSON.

use std::path::{Path, PathBuf};

use anyhow::bail;
use console::Style;
use gpusolve_mirror::{Failure, Published, Repaired, Wanted};
use serde_json::{Value, json};

use crate::output;
use crate::render::Page;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Downloaded,
    Present,
    Failed,
    /// In a dry run.
    Needed,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Downloaded => "downloaded",
            Self::Present => "present",
            Self::Failed => "failed",
            Self::Needed => "needed",
        }
    }
}

/// What a run did to a pool, or would do.
pub struct Report<'a> {
    pub(super) dry_run: bool,
    pub(super) prune: bool,
    pub(super) wanted: &'a [Wanted],
    /// What became of each of `wanted`. In a dry run, each missing file counts as downloaded.
    pub(super) answers: Vec<Repaired>,
    pub(super) pruned: Vec<(PathBuf, u64)>,
    pub(super) published: Option<Published>,
    pub(super) lost_signature: bool,
    pub(super) received: u64,
}

impl Report<'_> {
    fn statuses(&self) -> impl Iterator<Item = Status> {
        self.answers.iter().map(|answer| match answer {
            Some(Ok(())) if self.dry_run => Status::Needed,
            Some(Ok(())) => Status::Downloaded,
            None => Status::Present,
            Some(Err(_)) => Status::Failed,
        })
    }

    fn counts(&self) -> [(&'static str, usize); 3] {
        let first = if self.dry_run {
            Status::Needed
        } else {
            Status::Downloaded
        };
        let count = |own: Status| (own.name(), self.statuses().filter(|&it| it == own).count());
        [first, Status::Present, Status::Failed].map(count)
    }

    fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.answers
            .iter()
            .flatten()
            .filter_map(|it| it.as_ref().err())
    }

    /// The bytes of all the packages, and of those that the pool lacked.
    fn sizes(&self) -> [u64; 2] {
        [false, true].map(|only_lacking| {
            let pairs = self.wanted.iter().zip(&self.answers);
            let pairs = pairs.filter(|(_, answer)| !only_lacking || answer.is_some());
            pairs.map(|(it, _)| it.size()).fold(0, u64::saturating_add)
        })
    }

    /// The packages that `--prune` left, though this run does not need them.
    fn spared(&self) -> impl Iterator<Item = &Path> {
        self.published
            .iter()
            .flat_map(|it| &it.spared)
            .map(PathBuf::as_path)
    }

    /// Adds a line for each file that failed or was pruned, and under `verbose` for the others too.
    pub fn write_files(&self, page: &mut Page, verbose: bool) {
        for (wanted, status) in self.wanted.iter().zip(self.statuses()) {
            if verbose && status != Status::Failed {
                let path = wanted.file.path.to_string_lossy();
                page.status(status.name(), Style::new().green(), &path);
            }
        }
        for failure in self.failures() {
            page.status("failed", Style::new().red(), &failure.to_string());
        }
        let status = if self.dry_run {
            "would prune"
        } else {
            "pruned"
        };
        for (path, _) in &self.pruned {
            page.status(status, Style::new().yellow(), &path.to_string_lossy());
        }
        for path in self.spared() {
            let line = format!(
                "{}: gpusolve did not download it, or it has changed since",
                path.display()
            );
            page.status("kept", Style::new(), &line);
        }
    }

    pub fn write_summary(&self, page: &mut Page) {
        let packages = output::count(self.wanted.len(), "package");
        let counts = output::tally(self.counts());
        let [size, lacking] = self.sizes().map(output::size);
        let bytes = match self.dry_run {
            true => format!("They take {size}, of which {lacking} would be downloaded."),
            false => format!("Received {}.", output::size(self.received)),
        };
        page.line(0, &format!("{packages}: {counts}. {bytes}"));
        if self.prune && (self.dry_run || self.published.is_some()) {
            let verb = if self.dry_run {
                "Would prune"
            } else {
                "Pruned"
            };
            let size = output::size(self.pruned.iter().map(|(_, size)| size).sum());
            let count = output::count(self.pruned.len(), "package");
            page.line(0, &format!("{verb} {count}, {size}."));
        }
        if let Some(Published {
            listed, is_signed, ..
        }) = self.published
        {
            let signed = if is_signed { "signed" } else { "not signed" };
            let listed = output::count(listed, "package");
            page.line(0, &format!("The pool lists {listed}, and is {signed}."));
        }
    }

    pub fn json(&self) -> Value {
        let rows = self.wanted.iter().zip(&self.answers).zip(self.statuses());
        let files = rows.map(|((it, answer), status)| {
            let reason = answer.as_ref().and_then(|it| it.as_ref().err());
            json!({
                "path": it.file.path.to_string_lossy(),
                "name": it.name,
                "version": it.version,
                "arch": it.arch,
                "size": it.size(),
                "status": status.name(),
                "reason": reason.map(ToString::to_string),
            })
        });
        let [size, download_size] = self.sizes();
        json!({
            "files": Value::from_iter(files),
            "summary": Value::from_iter(self.counts()),
            "received": self.received,
            "size": size,
            "download_size": download_size,
            "pruned": Value::from_iter(self.pruned.iter().map(|it| it.0.to_string_lossy())),
            "kept": Value::from_iter(self.spared().map(Path::to_string_lossy)),
            "listed": self.published.as_ref().map(|it| it.listed),
            "signed": self.published.as_ref().map(|it| it.is_signed),
            "dry_run": self.dry_run,
        })
    }

    /// Whether the pool has every file. A failure that may not recur, such as a time-out, is an
    /// error instead.
    pub fn conclude(&self) -> anyhow::Result<bool> {
        if self.lost_signature {
            output::notice(
                "the pool has changed, so its signature was removed, and apt will refuse it until \
                 a run with --sign",
            );
        }
        if let Some(failure) = self.failures().find(|it| !it.kind.is_final()) {
            bail!("{failure}\nRun the same command again to go on from here.");
        }
        Ok(self.failures().next().is_none())
    }
}
