//! The test that an adapter passes before it sees a file.

use std::time::Instant;

use sha2::block_api::compress256;

use super::{Gpu, Session};
use crate::accelerator::{Accelerator, GpuError, Part, Piece};
use crate::checkpoints::SEGMENT;
use crate::sha256::{BLOCK, State};

/// Hashes random blocks from random states. The jobs span several workgroups, differ in length,
/// and include the longest that a run can give, which a driver's cap on loops would cut short.
pub fn test(gpu: &Gpu) -> Result<(), GpuError> {
    let mut random = fastrand::Rng::with_seed(256);
    let mut session = Session::new(gpu, 0)?;
    let mut staging = session
        .next_staging()
        .expect("a session has a staging area");
    let short = (0..2 * gpu.tuning.workgroup as usize).map(|job| 1 + job % 64);
    let (mut pieces, mut expected, mut offset) = (Vec::new(), Vec::new(), 0);
    for length in short
        .chain([SEGMENT / BLOCK + 1])
        .map(|blocks| blocks * BLOCK)
    {
        let mut bytes = vec![0; length];
        random.fill(&mut bytes);
        staging.memory[offset..][..length].copy_from_slice(&bytes);
        let state: State = std::array::from_fn(|_| random.u32(..));
        compress256(expected.push_mut(state), bytes.as_chunks().0);
        pieces.push(Piece {
            state,
            offset,
            length,
        });
        offset += length;
    }
    let mut batch = [Part {
        id: 0,
        filled: Instant::now(),
        staging,
        pieces,
    }];
    session.submit(&mut batch)?;
    match session.collect()? == expected {
        true => Ok(()),
        false => Err(GpuError::WrongAnswer),
    }
}
