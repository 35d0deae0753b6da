//! Keeps an index's table, and its text where that had to be decoded, from one run to the next.
//!
//! A cache file holds the text (or nothing), the table, the source file's path (or nothing), and six
//! little-endian 64-bit words: the path's length, a mark, the text's length, its form, the key of the
//! source file, and a checksum of all before it.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_128};

use super::{Index, Table};
use crate::bytes::Bytes;
use crate::cache::{mark_used, slot, trim, write};
use crate::document::Form;
use crate::{Document, Error, Result};

/// Part of every key, so that no release reads another's files. Raise the number when the layout
/// or the scan changes.
const LAYOUT: &str = concat!(env!("CARGO_PKG_VERSION"), " 3");

/// A smaller file is scanned in less time than its cache takes to open.
const WORTH_CACHING: u64 = 64 << 10;

/// The seconds after a file's last change during which another write might not move its time
/// stamps. The coarsest file systems count in steps of two.
const SETTLING_TIME: i64 = 3;

/// The magic number that tells a table from the other files of its folder.
const MARK: u64 = u64::from_le_bytes(*b"gpusolve");

const TRAILER: usize = 6 * 8;

const FORMS: [Form; 3] = [Form::Plain, Form::Decoded, Form::Unflattened];

pub(super) fn open(path: &Path, folder: &Path) -> Result<Index> {
    let name = path.display().to_string();
    let now = SystemTime::now();
    let (metadata, source) = File::open(path)
        .and_then(|file| Ok((file.metadata()?, Arc::new(Bytes::of(&file, Some(path))?))))
        .map_err(Error::at(path))?;
    let worthwhile = metadata.is_file() && metadata.len() >= WORTH_CACHING;
    let Some(real_path) = path.canonicalize().ok().filter(|_| worthwhile) else {
        return Index::new(Document::decode(name, source)?);
    };
    let cached = slot(folder, real_path.as_os_str().as_encoded_bytes());
    let key = key(&metadata, now, &source);
    load_or_store(&cached, (key, &real_path), name, source)
}

pub(super) fn of_bytes(name: String, bytes: Vec<u8>, folder: &Path) -> Result<Index> {
    if (bytes.len() as u64) < WORTH_CACHING {
        return Index::new(Document::from_bytes(name, bytes)?);
    }
    let key = xxh3_64(format!("{LAYOUT} {}", xxh3_128(&bytes)).as_bytes());
    let cached = slot(folder, name.as_bytes());
    load_or_store(
        &cached,
        (key, Path::new("")),
        name,
        Bytes::Owned(bytes).into(),
    )
}

fn load_or_store(
    cached: &Path,
    (key, path): (u64, &Path),
    name: String,
    source: Arc<Bytes>,
) -> Result<Index> {
    if let Some(index) = load(cached, key, &name, &source) {
        return Ok(index);
    }
    let index = Index::new(Document::decode(name, source)?)?;
    // A cache that cannot be written costs only time.
    let _ = store(cached, key, path, &index).and_then(|()| trim(cached, has_lost_source));
    Ok(index)
}

/// The key that a cached table must have to be that of this file. It is normally made from metadata
/// alone, since any write moves the change time, and no program can set that back. The content is
/// hashed too where that time proves nothing: if it is within [`SETTLING_TIME`] of now, or zero, as
/// in some images.
fn key(metadata: &Metadata, now: SystemTime, content: &[u8]) -> u64 {
    let now = now
        .duration_since(UNIX_EPOCH)
        .map_or(0, |time| time.as_secs() as i64);
    let trustworthy = (2..now - SETTLING_TIME).contains(&metadata.ctime());
    let identity = (
        LAYOUT,
        (metadata.dev(), metadata.ino(), metadata.len()),
        (metadata.mtime(), metadata.mtime_nsec()),
        (metadata.ctime(), metadata.ctime_nsec()),
        (!trustworthy).then(|| xxh3_128(content)),
    );
    xxh3_64(format!("{identity:?}").as_bytes())
}

fn load(cached: &Path, key: u64, name: &str, source: &Arc<Bytes>) -> Option<Index> {
    // Opening a FIFO would wait for ever.
    let file = cached.is_file().then(|| File::open(cached))?.ok()?;
    let storage = Arc::new(Bytes::of(&file, None).ok()?);
    let (content, trailer) = storage.split_last_chunk()?;
    let [path_length, _, length, form, stored_key, checksum] = words(trailer);
    let content = &content[..content.len().checked_sub(path_length.try_into().ok()?)?];
    if stored_key != key || checksum != xxh3_64(&storage[..storage.len() - 8]) {
        return None;
    }
    let length = usize::try_from(length)
        .ok()
        .filter(|&length| length <= content.len())?;
    let document = match *FORMS.get(usize::try_from(form).ok()?)? {
        Form::Plain => Document::new(name.into(), source.clone(), source.len(), Form::Plain),
        form => Document::new(name.into(), storage.clone(), length, form),
    };
    let range = length..content.len();
    let table = Table { storage, range };
    mark_used(&file);
    Some(Index { document, table })
}

