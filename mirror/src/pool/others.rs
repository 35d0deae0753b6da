//! What becomes of the packages of a pool that a run does not ask for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gpusolve_archive::Result;
use gpusolve_archive::manifest::Entry;
use gpusolve_hasher::Verdict;

use super::{Catalogue, Pool, Records};

pub(crate) struct Others {
    /// Those for the new index.
    pub listed: Catalogue,
    /// Those to delete.
    pub to_delete: Vec<PathBuf>,
    /// Those that pruning leaves, because gpusolve did not put them there as they are.
    pub spared: BTreeSet<PathBuf>,
}

impl Others {
    /// Sorts the packages of `records` that are in the pool and not among `wanted`.
    pub fn of(
        pool: &Pool,
        records: &Records,
        wanted: &Catalogue,
        prune: bool,
        examine: impl FnOnce(&[&Entry]) -> Result<Vec<Verdict>>,
    ) -> Result<Self> {
        let is_other = |path: &PathBuf| !wanted.contains_key(path) && pool.has(path);
        let others = records.index.iter().filter(|(path, _)| is_other(path));
        let mut listed = Catalogue::from_iter(others.map(|it| (it.0.clone(), it.1.clone())));
        // A download is hashed before it is deleted, in case someone has put another file in its
        // place. One that the index lacks is hashed before it is listed, since the run that started
        // it was killed or failed.
        let unsure = |path: &PathBuf| is_other(path) && (prune || !listed.contains_key(path));
        let downloads = Vec::from_iter(records.downloads.iter().filter(|it| unsure(it.0)));
        let verdicts = examine(&Vec::from_iter(downloads.iter().map(|it| &it.1.file)))?;

        let (mut to_delete, mut spared) = (Vec::new(), BTreeSet::new());
        for ((path, download), verdict) in downloads.into_iter().zip(verdicts) {
            match (prune, matches!(verdict, Verdict::Ok)) {
                (false, true) => _ = listed.insert(path.clone(), download.clone()),
                (false, false) => {}
                (true, true) => {
                    listed.remove(path);
                    to_delete.push(path.clone());
                }
                (true, false) => {
                    // Someone has replaced the file. Its stanza stays in the index only if they
                    // have updated that too.
                    if (listed.get(path)).is_some_and(|it| !it.file.contradicts(&download.file)) {
                        listed.remove(path);
                    }
                    spared.insert(path.clone());
                }
            }
        }
        spared.extend(listed.keys().filter(|_| prune).cloned());
        Ok(Self {
            listed,
            to_delete,
            spared,
        })
    }
}
