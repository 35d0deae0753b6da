//! Bringing a lane's next blocks into the CPU's cache.
//!
//! A mapped file, or a buffer that another core has filled, is not in this core's cache, and one
//! block has too many instructions for the CPU to see the next one's loads coming.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use crate::sha256::Block;

/// How many blocks ahead to prefetch.
const DISTANCE: usize = 8;

#[inline]
#[target_feature(enable = "sse")]
pub fn ahead_of<const N: usize>(lanes: &[&[Block]; N], block: usize) {
    for lane in lanes {
        // A prefetch never faults, so it may point past the lane's end.
        _mm_prefetch::<_MM_HINT_T0>(lane.as_ptr().wrapping_add(block + DISTANCE).cast());
    }
}
