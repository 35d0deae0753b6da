//! Where an index comes from: the data of its `Release` file, which pins match against.

use std::path::Path;

use super::release::{ReleaseFile, origin_of};
use crate::Result;

/// The release, component and site of an index. Each part may be unknown.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// `Origin`, matched by `o=`.
    pub origin: Option<String>,
    /// `Label`, matched by `l=`.
    pub label: Option<String>,
    /// `Suite`, matched by `a=`.
    pub suite: Option<String>,
    /// `Codename`, matched by `n=`.
    pub codename: Option<String>,
    /// `Version`, matched by `v=`.
    pub version: Option<String>,
    /// The component, matched by `c=`.
    pub component: Option<String>,
    /// The index's architecture, matched by `b=`.
    pub arch: Option<String>,
    /// The host name, matched by `Pin: origin`; empty for a local repository.
    pub site: Option<String>,
    /// What the paths of packages start from: a URI without its credentials, or a folder's path
    /// that opens with `.` or `/`.
    pub repository: Option<String>,
    /// `NotAutomatic: yes`, as in experimental and backports.
    pub not_automatic: bool,
    /// `ButAutomaticUpgrades: yes`, as in backports.
    pub automatic_upgrades: bool,
}

impl Origin {
    /// The origin of an index file, from the `Release` file that its repository's layout gives it.
    pub(crate) fn of_index(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let name = |folder: &Path| Some(folder.file_name()?.to_str()?.to_owned());
        let arch = name(folder).and_then(|name| Some(name.strip_prefix("binary-")?.to_owned()));
        let component = folder.parent().filter(|_| arch.is_some());
        let release = component.and_then(Path::parent).unwrap_or(folder);
        let here = Path::new(".").join(release);
        let dists = here.ancestors().skip(1).find(|it| it.ends_with("dists"));
        // A flat repository has its index at its root, wherever that lies.
        let root = dists
            .filter(|_| arch.is_some())
            .and_then(Path::parent)
            .unwrap_or(&here);
        let text = ReleaseFile::find(|file| release.join(file))?;
        Ok(Self {
            repository: root.to_str().filter(|_| path.is_file()).map(String::from),
            component: component.and_then(name),
            arch,
            site: Some(String::new()),
            ..origin_of(text.as_ref())?
        })
    }

    /// The origin that apt gives dpkg's status file, so that `Pin: release a=now` matches it.
    pub(crate) fn of_status() -> Self {
        Self {
            suite: Some("now".into()),
            component: Some("now".into()),
            ..Self::default()
        }
    }

    /// Whether `name` is the release's suite, codename or version, as in `package/name`. It may be a glob.
    pub fn is_called(&self, name: &str) -> bool {
        [&self.suite, &self.codename, &self.version]
            .iter()
            .any(|own| {
                own.as_ref()
                    .is_some_and(|own| crate::Pattern::glob(name).matches(own))
            })
    }

    /// The priority of its packages where no pin applies.
    pub(crate) fn default_priority(&self) -> i32 {
        match (self.automatic_upgrades, self.not_automatic) {
            (true, _) => 100,
            (_, true) => 1,
            _ => 500,
        }
    }
}
