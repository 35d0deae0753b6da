//! A wish, resolved to the builds that it speaks of.

use gpusolve_archive::{ArchQualifier, Pattern, Relation};

use crate::error::{Error, Hint};
use crate::facts::Vendor;
use crate::request::{Action, Wish};
use crate::universe::{BuildId, PackageId, Selection, Span, Term, Universe, Variables};

#[derive(Clone)]
pub(crate) struct Goal {
    /// The position of the request's wish that this goal comes from.
    pub(crate) origin: usize,
    /// That wish, or one of the names that its pattern matches.
    pub(crate) wish: Wish,
    /// The builds of which one must be installed, best package first; or that must all stay out. With
    /// bundles, all that are in any of them.
    pub(crate) spans: Vec<Span>,
    /// For a wish that stands for several packages at once: the ways to meet it, the best first.
    pub(crate) bundles: Vec<Bundle>,
    /// The real package that the wish names.
    pub(crate) package: Option<PackageId>,
    /// Why some way to meet it is missing, where the versions on offer do not say so.
    pub(crate) lack: Option<Lack>,
}

/// Packages that meet a goal together.
#[derive(Clone)]
pub(crate) struct Bundle {
    /// The build whose version the bundle has. It need not be one of the parts.
    pub(crate) lead: BuildId,
    /// Of each of these lists, one build must be installed.
    pub(crate) parts: Vec<Vec<Span>>,
}

impl Bundle {
    pub(super) fn of(universe: &Universe, build: BuildId) -> Self {
        Self {
            lead: build,
            parts: vec![vec![universe.only(build)]],
        }
    }
}

/// Why a role, or a metapackage for AMD's GPUs, stands for nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    /// The role is for this vendor's cards, and the request names only others.
    Card(Vendor),
    /// No index has the role's packages, which this repository publishes.
    Repository(String),
    /// The role's packages lack the stated version.
    Version,
    /// A metapackage has no part for a target.
    Target {
        /// The metapackage.
        package: String,
        /// The target.
        target: String,
        /// The targets that it has.
        offered: Vec<String>,
    },
    /// A metapackage depends on something that is in no index.
    Part {
        /// The metapackage.
        package: String,
        /// What it depends on.
        part: String,
    },
}

impl Goal {
    pub(crate) fn empty(origin: usize, wish: Wish) -> Self {
        Self {
            origin,
            wish,
            spans: Vec::new(),
            bundles: Vec::new(),
            package: None,
            lack: None,
        }
    }

    pub(super) fn set_bundles(&mut self, bundles: Vec<Bundle>) {
        let mut seen = foldhash::HashSet::default();
        let spans = bundles
            .iter()
            .flat_map(|bundle| bundle.parts.iter().flatten().copied());
        self.spans = spans.filter(|&span| seen.insert(span)).collect();
        (self.bundles, self.package) = (bundles, None);
    }

    /// The clauses that make a state meet the goal. With bundles, each term stands for one, in order.
    pub(super) fn clauses(&self, variables: &mut Variables) -> Vec<Vec<Term>> {
        let bundle = |bundle: &Bundle| {
            let parts: Vec<_> = bundle
                .parts
                .iter()
                .map(|spans| variables.one_of(spans.iter().copied()))
                .collect();
            variables.all(parts)
        };
        match &self.bundles[..] {
            [] if self.installs() => vec![self.spans.iter().copied().map(Term::within).collect()],
            [] => self
                .spans
                .iter()
                .map(|&span| vec![Term::outside(span)])
                .collect(),
            bundles => vec![bundles.iter().map(bundle).collect()],
        }
    }

    /// The first bundle that `state` has whole.
    pub(crate) fn bundle_in(&self, state: &Selection) -> Option<&Bundle> {
        self.bundles.iter().find(|bundle| {
            bundle
                .parts
                .iter()
                .all(|spans| state.meeting(spans).is_some())
        })
    }

    /// What the goal needs of `state`: one build from each list.
    pub(crate) fn parts_in(&self, state: &Selection) -> Vec<&[Span]> {
        self.parts(self.bundle_in(state))
    }

    pub(super) fn likeliest_parts(&self) -> Vec<&[Span]> {
        self.parts(self.bundles.first())
    }

    fn parts<'g>(&'g self, bundle: Option<&'g Bundle>) -> Vec<&'g [Span]> {
        match bundle {
            Some(bundle) => bundle.parts.iter().map(Vec::as_slice).collect(),
            None => Vec::from_iter(self.installs().then_some(&self.spans[..])),
        }
    }

