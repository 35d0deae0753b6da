//! A package as apt sees it: one name and architecture, with every version and its priority.

use super::list::Kind;
use super::listing::{Listing, builds};
use super::status::Status;
use super::{List, Pin, State, System};
use crate::{Build, Result, Stanza};

/// One name for one architecture.
pub struct Package<'a> {
    /// The name.
    pub name: &'a str,
    /// The architecture. A build for `all` counts as native.
    pub arch: &'a str,
    /// The builds, lowest version first. Of different builds with one version, the one that apt
    /// prefers at equal priority comes last.
    pub offers: Vec<Offer<'a>>,
    /// Which of `offers` is installed.
    pub installed: Option<usize>,
    /// How far dpkg got with the installed version.
    pub state: State,
    /// Which of `offers` apt would install.
    pub candidate: Option<usize>,
    /// Whether it is on hold.
    pub hold: bool,
    /// Whether it was installed only as a dependency.
    pub automatic: bool,
}

/// One build of a package, wherever it is listed.
pub struct Offer<'a> {
    /// Its fields: from dpkg's status if it is installed, else from the list with the top priority.
    pub build: Build<'a>,
    /// Its pin priority.
    pub priority: i32,
    /// The record that gave that priority, if one did.
    pub pin: Option<&'a Pin>,
    /// The list to fetch it from. An installed version may be in none.
    pub list: Option<&'a List>,
    /// Whether it is a phased update that this machine must still wait for.
    pub deferred: bool,
    /// Its stanza in `list`.
    listed: Option<Stanza<'a>>,
}

/// dpkg's record of a package that is not installed. Holds and pins still apply to it.
struct Remnant<'a> {
    list: &'a List,
    arch: Option<&'a str>,
    version: Option<&'a str>,
    hold: bool,
}

