//! AMD's stack, and files that two packages own.

use super::kernel::kernels;
use super::machine::Machine;
use super::rule::GpuRule;
use crate::facts::{Part, Series, Stack};
use crate::universe::{BuildId, Term};

/// `¬b ∨ ¬other-release`, among plain packages. One with the release in its name has its own folder.
pub(super) fn one_release(machine: &mut Machine) {
    let release = |part: Part| match part {
        Part::Rocm {
            release,
            named: false,
            ..
        } => Some(Some(release).filter(|own| own.vendor)),
        _ => None,
    };
    machine.require_one(release, |part| {
        Some(GpuRule::OneRelease(Stack::Rocm(
            release(part)?.unwrap_or_default(),
        )))
    });
}

/// `¬amdgpu ∨ ¬kernel-too-new`, and `¬amdgpu ∨ ¬rocm-outside-its-window`.
pub(super) fn amdgpu_fits(machine: &mut Machine) {
    let facts = machine.universe.facts;
    let drivers = machine.parts(|part| match part {
        Part::Amdgpu(release) => Some(release),
        _ => None,
    });
    if drivers.is_empty() {
        return;
    }
    let (kernels, rocm) = (kernels(machine), machine.values(|part| part.rocm()?.line()));
    for (run, release) in drivers {
        let Some(row) = facts.amdgpu(release) else {
            continue;
        };
        if let Some(first) = row.fails_from_linux {
            let linux = |release: &str| -> Option<Series> {
                let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
                Some(Series {
                    major: numbers.next()?.ok()?,
                    minor: numbers.next()?.ok(),
                })
            };
            let too_new = kernels.any(machine.variables, |own| linux(own.as_str()) >= Some(first));
            machine.require(run, GpuRule::AmdgpuKernel(first), [!too_new]);
        }
        let is_outside = |own| own < row.first_rocm || row.last_rocm.is_some_and(|last| own > last);
        let outside = rocm.any(machine.variables, is_outside);
        machine.require(
            run,
            GpuRule::AmdgpuWindow(release, row.first_rocm, row.last_rocm),
            [!outside],
        );
    }
}

/// `¬b ∨ ¬other`: a ROCm package and its twin with the release in its name, and what the facts list.
pub(super) fn no_shared_files(machine: &mut Machine) {
    let universe = machine.universe;
    for build in machine.builds.clone() {
        let (name, part) = (universe.name(build), universe.part(build));
        let mut others: Vec<BuildId> = Vec::new();
        if let Part::Rocm {
            release,
            named: true,
            ..
        } = part
            && let Some(plain) = name
                .strip_suffix(&release.to_string())
                .filter(|_| release.patch.is_some())
        {
            let builds = universe
                .loaded(plain)
                .flat_map(|package| universe.all(package).builds());
            others.extend(builds.filter(|&twin| universe.part(twin).rocm() == Some(release)));
        }
        for row in universe
            .facts
            .shared_files
            .iter()
            .filter(|_| part != Part::Stub)
        {
            if row.name.matches(name) && row.version.matches(universe.version(build).as_str()) {
                let packages = row.with.iter().flat_map(|other| universe.loaded(other));
                let arch = |package| universe.package(package).arch;
                let packages = packages.filter(|&other| arch(other) == arch(universe.owner(build)));
                others.extend(packages.flat_map(|package| universe.all(package).builds()));
            }
        }
        for other in universe.runs(others) {
            let rule = GpuRule::SharedFiles(universe.label(other.package));
            machine.require(universe.only(build), rule, [Term::outside(other)]);
        }
    }
}
