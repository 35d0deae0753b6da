//! The result of a verification, as text and as JSON.

use std::path::PathBuf;

use console::Style;
use gpusolve_hasher::{Request, Verdict};
use gpusolve_mirror::Repaired;
use serde::{Serialize, Serializer};

use super::listing::Listing;
use super::notes;
use super::row::{Row, Status};
use crate::hashing::Account;
use crate::output::{self, thousands};
use crate::render::Page;

pub struct Report<'a> {
    pub listings: &'a [Listing],
    /// One request and one verdict for each entry of the listings, in order.
    pub requests: &'a [Request<'a>],
    pub verdicts: &'a [Verdict],
    /// Under `--repair`, what was done about each entry. It is empty otherwise.
    pub repairs: &'a [Repaired],
    /// The bytes that `--repair` downloaded.
    pub received: Option<u64>,
    pub orphans: Option<&'a [PathBuf]>,
    pub ignore_missing: bool,
}

impl<'a> Report<'a> {
    fn statuses(&self) -> impl Iterator<Item = Status> {
        self.verdicts.iter().map(Status::of)
    }

    fn count(&self, wanted: Status) -> usize {
        self.statuses().filter(|&status| status == wanted).count()
    }

    fn ignores(&self, status: Status) -> bool {
        status == Status::Missing && self.ignore_missing
    }

    /// Whether no file was checked, apart from a release's indexes.
    pub fn found_nothing(&self) -> bool {
        // Good indexes over an empty pool are not a pass.
        let is_index = Listing::entries(self.listings).map(|(it, at, _)| at < it.indexes());
        (self.statuses().zip(is_index)).all(|(status, is_index)| is_index || self.ignores(status))
    }

    /// Whether a file is missing or damaged, which a download would mend.
    pub fn has_damage(&self) -> bool {
        self.statuses().any(|status| match status {
            Status::Corrupt | Status::WrongSize => true,
            Status::Missing => !self.ignore_missing,
            Status::Ok | Status::Unreadable | Status::Unverifiable => false,
        })
    }

    pub fn passed(&self) -> bool {
        let acceptable = |status| status == Status::Ok || self.ignores(status);
        self.listings.iter().all(Listing::is_sound)
            && !self.found_nothing()
            && self.statuses().all(acceptable)
    }

    fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        let repairs = self.repairs.iter().chain(std::iter::repeat(&None));
        let findings = self.requests.iter().zip(self.verdicts).zip(repairs);
        let rows = Listing::entries(self.listings).zip(findings);
        rows.map(|((listing, at, entry), ((request, verdict), repair))| Row {
            repaired: repair.as_ref().map(Result::is_ok),
            repair_error: repair
                .as_ref()
                .and_then(|it| Some(it.as_ref().err()?.to_string())),
            path: entry.path.to_string_lossy(),
            status: Status::of(verdict),
            found_as: (*request.name != *entry.path).then(|| request.name.to_string_lossy()),
            reason: match verdict {
                Verdict::WrongSize { .. } | Verdict::Corrupt { .. } if at < listing.indexes() => {
                    Some(format!("it does not match {}", listing.name))
                }
                Verdict::WrongSize { actual } => (entry.size)
                    .map(|size| format!("{} bytes, not {}", thousands(*actual), thousands(size))),
                Verdict::Unreadable(fault) => Some(fault.to_string()),
                Verdict::Unverifiable => {
                    Some("the manifest gives neither SHA-256 nor SHA-512".into())
                }
                Verdict::Ok | Verdict::Corrupt { .. } | Verdict::Missing => None,
            },
            damaged: match verdict {
                Verdict::Corrupt { damaged } => {
                    Some(damaged.iter().map(|it| [it.start, it.end]).collect())
                }
                _ => None,
            },
        })
    }

    pub fn text(&self, verbose: bool, account: Option<String>) -> Page {
        let shown = |row: &Row<'_>| {
            (verbose || row.status != Status::Ok || row.repaired.is_some())
                && !self.ignores(row.status)
        };
        let mut page = Page::new();
        self.rows()
            .filter(shown)
            .for_each(|row| row.write(&mut page));
        self.listings
            .iter()
            .for_each(|it| notes::faults(&mut page, it));
        for orphan in self.orphans.unwrap_or_default() {
            page.status("orphan", Style::new().yellow(), &orphan.to_string_lossy());
        }
        page.gap();
        let mut lines: Vec<_> = self.listings.iter().flat_map(notes::sentences).collect();
        let counts = Status::ALL.map(|status| match self.ignores(status) {
            true => (format!("{} (ignored)", status.name()), self.count(status)),
            false => (status.name().into(), self.count(status)),
        });
        let total = output::count(self.verdicts.len(), "file");
        lines.push(format!("{total}: {}.", output::tally(counts)));
        lines.extend(
            self.orphans
                .map(|it| output::count(it.len(), "orphan") + "."),
        );
        if let Some(received) = self.received {
            let repaired = self.repairs.iter().flatten().flatten().count();
            let (repaired, received) = (output::count(repaired, "file"), output::size(received));
            lines.push(format!("Repaired {repaired}, downloading {received}."));
        }
        lines
            .iter()
            .chain(&account)
            .flat_map(|text| text.lines())
            .for_each(|line| page.line(0, line));
        page
    }

    pub fn json(&self, account: Account<'a>) -> impl Serialize {
        /// Rows are made as they are written, since there can be half a million.
        struct Rows<'r, 'a>(&'r Report<'a>);
        impl Serialize for Rows<'_, '_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.0.rows())
            }
        }
        #[derive(Serialize)]
        struct Document<'r, 'a> {
            files: Rows<'r, 'a>,
            summary: serde_json::Value,
            #[serde(flatten)]
            account: Account<'a>,
            manifests: serde_json::Value,
            #[serde(skip_serializing_if = "Option::is_none")]
            orphans: Option<serde_json::Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            received: Option<u64>,
        }
        Document {
            files: Rows(self),
            summary: Status::ALL
                .map(|status| (status.name(), self.count(status)))
                .into_iter()
                .collect(),
            account,
            manifests: self.listings.iter().map(notes::json).collect(),
            orphans: self.orphans.map(notes::paths),
            received: self.received,
        }
    }
}
