//! What depends on the version of a system's apt. The numbers are from apt's changelog.

use crate::{Index, Version};

/// The version of the installed apt, where the status tells it. An unknown apt has every feature,
/// since a file that uses one was written for an apt that has it.
#[derive(Clone, Debug, Default)]
pub(super) struct AptVersion(Option<String>);

impl AptVersion {
    /// Finds it in dpkg's status, or in a request to an external solver.
    pub(super) fn installed(index: &Index) -> Self {
        let version = index.stanzas_of("apt").find_map(|stanza| {
            let [status, installed, version] =
                stanza.pick(["Status", "Installed", "Version"]).ok()?;
            let is_installed = status.is_some_and(|status| status.value.ends_with(b" installed"));
            version
                .filter(|_| is_installed || installed.is_some())?
                .text()
                .ok()
        });
        Self(version.map(String::from))
    }

    fn is_at_least(&self, oldest: &str) -> Option<bool> {
        Some(Version::parse(self.0.as_ref()?).ok()? >= Version::parse(oldest).ok()?)
    }

    pub(super) fn phases_updates(&self) -> bool {
        self.is_at_least("2.1.16").unwrap_or(true)
    }

    pub(super) fn has_snapshots(&self) -> bool {
        self.is_at_least("2.7.0").unwrap_or(true)
    }

    pub(super) fn compares_digests(&self) -> bool {
        self.is_at_least("2.7.3").unwrap_or(true)
    }

    pub(super) fn pins_source_versions(&self) -> bool {
        self.is_at_least("2.9.9").unwrap_or(true)
    }

    pub(super) fn filters_sources(&self) -> bool {
        self.is_at_least("3.1.0").unwrap_or(true)
    }

    /// Whether apt's number for a phased update goes from 0 to 99; in older releases it goes to
    /// 100. An unknown apt counts as old here, since most machines have one.
    pub(super) fn phases_up_to_99(&self) -> bool {
        self.is_at_least("3.3.0").unwrap_or(false)
    }
}