    pub(crate) fn installs(&self) -> bool {
        self.wish.action != Action::Remove
    }

    pub(crate) fn admits(&self, build: BuildId) -> bool {
        self.installs() && self.spans.iter().any(|span| span.contains(build))
    }

    pub(crate) fn rules_out(&self, build: BuildId) -> bool {
        !self.installs() && self.spans.iter().any(|span| span.contains(build))
    }

    pub(crate) fn resolve(
        universe: &mut Universe,
        origin: usize,
        wish: Wish,
    ) -> Result<Self, Error> {
        let system = universe.system;
        let arch = match wish.arch.as_deref() {
            None | Some("any" | "native") => system.native(),
            Some(arch) => system
                .own_arch(arch)
                .ok_or_else(|| Error::UnknownArchitecture {
                    wish: wish.to_string(),
                    arch: arch.into(),
                })?,
        };
        let named: Vec<_> = universe.load(&wish.name)?.collect();
        // As in apt, a name without an architecture may mean a package that is only foreign.
        let package = (named
            .iter()
            .find(|&&package| universe.package(package).arch == arch))
        .or(named.first().filter(|_| wish.arch.is_none()))
        .copied();
        let mut spans = Vec::from_iter(package.map(|package| universe.all(package)));
        let mut providers = Vec::new();
        if package.is_none() || wish.constraint().is_some() {
            let relation = Relation {
                name: &wish.name,
                arch: wish.arch.as_ref().map(|_| ArchQualifier::Named(arch)),
                constraint: wish.constraint(),
            };
            universe.find(&relation, arch, &mut providers)?;
            if named.is_empty() && !universe.load_providers(&wish.name)? {
                return Err(unknown(universe, &wish.name));
            }
        }
        if package.is_none() {
            spans.clone_from(&providers);
        }
        let builds = spans.iter().flat_map(|span| span.builds());
        let spans = match &wish.action {
            Action::Install => spans,
            Action::Version(..) => {
                let real =
                    package.and_then(|package| universe.admitted(package, wish.constraint()));
                providers.retain(|span| universe.package(span.package).name != wish.name);
                real.map_or(providers, |span| vec![span])
            }
            Action::Glob(glob) => {
                let glob = Pattern::glob(glob);
                universe.runs(
                    builds.filter(|&b| glob.matches(universe.offer(b).build.version.as_str())),
                )
            }
            Action::Release(release) => {
                let mut listed = Vec::new();
                for build in builds {
                    for list in system
                        .lists()
                        .iter()
                        .filter(|list| list.origin.is_called(release))
                    {
                        listed.extend(list.find(&universe.offer(build).build)?.map(|_| build));
                    }
                }
                universe.runs(listed)
            }
            Action::Remove if named.is_empty() => {
                let provider = spans
                    .first()
                    .map(|span| format!(", such as {}", universe.label(span.package)));
                let cause = format!(
                    "{wish}: the name is virtual; remove a provider{}",
                    provider.unwrap_or_default()
                );
                return Err(Error::Request(cause));
            }
            // Keeping a package out includes not bringing it back for another architecture.
            Action::Remove => (named.iter().copied())
                .filter(|&other| {
                    Some(other) == package
                        || wish.arch.is_none() && universe.installed_build(other).is_none()
                })
                .map(|package| universe.all(package))
                .collect(),
        };
        Ok(Self {
            spans,
            package,
            ..Self::empty(origin, wish)
        })
    }
}

/// The error for a name that no package has or provides.
pub(crate) fn unknown(universe: &Universe, name: &str) -> Error {
    let system = universe.system;
    let architectures = system.architectures_of(name);
    let hint = if !architectures.is_empty() {
        Hint::Architectures(
            architectures.into_iter().map(Into::into).collect(),
            system.native().into(),
        )
    } else if system.lists().is_empty() {
        Hint::NoIndex
    } else {
        let lower = name.to_lowercase();
        let distance = |other: &str| {
            let longer = other.len().abs_diff(name.len());
            let edits = (longer <= 2).then(|| strsim::osa_distance(&lower, other));
            let typed = edits.filter(|&edits| edits <= (name.len() / 3).clamp(1, 3));
            typed.or(other.contains(&lower).then_some(3 + longer))
        };
        let mut near = system.names(|other| distance(other).is_some());
        near.sort_by_cached_key(|other| distance(other));
        Hint::Near(near.into_iter().take(3).map(Into::into).collect())
    };
    Error::UnknownName {
        name: name.into(),
        hint,
    }
}
