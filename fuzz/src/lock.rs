//! The reader of locks.

use gpusolve_archive::Document;
use gpusolve_mirror::Lock;

/// A lock file. One that opens is saved, and opens again with nothing lost.
pub fn lock(data: &[u8]) {
    let Some(Ok(lock)) = crate::document(data).map(|document| Lock::read(&document)) else {
        return;
    };
    crate::in_scratch(|folder| {
        let path = folder.join("lock");
        if lock.save(&path).is_ok() {
            assert_eq!(Lock::read(&Document::open(&path).unwrap()).unwrap(), lock);
        }
    });
}
