//! Plans and refusals as text. Downgrades and removals come last, so that they do not scroll away.

use console::Style;
use gpusolve_solver::{Change, Install, PassedOver, Plan};

use super::{Page, installs};
use crate::output::{count, size};
use crate::planning::{self, SystemOptions};
use crate::wording::{self, Explanation, capitalised};

/// Adds a plan. Unless `verbose` is set, many plain dependencies share one row.
pub fn plan(page: &mut Page, plan: &Plan, system: &SystemOptions, verbose: bool) {
    stack(page, plan);
    installs::write(page, plan, verbose);
    page.gap();
    for present in &plan.present {
        page.line(
            0,
            &format!(
                "{} {} is already installed.",
                present.label, present.version
            ),
        );
    }
    for (kept_back, heading) in [(false, "Not apt's candidate:"), (true, "Kept back:")] {
        let passed: Vec<_> = plan
            .passed_over
            .iter()
            .filter(|passed| passed.kept_back == kept_back)
            .collect();
        if !passed.is_empty() {
            page.heading(heading, Style::new());
            passed_over(page, &passed, system);
        }
    }
    downgrades_and_removals(page, plan);
    if let Some(instead) = &plan.instead {
        page.gap();
        page.line(
            0,
            "To remove packages in place of a downgrade or a driver change:",
        );
        page.verbatim(2, &planning::command(system, instead));
    }
    page.gap();
    for warning in &plan.warnings {
        page.styled(
            0,
            &format!("Warning: {}.", wording::warning(warning)),
            &Style::new().yellow(),
        );
    }
    page.gap();
    page.line(0, &summary(plan));
}

/// Adds the heading that names the cards and series, and a line for each role.
fn stack(page: &mut Page, plan: &Plan) {
    let stack = wording::stack(plan);
    if !stack.is_empty() || !plan.roles.is_empty() {
        let heading = if stack.is_empty() {
            "Plan".into()
        } else {
            format!("Plan for {}", stack.join(", "))
        };
        page.heading(&heading, Style::new());
    }
    for filled in &plan.roles {
        page.line(
            2,
            &format!(
                "{} {}: {}",
                filled.title,
                filled.version,
                wording::role(filled)
            ),
        );
    }
}

/// Lists the packages that did not get apt's candidate, grouped by reason.
fn passed_over(page: &mut Page, passed: &[&PassedOver], system: &SystemOptions) {
    let mut passed: Vec<_> = passed
        .iter()
        .map(|own| (wording::reason(&own.reason), own))
        .collect();
    passed.sort_by(|a, b| a.0.cmp(&b.0));
    for group in passed.chunk_by(|a, b| a.0 == b.0) {
        for (
            _,
            PassedOver {
                label,
                version,
                candidate,
                ..
            },
        ) in group
        {
            page.line(2, &format!("{label} {version}, not {candidate}"));
        }
        page.line(4, &format!("because {}", group[0].0));
        if let Some(request) = group
            .iter()
            .find_map(|(_, passed)| passed.moved_by.as_ref())
        {
            page.verbatim(
                4,
                &format!("to move: {}", planning::command(system, request)),
            );
        }
    }
}

fn downgrades_and_removals(page: &mut Page, plan: &Plan) {
    let downgrades: Vec<_> = plan
        .install
        .iter()
        .filter(|install| install.change() == Change::Downgrade)
        .collect();
    if !downgrades.is_empty() {
        page.heading(
            &format!("DOWNGRADE {}:", count(downgrades.len(), "package")),
            Style::new().yellow(),
        );
    }
    for Install {
        label,
        from,
        build,
        reason,
        ..
    } in downgrades
    {
        page.line(
            2,
            &format!(
                "{label} {} → {}",
                from.unwrap_or(build.version),
                build.version
            ),
        );
        reason
            .iter()
            .for_each(|reason| page.line(4, &format!("because {}", wording::reason(reason))));
    }
    if !plan.remove.is_empty() {
        page.heading(
            &format!("REMOVE {}:", count(plan.remove.len(), "package")),
            Style::new().red(),
        );
    }
    // Manually installed packages matter most, so they come last.
    for (automatic, mark) in [(true, ""), (false, " (installed manually)")] {
        for removal in plan
            .remove
            .iter()
            .filter(|removal| removal.automatic == automatic)
        {
            page.line(
                2,
                &format!("{} {}{mark}", removal.label, removal.build.version),
            );
            let successor = removal
                .successor
                .as_ref()
                .map(|label| format!("; {label} takes its place"));
            page.line(
                4,
                &format!(
                    "because {}{}",
                    wording::reason(&removal.reason),
                    successor.unwrap_or_default()
                ),
            );
        }
    }
}

/// The counts and sizes of a plan, in a sentence or two.
pub fn summary(plan: &Plan) -> String {
    let of = |change| {
        plan.install
            .iter()
            .filter(|install| install.change() == change)
            .count()
    };
    let counts = [
        (of(Change::New), "new"),
        (of(Change::Upgrade), "upgraded"),
        (of(Change::Reinstall), "reinstalled"),
        (of(Change::Downgrade), "downgraded"),
        (plan.remove.len(), "removed"),
    ];
    let counts = counts.into_iter().filter(|&(number, _)| number > 0);
    let counts: Vec<_> = counts
        .map(|(number, what)| format!("{number} {what}"))
        .collect();
    if counts.is_empty() {
        return "Nothing to change.".into();
    }
    let disk = plan.disk_change();
    let bytes = u64::try_from(disk.unsigned_abs()).unwrap_or(u64::MAX);
    let direction = if disk < 0 { "freed" } else { "more" };
    format!(
        "{}. {} to download, {} {direction} on disk.",
        counts.join(", "),
        size(plan.download_size()),
        size(bytes)
    )
}

/// Adds a refusal, with the command for each fix.
pub fn refusal(page: &mut Page, refusal: &Explanation, system: &SystemOptions) {
    page.heading(
        &format!("No plan: {}", refusal.headline),
        Style::new().red(),
    );
    page.gap();
    refusal.lines.iter().for_each(|line| page.line(2, line));
    let heading = match refusal.fixes.len() {
        0 => return,
        1 => "This works:",
        2 => "Either of these works:",
        _ => "Any of these works:",
    };
    page.heading(heading, Style::new());
    for (description, request) in &refusal.fixes {
        page.line(2, &format!("{}:", capitalised(description)));
        page.verbatim(4, &planning::command(system, request));
    }
}
