//! The cache's folder of indexes: how its files are named and written.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

/// The folder's name within the cache.
pub const FOLDER: &str = "indexes";

const PARTIAL_PREFIX: &str = ".partial-";

/// The file in `cache` for what `key` names.
pub fn slot(cache: &Path, key: &[u8]) -> PathBuf {
    cache.join(FOLDER).join(format!("{:032x}", xxh3_128(key)))
}

/// Replaces the content of a slot in one step, so that a process which has it mapped is unharmed.
pub fn write(slot: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let folder = slot.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::with_prefix_in(PARTIAL_PREFIX, folder)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.persist(slot)?;
    Ok(())
}

/// Whether a file called `name` in the folder is a slot, or one being written.
pub fn owns(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    hex::decode_to_slice(name, &mut [0; 16]).is_ok() || name.starts_with(PARTIAL_PREFIX.as_bytes())
}
