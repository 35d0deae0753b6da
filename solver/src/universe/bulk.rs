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

/// How many names are read at a time.
const BATCH: usize = 2048;

impl Universe<'_> {
    /// Loads every package, and reads what each provides.
    pub(crate) fn load_everything(&mut self) {
        let system = self.system;
        let counts = system.lists().iter().map(|list| list.index.stanza_count());
        let most = counts.max().unwrap_or(0);
        self.names.reserve(most);
        self.packages.reserve(most);
        self.builds.reserve(most);
        let mut seen = HashSet::with_capacity_and_hasher(most, Default::default());
        seen.extend(self.names.keys().copied());
        // Neighbours in an index share much of what they need, so their order is kept.
        let names = system.lists().iter().flat_map(|list| list.names());
        let mut names = names.filter(|&name| seen.insert(name));
        let mut read_batch = || {
            let batch = Vec::from_iter(names.by_ref().take(BATCH));
            let packages = batch.into_par_iter().map(|name| system.packages(name).ok());
            packages.collect::<Vec<_>>()
        };
        let mut loaded = (0..self.packages.len() as u32).map(PackageId);
        let mut is_whole = loaded.all(|own| self.read_provides(own).is_ok());
        // Only one thread can insert, so it takes one batch while the others read the next.
        let mut batch = read_batch();
        while !batch.is_empty() {
            let insert = || {
                for packages in batch {
                    is_whole &= packages.is_some_and(|packages| {
                        let mut inserted = self.insert(packages).map(PackageId);
                        inserted.all(|own| self.read_provides(own).is_ok())
                    });
                }
            };
            batch = rayon::join(insert, &mut read_batch).1;
        }
        self.is_complete = is_whole;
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
