//! Writes a pool's indexes and release, in an order that leaves apt a whole repository at any moment.
//!
//! apt reads the release, and then the index by its digest. So the copies by digest come first and
//! the release last, and the copies that older releases name stay for a while.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use gpusolve_archive::{Cleartext, Document, Result};
use sha2::{Digest, Sha256};

use super::catalogue::{self, Catalogue};
use super::folder::Pool;
use super::sign::clearsign;
use crate::layout::{BY_HASH, INDEX, OWN_NAMES};

/// The fields of a release that the pool's owner may set, and that are copied into each new
/// release. apt asks its user before it accepts a change to some of them.
#[rustfmt::skip]
const KEPT_FIELDS: [&str; 8] = [
    "Origin", "Label", "Suite", "Version", "Codename", "Description", "NotAutomatic",
    "ButAutomaticUpgrades",
];

/// An old index's copy by digest stays at least this long, for clients that have just read an old
/// release.
const RECENT: Duration = Duration::from_secs(3600);
/// How many copies stay for longer than that: both forms of the index, for two releases.
const OLDER_COPIES: usize = 4;

/// Whether the pool has a signature. [`publish`] leaves none that is for an older release.
pub(crate) fn is_signed(pool: &Pool) -> bool {
    let [inline, _, detached] = OWN_NAMES.map(Path::new);
    pool.has(inline) || pool.has(detached)
}

/// Makes `index` the pool's, and signs its release with `key` if there is one. With `withdraw`, no
/// older index stays, since it may name a file that is gone or is about to be.
pub(crate) fn publish(
    pool: &Pool,
    index: &Catalogue,
    key: Option<&str>,
    withdraw: bool,
) -> Result<()> {
    let [inline, own, detached] = OWN_NAMES.map(Path::new);
    let text = catalogue::text(index);
    let packed = format!("{INDEX}.gz");
    let gzip = compressed(&text, pool.bytes(packed.as_ref()));
    let forms = [(packed, gzip), (INDEX.into(), text)];
    let old = pool.bytes(own);
    let release = release(old.as_deref(), &forms);
    let changed = old.as_ref() != Some(&release);
    let signature = key.map(|key| clearsign(key, &release)).transpose()?;

    let is_current = pool.bytes(inline).is_some_and(|it| signs(it, &release));
    let stale = [(inline, key.is_none() && !is_current), (detached, changed)];
    for (name, _) in stale.into_iter().filter(|(_, stale)| *stale) {
        pool.remove(name)?;
    }
    let copies = forms.each_ref().map(|(_, bytes)| copy_of(bytes));
    for (copy, (_, bytes)) in copies.iter().zip(&forms) {
        // A new release rewrites its copies even if they exist, since their dates decide when they
        // expire.
        match changed {
            true => pool.write(copy, bytes)?,
            false => pool.update(copy, bytes)?,
        }
    }
    for (name, bytes) in &forms {
        pool.update(name.as_ref(), bytes)?;
    }
    pool.update(own, &release)?;
    if let Some(signature) = signature {
        pool.write(inline, &signature)?;
    }
    expire(pool, &copies, withdraw)
}

/// `text` in gzip's form. The `old` file serves if it holds just that, since checking it is several
/// times faster than compressing.
fn compressed(text: &[u8], old: Option<Vec<u8>>) -> Vec<u8> {
    let holds_text = |old: &Vec<u8>| {
        let (mut decoder, mut held) = (GzDecoder::new(&old[..]), Vec::new());
        let read = (decoder.by_ref().take(text.len() as u64 + 1)).read_to_end(&mut held);
        read.is_ok() && held == text && decoder.into_inner().is_empty()
    };
    old.filter(holds_text).unwrap_or_else(|| {
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
        let gzip = gzip.write_all(text).and_then(|()| gzip.finish());
        gzip.expect("a vector takes any bytes")
    })
}

/// The path of the copy by digest of an index with this content.
fn copy_of(bytes: &[u8]) -> PathBuf {
    Path::new(BY_HASH).join(hex::encode(Sha256::digest(bytes)))
}

/// The text of the release for these forms of the index. If only the date would change, it is the
/// `old` text, whose signature then stays valid.
fn release(old: Option<&[u8]>, forms: &[(String, Vec<u8>)]) -> Vec<u8> {
    let document = old.and_then(|bytes| Document::from_bytes("", bytes).ok());
    let stanza = document.as_ref().and_then(|it| it.stanzas().next());
    let field = |name: &str| stanza?.get(name).ok()?;
    let dated = |date: &str| {
        let kept = KEPT_FIELDS.map(|name| Some(format!("{name}: {}\n", field(name)?)));
        let mut text = String::from_iter(kept.into_iter().flatten());
        text += &format!("Date: {date}\nAcquire-By-Hash: yes\nSHA256:\n");
        for (name, bytes) in forms {
            let digest = hex::encode(Sha256::digest(bytes));
            text += &format!(" {digest} {} {name}\n", bytes.len());
        }
        text.into_bytes()
    };
    let same = field("Date").map(dated).filter(|it| Some(&it[..]) == old);
    let now = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S UTC");
    same.unwrap_or_else(|| dated(&now.to_string()))
}

/// Whether the signed part of `signed` is `release`.
fn signs(signed: Vec<u8>, release: &[u8]) -> bool {
    let Ok(document) = Document::from_bytes("", signed) else {
        return false;
    };
    let signed = Cleartext::read(&document).ok().flatten();
    signed.is_some_and(|it| it.signed_bytes().trim_ascii() == release.trim_ascii())
}

/// Deletes the copies by digest that no client can still be about to ask for, or `all` old ones.
fn expire(pool: &Pool, current: &[PathBuf], all: bool) -> Result<()> {
    let mut copies = pool.files_in(BY_HASH.as_ref());
    let is_digest = |name: &std::ffi::OsStr| name.len() == 64;
    copies.retain(|(_, path)| !current.contains(path) && path.file_name().is_some_and(is_digest));
    copies.sort();
    let recent = SystemTime::now() - RECENT;
    let older = copies.partition_point(|(modified, _)| *modified < recent);
    let count = match all {
        true => copies.len(),
        false => older.saturating_sub(OLDER_COPIES),
    };
    for (_, path) in &copies[..count] {
        pool.remove(path)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_compressed_index_is_kept_only_if_it_is_whole_and_has_the_same_text() {
        let text = b"Package: a\n\n".repeat(9);
        let fresh = compressed(&text, None);
        let mut stored = GzEncoder::new(Vec::new(), flate2::Compression::none());
        stored.write_all(&text).unwrap();
        let stored = stored.finish().unwrap();
        assert_ne!(stored, fresh);
        assert_eq!(compressed(&text, Some(stored.clone())), stored);

        let mut wrong_checksum = stored.clone();
        wrong_checksum[stored.len() - 5] ^= 1;
        for old in [
            wrong_checksum,
            stored[..stored.len() - 1].to_vec(),
            stored.repeat(2),
            compressed(&text[1..], None),
            compressed(&text.repeat(2), None),
            text.clone(),
        ] {
            assert_eq!(compressed(&text, Some(old)), fresh);
        }
    }
}
