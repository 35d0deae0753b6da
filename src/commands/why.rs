//! `gpusolve why`: the chain of dependencies that leads to a package, or why there can be none.

use console::Style;
use gpusolve_archive::RelationKind;
use gpusolve_solver::{Planner, Root, Why, WhyStep};
use serde_json::json;

use super::Answer;
use crate::help::OUTPUT;
use crate::options::Format;
use crate::output;
use crate::planning::{self, RequestOptions, Requested, SystemOptions, Timeout};
use crate::render::{self, Page, gaps, text};
use crate::wording::member;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve why dkms                                why it is installed
  gpusolve why libnvjpeg-12-4 cuda-toolkit-12-4    what in that request pulls it in
  gpusolve why cudnn9-cuda-11 cudnn                why it cannot be added to that request

The exit status is 0 if the system has PACKAGE once the plan is carried out, and 1 if not.")]
pub struct Args {
    /// The package to ask about, in any form of a request
    package: Requested,

    /// The request whose plan is meant, as for 'gpusolve plan'
    #[arg(value_name = "REQUEST")]
    words: Vec<Requested>,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    request: RequestOptions,

    #[command(flatten)]
    system: SystemOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,
}

pub fn run(mut args: Args) -> anyhow::Result<Answer> {
    let package = args.system.wish(&args.package)?;
    let wishes = args.system.wishes(&args.words)?;
    let request = args.request.request_on(&wishes, &args.system);
    let (system, facts) = args.system.load()?;
    SystemOptions::require_lists(&system, &request)?;
    let mut planner = Planner::new(&system, &facts)?;
    let why = args.timeout.run(|| planner.why(&package, &request))?;

    // Without a request, the question is about the system as it is. Even then a plan may add or
    // remove the package, to mend an unmet dependency.
    let in_plan = matches!(why, Why::Held(..));
    let is_installed = system.installed_names().contains(&package.name);
    let is_as_now = !planning::asks_for_something(&request) && in_plan == is_installed;
    let (heading, unneeded) = match is_as_now {
        true => (
            format!("The system has {package}:"),
            format!("{package} is not installed, but it can be added."),
        ),
        false => (
            format!("The plan holds {package}:"),
            format!("Nothing in the plan needs {package}, but it can be added."),
        ),
    };
    let mut page = Page::new();
    let (explanation, fixes) = match &why {
        Why::Held(first, steps) => {
            let lines = Vec::from_iter([root(first)].into_iter().chain(steps.iter().map(step)));
            page.heading(&heading, Style::new());
            lines.iter().for_each(|line| page.line(2, line));
            (json!(lines), Vec::new())
        }
        Why::Unneeded(plan) => {
            let lines = [unneeded, format!("With it: {}", text::summary(plan))];
            lines.iter().for_each(|line| page.line(0, line));
            page.verbatim(2, &planning::command(&args.system, &plan.request));
            let fix = (format!("add {package}"), plan.request.clone());
            (json!(lines), vec![fix])
        }
        Why::Impossible(refusal) => {
            let refusal = refusal.into();
            text::refusal(&mut page, &refusal, &args.system);
            (render::json::explanation(&refusal), refusal.fixes)
        }
    };
    match args.format {
        Format::Text => {
            gaps::text(&mut page, &system);
            page.print()?;
        }
        Format::Json => {
            let document = json!({
                "in_plan": in_plan,
                "possible": !matches!(why, Why::Impossible(_)),
                "explanation": explanation,
                "fixes": render::json::fixes(&fixes, &args.system),
            });
            output::print_json(gaps::json(document, &system))?;
        }
    }
    Ok(in_plan.into())
}

/// Why the first package of a chain is there.
fn root(root: &Root) -> String {
    match root {
        Root::Requested(wish) => format!("The request asks for {wish}."),
        Root::Manual(own) => format!("{} is installed manually.", member(own)),
        Root::Automatic(own) => format!(
            "{} was installed automatically, and the plan removes nothing unasked.",
            member(own)
        ),
        Root::ByRule(own) => format!(
            "{} takes a removed package's place, or a GPU rule calls for it.",
            member(own)
        ),
        Root::Essential(own) => format!("{} is Essential, so an upgrade brings it.", member(own)),
    }
}

/// One link of a chain.
fn step(step: &WhyStep) -> String {
    let verb = match step.kind {
        RelationKind::Recommends => "recommends",
        _ => "depends on",
    };
    let provider = (step.provider.iter()).map(|label| format!(", which {label} provides"));
    let (package, provider) = (member(&step.package), String::from_iter(provider));
    format!("{package} {verb} {}{provider}.", step.relation)
}
