//! Packages that dpkg installs side by side, and that fail together at run time.

use std::collections::BTreeMap;

use super::{DriverPart, Role};
use crate::selection::Selection;
use crate::universe::{BuildId, Universe};
use crate::words;

/// Some builds that are out of step with another.
pub(crate) struct Mismatch {
    pub(crate) culprits: Vec<BuildId>,
    /// A build of the series that they should have.
    pub(crate) reference: BuildId,
    pub(crate) text: String,
}

/// The mismatches in a state of the system.
pub(crate) fn mismatches(universe: &Universe, selection: &Selection) -> Vec<Mismatch> {
    let stack = Builds::of(universe, selection);
    [
        stack.cuda(),
        stack.driver(),
        stack.cuda_on_driver(),
        stack.rocm(),
        stack.twins(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The build that says which driver a state of the system has.
pub(crate) fn driver_of(universe: &Universe, selection: &Selection) -> Option<BuildId> {
    let (_, builds) = Builds::of(universe, selection).drivers().pop_last()?;
    Some(builds[0]).filter(|&build| universe.role(build).driver().is_some())
}

struct Builds<'b, 'a> {
    universe: &'b Universe<'a>,
    builds: Vec<BuildId>,
}

impl<'b, 'a> Builds<'b, 'a> {
    fn of(universe: &'b Universe<'a>, selection: &Selection) -> Self {
        let mut builds: Vec<_> = selection
            .builds()
            .filter(|&build| universe.role(build) != Role::None)
            .collect();
        builds.sort_by_key(|&build| universe.offer(build).build.name);
        Self { universe, builds }
    }

    /// A ROCm package beside its twin with the release in its name, which owns the same files.
    fn twins(&self) -> Vec<Mismatch> {
        let pair = |&build: &BuildId| {
            let twin = self
                .builds
                .iter()
                .find(|&&other| super::twins::are_twins(self.universe, build, other))?;
            let predicate = format!(
                "a twin of {}, and owns the same files",
                self.universe.describe(*twin)
            );
            Some(self.mismatch(vec![build], *twin, predicate))
        };
        self.builds.iter().filter_map(pair).collect()
    }

    /// The builds for which `key` gives something, grouped by it.
    fn groups<K: Ord>(&self, key: impl Fn(Role) -> Option<K>) -> BTreeMap<K, Vec<BuildId>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &build in &self.builds {
            if let Some(key) = key(self.universe.role(build)) {
                groups.entry(key).or_default().push(build);
            }
        }
        groups
    }

    /// The largest group, alone. Installed builds count before new ones.
    fn majority<K: Ord>(&self, groups: BTreeMap<K, Vec<BuildId>>) -> BTreeMap<K, Vec<BuildId>> {
        let weight = |builds: &[BuildId]| {
            (
                builds
                    .iter()
                    .filter(|&&b| self.universe.is_installed(b))
                    .count(),
                builds.len(),
            )
        };
        groups
            .into_iter()
            .max_by_key(|(_, builds)| weight(builds))
            .into_iter()
            .collect()
    }

    fn mismatch(&self, culprits: Vec<BuildId>, reference: BuildId, predicate: String) -> Mismatch {
        let subject = match &culprits[..] {
            [only] => format!("{} is", self.universe.describe(*only)),
            _ => {
                let labels: Vec<_> = culprits
                    .iter()
                    .map(|&b| self.universe.label(self.universe.owner(b)))
                    .collect();
                format!("{} are", words::short_list(&labels))
            }
        };
        Mismatch {
            culprits,
            reference,
            text: format!("{subject} {predicate}"),
        }
    }

    /// Libraries of a major that no toolkit has; with no toolkit, of another major than most.
    fn cuda(&self) -> Vec<Mismatch> {
        let libraries = || {
            self.groups(|role| {
                role.cuda()
                    .filter(|_| role.toolkit().is_none())
                    .map(|s| s.major_only())
            })
        };
        let mut wanted = self.groups(|role| role.toolkit().filter(|series| series.minor.is_some()));
        if wanted.is_empty() {
            wanted = self.majority(libraries());
        }
        let Some((_, references)) = wanted.last_key_value() else {
            return Vec::new();
        };
        let has = words::list(
            &Vec::from_iter(wanted.keys().map(ToString::to_string)),
            "and",
        );
        (libraries()
            .into_iter()
            .filter(|(series, _)| !wanted.keys().any(|own| own.major == series.major)))
        .map(|(series, culprits)| {
            self.mismatch(
                culprits,
                references[0],
                format!("built for CUDA {series}, and this system has CUDA {has}"),
            )
        })
        .collect()
    }

    /// The driver that counts: the kernel modules, else most libraries, metapackages or companions.
    /// Debian has several branches side by side, but of one branch only the module that is built.
    fn drivers(&self) -> BTreeMap<super::DriverVersion, Vec<BuildId>> {
        let of = |wanted: fn(DriverPart) -> bool| {
            self.groups(|role| match role {
                Role::Driver { version, part } if wanted(part) => Some(version),
                _ => None,
            })
        };
        let mut modules = Vec::from_iter(of(|part| matches!(part, DriverPart::Module(_))));
        let is_dkms = |&build: &BuildId| self.universe.offer(build).build.name.contains("dkms");
        modules.sort_by_key(|(version, builds)| (version.branch, !builds.iter().any(is_dkms)));
        modules.dedup_by_key(|(version, _)| version.branch);
        let candidates = [
            modules.into_iter().collect(),
            self.majority(of(|part| part == DriverPart::Library)),
            self.majority(of(|part| part == DriverPart::Meta)),
            self.majority(of(|part| part == DriverPart::Companion)),
        ];
        candidates
            .into_iter()
            .find(|groups| !groups.is_empty())
            .unwrap_or_default()
    }

    fn driver(&self) -> Vec<Mismatch> {
        let drivers = self.drivers();
        let Some((_, references)) = drivers.last_key_value() else {
            return Vec::new();
        };
        let strays = self.groups(|role| match role {
            Role::Driver {
                version,
                part: DriverPart::Module(_) | DriverPart::Library | DriverPart::Companion,
            } => Some(version).filter(|version| !drivers.contains_key(version)),
            _ => None,
        });
        let (reference, universe) = (references[0], self.universe);
        let other = format!(
            "{} is for {}",
            universe.label(universe.owner(reference)),
            universe.role(reference)
        );
        (strays.into_iter())
            .map(|(version, culprits)| {
                self.mismatch(
                    culprits,
                    reference,
                    format!("for driver {version}, and {other}"),
                )
            })
            .collect()
    }

    fn cuda_on_driver(&self) -> Vec<Mismatch> {
        let Some((driver, references)) = self.drivers().pop_last() else {
            return Vec::new();
        };
        let compat = self
            .builds
            .iter()
            .filter_map(|&build| self.universe.role(build).compat())
            .max();
        let too_new = self.groups(|role| {
            let series = role.cuda().filter(|series| compat < Some(series.major))?;
            Some((
                series.major,
                self.universe
                    .facts
                    .oldest_driver(series)
                    .filter(|&oldest| !driver.reaches(oldest))?,
            ))
        });
        (too_new.into_iter())
            .map(|((major, oldest), culprits)| {
                let predicate = format!("for CUDA {major}, which needs driver {oldest} or newer, and this system has {driver}");
                self.mismatch(culprits, references[0], predicate)
            })
            .collect()
    }

    /// Packages with the release in their name have folders of their own, and never clash.
    fn rocm(&self) -> Vec<Mismatch> {
        let mut groups = self.groups(|role| match role {
            Role::Rocm {
                release,
                named: false,
                ..
            } => Some(release.vendor.then_some(release.series)),
            _ => None,
        });
        let distribution = groups.remove(&None);
        let Some((series, references)) = self.majority(groups.clone()).pop_last() else {
            return Vec::new();
        };
        groups.remove(&series);
        let role = |builds: &[BuildId]| self.universe.role(builds[0]);
        (distribution.into_iter().chain(groups.into_values()))
            .map(|culprits| {
                let predicate = format!(
                    "from {}, and this system has {}",
                    role(&culprits),
                    role(&references)
                );
                self.mismatch(culprits, references[0], predicate)
            })
            .collect()
    }
}
