//! Reads a whole archive on all cores.
//!
//! This only saves time. What it fails on is left to be read when it is first named, so that a fault
//! in a stanza matters only to a question that reaches it.

use foldhash::HashSet;
use rayon::prelude::*;

use super::ids::{BuildId, PackageId};
use super::need::{Groups, Strength};
use super::packages::Universe;
use super::resolve::needs_of;

impl Universe<'_> {
    /// Loads every package, and reads what each provides.
    pub(crate) fn load_everything(&mut self) {
        let system = self.system;
        let lists = system
            .lists()
            .par_iter()
            .map(|list| Vec::from_iter(list.names()));
        // Neighbours in an index share much of what they need, so their order is kept.
        let mut names = lists.collect::<Vec<_>>().concat();
        let mut seen = HashSet::with_capacity_and_hasher(names.len() / 2, Default::default());
        names.retain(|&name| seen.insert(name) && !self.names.contains_key(name));
        let read: Vec<_> = names
            .par_iter()
            .map(|name| system.packages(name).ok())
            .collect();
        let is_whole = read.iter().all(Option::is_some);
        self.names.reserve(names.len());
        read.into_iter()
            .flatten()
            .for_each(|packages| _ = self.insert(packages));
        let mut packages = (0..self.packages.len() as u32).map(PackageId);
        self.is_complete = is_whole && packages.all(|own| self.read_provides(own).is_ok());
    }

    /// Whether [`load_everything`](Self::load_everything) has succeeded.
    pub(crate) fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Every build that is loaded.
    pub(crate) fn builds(&self) -> impl Iterator<Item = BuildId> + use<> {
        (0..self.builds.len() as u32).map(BuildId)
    }

    /// Works out the dependencies of `builds`, if the universe is complete.
    pub(crate) fn resolve_all(&mut self, builds: &[BuildId]) {
        if !self.is_complete {
            return;
        }
        let resolve = |share: &[BuildId]| {
            let mut known = Groups::with_capacity_and_hasher(share.len(), Default::default());
            let resolve = |&build: &BuildId| {
                let (groups, arch) = self.groups_of(build, Strength::Required);
                needs_of(groups, arch, &mut known, |relation, spans| {
                    self.find_loaded(relation, arch, spans);
                    Ok(())
                })
                .ok()
            };
            Vec::from_iter(share.iter().map(resolve))
        };
        let share = builds.len().div_ceil(rayon::current_num_threads()).max(1);
        let shares: Vec<_> = builds.par_chunks(share).map(resolve).collect();
        for (build, needs) in builds.iter().zip(shares.into_iter().flatten()) {
            self.builds[build.index()].needs[Strength::Required as usize] = needs;
        }
    }
}
