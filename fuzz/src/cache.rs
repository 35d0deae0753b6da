//! The reader of cached index tables.

use std::fs;

use gpusolve_archive::Index;
use gpusolve_archive::apt::{List, Origin, System};

use crate::damage::{damage, only_file};

/// The index cache. A damaged file must change no answer. With its checksum made to match again, it
/// may change the answers, but must not cause a panic.
pub fn cache(data: &[u8]) {
    crate::in_scratch(|folder| {
        let path = folder.join("Packages");
        if !path.exists() {
            let stanza = |n| {
                format!(
                    "Package: p{n}\nVersion: 1\nArchitecture: all\nProvides: v\nX: {:4000}\n\n",
                    n
                )
            };
            fs::write(&path, (0..20).map(stanza).collect::<String>()).unwrap();
        }
        let answers = || {
            let mut system = System::new("amd64", &[]);
            system.add_list(List::new(
                Index::open(&path, Some(folder)).unwrap(),
                Origin::default(),
            ));
            (
                system.names(|_| true).len(),
                system.providers("v").len(),
                system.packages("p7").map(|found| found.len()),
            )
        };
        let expected = (20, 20, Ok(1));
        assert_eq!(answers(), expected);
        let cached = only_file(&folder.join("indexes"));
        let mut damaged = damage(fs::read(&cached).unwrap(), data);
        fs::write(&cached, &damaged).unwrap();
        assert_eq!(answers(), expected);
        if let Some((content, checksum)) = damaged.split_last_chunk_mut() {
            *checksum = xxhash_rust::xxh3::xxh3_64(content).to_le_bytes();
            fs::write(&cached, &damaged).unwrap();
            let _ = answers();
        }
        fs::remove_file(cached).unwrap();
    });
}
