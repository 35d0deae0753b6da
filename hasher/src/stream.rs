//! SHA-256 of bytes as they arrive, for pipes and downloads.

use std::io;

use sha2::block_api::compress256;

use crate::checkpoints::{Checkpoints, Recorder, SEGMENT};
use crate::sha256::{self, BLOCK, INITIAL_STATE, PADDING, State};

/// An incremental SHA-256 that records checkpoints on the way. Once the digest proves to be the
/// expected one, give them to [`Store::save`](crate::Store::save).
#[derive(Clone, Debug)]
pub struct Sha256Stream {
    state: State,
    length: u64,
    /// Starts with the last `length % BLOCK` bytes, which `state` does not cover yet.
    tail: [u8; PADDING],
    recorder: Recorder,
}

impl Default for Sha256Stream {
    fn default() -> Self {
        Self::new()
    }
}

impl Sha256Stream {
    /// The hash of no bytes so far.
    pub fn new() -> Self {
        Self {
            state: INITIAL_STATE,
            length: 0,
            tail: [0; PADDING],
            recorder: Recorder::default(),
        }
    }

    /// Hashes the next bytes.
    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            self.recorder.note(self.length, self.state);
            let in_segment = (self.length % SEGMENT as u64) as usize;
            let in_block = in_segment % BLOCK;
            let taken = if in_block == 0 && bytes.len() >= BLOCK {
                let (blocks, _) = bytes[..bytes.len().min(SEGMENT - in_segment)].as_chunks();
                compress256(&mut self.state, blocks);
                blocks.len() * BLOCK
            } else {
                let taken = bytes.len().min(BLOCK - in_block);
                self.tail[in_block..][..taken].copy_from_slice(&bytes[..taken]);
                compress256(&mut self.state, self.tail[..in_block + taken].as_chunks().0);
                taken
            };
            self.length += taken as u64;
            bytes = &bytes[taken..];
        }
    }

    /// The digest and the checkpoints of all the bytes.
    pub fn finish(mut self) -> Checkpoints {
        let end = sha256::pad(
            &mut self.tail,
            (self.length % BLOCK as u64) as usize,
            self.length,
        );
        compress256(&mut self.state, self.tail[..end].as_chunks().0);
        self.recorder
            .finish(sha256::to_bytes(self.state), self.length)
    }
}

impl io::Write for Sha256Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
