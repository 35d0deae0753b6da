//! Having apt take the planned build, where repositories have different builds of one version.
//!
//! For `name=version` apt takes the build of whichever source comes first, whatever the pins say.

use gpusolve_archive::Result;
use gpusolve_archive::apt::{List, Origin, State, System};
use gpusolve_solver::{Change, Install};

/// How apt is made to take one build.
pub(super) enum Selector {
    /// By `name=version`, since there is no other build.
    Only,
    /// By `name=version`, since the planned build is the first that apt reads.
    First,
    /// By `name=candidate`, under these pins and priorities. apt uses the first pin that matches.
    Pins(Vec<(String, i16)>),
    /// Only by being given the file.
    File,
}

impl Selector {
    /// The selector for `install`. `only_apt_lists` says that all of the system's lists are apt's
    /// own, and so are in the order in which apt reads them.
    pub(super) fn of(install: &Install, system: &System, only_apt_lists: bool) -> Result<Self> {
        let planned = &install.build;
        let (mut own, mut rivals, mut is_merged) = (Vec::new(), Vec::<&List>::new(), false);
        let mut is_first = None;
        for list in system.lists() {
            for build in list.builds_of_version(planned)? {
                let is_own = build.is_same_build(planned);
                // Older releases of apt take two builds for one if only their digests differ.
                is_merged |= !is_own && build.has_fields_of(planned);
                is_first.get_or_insert(is_own);
                match is_own {
                    true => own.push(&list.origin),
                    false => rivals.push(list),
                }
            }
        }
        if rivals.is_empty() && !replaces_another_build(install, system)? {
            return Ok(Self::Only);
        }
        // apt prefers a build that a source lists to one that is only installed.
        if rivals.is_empty() || only_apt_lists && is_first == Some(true) {
            return Ok(Self::First);
        }
        let against = rivals.iter().map(|it| Some((pin(&it.origin, &own)?, -1)));
        Ok(match against.collect::<Option<Vec<_>>>() {
            Some(mut pins) if !is_merged => {
                pins.dedup();
                pins.push((format!("version {}", planned.version), 1001));
                // If the planned build has left the repository, no other may become the candidate.
                pins.push(("version *".into(), -1));
                Self::Pins(pins)
            }
            _ => Self::File,
        })
    }
}

/// Whether another build of the planned version is installed.
pub(super) fn replaces_another_build(install: &Install, system: &System) -> Result<bool> {
    if install.change() != Change::Reinstall {
        return Ok(false);
    }
    let packages = system.packages(install.build.name)?;
    let mut own =
        (packages.iter()).filter(|it| Some(it.arch) == system.own_arch(install.build.arch));
    Ok(own.any(|package| package.state != State::HalfInstalled))
}

/// A pin that matches the source `rival`, and none of the planned build's sources, `own`.
fn pin(rival: &Origin, own: &[&Origin]) -> Option<String> {
    let conditions = |origin: &Origin| {
        let fields = [
            ("release o=", &origin.origin),
            ("release l=", &origin.label),
            ("release n=", &origin.codename),
            ("release a=", &origin.suite),
            ("release c=", &origin.component),
            ("release b=", &origin.arch),
            ("origin ", &origin.site),
        ];
        // apt would read other characters as a pattern, or as the end of the value.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " -._+".contains(c);
        Vec::from_iter(fields.into_iter().filter_map(|(key, value)| {
            let value = value
                .as_ref()
                .filter(|it| !it.is_empty() && it.chars().all(is_plain))?;
            Some(format!("{key}{value}"))
        }))
    };
    let taken = Vec::from_iter(own.iter().flat_map(|origin| conditions(origin)));
    let is_free = |condition: &String| !taken.iter().any(|it| it.eq_ignore_ascii_case(condition));
    conditions(rival).into_iter().find(is_free)
}
