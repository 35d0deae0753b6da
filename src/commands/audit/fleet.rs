//! The report on many systems, grouped by finding.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::bail;
use console::Style;
use gpusolve_archive::apt::System;
use serde_json::{Value, json};

use super::report::{self, Report};
use super::stack::{Difference, Stack};
use crate::commands::Answer;
use crate::options::Format;
use crate::output::{self, count};
use crate::render::findings::Described;
use crate::render::{Page, gaps};

/// How many items the text lists in one place, before it only counts the rest.
#[derive(Clone, Copy)]
struct Shown {
    systems: usize,
    differences: usize,
}

impl Shown {
    const FEW: Self = Self {
        systems: 20,
        differences: 6,
    };
    const ALL: Self = Self {
        systems: usize::MAX,
        differences: usize::MAX,
    };

    fn names<'a>(self, names: impl ExactSizeIterator<Item = &'a str>) -> String {
        let more = names.len().saturating_sub(self.systems);
        let shown = Vec::from_iter(names.take(self.systems)).join(", ");
        match more {
            0 => shown,
            _ => format!("{shown} and {} more", output::thousands(more as u64)),
        }
    }
}

#[derive(Default)]
pub(super) struct Fleet {
    systems: Vec<(String, Report, Stack)>,
    /// The systems that could not be audited, each with the cause.
    failures: Vec<(String, String)>,
}

impl Fleet {
    pub(super) fn add(&mut self, name: String, result: anyhow::Result<(Report, Stack)>) {
        match result {
            Ok((report, stack)) => self.systems.push((name, report, stack)),
            Err(error) => self.failures.push((name, format!("{error:#}"))),
        }
    }

    /// Whether no system has a finding. If any could not be audited, that is an error.
    pub(super) fn answer(&self) -> anyhow::Result<Answer> {
        if let [(_, first), ..] = &self.failures[..] {
            bail!(
                "{} could not be audited; the first fault is {first}",
                count(self.failures.len(), "system")
            );
        }
        Ok(self
            .systems
            .iter()
            .all(|(_, report, _)| report.findings.is_empty())
            .into())
    }

    /// `base` is the system whose sources all the others share.
    pub(super) fn print(&self, format: Format, verbose: bool, base: &System) -> anyhow::Result<()> {
        match format {
            Format::Json => output::print_json(gaps::json(self.json(), base)),
            Format::Text if verbose => self.text(base, Shown::ALL).print(),
            Format::Text => self.text(base, Shown::FEW).print(),
        }
    }

    /// Each finding with the systems that have it, the commonest first.
    fn findings(&self) -> Vec<Vec<(&str, &Described)>> {
        let all = self.systems.iter().flat_map(|(name, report, _)| {
            report
                .findings
                .iter()
                .map(move |finding| (&name[..], finding))
        });
        grouped(all, |&(_, finding)| (finding.kind, &finding.description))
    }

    /// How each system's stack differs from the majority's, if there is a majority.
    fn differences(&self) -> Option<Vec<Vec<Difference<'_>>>> {
        let stacks = self.systems.iter().map(|(.., stack)| stack);
        let majority = Stack::majority(stacks.clone())?;
        Some(stacks.map(|stack| stack.differences(majority)).collect())
    }

    fn json(&self) -> Value {
        let differences = self.differences();
        let system = |(at, (name, report, _)): (usize, &(String, Report, Stack))| {
            let mut document = json!({"name": name});
            report
                .json()
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| document[key] = value.clone());
            document["stack_differences"] = json!(differences.as_ref().map(|all| &all[at]));
            document
        };
        let group = |group: Vec<(&str, &Described)>| {
            let names = Value::from_iter(group.iter().map(|&(name, _)| name));
            json!({"kind": group[0].1.kind, "description": group[0].1.description, "systems": names})
        };
        json!({
            "systems": Value::from_iter(self.systems.iter().enumerate().map(system)),
            "groups": Value::from_iter(self.findings().into_iter().map(group)),
            "not_audited": Value::from_iter(self.failures.iter().map(|(name, error)| json!({"name": name, "error": error}))),
        })
    }

    fn text(&self, base: &System, shown: Shown) -> Page {
        let mut page = Page::new();
        let findings = self.findings();
        for group in &findings {
            let (first, finding) = group[0];
            finding.write(
                &mut page,
                &format!(" on {}", shown.names(group.iter().map(|&(name, _)| name))),
            );
            if group.iter().any(|(_, other)| other.mend != finding.mend) {
                page.line(
                    0,
                    &format!("That is for {first}; --format json has it for each system."),
                );
            }
        }
        self.write_stacks(&mut page, shown);
        gaps::text(&mut page, base);
        if !self.failures.is_empty() {
            page.heading("Not audited:", Style::new().red());
        }
        for (name, error) in &self.failures {
            match error.contains(name) {
                true => page.line(2, error),
                false => page.line(2, &format!("{name}: {error}")),
            }
        }
        let affected = self
            .systems
            .iter()
            .filter(|(_, report, _)| !report.findings.is_empty())
            .count();
        let mut audited = match self.failures.len() {
            0 => count(self.systems.len(), "system"),
            failed => format!(
                "{} of {}",
                self.systems.len(),
                count(self.systems.len() + failed, "system")
            ),
        };
        if affected > 0 {
            audited += &format!(", {} with a fault", output::thousands(affected as u64));
        }
        let unchecked = self
            .systems
            .iter()
            .flat_map(|(_, report, _)| &report.unchecked)
            .copied()
            .collect();
        report::conclude(&mut page, &audited, findings.len(), &unchecked);
        page
    }

    /// Names the systems whose GPU packages differ from the majority's.
    fn write_stacks(&self, page: &mut Page, shown: Shown) {
        let Some(differences) = self.differences() else {
            if !self.systems.is_empty() {
                page.heading(
                    "The GPU stacks are not compared, since none is the commonest.",
                    Style::new().yellow(),
                );
            }
            return;
        };
        let systems = self
            .systems
            .iter()
            .map(|(name, ..)| &name[..])
            .zip(&differences);
        for group in grouped(systems.filter(|(_, own)| !own.is_empty()), |&(_, own)| own) {
            let (systems, own) = (shown.names(group.iter().map(|&(name, _)| name)), group[0].1);
            page.heading(
                &format!("The GPU stack differs from the majority's on {systems}:"),
                Style::new().yellow(),
            );
            for difference in own.iter().take(shown.differences) {
                page.line(2, &format!("{difference}."));
            }
            if own.len() > shown.differences {
                page.line(2, &format!("And {} more.", own.len() - shown.differences));
            }
        }
    }
}

/// `items` in groups of equal `key`, the largest first, and otherwise in their order.
fn grouped<T, K: Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let at = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}
