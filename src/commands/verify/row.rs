//! The verdict on one file, as a line of text and as JSON.

use std::borrow::Cow;

use console::Style;
use gpusolve_hasher::Verdict;
use serde::{Serialize, Serializer};

use crate::output;
use crate::render::Page;

/// The most damaged ranges of one file that the text shows. The JSON has all of them.
const RANGES_SHOWN: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ok,
    Corrupt,
    WrongSize,
    Missing,
    Unreadable,
    Unverifiable,
}

impl Status {
    pub const ALL: [Self; 6] = [
        Self::Ok,
        Self::Corrupt,
        Self::WrongSize,
        Self::Missing,
        Self::Unreadable,
        Self::Unverifiable,
    ];

    pub fn of(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Ok => Self::Ok,
            Verdict::Corrupt { .. } => Self::Corrupt,
            Verdict::WrongSize { .. } => Self::WrongSize,
            Verdict::Missing => Self::Missing,
            Verdict::Unreadable(_) => Self::Unreadable,
            Verdict::Unverifiable => Self::Unverifiable,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Corrupt => "corrupt",
            Self::WrongSize => "wrong-size",
            Self::Missing => "missing",
            Self::Unreadable => "unreadable",
            Self::Unverifiable => "unverifiable",
        }
    }
}

/// One listed file.
#[derive(Serialize)]
pub struct Row<'a> {
    pub path: Cow<'a, str>,
    #[serde(serialize_with = "status_name")]
    pub status: Status,
    /// Where it was found, if not at `path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found_as: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damaged: Option<Vec<[u64; 2]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repaired: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair_error: Option<String>,
}

fn status_name<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.name())
}

impl Row<'_> {
    pub fn write(&self, page: &mut Page) {
        let mut line = self.path.to_string();
        line.extend(
            self.found_as
                .iter()
                .map(|name| format!(" (found as {name})")),
        );
        line.extend(self.reason.iter().map(|reason| format!(": {reason}")));
        let damaged = self.damaged.as_deref().unwrap_or_default();
        for (index, [start, end]) in damaged.iter().take(RANGES_SHOWN).enumerate() {
            let lead = if index == 0 {
                ": damaged in bytes"
            } else {
                ","
            };
            line += &format!("{lead} {start}..{end}");
        }
        if damaged.len() > RANGES_SHOWN {
            line += &format!(
                " and {}",
                output::count(damaged.len() - RANGES_SHOWN, "more range")
            );
        }
        line.extend(
            self.repair_error
                .iter()
                .map(|it| format!("; not repaired: {it}")),
        );
        let (status, style) = match (self.repaired, self.status) {
            (Some(true), _) => ("repaired", Style::new().green()),
            (_, Status::Ok) => (self.status.name(), Style::new().green()),
            _ => (self.status.name(), Style::new().red()),
        };
        page.status(status, style, &line);
    }
}
