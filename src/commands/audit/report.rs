//! The audit of one system, and what it could not check.

use std::collections::BTreeSet;

use gpusolve_archive::apt::System;
use serde_json::{Value, json};

use crate::output::count;
use crate::render::Page;
use crate::render::findings::Described;
use crate::wording::list;

pub(super) struct Report {
    /// How many packages are installed.
    pub(super) installed: usize,
    pub(super) findings: Vec<Described>,
    pub(super) unchecked: BTreeSet<Unchecked>,
}

/// A check that the input was not enough for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unchecked {
    /// Dependencies, since the input is a pasted list.
    Relations,
    /// The next upgrade, since the input is a pasted list.
    UpgradeOfList,
    /// The next upgrade, since there is no index.
    Upgrade,
    /// A part of the next upgrade, since some sources have no list.
    UpgradeFromSome,
    /// The packages that are not in the input, since that is an excerpt.
    Unlisted,
}

impl Unchecked {
    /// Its `kind` in JSON, and its description.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Relations => ("relations", "dependencies"),
            Self::UpgradeOfList => ("upgrade", "the next upgrade (a list has no relations)"),
            Self::Unlisted => (
                "unlisted",
                "packages that this partial list leaves out, such as a kernel's module",
            ),
            Self::Upgrade => ("upgrade", "the next upgrade (there is no index)"),
            Self::UpgradeFromSome => ("upgrade", "upgrades from the sources that have no list"),
        }
    }
}

impl Report {
    pub(super) fn new(system: &System, findings: Vec<Described>) -> Self {
        let upgrade = match system.inventory.has_relations() {
            false => Some(Unchecked::UpgradeOfList),
            true if system.lists().is_empty() => Some(Unchecked::Upgrade),
            true => (!system.gaps.missing_lists.is_empty()).then_some(Unchecked::UpgradeFromSome),
        };
        let unchecked = [
            (!system.inventory.has_relations()).then_some(Unchecked::Relations),
            upgrade,
            system.inventory.is_excerpt().then_some(Unchecked::Unlisted),
        ];
        Self {
            installed: system.installed_names().len(),
            findings,
            unchecked: unchecked.into_iter().flatten().collect(),
        }
    }

    pub(super) fn json(&self) -> Value {
        let unchecked = self.unchecked.iter().map(|check| check.words());
        json!({
            "installed": self.installed,
            "findings": Value::from_iter(self.findings.iter().map(Described::json)),
            "not_checked": Value::from_iter(unchecked.map(|(kind, text)| json!({"kind": kind, "description": text}))),
        })
    }
}

/// Adds the last line. It says "nothing is wrong" only if every check could be made.
pub(super) fn conclude(
    page: &mut Page,
    audited: &str,
    findings: usize,
    unchecked: &BTreeSet<Unchecked>,
) {
    let verdict = match (findings, unchecked.is_empty()) {
        (0, true) => "nothing is wrong".into(),
        (0, false) => "no finding".into(),
        _ => count(findings, "finding"),
    };
    let unchecked: Vec<_> = unchecked.iter().map(|check| check.words().1).collect();
    let caveat = match unchecked[..] {
        [] => String::new(),
        _ => format!(" Not checked: {}.", list(&unchecked, "and")),
    };
    page.gap();
    page.line(0, &format!("Audited {audited}: {verdict}.{caveat}"));
}
