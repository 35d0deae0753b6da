//! A wish, resolved to the builds that it speaks of.

use gpusolve_archive::{ArchQualifier, Pattern, Relation};

use crate::request::{Action, Request, Wish};
use crate::universe::{BuildId, PackageId, Span, Universe};
use crate::{Error, gpu};

pub(crate) struct Goal {
    /// The position of the request's wish that this goal comes from.
    pub(crate) origin: usize,
    /// That wish, or under `--gfx` one of the parts that it stands for.
    pub(crate) wish: Wish,
    /// The builds of which one must be installed, best package first; or that must all stay out.
    pub(crate) spans: Vec<Span>,
    /// The real package that the wish names.
    pub(crate) package: Option<PackageId>,
    /// Why `spans` is empty, where the versions on offer do not say so.
    pub(crate) obstacle: Option<String>,
}

impl Goal {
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
            Some(arch) => system.own_arch(arch).ok_or_else(|| {
                Error::Request(format!(
                    "{wish}: this system lacks the architecture {arch}; add it with --foreign-arch"
                ))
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
            origin,
            wish,
            spans,
            package,
            obstacle: None,
        })
    }
}

/// The goals of a request. A wish that an assumption meets has none.
pub(crate) fn goals(universe: &mut Universe, request: &Request) -> Result<Vec<Goal>, Error> {
    let mut goals = Vec::new();
    for (origin, wish) in request.wishes.iter().enumerate() {
        let relation = Relation {
            name: &wish.name,
            arch: None,
            constraint: wish.constraint(),
        };
        if wish.action == Action::Remove || !request.assume.iter().any(|a| a.meets(&relation)) {
            let goal = Goal::resolve(universe, origin, wish.clone())?;
            gpu::narrow_to_targets(universe, &request.gpu, goal, &mut goals)?;
        }
    }
    Ok(goals)
}

/// The error for a name that no package has or provides.
pub(crate) fn unknown(universe: &Universe, name: &str) -> Error {
    let system = universe.system;
    let architectures = system.architectures_of(name);
    let hint = if !architectures.is_empty() {
        let (listed, native) = (architectures.join(", "), system.native());
        format!("the indexes have it for {listed}, and this system is {native}; see --arch")
    } else if system.lists().is_empty() {
        "there is no index; run 'apt-get update', or give --index".into()
    } else {
        let lower = name.to_lowercase();
        let mut near: Vec<_> = (system.names().into_iter())
            .filter_map(|other| {
                let longer = other.len().abs_diff(name.len());
                let distance = (longer <= 2).then(|| strsim::osa_distance(&lower, other));
                let typed = distance.filter(|&distance| distance <= (name.len() / 3).clamp(1, 3));
                Some((
                    typed.or(other.contains(&lower).then_some(3 + longer))?,
                    other,
                ))
            })
            .collect();
        near.sort_unstable();
        let near: Vec<_> = near.iter().take(3).map(|&(_, other)| other).collect();
        match near.is_empty() {
            true => {
                "no index has a name like it; add its vendor's repository to apt, or give --repo"
                    .into()
            }
            false => format!("did you mean {}?", crate::words::list(&near, "or")),
        }
    };
    Error::UnknownName {
        name: name.into(),
        hint,
    }
}
