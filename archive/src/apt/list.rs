//! One index of a system, with its origin and its priority.

use std::path::Path;

use super::{Filter, Origin, Preferences};
use crate::{Build, Error, Index, Result, Stanza, deb};

/// Which kind of file a list is, and so what its stanzas say about the installed system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A `Packages` index, whose stanzas are only on offer.
    Index,
    /// dpkg's status, whose stanzas have a `Status` field.
    Status,
    /// A request in apt's solver protocol, whose stanzas have `Installed`, `APT-Pin` and the like.
    Scenario,
}

/// An index, and where it comes from.
#[derive(Clone)]
pub struct List {
    /// The stanzas.
    pub index: Index,
    /// Its release and site.
    pub origin: Origin,
    /// Which of its packages count.
    pub filter: Filter,
    /// Whether it is there only to meet the dependencies of other lists, and is not itself checked.
    pub background: bool,
    pub(super) kind: Kind,
    pub(super) priority: i32,
    /// The position among the preferences of the `Package: *` record that set `priority`.
    pub(super) pin: Option<usize>,
    /// For a scenario, dpkg's status.
    pub(super) status: Option<Index>,
}

impl List {
    /// A list of packages on offer.
    pub fn new(index: Index, origin: Origin) -> Self {
        Self::of_kind(Kind::Index, index, origin)
    }

    /// The name that apt gives the release of a `.deb` file that is named on its command line.
    pub const LOCAL_DEB: &str = "local-deb";

    /// A list that offers one `.deb` file, whose folder is its repository.
    pub fn of_deb(path: &Path) -> Result<Self> {
        let index = deb::index(path)?;
        let file = std::path::absolute(path).map_err(Error::at(path))?;
        let origin = Origin {
            suite: Some(Self::LOCAL_DEB.into()),
            site: Some(String::new()),
            repository: file.parent().and_then(Path::to_str).map(String::from),
            ..Origin::default()
        };
        Ok(Self::new(index, origin))
    }

    /// Whether it comes from [`of_deb`](Self::of_deb).
    pub fn is_deb(&self) -> bool {
        self.origin.suite.as_deref() == Some(Self::LOCAL_DEB)
    }

    pub(super) fn of_kind(kind: Kind, index: Index, origin: Origin) -> Self {
        Self {
            priority: origin.default_priority(),
            index,
            origin,
            filter: Filter::default(),
            background: false,
            kind,
            pin: None,
            status: None,
        }
    }

    /// This list's stanza for the same build as `like`. Another build of the same version does not
    /// count.
    pub fn find(&self, like: &Build) -> Result<Option<Build<'_>>> {
        let mut builds = self.builds_of_version(like)?;
        builds.retain(|build| build.is_same_build(like));
        // An index may have two builds that differ only in their digest, which `like` may lack. If
        // `like` is itself one of this list's stanzas, it is the answer.
        Ok(builds
            .into_iter()
            .min_by_key(|build| !build.stanza.is(like.stanza)))
    }

    /// This list's builds with the name and version of `like`, for its architecture or for all.
    pub fn builds_of_version(&self, like: &Build) -> Result<Vec<Build<'_>>> {
        let mut builds = self
            .stanzas_of(like.name)
            .map(Build::parse)
            .collect::<Result<Vec<_>>>()?;
        builds.retain(|build| {
            let same_arch = build.arch == like.arch || [build.arch, like.arch].contains(&"all");
            build.name == like.name && build.version == like.version && same_arch
        });
        Ok(builds)
    }

    /// The name of each stanza's package, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.index.names().filter(|name| self.filter.admits(name))
    }

    pub(super) fn stanzas_of(&self, name: &str) -> impl Iterator<Item = Stanza<'_>> + use<'_> {
        let admitted = self.filter.admits(name);
        self.index.stanzas_of(name).filter(move |_| admitted)
    }

    pub(super) fn providers_of(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.index
            .providers_of(name)
            .filter(|provider| self.filter.admits(provider))
    }

    pub(super) fn replacers_of(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.index
            .replacers_of(name)
            .filter(|replacer| self.filter.admits(replacer))
    }

    /// Works out the list's priority under `preferences`.
    pub(super) fn apply(&mut self, preferences: &Preferences) {
        self.pin = preferences.general(&self.origin);
        self.priority = match self.pin {
            Some(position) => preferences.get(position).priority,
            None if self.kind == Kind::Status => 100,
            None => self.origin.default_priority(),
        };
    }
}
