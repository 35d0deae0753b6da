//! Finds a separator that is frequent, such as the end of a line.
//!
//! `memchr` starts a new search after each hit, which costs more than the bytes between two lines.

use wide::u8x16;

const BLOCK: usize = u64::BITS as usize;

/// The position of each `separator` in `bytes`, which must not be a zero.
#[inline]
pub(crate) fn positions(separator: u8, bytes: &[u8]) -> impl Iterator<Item = usize> {
    // A bit for each hit in the block before `end` that is yet to be returned.
    let (mut hits, mut end) = (0, 0);
    std::iter::from_fn(move || {
        while hits == 0 {
            hits = hits_in_block(separator, bytes.get(end..).filter(|rest| !rest.is_empty())?);
            end += BLOCK;
        }
        let position = end - BLOCK + hits.trailing_zeros() as usize;
        hits &= hits - 1;
        Some(position)
    })
}

#[inline]
fn hits_in_block(separator: u8, bytes: &[u8]) -> u64 {
    let hits = |block: &[u8; BLOCK]| {
        let parts = block.as_chunks().0.iter().rev();
        parts.fold(0, |hits, &part| {
            hits << 16
                | u64::from(
                    u8x16::from_array(part)
                        .simd_eq(u8x16::splat(separator))
                        .to_bitmask(),
                )
        })
    };
    match bytes.first_chunk() {
        Some(block) => hits(block),
        None => {
            let mut padded = [0; BLOCK];
            padded[..bytes.len()].copy_from_slice(bytes);
            hits(&padded)
        }
    }
}

/// As [`str::split`], for an ASCII separator.
#[inline]
pub(crate) fn split(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let (mut ends, mut start) = (positions(separator, text.as_bytes()), 0);
    std::iter::from_fn(move || {
        let end = ends.next().unwrap_or(text.len());
        text.get(std::mem::replace(&mut start, end + 1)..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_agrees_with_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in (0..200).cycle().take(2000) {
            let text =
                String::from_iter((0..length).map(|_| ['a', ',', 'é', '\0'][rng.usize(..4)]));
            assert!(split(&text, b',').eq(text.split(',')), "{text}");
        }
    }
}
