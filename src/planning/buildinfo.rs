//! `--buildinfo`: a build's environment as a request.

use std::collections::BTreeSet;
use std::path::Path;

use gpusolve_archive::apt::System;
use gpusolve_archive::{Document, Operator, Version};
use gpusolve_mirror::{BuildDependency, BuildEnvironment};
use gpusolve_solver::{Action, Plan, Request, Wish};

use super::SystemOptions;
use crate::output;
use crate::wording::Explanation;

pub fn read(path: &Path) -> anyhow::Result<BuildEnvironment> {
    let build = BuildEnvironment::read(Document::open(path)?)?;
    if build.signed {
        let path = path.display();
        output::notice(format_args!("{path}: its signature was not checked"));
    }
    Ok(build)
}

fn wish(package: &BuildDependency) -> Wish {
    Wish {
        name: package.name.clone(),
        arch: package.arch.clone(),
        action: Action::Version(Operator::Exactly, package.version.clone()),
    }
}

/// Requests exactly what the build had, for its architectures, with no Recommends and no inferred
/// GPU rules.
pub fn ask_for(build: &BuildEnvironment, request: &mut Request, system: &mut SystemOptions) {
    request.wishes.extend(build.packages.iter().map(wish));
    request.no_recommends = true;
    request.gpu.no_inference = true;
    let foreign = BTreeSet::from_iter(build.packages.iter().filter_map(|it| it.arch.clone()));
    system.default_architectures(&build.arch, Vec::from_iter(foreign));
}

/// A refusal that lists each of the build's versions that is neither installed nor in an index.
/// It is `None` if all are there.
pub fn lacking(build: &BuildEnvironment, system: &System) -> anyhow::Result<Option<Explanation>> {
    let mut lines = Vec::new();
    for wanted in &build.packages {
        let arch = wanted.arch.as_deref().unwrap_or(system.native());
        let packages = system.packages(&wanted.name)?;
        let offers = (packages.iter().filter(|it| it.arch == arch)).flat_map(|it| &it.offers);
        let versions: Vec<_> = offers.map(|offer| offer.build.version).collect();
        if !versions.contains(&Version::parse(&wanted.version)?) {
            let others: Vec<_> = versions.iter().map(|it| it.as_str()).collect();
            lines.push(match &others[..] {
                [] => wish(wanted).to_string(),
                others => format!("{} (available: {})", wish(wanted), others.join(", ")),
            });
        }
    }
    let headline = format!(
        "the indexes for {} lack {} of the build's {}.",
        system.native(),
        lines.len(),
        output::count(build.packages.len(), "version")
    );
    Ok((!lines.is_empty()).then(|| Explanation::new(headline, lines)))
}

/// A warning, if the plan needs packages that the build did not have.
pub fn unrecorded(build: &BuildEnvironment, plan: &Plan) -> Option<String> {
    let recorded = |name| build.packages.iter().any(|it| it.name == name);
    let installs = plan.install.iter();
    let extra = installs.filter(|it| !it.requested && !recorded(it.build.name));
    let labels: Vec<_> = extra.map(|it| it.label.as_str()).collect();
    (!labels.is_empty()).then(|| format!("the build did not record {}", labels.join(", ")))
}
