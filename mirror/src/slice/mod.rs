//! A slice of some repositories: the packages that patterns match, and all that each one needs.
//!
//! Each match gets a plan of its own. So matches that conflict with each other are all included,
//! and each is known to be installable from what was included for it. Merely following relations
//! would not show that.

mod proof;
mod selector;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use gpusolve_archive::Build;
use gpusolve_archive::apt::{List, System};
use gpusolve_solver::{Error, Facts, GpuOptions, Outcome, Plan, Planner, Refusal, Request, Wish};
use rayon::prelude::*;

use crate::{Address, Wanted};
pub use selector::Selector;

/// The repositories that a slice is taken from, and the options of its plans.
pub struct Slicer<'a> {
    /// The repositories, and the base that the matches must be installable on.
    pub system: &'a System,
    /// The facts about GPU stacks.
    pub facts: &'a Facts,
    /// The options of each plan. Its wishes are ignored.
    pub request: &'a Request,
    /// Whether every version of a match is taken, and not only its best.
    pub all_versions: bool,
    /// Runs each search. It is given the number of searches known so far, and the search to call,
    /// so it can show progress or limit the time.
    pub search: &'a (dyn Fn(usize, &mut dyn FnMut()) + Sync),
}

/// The matches, in the order of their patterns.
pub struct Slice<'a> {
    /// Each with what became of it.
    pub matches: Vec<Match<'a>>,
}

/// One package or role that a pattern stands for.
pub struct Match<'a> {
    /// The wish that it was planned with.
    pub wish: Wish,
    /// What became of it.
    pub fit: Fit<'a>,
}

/// Whether a [`Match`] is in the slice.
pub enum Fit<'a> {
    /// It is, and can be installed from the slice alone.
    Installable(Closure<'a>),
    /// It could be installed, but not on the GPU stack of the options.
    Unsuited(Arc<Refusal>),
    /// It cannot be installed.
    Broken(Arc<Refusal>),
}

/// The packages that one match needs.
pub struct Closure<'a> {
    /// The packages that meet its wish, each at exactly its version.
    pub chosen: Vec<Wish>,
    /// Those and all that they need, each with the index that lists it.
    builds: Vec<(Build<'a>, &'a List)>,
    /// Whether it needs a name that the request assumes.
    assumes: bool,
}

