//! The versions that a request rules out at a glance.
//!
//! A stated version often forces the versions of a dozen packages that have hundreds each. The GPU
//! rules need not speak of the others, since no plan can hold them.

use crate::universe::{BuildId, Paged, Span, Universe};

/// By package: a run of versions, one of which every plan has.
pub(super) struct Forced(Paged<Span>);

impl Forced {
    /// Follows `wanted`, and the `needs` of each build that every plan has, where only one run meets them.
    pub(super) fn new<'s, N: Iterator<Item = &'s [Span]>>(
        wanted: impl Iterator<Item = &'s [Span]>,
        needs: impl Fn(BuildId) -> N,
    ) -> Self {
        let (mut pending, mut runs) = (Vec::from_iter(wanted), Paged::<Span>::default());
        while let Some(spans) = pending.pop() {
            let &[run] = spans else { continue };
            let known = runs.get(run.package.index());
            if known.is_none_or(|known| run.builds().len() < known.builds().len()) {
                runs.set(run.package.index(), Some(run));
                if run.first() == run.last() {
                    pending.extend(needs(run.first()));
                }
            }
        }
        Self(runs)
    }

    pub(super) fn rules_out(&self, universe: &Universe, build: BuildId) -> bool {
        let run = self.0.get(universe.owner(build).index());
        run.is_some_and(|run| !run.contains(build))
    }
}
