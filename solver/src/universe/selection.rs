//! A state of the system: at most one build of each package.

use super::ids::{BuildId, PackageId, Span};
use super::packages::Universe;
use super::paged::Paged;

#[derive(Clone, Default)]
pub(crate) struct Selection(Paged<BuildId>);

impl Selection {
    pub(crate) fn of(universe: &Universe, builds: impl IntoIterator<Item = BuildId>) -> Self {
        let mut selection = Self::default();
        for build in builds {
            selection.set(universe.owner(build), Some(build));
        }
        selection
    }

    /// The system as it is.
    pub(crate) fn installed(universe: &Universe) -> Self {
        Self::of(universe, universe.installed_builds())
    }

    pub(crate) fn has(&self, universe: &Universe, build: BuildId) -> bool {
        self.get(universe.owner(build)) == Some(build)
    }

    /// The selected build in the first of `spans` that has one.
    pub(crate) fn meeting(&self, spans: &[Span]) -> Option<BuildId> {
        spans.iter().find_map(|&span| self.within(span))
    }

    pub(crate) fn get(&self, package: PackageId) -> Option<BuildId> {
        self.0.get(package.index())
    }

    /// Sets a package's build, and returns the one that it had.
    pub(crate) fn set(&mut self, package: PackageId, build: Option<BuildId>) -> Option<BuildId> {
        self.0.set(package.index(), build)
    }

    /// The selected build, if it lies in `span`.
    pub(crate) fn within(&self, span: Span) -> Option<BuildId> {
        self.get(span.package).filter(|&build| span.contains(build))
    }

    pub(crate) fn builds(&self) -> impl Iterator<Item = BuildId> + Clone {
        self.0.values()
    }

    /// The builds that are not installed yet.
    pub(crate) fn changes(&self, universe: &Universe) -> impl Iterator<Item = BuildId> + Clone {
        self.builds().filter(|&build| !universe.is_installed(build))
    }

    /// The installed packages that are not selected.
    pub(crate) fn removals(&self, universe: &Universe) -> impl Iterator<Item = PackageId> {
        universe
            .installed
            .iter()
            .copied()
            .filter(|&package| self.get(package).is_none())
    }
}
