//! What need not be downloaded: the good part of a damaged file, or of an earlier run's partial one.
//!
//! All of this is a guess, which is safe because the finished file's digest is checked.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use gpusolve_hasher::Checkpoints;

use super::ranges::{BLOCK, Ranges};
use super::reassembly::BUFFER;

/// The fewest bytes that count as progress, which is about what a request's round trip could have
/// carried. Less of an old file is not worth keeping, and a connection that drops after bringing
/// this much uses up no retry.
pub(super) const MIN_PROGRESS: u64 = 64 << 10;

/// A block of a partial file that ends in this many zeros is taken for a hole. Packages are
/// compressed, so real content rarely does.
const ZEROS: usize = 8;

/// What a partial file lacks of `size` bytes. Several connections leave holes in it.
pub(super) fn lacking_in_partial(
    partial: &File,
    size: u64,
    list: Option<&Checkpoints>,
) -> io::Result<Ranges> {
    let length = partial.metadata()?.len();
    if length == 0 || length > size {
        return Ok(Ranges::one(0..size));
    }
    if let Some(list) = list {
        return list.damaged(partial).map(Ranges::merged);
    }
    let (mut holes, mut buffer) = (Vec::<Range<u64>>::new(), vec![0; BUFFER]);
    for start in (0..length).step_by(BUFFER) {
        let piece = &mut buffer[..(length - start).min(BUFFER as u64) as usize];
        partial.read_exact_at(piece, start)?;
        let starts = (start..).step_by(BLOCK as usize);
        for (block, start) in piece.chunks(BLOCK as usize).zip(starts) {
            let is_hole = block.ends_with(&[0; ZEROS]);
            holes.extend(is_hole.then(|| start..start + block.len() as u64));
        }
    }
    holes.push(length..size);
    Ok(Ranges::merged(holes))
}

/// What the pool's bad file lacks, if that can be told. `damaged` has the ranges that its
/// verification found wrong.
pub(super) fn lacking_in_old(
    old: &File,
    size: u64,
    damaged: &[Range<u64>],
    list: Option<&Checkpoints>,
) -> Option<Ranges> {
    let length = old.metadata().ok()?.len();
    match list {
        _ if length == size && !damaged.is_empty() => Some(Ranges::merged(damaged.to_vec())),
        Some(list) => list.damaged(old).ok().map(Ranges::merged),
        None => (length != size).then(|| Ranges::one(length.min(size)..size)),
    }
}

/// Makes `partial` a copy of up to `size` bytes of `old`.
pub(super) fn copy(mut old: &File, mut partial: &File, size: u64) -> io::Result<()> {
    partial.set_len(0)?;
    old.rewind().and_then(|()| partial.rewind())?;
    io::copy(&mut old.take(size), &mut partial).map(drop)
}
