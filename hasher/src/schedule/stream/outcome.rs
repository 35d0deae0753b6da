//! The end of a stream: its file's outcome, or a second pass to find it.

use sha2::Digest;

use super::{Role, Source, Stream, Whole};
use crate::read::Fault;
use crate::schedule::context::{Context, Progress, ReadMode};
use crate::schedule::task::{Damage, Outcome};
use crate::sha256;

impl Stream<'_> {
    /// Ends a stream that could not be read. Returns what is left to do.
    pub fn abandon(mut self, fault: Fault, context: &Context<'_>) -> Option<Self> {
        context.report(Progress::Skipped(self.remaining()));
        let Role::Links { chain, recorded } = &mut self.role else {
            context.finish(self.task, &Outcome::Failed(fault), ReadMode::InPieces);
            return None;
        };
        // A link's fault only counts as a mismatch. If the fault lasts, the recheck meets and
        // reports it.
        for link in chain.layout.link_at(self.offset)..=chain.layout.link_at(self.end - 1) {
            chain.record(link, None);
            *recorded += 1;
        }
        self.conclude(context)
    }

    /// Ends a stream that has no bytes left. It returns a recheck if the file's outcome needs one.
    pub(super) fn conclude(self, context: &Context<'_>) -> Option<Self> {
        let task = self.task;
        let recheck = |damage| {
            context.report(Progress::Queued(task.length()));
            let whole = Whole {
                recheck: true,
                damage,
                ..Whole::default()
            };
            Some(Self {
                role: Role::Whole(whole),
                ..Self::new(task)
            })
        };
        let mode = match self.source {
            Source::Open(_) => ReadMode::InPieces,
            Source::Unopened | Source::Loaded(_) => ReadMode::AtOnce,
        };
        // The file is closed before its list is saved, which takes a descriptor too.
        drop(self.source);
        let outcome = match self.role {
            Role::Sha512(hash) => Outcome::Sha512(hash.finalize().into()),
            Role::Links { chain, recorded } => {
                let (ranges, digest) = (chain.count(recorded)?, chain.list.digest());
                if !ranges.is_empty() {
                    let against = digest;
                    return recheck(Some(Damage { against, ranges }.into()));
                }
                let damage = None;
                Outcome::Sha256 { digest, damage }
            }
            Role::Whole(whole) => {
                drop(whole.read_ahead);
                let digest = sha256::to_bytes(self.state);
                let matched = task.expected().map(|expected| *expected == digest);
                if matched == Some(false) && whole.touched_by_gpu {
                    return recheck(None);
                }
                if let (Some(true), Some(recorder), Some(store)) =
                    (matched, whole.recorder, context.store())
                {
                    // A cache that cannot be written only costs time on the next run.
                    let _ = store.save(&recorder.finish(digest, task.length()));
                }
                let damage = whole.damage.map(|damage| *damage);
                Outcome::Sha256 { digest, damage }
            }
        };
        context.finish(task, &outcome, mode);
        None
    }
}
