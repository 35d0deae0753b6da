//! Decides the builds that no witness vouches for.
//!
//! Most broken builds only depend on other broken ones. So dependencies are decided first, and just
//! the first causes take a search.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::error::Error;
use crate::installable::{Graph, Proof, Proofs, Witness};
use crate::universe::{BuildId, Span};

/// From this many versions in a row, all share a search and an explanation. Fewer each deserve their own.
pub(super) const LONG_RUN: usize = 4;

/// For this many waves of searches, a build waits for the verdicts on what it depends on.
const PATIENT_WAVES: usize = 6;

/// One thread takes at least this many searches at a time.
const SHARE: usize = 32;

/// A proof for each of `builds` that cannot be installed beside `base`, and for some that they need.
pub(super) fn judge<'a>(
    graph: &Graph<'_, 'a>,
    builds: &[BuildId],
    base: &[Span],
    vouched: &[bool],
) -> Result<Proofs<'a>, Error> {
    let mut is_asked = vec![false; vouched.len()];
    builds
        .iter()
        .for_each(|build| is_asked[build.index()] = true);
    let mut pending = dependencies_first(graph, builds, vouched);
    let (mut proofs, found) = (
        Proofs::new(graph),
        Vec::from_iter(vouched.iter().map(|_| AtomicBool::new(false))),
    );
    for wave in 0.. {
        let (mut is_open, mut searched) = (vec![false; vouched.len()], Vec::new());
        pending.retain(|&build| {
            if proofs.infer(graph, build) {
                return false;
            }
            let is_doubtful = |own: BuildId| is_open[own.index()] || proofs.get(own).is_some();
            let waits = wave < PATIENT_WAVES
                && (graph.needs(build).iter())
                    .any(|need| need.spans.iter().all(|span| span.builds().all(is_doubtful)));
            let is_searched = !waits && is_asked[build.index()];
            is_open[build.index()] = waits || is_searched;
            searched.extend(is_searched.then_some(build));
            waits
        });
        if searched.is_empty() {
            break;
        }
        searched.sort_unstable();
        let runs = graph.universe.runs(searched);
        let proved = (runs.par_iter().with_min_len(SHARE))
            .map_init(
                || Witness::new(graph),
                |witness, &run| search(witness, run, base, &proofs, &found),
            )
            .collect::<Result<Vec<_>, _>>()?;
        for (run, proof) in proved.into_iter().flatten() {
            proofs.insert(run, &proof);
        }
    }
    Ok(proofs)
}

/// The parts of `run` that cannot be installed. `found` has the builds that some search has selected.
fn search<'w, 'a>(
    witness: &mut Witness<'w, 'a>,
    run: Span,
    base: &'w [Span],
    known: &Proofs<'a>,
    found: &[AtomicBool],
) -> Result<Vec<(Span, Proof<'a>)>, Error> {
    let (mut runs, mut proved) = (vec![run], Vec::new());
    while let Some(run) = runs.pop() {
        let count = run.builds().len();
        let is_found = run
            .builds()
            .any(|build| found[build.index()].load(Ordering::Relaxed));
        if !is_found && !(2..LONG_RUN).contains(&count) {
            if let Some(proof) = witness.prove(run, base, known)? {
                proved.push((run, proof));
                continue;
            }
            (witness.builds())
                .for_each(|build| found[build.index()].store(true, Ordering::Relaxed));
        }
        let halves = [count / 2..count, 0..count / 2]
            .into_iter()
            .filter(|_| count > 1);
        runs.extend(halves.filter_map(|half| run.slice(half)));
    }
    Ok(proved)
}

/// The builds without a witness that are among `roots` or that those can need, each after those that
/// it can need, as far as cycles allow.
fn dependencies_first(graph: &Graph, roots: &[BuildId], vouched: &[bool]) -> Vec<BuildId> {
    let (mut is_seen, mut order) = (vouched.to_vec(), Vec::new());
    let mut pending = Vec::from_iter(roots.iter().rev().map(|&build| (build, false)));
    while let Some((build, is_finished)) = pending.pop() {
        if is_finished {
            order.push(build);
        } else if !std::mem::replace(&mut is_seen[build.index()], true) {
            pending.push((build, true));
            // A need that some witness meets is no reason to fail.
            let is_met = |span: &Span| span.builds().rev().any(|own| vouched[own.index()]);
            let needs = graph
                .needs(build)
                .iter()
                .filter(|need| !need.spans.iter().any(is_met));
            let builds = needs
                .flat_map(|need| need.spans.iter())
                .flat_map(|span| span.builds());
            pending.extend(
                builds
                    .filter(|own| !is_seen[own.index()])
                    .map(|own| (own, false)),
            );
        }
    }
    order
}
