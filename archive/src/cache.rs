//! The cache's folder of indexes: how its files are named, written and dropped.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_128;

/// The folder's name within the cache.
pub const FOLDER: &str = "indexes";

const PARTIAL_PREFIX: &str = ".partial-";

/// The most that the folder keeps. A machine with three suites and two architectures, whose lists
/// are all compressed, needs a third of this.
const MAX_BYTES: u64 = 1 << 30;

/// Each new file in the folder is followed by a look at all the others, so their number is limited
/// too.
const MAX_FILES: usize = 500;

/// A file's time of modification is renewed when it is used, but at most once in this time. A
/// partial file that is older than this was left by a process that died.
const HOUR: Duration = Duration::from_secs(3600);

/// The slot for `key`: the path of the file in `cache` that holds what the key names.
pub fn slot(cache: &Path, key: &[u8]) -> PathBuf {
    cache.join(FOLDER).join(format!("{:032x}", xxh3_128(key)))
}

/// Replaces the content of a slot in one step, so that a process which has it mapped is unharmed.
pub fn write(slot: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let folder = slot.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::with_prefix_in(PARTIAL_PREFIX, folder)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.persist(slot)?;
    Ok(())
}

/// Whether a file called `name` in the folder is a slot, or one being written.
pub fn owns(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.len() == 32 && hex::check_raw(name) || name.starts_with(PARTIAL_PREFIX.as_bytes())
}

/// Notes that a slot was used, so that it is not among the first to be dropped.
pub(crate) fn mark_used(slot: &File) {
    if slot
        .metadata()
        .and_then(|it| it.modified())
        .is_ok_and(is_old)
    {
        let _ = slot.set_modified(SystemTime::now());
    }
}

fn is_old(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age > HOUR)
}

/// Removes the slots beside `newest` that `is_obsolete` accepts, and then the least recently used
/// until the rest are within the limits. A process that has one of them mapped is unharmed.
pub(crate) fn trim(newest: &Path, is_obsolete: impl Fn(&Path) -> bool) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in newest.with_file_name("").read_dir()?.flatten() {
        let metadata = entry
            .metadata()
            .ok()
            .filter(|it| it.is_file() && owns(&entry.file_name()));
        files.extend(metadata.and_then(|it| Some((it.modified().ok()?, it.len(), entry))));
    }
    files.sort_by_key(|(time, _, entry)| (entry.path() != newest, Reverse(*time)));
    let (mut bytes, mut count) = (0, 0);
    for (time, length, entry) in files {
        let keep = if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PARTIAL_PREFIX.as_bytes())
        {
            !is_old(time)
        } else if is_obsolete(&entry.path()) {
            false
        } else {
            (bytes, count) = (bytes + length, count + 1);
            count == 1 || bytes <= MAX_BYTES && count <= MAX_FILES
        };
        if !keep {
            // Another process may be trimming too.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_slots_go_and_no_other_file_does() {
        let cache = tempfile::tempdir().unwrap();
        let add = |path: PathBuf, megabytes: u64, hours: u32| {
            write(&path, &[]).unwrap();
            let file = File::options().write(true).open(&path).unwrap();
            file.set_len(megabytes << 20).unwrap();
            file.set_modified(SystemTime::now() - HOUR * hours).unwrap();
            path
        };
        let slots = [0, 2, 3, 4].map(|hours| add(slot(cache.path(), &[hours]), 300, hours.into()));
        let others = [("notes", 9), (".partial-a", 9), (".partial-b", 0)]
            .map(|(name, hours)| add(slots[0].with_file_name(name), 900, hours));
        mark_used(&File::open(&slots[3]).unwrap());
        trim(&slots[0], |_| false).unwrap();
        assert_eq!(
            slots.each_ref().map(|it| it.exists()),
            [true, true, false, true]
        );
        assert_eq!(others.each_ref().map(|it| it.exists()), [true, false, true]);

        (0..MAX_FILES).for_each(|number| _ = add(slot(cache.path(), &number.to_le_bytes()), 0, 1));
        trim(&slots[0], |_| false).unwrap();
        assert_eq!(
            fs::read_dir(cache.path().join(FOLDER)).unwrap().count(),
            MAX_FILES + 2
        );
    }
}
