//! Which files are mapped, and the one mapping that each keeps for the streams that come next.

use std::fs::File;
use std::sync::{Arc, Mutex};

use super::mapping::{Guarded, Mapping};

/// A shorter file is copied in less time than it is mapped and unmapped.
const MIN_LENGTH: u64 = 1 << 20;

/// The `statfs` types of ext4, XFS, Btrfs, tmpfs and overlayfs. On others a mapping may cost more
/// than a read, or, as under `/sys`, reach a device.
const FILE_SYSTEMS: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630];

pub struct MappedFile {
    guarded: Guarded,
    latest: Mutex<Option<Arc<Mapping>>>,
}

impl MappedFile {
    /// It returns `None` if `file` is better read.
    pub fn new(file: &File, length: u64, guarded: Guarded) -> Option<Self> {
        let is_known = |it: rustix::fs::StatFs| FILE_SYSTEMS.contains(&(it.f_type as u32));
        (length >= MIN_LENGTH && rustix::fs::fstatfs(file).is_ok_and(is_known)).then(|| Self {
            guarded,
            latest: Mutex::default(),
        })
    }

    /// The mapping that holds the byte at `offset`. Mappings only move forward through a file, so
    /// a stream that has fallen behind gets none, and neither does any once one has failed.
    pub fn at(&self, file: &File, offset: u64) -> Option<Arc<Mapping>> {
        let start = Mapping::start_for(offset);
        let mut latest = self.latest.lock().unwrap();
        match &*latest {
            Some(it) if it.offset > start || it.has_failed() => return None,
            Some(it) if it.offset == start => return Some(it.clone()),
            _ => {}
        }
        let new = Mapping::new(file, start, self.guarded).map(Arc::new);
        let old = std::mem::replace(&mut *latest, new.clone());
        // Unmapping is slow, so other threads should not wait for it.
        drop((latest, old));
        new
    }
}
