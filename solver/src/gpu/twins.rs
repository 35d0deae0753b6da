//! AMD ships each package twice: plain, and with its release in its name. Both own the same files.

use super::Role;
use crate::search::Problem;
use crate::universe::{BuildId, Span, Universe};

/// For `rocblas-dev6.0.0`, the name `rocblas-dev`.
fn plain_name<'a>(universe: &Universe<'a>, build: BuildId) -> Option<&'a str> {
    let Role::Rocm {
        release,
        patch: Some(patch),
        named: true,
        ..
    } = universe.role(build)
    else {
        return None;
    };
    universe
        .offer(build)
        .build
        .name
        .strip_suffix(&format!("{}.{patch}", release.series))
}

/// Whether `plain` is `suffixed` without the release in its name, and from the same release.
pub(super) fn are_twins(universe: &Universe, suffixed: BuildId, plain: BuildId) -> bool {
    let release = |build| match universe.role(build) {
        Role::Rocm { release, patch, .. } => Some((release, patch)),
        _ => None,
    };
    release(suffixed) == release(plain)
        && plain_name(universe, suffixed) == Some(universe.offer(plain).build.name)
}

/// The twins of a build, but for one that is installed beside it already.
pub(super) fn twins(universe: &Universe, problem: &Problem, build: BuildId) -> Vec<Span> {
    let packages = plain_name(universe, build)
        .into_iter()
        .flat_map(|name| universe.loaded(name));
    let builds = packages
        .filter(|&package| problem.scope.knows(package))
        .flat_map(|package| universe.all(package).builds());
    universe.runs(builds.filter(|&twin| {
        are_twins(universe, build, twin)
            && !(universe.is_installed(twin) && universe.is_installed(build))
    }))
}