impl<'a> Slicer<'a> {
    /// Plans each match, and then checks that it can be installed from the slice alone.
    pub fn cut(&self, selectors: &[Selector]) -> Result<Slice<'a>, Error> {
        let mut wishes = Vec::new();
        for selector in selectors {
            wishes.extend(selector.wishes(self.system)?);
        }
        if self.all_versions {
            let each = wishes.iter().map(|wish| self.each_version(wish));
            wishes = each.collect::<Result<Vec<_>, _>>()?.concat();
        }
        let mut seen = HashSet::new();
        wishes.retain(|wish| seen.insert(wish.to_string()));
        let count = wishes.len();
        let solve = |planner: &mut Option<Planner<'a>>, wish: Wish| {
            let planner = match planner {
                Some(planner) => planner,
                None => planner.insert(Planner::new(self.system, self.facts)?),
            };
            let fit = self.watched(count, || self.fit(planner, &wish))?;
            Ok(Match { wish, fit })
        };
        let matches = wishes.into_par_iter().map_init(|| None, solve);
        let matches: Vec<Result<_, Error>> = matches.collect();
        let mut slice = Slice {
            matches: matches.into_iter().collect::<Result<_, _>>()?,
        };
        self.watched(count, || proof::prove(self, &mut slice))?;
        Ok(slice)
    }

    /// Runs `work` through [`search`](Self::search).
    fn watched<T>(&self, count: usize, mut work: impl FnMut() -> T) -> T {
        let mut result = None;
        (self.search)(count + 1, &mut || result = Some(work()));
        result.expect("the search is run")
    }

    fn request_for(&self, wishes: &[Wish]) -> Request {
        Request {
            wishes: wishes.into(),
            ..self.request.clone()
        }
    }

    /// A wish for each version that `wish` admits. A role or a virtual name has no versions of its
    /// own, so it gives those of the packages that a plan chooses for it.
    fn each_version(&self, wish: &Wish) -> Result<Vec<Wish>, Error> {
        let mut wishes = selector::versions(self.system, wish)?;
        if !wishes.is_empty() {
            return Ok(wishes);
        }
        wishes.push(wish.clone());
        let mut planner = Planner::new(self.system, self.facts)?;
        if let Fit::Installable(closure) = self.watched(0, || self.fit(&mut planner, wish))? {
            for chosen in closure.chosen {
                let action = wish.action.clone();
                wishes.extend(selector::versions(self.system, &Wish { action, ..chosen })?);
            }
        }
        Ok(wishes)
    }

    fn fit(&self, planner: &mut Planner<'a>, wish: &Wish) -> Result<Fit<'a>, Error> {
        let mut request = self.request_for(std::slice::from_ref(wish));
        let refusal = match planner.plan(&request)? {
            Outcome::Plan(plan) => return self.closure(&plan).map(Fit::Installable),
            Outcome::Refusal(refusal) => refusal.into(),
        };
        // A wish that has a plan without the GPU options is unsuited, and not broken. A role is not
        // tried that way, since it would then stand for the packages of another stack.
        let has_options = std::mem::take(&mut request.gpu) != GpuOptions::default();
        let may_be_unsuited = has_options && wish.role().is_none();
        Ok(
            match may_be_unsuited && matches!(planner.plan(&request)?, Outcome::Plan(_)) {
                true => Fit::Unsuited(refusal),
                false => Fit::Broken(refusal),
            },
        )
    }

    fn closure(&self, plan: &Plan<'a>) -> Result<Closure<'a>, Error> {
        let (mut chosen, mut builds) = (Vec::new(), Vec::new());
        for install in &plan.install {
            let exact = || Wish::exactly(&install.label, install.build.version);
            chosen.extend(install.requested.then(exact));
            if let Some(list) = install.list {
                builds.extend(list.find(&install.build)?.map(|build| (build, list)));
            }
        }
        // A match that the base has already belongs in the slice all the same.
        for present in &plan.present {
            let wish = Wish::exactly(&present.label, present.version);
            let package = selector::package(self.system, &wish)?;
            if let Some(offer) = package.as_ref().and_then(|it| it.offers.get(it.installed?)) {
                builds.extend(offer.listed()?.zip(offer.list));
            }
            chosen.push(wish);
        }
        let assumes = !plan.assumed.is_empty();
        Ok(Closure {
            chosen,
            builds,
            assumes,
        })
    }
}

impl<'a> Slice<'a> {
    /// Every build once, by name.
    fn builds(&self) -> Vec<&(Build<'a>, &'a List)> {
        let closures = self.matches.iter().filter_map(|it| match &it.fit {
            Fit::Installable(closure) => Some(&closure.builds),
            _ => None,
        });
        let keyed = closures
            .flatten()
            .map(|it| ((it.0.name, it.0.stanza.bytes()), it));
        BTreeMap::from_iter(keyed).into_values().collect()
    }

    /// The slice's packages. Each is asked for at `mirrors`, and then at its own repository, with
    /// the credentials that `roots` have for that.
    pub fn wanted(
        &self,
        mirrors: &[Address],
        roots: &[Address],
    ) -> gpusolve_archive::Result<Vec<Wanted>> {
        let wanted = |(build, list): &(Build, &List)| {
            let own = list.origin.repository.as_deref();
            Ok(Wanted::of_stanza(build.stanza)?.found_in(mirrors, own, roots))
        };
        let wanted = self.builds().into_iter().map(wanted);
        crate::distinct(wanted.collect::<gpusolve_archive::Result<Vec<_>>>()?)
    }
}
