//! Vouches for the many builds that plainly can be installed.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::installable::{Graph, Witness};
use crate::universe::{BuildId, Span};

/// How many selections a build is tried in, with the highest versions and again with the lowest.
const TRIES: usize = 2;

/// The fewest builds that one thread takes at a time. It does not depend on the number of cores, so
/// that the explanations do not either.
const SHARE: usize = 16_384;

/// Each share selects the common dependencies anew, so a suite has no more shares than this.
const MOST_SHARES: usize = 4;

/// By build, whether some selection holds it beside `base`. It tries for each of `builds`, which are in order.
pub(super) fn vouch(graph: &Graph, builds: &[BuildId], base: &[Span]) -> Vec<bool> {
    let universe = graph.universe;
    let mut vouched = vec![false; universe.build_count()];
    // Where indexes mix releases without naming them, a package of the newest fits with the highest
    // versions, and one of the oldest with the lowest.
    for lowest_first in [false, true] {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &build in builds.iter().filter(|own| !vouched[own.index()]) {
            let arch = universe.package(universe.owner(build)).arch;
            groups
                .entry((graph.suite(build), arch))
                .or_default()
                .push(build);
        }
        let shares: Vec<_> = (groups.values())
            .flat_map(|own| own.chunks(own.len().div_ceil(MOST_SHARES).max(SHARE)))
            .collect();
        let found = shares.into_par_iter().map(|share| {
            let mut witness = Witness::new(graph);
            witness.lowest_first = lowest_first;
            vouch_for_share(graph, witness, share, base)
        });
        for build in found.collect::<Vec<_>>().into_iter().flatten() {
            vouched[build.index()] = true;
        }
    }
    vouched
}

/// The builds of the selections that are grown for `builds`.
fn vouch_for_share<'w>(
    graph: &Graph,
    mut witness: Witness<'w, '_>,
    builds: &[BuildId],
    base: &'w [Span],
) -> Vec<BuildId> {
    let universe = graph.universe;
    let (mut found, mut is_found) = (Vec::new(), vec![false; universe.build_count()]);
    let packages = builds.chunk_by(|&a, &b| universe.owner(a) == universe.owner(b));
    let mut pending: Vec<_> = packages.map(|versions| (versions, 0)).collect();
    while !pending.is_empty() {
        witness.clear();
        // Only one version of a package fits in a selection, so each round tries just the next.
        pending.retain_mut(|(versions, tries)| {
            while versions
                .last()
                .is_some_and(|own| is_found[own.index()] || *tries == TRIES)
            {
                versions.split_off_last();
                *tries = 0;
            }
            *tries += 1;
            versions
                .last()
                .map(|&build| witness.add(build, base))
                .is_some()
        });
        found.extend(
            (witness.builds()).filter(|own| !std::mem::replace(&mut is_found[own.index()], true)),
        );
    }
    found
}
