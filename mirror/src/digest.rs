//! Compares bytes with a manifest's digest, as they arrive.

use gpusolve_archive::manifest::{Checksum, Entry};
use gpusolve_hasher::{Sha256Stream, Store};
use sha2::{Digest, Sha512};

/// A digest that is being computed, and the value that it should reach.
pub(crate) enum DigestCheck<'a> {
    Sha256(Sha256Stream, &'a [u8; 32]),
    Sha512(Sha512, &'a [u8; 64]),
}

impl<'a> DigestCheck<'a> {
    pub fn new(expected: &'a Checksum) -> Self {
        match expected {
            Checksum::Sha256(digest) => Self::Sha256(Sha256Stream::new(), digest),
            Checksum::Sha512(digest) => Self::Sha512(Sha512::new(), digest),
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha256(stream, _) => stream.update(bytes),
            Self::Sha512(stream, _) => stream.update(bytes),
        }
    }

    /// Compares the digest so far with the expected one; the error gives both. The checkpoints of a
    /// good file go to `store`.
    pub fn check(&self, store: Option<&Store>) -> Result<(), String> {
        let (algorithm, found, expected) = match self {
            Self::Sha256(stream, expected) => {
                let list = stream.clone().finish();
                if let Some(store) = store.filter(|_| list.digest() == **expected) {
                    // A cache that cannot be written costs only time.
                    let _ = store.save(&list);
                }
                ("SHA-256", list.digest().to_vec(), &expected[..])
            }
            Self::Sha512(stream, expected) => {
                ("SHA-512", stream.clone().finalize().to_vec(), &expected[..])
            }
        };
        match found == expected {
            true => Ok(()),
            false => Err(format!(
                "its {algorithm} is {}, not {}",
                hex::encode(found),
                hex::encode(expected)
            )),
        }
    }
}

/// Whether `bytes` are the file that `entry` lists. The error says how they differ.
pub(crate) fn check(bytes: &[u8], entry: &Entry) -> Result<(), String> {
    if let Some(size) = entry.size.filter(|&size| size != bytes.len() as u64) {
        return Err(format!("it has {} bytes, not {size}", bytes.len()));
    }
    let checksum = entry.checksum.as_ref().ok_or(NO_DIGEST)?;
    let mut running = DigestCheck::new(checksum);
    running.update(bytes);
    running.check(None)
}

pub(crate) const NO_DIGEST: &str = "it is listed with neither SHA-256 nor SHA-512";

/// The name of a digest's field in control files, and its hexadecimal digits.
pub(crate) fn name_and_digits(checksum: &Checksum) -> (&'static str, String) {
    match checksum {
        Checksum::Sha256(digest) => ("SHA256", hex::encode(digest)),
        Checksum::Sha512(digest) => ("SHA512", hex::encode(**digest)),
    }
}
