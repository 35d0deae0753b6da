//! The `sha2` crate: the reference for the other kernels, and the kernel for any CPU that has none.

use crate::sha256::{Block, State};

/// Advances each state over its lane of blocks.
pub fn compress(states: &mut [State], lanes: &[&[Block]]) {
    for (state, blocks) in states.iter_mut().zip(lanes) {
        sha2::block_api::compress256(state, blocks);
    }
}
