//! The GPU packages of a fleet's systems, and how one system's differ from the majority's.

use std::collections::BTreeMap;
use std::fmt;

use gpusolve_archive::apt::System;
use gpusolve_solver::Planner;
use serde::Serialize;

/// The installed packages that belong to a GPU stack, with their versions.
pub(super) struct Stack {
    versions: BTreeMap<String, String>,
    is_excerpt: bool,
}

/// A package whose version on one system is not the majority's. `None` means not installed.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct Difference<'a> {
    pub(super) package: &'a str,
    pub(super) version: Option<&'a str>,
    pub(super) majority: Option<&'a str>,
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let package = self.package;
        match (self.version, self.majority) {
            (Some(own), Some(usual)) => write!(f, "{package} is at {own}, not {usual}"),
            (Some(own), None) => write!(f, "{package} {own} is not part of the majority's"),
            (None, _) => write!(f, "{package} is not installed"),
        }
    }
}

impl Stack {
    pub(super) fn of(system: &System, planner: &Planner) -> Self {
        let builds = planner.installed_stack();
        Self {
            versions: builds
                .map(|(label, build)| (label, build.version.to_string()))
                .collect(),
            is_excerpt: system.inventory.is_excerpt(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.versions.is_empty()
    }

    /// The stack that more systems have than any other, if there is one.
    pub(super) fn majority<'a>(stacks: impl Iterator<Item = &'a Self>) -> Option<&'a Self> {
        let mut counts = BTreeMap::new();
        for stack in stacks {
            counts.entry(&stack.versions).or_insert((0, stack)).0 += 1;
        }
        let most = counts.values().map(|&(count, _)| count).max()?;
        let mut leaders = counts.into_values().filter(|&(count, _)| count == most);
        leaders
            .next()
            .filter(|_| leaders.next().is_none())
            .map(|(_, stack)| stack)
    }

    /// How this differs from `majority`: other versions first, then extra packages, then missing
    /// ones. A package that an excerpt does not list may still be installed, and does not count.
    pub(super) fn differences<'a>(&'a self, majority: &'a Self) -> Vec<Difference<'a>> {
        let lacking = majority
            .versions
            .keys()
            .filter(|name| !self.is_excerpt && !self.versions.contains_key(*name));
        let difference = |package: &'a String| {
            let [version, majority] =
                [self, majority].map(|stack| stack.versions.get(package).map(String::as_str));
            (version != majority).then_some(Difference {
                package,
                version,
                majority,
            })
        };
        let mut differences: Vec<_> = self
            .versions
            .keys()
            .chain(lacking)
            .filter_map(difference)
            .collect();
        differences.sort_by_key(|it| (it.version.is_none(), it.majority.is_none()));
        differences
    }
}
