//! From patterns to the requests that they stand for.

use std::str::FromStr;

use gpusolve_archive::Pattern;
use gpusolve_archive::apt::{Offer, Package, System};
use gpusolve_solver::{Action, Error, Wish};

/// A request to install, whose name may be a glob or a role: `libcu*`, `@cudnn=9.*`, `lib*:i386`.
#[derive(Clone, Debug)]
pub struct Selector(Wish);

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let wish: Wish = text.parse()?;
        match wish.action {
            Action::Remove => Err(Error::Request(format!(
                "'{text}' is a removal, not a pattern"
            ))),
            _ => Ok(Self(wish)),
        }
    }
}

impl Selector {
    /// One wish for each package that a glob matches. Any other name is left to the planner.
    pub(super) fn wishes(&self, system: &System) -> Result<Vec<Wish>, Error> {
        let Self(wish) = self;
        if !Pattern::is_glob(&wish.name) {
            return Ok(vec![wish.clone()]);
        }
        let (pattern, mut wishes) = (Pattern::glob(&wish.name), Vec::new());
        for name in system.names(|it| pattern.matches(it)) {
            let name = name.into();
            let own = Wish {
                name,
                ..wish.clone()
            };
            wishes.extend((!versions(system, &own)?.is_empty()).then_some(own));
        }
        match wishes.is_empty() {
            true => Err(Error::Request(format!("no package matches '{wish}'"))),
            false => Ok(wishes),
        }
    }
}

/// The real package that `wish` names, if there is one.
pub(super) fn package<'a>(system: &'a System, wish: &Wish) -> Result<Option<Package<'a>>, Error> {
    let arch = system.own_arch(wish.arch.as_deref().unwrap_or("all"));
    let mut packages = system.packages(&wish.name)?.into_iter();
    Ok(packages.find(|package| Some(package.arch) == arch))
}

/// An exact wish for each version that `wish` admits, that a repository has and no pin forbids.
pub(super) fn versions(system: &System, wish: &Wish) -> Result<Vec<Wish>, Error> {
    let offers = package(system, wish)?.into_iter().flat_map(|it| it.offers);
    let offers = offers.filter(|it| it.list.is_some() && it.priority >= 0);
    let admitted = offers.filter(|offer| admits(&wish.action, offer));
    let exact = admitted.map(|offer| Wish {
        arch: wish.arch.clone(),
        ..Wish::exactly(&wish.name, offer.build.version)
    });
    Ok(exact.collect())
}

fn admits(action: &Action, offer: &Offer) -> bool {
    match action {
        Action::Release(name) => offer.list.is_some_and(|it| it.origin.is_called(name)),
        action => crate::version::admits(action, offer.build.version),
    }
}