fn words(trailer: &[u8; TRAILER]) -> [u64; 6] {
    std::array::from_fn(|word| u64::from_le_bytes(trailer.as_chunks().0[word]))
}

/// Whether `cached` is the table of a file that no longer exists.
fn has_lost_source(cached: &Path) -> bool {
    let source = || {
        let (file, mut trailer) = (File::open(cached).ok()?, [0; TRAILER]);
        let end = file.metadata().ok()?.len().checked_sub(TRAILER as u64)?;
        file.read_exact_at(&mut trailer, end).ok()?;
        let [length @ 1..=4096, MARK, ..] = words(&trailer) else {
            return None;
        };
        let mut path = vec![0; length as usize];
        file.read_exact_at(&mut path, end.checked_sub(length)?)
            .ok()?;
        Some(OsString::from_vec(path))
    };
    source().is_some_and(|path| matches!(Path::new(&path).try_exists(), Ok(false)))
}

fn store(cached: &Path, key: u64, source: &Path, index: &Index) -> io::Result<()> {
    let form = index.document.form();
    let text = match form {
        Form::Plain => &[],
        _ => index.document.bytes(),
    };
    let path = source.as_os_str().as_encoded_bytes();
    let trailer =
        [path.len() as u64, MARK, text.len() as u64, form as u64, key].map(u64::to_le_bytes);
    let content = [text, index.table.bytes(), path, trailer.as_flattened()];
    let mut checksum = Xxh3::new();
    content.iter().for_each(|part| checksum.update(part));
    write(
        cached,
        &[&content[..], &[&checksum.digest().to_le_bytes()]].concat(),
    )
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;

    fn text(prefix: &str) -> String {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..4000)
            .map(|n| format!("Package: {prefix}{n}\nX: {}\n\n", rng.u128(..)))
            .collect()
    }

    fn finds(path: &Path, cache: &Path, name: &str) -> bool {
        let index = Index::open(path, Some(cache)).unwrap();
        index
            .stanzas_of(name)
            .any(|stanza| stanza.require("Package") == Ok(name))
    }

    #[test]
    fn a_rewrite_of_the_same_size_and_date_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("Packages");
        for prefix in ["a", "b", "c"] {
            fs::write(&path, text(prefix)).unwrap();
            File::open(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
            assert!(finds(&path, folder.path(), &format!("{prefix}7")));
        }
        let metadata = path.metadata().unwrap();
        let (now, later) = (
            SystemTime::now(),
            SystemTime::now() + Duration::from_secs(9),
        );
        assert_ne!(key(&metadata, now, b"a"), key(&metadata, now, b"b"));
        assert_eq!(key(&metadata, later, b"a"), key(&metadata, later, b"b"));
    }

    #[test]
    fn a_sound_cache_is_used_and_a_damaged_one_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let cached = folder.path().join("cached");
        let plain = text("a").into_bytes();
        let mut rng = fastrand::Rng::with_seed(2);
        for content in [zstd::encode_all(&*plain, 1).unwrap(), plain] {
            let source = Arc::new(Bytes::Owned(content));
            let index = Index::new(Document::decode("f".into(), source.clone()).unwrap()).unwrap();
            store(&cached, 7, Path::new("/f"), &index).unwrap();
            assert_eq!(
                load(&cached, 7, "f", &source)
                    .unwrap()
                    .stanzas_of("a9")
                    .count(),
                1
            );
            assert!(load(&cached, 8, "f", &source).is_none());

            let sound = fs::read(&cached).unwrap();
            for round in 0..56 {
                let mut damaged = sound.clone();
                match round {
                    0..48 => damaged[sound.len() - 1 - round] ^= 1,
                    48..52 => damaged[rng.usize(..sound.len())] ^= 1,
                    _ => damaged.truncate(rng.usize(..sound.len())),
                }
                fs::write(&cached, damaged).unwrap();
                assert!(load(&cached, 7, "f", &source).is_none());
            }
        }
    }

    #[test]
    fn a_cache_that_cannot_be_written_is_no_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("Packages");
        fs::write(&path, text("a")).unwrap();
        assert!(finds(&path, &path, "a7"));
    }
}
