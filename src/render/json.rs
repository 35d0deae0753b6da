//! Plans and refusals as JSON.

use gpusolve_solver::{Filled, Install, Plan, Removal, Request};
use serde_json::{Value, json};

use crate::planning::{self, SystemOptions};
use crate::wording::{self, Explanation};

/// The document for a plan. Its suggested arguments name the system as `system` does.
pub fn plan(plan: &Plan, system: &SystemOptions) -> Value {
    let arguments = |request| planning::arguments(system, request);
    let passed_over = plan.passed_over.iter().map(|passed| {
        json!({
            "package": passed.label,
            "version": passed.version.as_str(),
            "candidate": passed.candidate.as_str(),
            "kept_back": passed.kept_back,
            "reason": wording::reason(&passed.reason),
            "args": passed.moved_by.as_ref().map(arguments),
        })
    });
    json!({
        "solved": true,
        "stack": wording::stack(plan),
        "install": Value::from_iter(plan.install.iter().map(install)),
        "remove": Value::from_iter(plan.remove.iter().map(removal)),
        "passed_over": Value::from_iter(passed_over),
        "instead": plan.instead.as_ref().map(arguments),
        "download_size": plan.download_size(),
        "warnings": Value::from_iter(plan.warnings.iter().map(wording::warning)),
        "roles": Value::from_iter(plan.roles.iter().map(role)),
    })
}

fn install(install: &Install) -> Value {
    let (build, download) = (&install.build, &install.download);
    json!({
        "name": build.name,
        "version": build.version.as_str(),
        "arch": build.arch,
        "from": install.from.map(|version| version.as_str()),
        "filename": download.filename,
        "size": download.size,
        "sha256": download.sha256.map(str::to_ascii_lowercase),
        "installed_size": download.installed_size,
        "automatic": install.automatic,
        "reason": install.reason.as_deref().map(wording::reason),
    })
}

fn removal(removal: &Removal) -> Value {
    json!({
        "name": removal.build.name,
        "version": removal.build.version.as_str(),
        "arch": removal.build.arch,
        "automatic": removal.automatic,
        "reason": wording::reason(&removal.reason),
        "successor": removal.successor,
    })
}

fn role(filled: &Filled) -> Value {
    json!({
        "role": filled.role,
        "name": filled.package.label,
        "version": filled.package.version,
        "reason": wording::role(filled),
    })
}

/// The document for a refusal.
pub fn refusal(refusal: &Explanation, system: &SystemOptions) -> Value {
    json!({
        "solved": false,
        "explanation": explanation(refusal),
        "fixes": fixes(&refusal.fixes, system),
    })
}

/// A refusal's headline and reasoning, as lines of text.
pub fn explanation(refusal: &Explanation) -> Value {
    let lines = [&refusal.headline].into_iter().chain(&refusal.lines);
    lines.cloned().collect()
}

/// Requests that have a plan, each with its description.
pub fn fixes(fixes: &[(String, Request)], system: &SystemOptions) -> Value {
    let fixes = fixes.iter().map(|(description, request)| {
        json!({"description": description, "args": planning::arguments(system, request)})
    });
    fixes.collect()
}