impl System {
    /// The packages called `name`, one for each of the system's architectures that has it, the
    /// native one first.
    pub fn packages(&self, name: &str) -> Result<Vec<Package<'_>>> {
        let of_list = |list| List::stanzas_of(list, name).map(move |stanza| (list, stanza));
        let stanzas = Vec::from_iter(self.all_lists().flat_map(of_list));
        let (mut listings, mut remnants) = (Vec::with_capacity(stanzas.len()), Vec::new());
        for (list, stanza) in stanzas {
            let status = (list.kind == Kind::Status)
                .then(|| Status::of(stanza))
                .transpose()?;
            if let Some(Status { hold, state: None }) = status {
                if stanza.require("Package")? == name {
                    let arch = self.own_arch(stanza.get("Architecture")?.unwrap_or("all"));
                    remnants.push(Remnant {
                        list,
                        arch,
                        version: stanza.get("Version")?,
                        hold,
                    });
                }
                continue;
            }
            let build = Build::parse(stanza)?;
            if let Some(arch) = self.own_arch(build.arch).filter(|_| build.name == name) {
                listings.extend(Listing::new(self, build, arch, list, status)?);
            }
        }
        let position = |arch| self.architectures().iter().position(|own| own == arch);
        // A listing is large, so references are sorted. The sort is stable, which leaves equal
        // versions in the order in which apt reads them.
        let mut sorted = Vec::from_iter(&mut listings);
        sorted.sort_by(|a, b| match a.arch == b.arch {
            true => a.build.version.cmp(&b.build.version),
            false => position(a.arch).cmp(&position(b.arch)),
        });
        let mut packages = Vec::with_capacity(1);
        for listings in sorted.chunk_by_mut(|a, b| a.arch == b.arch) {
            let arch = Some(listings[0].arch);
            let remnant = remnants.iter().find(|remnant| remnant.arch == arch);
            packages.push(self.package(listings, remnant)?);
        }
        Ok(packages)
    }

    fn package<'a>(
        &'a self,
        listings: &mut [&mut Listing<'a>],
        remnant: Option<&Remnant>,
    ) -> Result<Package<'a>> {
        let (name, arch) = (listings[0].build.name, listings[0].arch);
        let mut package = Package {
            name,
            arch,
            offers: Vec::with_capacity(listings.len()),
            installed: None,
            state: State::Configured,
            candidate: None,
            hold: remnant.is_some_and(|remnant| remnant.hold)
                || listings.iter().any(|listing| listing.hold),
            automatic: false,
        };
        // apt does not hold back an update that follows an uninstalled security fix.
        let mut urgent = false;
        let is_scenario = listings[0].list.kind == Kind::Scenario;
        for same in builds(self, listings) {
            let position = Some(package.offers.len());
            let mut offer = self.offer(same, remnant);
            let mut installed = same.iter().filter(|listing| listing.installed.is_some());
            if let Some(own) = installed.next() {
                if package.installed.is_some() || installed.next().is_some() {
                    let cause = format_args!("{name} is installed twice");
                    return Err(own.build.stanza.error(cause));
                }
                package.installed = position;
                package.state = own.installed.unwrap_or(package.state);
                package.automatic =
                    own.automatic || self.marks.is_automatic(name, arch, arch == self.native());
            } else if package.installed.is_some() {
                offer.deferred = !urgent && same[0].is_deferred(self)?;
                urgent = urgent || same.iter().any(|own| own.is_security_fix());
            }
            if same.iter().any(|listing| listing.candidate) {
                package.candidate = position;
            }
            package.offers.push(offer);
        }
        if !is_scenario {
            package.candidate = package.best_by_priority();
        }
        Ok(package)
    }

    fn offer<'a>(&'a self, same: &[&mut Listing<'a>], remnant: Option<&Remnant>) -> Offer<'a> {
        let all = || same.iter().map(|listing| &**listing);
        let top = top_priority(all()).unwrap_or(same[0]);
        let indexes = all().filter(|listing| listing.list.kind != Kind::Status);
        // An old apt takes files that differ only in their digest for one build, and then downloads
        // the first.
        let same_file = |listing: &&Listing| listing.build.has_digest_of(&same[0].build);
        let source = top_priority(indexes.filter(same_file));
        let installed = all().find(|listing| listing.installed.is_some());
        let build = &installed.or(source).unwrap_or(top).build;
        let general = top.list.pin.map(|position| self.preferences.get(position));
        let remnant = remnant.filter(|remnant| remnant.version == Some(build.version.as_str()));
        let origins = (same.iter().map(|listing| &listing.list.origin))
            .chain(remnant.map(|remnant| &remnant.list.origin));
        let specific = (self
            .preferences
            .specific(build, (top.arch, self.native()), origins))
        .filter(|_| !general.is_some_and(Pin::is_never));
        Offer {
            build: build.clone(),
            priority: specific.map_or(top.priority, |pin| pin.priority),
            pin: specific.or(general),
            list: source.map(|listing| listing.list),
            listed: source.map(|listing| listing.build.stanza),
            deferred: false,
        }
    }
}

/// The first of the listings with the top priority.
fn top_priority<'l, 'a>(
    listings: impl DoubleEndedIterator<Item = &'l Listing<'a>>,
) -> Option<&'l Listing<'a>> {
    listings.rev().max_by_key(|listing| listing.priority)
}

impl Package<'_> {
    /// Whether moving to the offer at `position` is a downgrade that apt would refuse. It is none
    /// if a pin gives the offer 1000 or more, or if that is another build of the installed version.
    pub fn is_downgrade(&self, position: usize) -> bool {
        let offer = &self.offers[position];
        let is_newer = |installed: usize| {
            installed > position && self.offers[installed].build.version != offer.build.version
        };
        offer.priority < 1000 && self.installed.is_some_and(is_newer)
    }

    /// The candidate by apt's rule: the highest version of the top priority, and no downgrade.
    pub fn best_by_priority(&self) -> Option<usize> {
        (0..self.offers.len())
            .filter(|&position| self.offers[position].priority > 0 && !self.is_downgrade(position))
            .max_by_key(|&position| self.offers[position].priority)
    }
}

impl<'a> Offer<'a> {
    /// The build as its list describes it, with the file's path and digest, which dpkg's status
    /// lacks.
    pub fn listed(&self) -> Result<Option<Build<'a>>> {
        match self.listed {
            Some(stanza) if stanza.is(self.build.stanza) => Ok(Some(self.build.clone())),
            stanza => stanza.map(Build::parse).transpose(),
        }
    }
}
