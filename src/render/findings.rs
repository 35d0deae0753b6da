//! The findings of an audit, as text and as JSON.

use std::collections::BTreeSet;

use console::Style;
use gpusolve_archive::apt::{Inputs, System};
use gpusolve_host::apt::Script;
use gpusolve_solver::{Finding, FindingKind, Remedy, Request};
use serde_json::{Value, json};

use super::{Page, text};
use crate::wording;

/// A finding as plain text. It borrows nothing from its system, so a fleet's report can keep the
/// findings of many systems and compare them.
#[derive(Clone, PartialEq, Eq)]
pub struct Described {
    /// Its `kind` in JSON.
    pub kind: &'static str,
    pub heading: &'static str,
    /// Sentences, without their full stops.
    pub description: Vec<String>,
    /// The error messages that such faults are known by.
    pub symptoms: Vec<&'static str>,
    /// The line that introduces the mend.
    pub advice: String,
    pub mend: Mend,
}

/// What to do about a finding.
#[derive(Clone, PartialEq, Eq)]
pub enum Mend {
    /// A command that has apt carry out a plan, and the `gpusolve plan` command that shows it.
    Apt { command: String, preview: String },
    /// Another command for a shell.
    Command(String),
    /// Records for apt's preferences.
    Preferences(String),
    /// There is nothing to run or to write; the advice says what to do.
    None,
}

/// Describes a finding on `system`, which was read from `inputs`. `plan_command` gives the command
/// that plans a request there.
pub fn describe(
    finding: &Finding,
    system: &System,
    inputs: &Inputs,
    plan_command: &dyn Fn(&Request) -> String,
) -> Described {
    let (kind, heading) = match finding.kind {
        FindingKind::Broken => ("broken", "Broken"),
        FindingKind::Mismatch => ("mismatch", "Mismatched"),
        FindingKind::Upgrade => ("upgrade", "At the next upgrade"),
    };
    let (advice, mend) = match &finding.remedy {
        Remedy::Plan(plan) => {
            let (cost, preview) = (text::summary(plan), plan_command(&plan.request));
            let mend = match Script::new(plan, system, inputs) {
                Ok(script) => Mend::Apt {
                    command: Script::command(&[(system.native(), script)]),
                    preview,
                },
                Err(_) => Mend::Command(preview),
            };
            (
                format!(
                    "To mend it, run this on the system ({}):",
                    cost.trim_end_matches('.')
                ),
                mend,
            )
        }
        Remedy::Request(request) => {
            let advice = match system.inventory.has_relations() {
                true => {
                    "The indexes at hand cannot mend it. With more of them, this may plan a mend:"
                }
                false => {
                    "A list is not enough to plan from. On the machine itself, this plans a mend:"
                }
            };
            (advice.into(), Mend::Command(plan_command(request)))
        }
        Remedy::Pins(records) => (
            "To prevent it, add this to /etc/apt/preferences.d/00-gpu.pref:".into(),
            Mend::Preferences(wording::pins(records)),
        ),
        Remedy::Reboot => (
            "Reboot the machine. No package needs to change.".into(),
            Mend::None,
        ),
    };
    let troubles = finding
        .troubles
        .iter()
        .map(|own| wording::trouble(finding.kind, own));
    let holds = wording::short_list(&finding.holds, "and");
    let holds = (!holds.is_empty())
        .then(|| format!("the hold on {holds} stands in the way of the best mend"));
    // What an upgrade would break has caused no error yet.
    let present = (finding.troubles.iter()).filter(|_| finding.kind != FindingKind::Upgrade);
    let symptoms = BTreeSet::from_iter(present.filter_map(wording::symptom));
    Described {
        kind,
        heading,
        description: troubles.chain(holds).collect(),
        symptoms: symptoms.into_iter().collect(),
        advice,
        mend,
    }
}

/// Adds the findings of one system. Those that have the same mend are listed together, above it.
pub fn write_all(page: &mut Page, findings: &[Described]) {
    // All pins are for one file. Shown apart, each set would seem to be the whole of it.
    let pins = findings.iter().filter_map(|it| match &it.mend {
        Mend::Preferences(records) => Some(&records[..]),
        _ => None,
    });
    let all_pins = Mend::Preferences(Vec::from_iter(pins).join("\n"));
    let mut pairs = Vec::from_iter(findings.iter().map(|it| match it.mend {
        Mend::Preferences(_) => (it, &all_pins),
        _ => (it, &it.mend),
    }));
    let order = Vec::from_iter(pairs.iter().map(|&(_, mend)| mend));
    pairs.sort_by_key(|&(_, mend)| order.iter().position(|&first| first == mend));
    for group in pairs.chunk_by(|a, b| a.1 == b.1) {
        for section in group.chunk_by(|a, b| a.0.heading == b.0.heading) {
            section[0].0.write_heading(page, "");
            section.iter().for_each(|it| it.0.write_description(page));
        }
        let (first, mend) = group[0];
        mend.write(page, &first.advice);
    }
}

impl Mend {
    fn write(&self, page: &mut Page, advice: &str) {
        page.line(0, advice);
        match self {
            Self::Command(command) => command.lines().for_each(|line| page.verbatim(2, line)),
            Self::Apt { command, preview } => {
                command.lines().for_each(|line| page.verbatim(2, line));
                page.line(0, "To read that plan first:");
                page.verbatim(2, preview);
            }
            // apt reads an indented line as a continuation, so records stay at the margin.
            Self::Preferences(records) => records.lines().for_each(|line| page.verbatim(0, line)),
            Self::None => {}
        }
    }
}

impl Described {
    /// Adds its paragraph. `place` follows the heading, as in ` on 3 systems`.
    pub fn write(&self, page: &mut Page, place: &str) {
        self.write_heading(page, place);
        self.write_description(page);
        self.mend.write(page, &self.advice);
    }

    fn write_heading(&self, page: &mut Page, place: &str) {
        page.heading(&format!("{}{place}:", self.heading), Style::new().red());
    }

    fn write_description(&self, page: &mut Page) {
        for line in &self.description {
            page.line(2, &wording::sentence(line));
        }
        for symptom in &self.symptoms {
            page.styled(4, &format!("Typical error: {symptom}"), &Style::new().dim());
        }
    }

    pub fn json(&self) -> Value {
        let (field, mend) = match &self.mend {
            Mend::Apt { command, .. } | Mend::Command(command) => ("command", Some(command)),
            Mend::None => ("command", None),
            Mend::Preferences(records) => ("preferences", Some(records)),
        };
        json!({"kind": self.kind, "description": self.description, field: mend})
    }
}
