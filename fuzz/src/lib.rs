//! The fuzz targets: one function for each group of parsers. A parser may refuse its input, so a
//! target panics only where gpusolve is wrong. The fuzzer and the seeded tests both call these.

mod cache;
mod checkpoints;
mod damage;
mod installed;
mod lock;
mod machine;
mod planning;
mod repository;
mod text;

pub use cache::cache;
pub use checkpoints::checkpoints;
pub use installed::{card, deb, image, list};
pub use lock::lock;
pub use machine::{config, gpus, sources, state};
pub use repository::{address, answers, release};
pub use text::{edsp, facts, index, manifest, preferences, relation, status};

use std::path::Path;

use gpusolve_archive::Document;

fn document(data: &[u8]) -> Option<Document> {
    Document::from_bytes("input", data).ok()
}

/// Runs `work` in a folder that this thread keeps from one input to the next.
fn in_scratch<T>(work: impl FnOnce(&Path) -> T) -> T {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    FOLDER.with(|folder| work(folder.path()))
}
