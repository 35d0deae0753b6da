//! One listed file, and the values that describe it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use crate::error::excerpt;

/// A digest that is strong enough to pass a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checksum {
    /// Preferred wherever a manifest gives both.
    Sha256([u8; 32]),
    /// It is boxed, because it is rare and would double the size of every checksum.
    Sha512(Box<[u8; 64]>),
}

/// A file that a manifest lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its path from the pool. Only in `sha256sum` output can it lead out of the pool.
    pub path: Box<Path>,
    /// Its size, if the manifest gives one.
    pub size: Option<u64>,
    /// `None` if the manifest gives neither SHA-256 nor SHA-512.
    pub checksum: Option<Checksum>,
    /// Its name in apt's download cache, where that is not its base name.
    pub cache_name: Option<Box<Path>>,
}

impl Checksum {
    /// Whether both are of one algorithm, and differ.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self != other
    }

    /// Reads a digest of the algorithm with this name, or without a name, of the one that its length
    /// suggests. `None` if that is neither of the two.
    pub(super) fn named(algorithm: &[u8], digits: &[u8]) -> Result<Option<Self>, String> {
        match &algorithm.to_ascii_uppercase()[..] {
            b"SHA256" | b"SHA2-256" | b"SHA-256" => Self::sha256(digits).map(Some),
            b"SHA512" | b"SHA2-512" | b"SHA-512" => Self::sha512(digits).map(Some),
            b"" => match digits.len() {
                128 => Self::sha512(digits).map(Some),
                // MD5, SHA-1, SHA-224 and SHA-384.
                32 | 40 | 56 | 96 => Ok(None),
                _ => Self::sha256(digits).map(Some),
            },
            _ => Ok(None),
        }
    }

    /// Reads 64 hexadecimal digits.
    pub fn sha256(digits: &[u8]) -> Result<Self, String> {
        decode(digits, "SHA-256").map(Self::Sha256)
    }

    /// Reads 128 hexadecimal digits.
    pub fn sha512(digits: &[u8]) -> Result<Self, String> {
        decode(digits, "SHA-512").map(|digest| Self::Sha512(Box::new(digest)))
    }
}

fn decode<const N: usize>(digits: &[u8], algorithm: &str) -> Result<[u8; N], String> {
    let mut digest = [0; N];
    // The length is checked too, because the decoder accepts a leading `0x`.
    match hex::decode_to_slice(digits, &mut digest) {
        Ok(()) if digits.len() == 2 * N => Ok(digest),
        _ => Err(format!(
            "{} is not a {algorithm} digest, which has {} hexadecimal digits",
            excerpt(digits),
            2 * N
        )),
    }
}

impl Entry {
    /// An entry whose path may lead out of the pool.
    pub(super) fn anywhere(path: &[u8]) -> Self {
        let path = Path::new(OsStr::from_bytes(path)).into();
        Self {
            path,
            size: None,
            checksum: None,
            cache_name: None,
        }
    }

    /// An entry whose path stays inside the pool.
    pub fn in_pool(path: &[u8]) -> Result<Self, String> {
        let entry = Self::anywhere(path);
        let inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !entry.path.components().all(inside) {
            Err(format!("the path {} leads out of the pool", excerpt(path)))
        } else if entry.path.file_name().is_none() || path.iter().any(u8::is_ascii_control) {
            Err(format!("{} is not a file's name", excerpt(path)))
        } else {
            Ok(entry)
        }
    }

    /// Whether no file can be what both entries list.
    pub fn contradicts(&self, other: &Self) -> bool {
        let checksums = self.checksum.as_ref().zip(other.checksum.as_ref());
        self.size.zip(other.size).is_some_and(|(a, b)| a != b)
            || checksums.is_some_and(|(a, b)| a.contradicts(b))
    }

    /// Sets the name that apt gives this package when it downloads it.
    pub fn name_as_apt_does(&mut self, package: &str, version: &str, architecture: &str) {
        let extension = self.path.extension().unwrap_or_default().display();
        let name = format!(
            "{package}_{}_{architecture}.{extension}",
            version.replace(':', "%3a")
        );
        let differs = self.path.file_name() != Some(name.as_ref());
        self.cache_name = (differs && !name.contains('/')).then(|| Path::new(&name).into());
    }
}

pub(super) fn size(digits: &[u8]) -> Result<u64, String> {
    let size = str::from_utf8(digits)
        .ok()
        .and_then(|digits| digits.parse().ok());
    size.ok_or_else(|| format!("{} is not a size in bytes", excerpt(digits)))
}
