//! The part of the universe that a search looks at.
//!
//! Following every alternative of every version reaches a large share of an archive, nearly all
//! in vain. So only likely builds are *opened*, which means that their relations become rules. The
//! others can be chosen but seem to need nothing, while policy and the GPU rules bind them all the
//! same. That only ever makes the problem easier: if it has no plan, neither has the whole, and if
//! its best plan holds only open builds, that plan is the best of the whole. Otherwise the scope
//! widens and the search runs again.

use gpusolve_archive::Result;

use crate::universe::{BuildId, Need, PackageId, Span, Strength, Universe};

/// Which of the builds that meet a need get opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Breadth {
    /// The likeliest, unless an installed one meets it.
    Likeliest,
    /// Those of the first package, unless an installed one meets it.
    FirstPackage,
    /// All.
    All,
}

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// Whether Recommends are followed.
    recommends: bool,
    /// The open builds, and the packages that may be chosen, each in the order of discovery.
    pub(crate) builds: Vec<BuildId>,
    pub(crate) packages: Vec<PackageId>,
    is_open: Vec<bool>,
    is_known: Vec<bool>,
}

/// Sets a flag, and says whether it was clear.
fn mark(flags: &mut Vec<bool>, index: usize) -> bool {
    if flags.len() <= index {
        flags.resize(index + 1, false);
    }
    !std::mem::replace(&mut flags[index], true)
}

impl Scope {
    pub(crate) fn new(recommends: bool) -> Self {
        Self {
            recommends,
            ..Self::default()
        }
    }

    pub(crate) fn is_open(&self, build: BuildId) -> bool {
        self.is_open.get(build.index()) == Some(&true)
    }

    pub(crate) fn knows(&self, package: PackageId) -> bool {
        self.is_known.get(package.index()) == Some(&true)
    }

    pub(crate) fn add_package(&mut self, package: PackageId) {
        if mark(&mut self.is_known, package.index()) {
            self.packages.push(package);
        }
    }

    /// The Recommends of an open build that count. Of a package that is installed, those are the ones
    /// that its old version lacked or had met. The rest were declined, and as in apt they stay so.
    pub(crate) fn recommendations<'u, 'a>(
        &self,
        universe: &'u Universe<'a>,
        build: BuildId,
    ) -> impl Iterator<Item = &'u Need<'a>> + use<'u, 'a> {
        let counts = self.recommends && self.is_open(build) && !universe.is_installed(build);
        let needs = if counts {
            universe.needs(build, Strength::Recommended)
        } else {
            &[]
        };
        let old = universe
            .replaced(build)
            .map_or(&[][..], |old| universe.needs(old, Strength::Recommended));
        needs.iter().filter(move |new| {
            let names = |need: &Need<'a>| {
                need.group
                    .alternatives()
                    .flatten()
                    .map(|relation| relation.name)
            };
            let mut earlier = old
                .iter()
                .filter(|old| names(old).any(|name| names(new).any(|own| own == name)))
                .peekable();
            earlier.peek().is_none() || earlier.any(|old| universe.is_met_now(&old.spans))
        })
    }

    fn add_build(&mut self, universe: &Universe, build: BuildId) {
        if mark(&mut self.is_open, build.index()) {
            self.builds.push(build);
            self.add_package(universe.owner(build));
        }
    }

    /// Opens `roots`, and from them on what `breadth` takes of each need. `best` picks the likeliest
    /// build of a span. Past [`Breadth::Likeliest`], builds that were open already are widened too.
    pub(crate) fn open(
        &mut self,
        universe: &mut Universe,
        roots: impl IntoIterator<Item = BuildId>,
        breadth: Breadth,
        best: impl Fn(&Universe, Span) -> BuildId,
    ) -> Result<()> {
        let mut next = if breadth == Breadth::Likeliest {
            self.builds.len()
        } else {
            0
        };
        roots
            .into_iter()
            .for_each(|build| self.add_build(universe, build));
        let mut taken = foldhash::HashSet::default();
        while let Some(&build) = self.builds.get(next) {
            next += 1;
            universe.resolve(build, Strength::Required)?;
            universe.read_provides(universe.owner(build))?;
            if self.recommends && !universe.is_installed(build) {
                for own in [build].into_iter().chain(universe.replaced(build)) {
                    universe.resolve(own, Strength::Recommended)?;
                }
            }
            let universe = &*universe;
            let required = universe
                .needs(build, Strength::Required)
                .iter()
                .map(|need| (need, Strength::Required));
            let recommended = self
                .recommendations(universe, build)
                .map(|need| (need, Strength::Recommended));
            for (need, strength) in required.chain(recommended) {
                need.spans
                    .iter()
                    .for_each(|span| self.add_package(span.package));
                let (spans, breadth) = match (breadth, strength) {
                    (Breadth::All, Strength::Required) => (&need.spans[..], breadth),
                    _ if universe.is_met_now(&need.spans) => continue,
                    (_, Strength::Recommended) => {
                        (&need.spans[..need.spans.len().min(1)], Breadth::Likeliest)
                    }
                    _ => (&need.spans[..need.spans.len().min(1)], breadth),
                };
                for &span in spans {
                    if span.first() == span.last() {
                        self.add_build(universe, span.first());
                    } else if !taken.insert((span, breadth == Breadth::Likeliest)) {
                        continue;
                    } else if breadth == Breadth::Likeliest {
                        self.add_build(universe, best(universe, span));
                    } else {
                        span.builds()
                            .for_each(|build| self.add_build(universe, build));
                    }
                }
            }
        }
        Ok(())
    }
}
