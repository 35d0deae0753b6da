//! What the next `apt upgrade` would do to a GPU stack, and the pins that prevent it.

use std::collections::BTreeMap;

use gpusolve_archive::Pattern;

use super::{Finding, FindingKind, Remedy};
use crate::gpu::{self, Mismatch, Role};
use crate::request::Request;
use crate::search::{Aim, Found, Problem};
use crate::universe::{BuildId, Strength, Universe};
use crate::{Error, Planner, words};

impl<'a> Planner<'a> {
    /// Plans as `apt upgrade` does, and reports what that moves out of its series or out of step.
    pub(super) fn next_upgrade(
        &mut self,
        base: &Request,
        known: &[Mismatch],
    ) -> Result<Vec<Finding<'a>>, Error> {
        let universe = &mut self.universe;
        let request = Request {
            upgrade: true,
            no_remove: true,
            no_recommends: true,
            only_candidates: true,
            gpu: gpu::GpuOptions {
                no_inference: true,
                ..Default::default()
            },
            ..base.clone()
        };
        let Found::Plan(after) = Problem::new(universe, &request, Aim::Best)?.solve(universe)?
        else {
            return Ok(Vec::new());
        };
        let universe = &*universe;
        let remaining = gpu::mismatches(universe, &after);
        let blames = |mismatches: &[Mismatch], build: BuildId| {
            mismatches
                .iter()
                .flat_map(|mismatch| &mismatch.culprits)
                .any(|&own| universe.owner(own) == universe.owner(build))
        };
        let mends = |build| blames(known, build) && !blames(&remaining, build);
        let mut moves = BTreeMap::<_, Vec<_>>::new();
        for build in after.changes(universe).filter(|&build| !mends(build)) {
            gpu::unasked_move(universe, &base.gpu, build)
                .into_iter()
                .for_each(|moved| moves.entry(moved).or_default().push(build));
        }
        let moved: Vec<_> = moves.values().flatten().copied().collect();
        let finding = |line, builds: &[BuildId]| Finding {
            kind: FindingKind::Upgrade,
            lines: vec![line],
            remedy: Remedy::Preferences(preferences(universe, builds)),
        };
        let mut findings = Vec::new();
        for (moved, builds) in &moves {
            let mut labels: Vec<_> = builds
                .iter()
                .map(|&build| universe.label(universe.owner(build)))
                .collect();
            labels.sort();
            findings.push(finding(
                format!(
                    "apt upgrade would move {} {moved}",
                    words::short_list(&labels)
                ),
                builds,
            ));
        }
        for mismatch in &remaining {
            let owners = |builds: &[BuildId]| {
                Vec::from_iter(builds.iter().map(|&build| universe.owner(build)))
            };
            let involved = || mismatch.culprits.iter().chain([&mismatch.reference]);
            if !known
                .iter()
                .any(|old| owners(&old.culprits) == owners(&mismatch.culprits))
                && !involved().any(|b| moved.contains(b))
            {
                let stack = |build: BuildId| std::mem::discriminant(&universe.role(build));
                let same_stack =
                    |&build: &BuildId| involved().any(|&other| stack(other) == stack(build));
                let upgraded = after
                    .changes(universe)
                    .filter(|&b| universe.installed_build(universe.owner(b)).is_some());
                let mut movers: Vec<_> = upgraded.clone().filter(same_stack).collect();
                // A metapackage of no series may be what pulls the new packages in.
                let brings = |&build: &BuildId| {
                    let needs = universe.needs(build, Strength::Required);
                    needs
                        .iter()
                        .flat_map(|need| need.spans.iter())
                        .filter_map(|&span| after.within(span))
                        .any(|b| {
                            same_stack(&b) && universe.installed_build(universe.owner(b)).is_none()
                        })
                };
                movers.extend(upgraded.filter(|build| !same_stack(build) && brings(build)));
                findings.push(finding(
                    format!("after apt upgrade, {}", mismatch.text),
                    &movers,
                ));
            }
        }
        Ok(findings)
    }
}

/// Pins that keep packages from moving to `builds`, yet let in updates of their own series.
fn preferences(universe: &Universe, builds: &[BuildId]) -> String {
    let mut records = BTreeMap::<_, Vec<_>>::new();
    for &new in builds {
        let Some(old) = universe.installed_build(universe.owner(new)) else {
            continue;
        };
        let version = |build| universe.offer(build).build.version.as_str();
        let series = match universe.role(old) {
            Role::Cuda { series, .. } => format!(
                "/[+~](cuda)?{}($|[^0-9])/",
                series.to_string().replace('.', "\\.")
            ),
            Role::Driver { version, .. } => format!("/^([0-9]+:)?{}\\./", version.branch),
            Role::Rocm { release, .. } => format!("/\\.{}0[0-9]-/", release.series.height()),
            Role::None => String::new(),
        };
        let separates = Pattern::new(&series)
            .is_ok_and(|pattern| pattern.matches(version(old)) && !pattern.matches(version(new)));
        let pattern = if separates {
            series
        } else {
            version(old).into()
        };
        let priority = (universe.offer(new).priority + 1).max(990);
        // Of the records that name a package, the first that matches wins.
        let offers = universe.package(universe.owner(new)).offers.iter();
        let rival = offers
            .filter_map(|offer| offer.pin)
            .find(|pin| pin.names_packages());
        let note = rival.map(|pin| {
            format!(
                "Explanation: This must come before {}.\n",
                pin.place.escape_debug()
            )
        });
        records
            .entry((pattern, priority, note.unwrap_or_default()))
            .or_default()
            .push(universe.label(universe.owner(new)));
    }
    let record = |((pattern, priority, note), mut names): (_, Vec<String>)| {
        names.sort();
        format!(
            "{note}Package: {}\nPin: version {pattern}\nPin-Priority: {priority}\n",
            names.join(" ")
        )
    };
    records
        .into_iter()
        .map(record)
        .collect::<Vec<_>>()
        .join("\n")
}
