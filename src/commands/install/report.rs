//! What `install` prints, and its one question.

use std::io::{self, IsTerminal, Write};

use anyhow::bail;
use gpusolve_archive::apt::System;
use gpusolve_host::apt::install::Outcome;
use gpusolve_mirror::Failure;
use gpusolve_solver::{Plan, Refusal};
use serde_json::{Value, json};

use super::{Answer, Args};
use crate::options::Format;
use crate::output;
use crate::render::{Page, gaps, json, text};

/// The result of an install. As text, the plan is printed at once, before anything is done. As
/// JSON, there is one document at the end, which has the same fields however far the run got.
pub struct Report {
    format: Format,
    text: String,
    document: Value,
}

impl Report {
    /// Starts with a plan. `would_change` says whether there is anything to do.
    pub fn of_plan(
        args: &Args,
        plan: &Plan,
        system: &System,
        would_change: bool,
    ) -> anyhow::Result<Self> {
        let mut page = Page::new();
        text::plan(&mut page, plan, &args.system, args.detail.verbose);
        let mut report = Self::new(args, page, json::plan(plan, &args.system), system)?;
        report.document["would_change"] = would_change.into();
        Ok(report)
    }

    /// Starts with the reasons why there is no plan.
    pub fn of_refusal(args: &Args, refusal: &Refusal, system: &System) -> anyhow::Result<Self> {
        let (mut page, refusal) = (Page::new(), refusal.into());
        text::refusal(&mut page, &refusal, &args.system);
        Self::new(args, page, json::refusal(&refusal, &args.system), system)
    }

    fn new(args: &Args, mut page: Page, document: Value, system: &System) -> anyhow::Result<Self> {
        gaps::text(&mut page, system);
        if args.format == Format::Text {
            output::print(page.text())?;
        }
        let mut document = gaps::json(document, system);
        document["dry_run"] = args.dry_run.into();
        for name in ["would_change", "changed", "reboot"] {
            document[name] = false.into();
        }
        for name in ["failures", "differences"] {
            document[name] = json!([]);
        }
        Ok(Self {
            format: args.format,
            text: page.text().into(),
            document,
        })
    }

    /// Asks whether to carry the plan out.
    pub fn is_confirmed(&self) -> anyhow::Result<bool> {
        // The question is of no use to somebody who has not seen the plan.
        if self.format == Format::Json || !io::stdout().is_terminal() {
            write!(io::stderr(), "{}", self.text)?;
        }
        write!(io::stderr(), "Go ahead? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Prints what is left to print, and returns `answer`.
    pub fn finish(self, answer: Answer) -> anyhow::Result<Answer> {
        if self.format == Format::Json {
            output::print_json(self.document)?;
        }
        Ok(answer)
    }

    /// Finishes a run whose downloads failed. A failure that may not recur is an error.
    pub fn finish_with_failures(mut self, failures: &[Failure]) -> anyhow::Result<Answer> {
        self.document["failures"] = failures.iter().map(Failure::to_string).collect();
        self.finish(Answer::No)?;
        failures.iter().for_each(output::notice);
        let message = "nothing was changed, since not every file is there with the right digest";
        if !failures.iter().all(|it| it.kind.is_final()) {
            bail!("{message}; run the command again");
        }
        output::notice(message);
        Ok(Answer::No)
    }

    /// Finishes a run that reached apt. An install that did not complete is an error.
    pub fn finish_with_outcome(mut self, outcome: &Outcome) -> anyhow::Result<Answer> {
        let differences = Vec::from_iter(outcome.differences.iter().map(ToString::to_string));
        if outcome.is_complete && self.format == Format::Text {
            output::print("The system is as planned.\n")?;
        }
        self.document["changed"] = outcome.changed.into();
        self.document["reboot"] = outcome.needs_reboot.into();
        self.document["differences"] = json!(differences);
        self.finish(Answer::Yes)?;
        if !outcome.is_complete {
            let state = match outcome.changed {
                true => format!(
                    "the install did not finish{}",
                    output::indented(&differences)
                ),
                false => "the install failed, and changed no package".into(),
            };
            bail!(
                "{state}\nOnce the cause is mended, running the same command again finishes the job."
            );
        }
        if outcome.needs_reboot {
            output::notice("reboot, so that the new kernel, driver or libraries are used");
        }
        Ok(Answer::Yes)
    }
}
