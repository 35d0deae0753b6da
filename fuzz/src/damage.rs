//! Damage to files that gpusolve writes itself.

use std::fs;
use std::path::{Path, PathBuf};

/// Changes a sound file as `data` says. Each four bytes give a position and a mask to flip there,
/// and up to three bytes that are left over give a length to cut to.
pub(crate) fn damage(mut file: Vec<u8>, data: &[u8]) -> Vec<u8> {
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0, |number, &byte| number << 8 | usize::from(byte))
    };
    let (flips, cut) = data.as_chunks::<4>();
    for [position @ .., mask] in flips {
        let at = number(position) % file.len();
        file[at] ^= mask;
    }
    if !cut.is_empty() {
        file.truncate(number(cut));
    }
    file
}

/// The path of the one file in `folder`.
pub(crate) fn only_file(folder: &Path) -> PathBuf {
    fs::read_dir(folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
}
