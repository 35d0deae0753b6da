//! Whether a version meets a wish.

use gpusolve_archive::{Constraint, Pattern, Version};
use gpusolve_solver::Action;

/// Whether `version` is one that `action` allows. An action that names no version allows all.
pub(crate) fn admits(action: &Action, version: Version) -> bool {
    match action {
        &Action::Version(operator, ref wanted) => Version::parse(wanted).is_ok_and(|wanted| {
            Constraint {
                operator,
                version: wanted,
            }
            .admits(version)
        }),
        Action::Glob(glob) => Pattern::glob(glob).matches(version.as_str()),
        _ => true,
    }
}
