//! The chaining states that split a file's SHA-256 into links that can be hashed independently.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use sha2::block_api::compress256;
use sha2::{Digest, Sha256};

use crate::sha256::{self, INITIAL_STATE, PADDING, State};

/// The length of a link in a file of up to 4 GiB. Longer links are multiples of it.
pub const SEGMENT: usize = 64 << 10;

/// Links grow so that no file has more than this many, which bounds a list at 2 MiB.
const MAX_LINKS: u64 = 1 << 16;

const MAGIC: &[u8] = b"gpusolve checkpoints, format 1\n\0";

/// How a file divides into links. It depends on the file's length alone, never on a stored list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub length: u64,
    stride: u64,
}

impl Layout {
    pub fn of(length: u64) -> Self {
        let stride = length.div_ceil(MAX_LINKS).next_power_of_two();
        Self {
            length,
            stride: stride.max(SEGMENT as u64),
        }
    }

    pub fn links(self) -> usize {
        self.length.div_ceil(self.stride).max(1) as usize
    }

    /// The link that holds the byte at `offset`.
    pub fn link_at(self, offset: u64) -> usize {
        (offset / self.stride) as usize
    }

    pub fn range(self, link: usize) -> Range<u64> {
        let start = link as u64 * self.stride;
        start..self.length.min(start + self.stride)
    }

    /// The bytes of `links`, which are in order, with neighbours merged.
    pub fn ranges(self, links: impl IntoIterator<Item = usize>) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for range in links.into_iter().map(|link| self.range(link)) {
            match ranges.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => ranges.push(range),
            }
        }
        ranges
    }

    /// The size of the stored list: the magic, the states between links, and the checksum.
    pub fn encoded_size(self) -> usize {
        MAGIC.len() + 32 * (self.links() - 1) + 32
    }
}

/// A file's SHA-256, with the chaining state between each two of its links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoints {
    digest: [u8; 32],
    layout: Layout,
    pub(crate) states: Vec<State>,
}

impl Checkpoints {
    /// The SHA-256 of the whole file.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// The length of the whole file.
    pub fn length(&self) -> u64 {
        self.layout.length
    }

    /// The state at the start of `link`, which is also the state at the end of the one before.
    /// The two ends of the chain come from the standard and from the digest, not from the list.
    pub(crate) fn boundary(&self, link: usize) -> State {
        match link {
            0 => INITIAL_STATE,
            _ if link == self.layout.links() => sha256::from_bytes(self.digest),
            _ => self.states[link - 1],
        }
    }

    /// The byte ranges of `file` that disagree with this list, merged and in order. Links that the
    /// file is too short for are among them. They are only a hint, as the list may be forged.
    pub fn damaged(&self, file: &File) -> io::Result<Vec<Range<u64>>> {
        let mut buffer = vec![0; SEGMENT + PADDING];
        let mut failed = Vec::new();
        for link in 0..self.layout.links() {
            match self.hash_link(file, link, &mut buffer) {
                Ok(state) if state == self.boundary(link + 1) => {}
                Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
                _ => failed.push(link),
            }
        }
        Ok(self.layout.ranges(failed))
    }

    fn hash_link(&self, file: &File, link: usize, buffer: &mut [u8]) -> io::Result<State> {
        let (range, mut state) = (self.layout.range(link), self.boundary(link));
        for offset in range.clone().step_by(SEGMENT) {
            let mut count = (range.end - offset).min(SEGMENT as u64) as usize;
            file.read_exact_at(&mut buffer[..count], offset)?;
            if offset + count as u64 == self.length() {
                count = sha256::pad(buffer, count, self.length());
            }
            compress256(&mut state, buffer[..count].as_chunks().0);
        }
        Ok(state)
    }

    /// The size of the encoded list of a file of `length` bytes: about 2 MiB at most.
    pub fn encoded_size(length: u64) -> usize {
        Layout::of(length).encoded_size()
    }

    /// The list as it is stored and published.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(self.states.iter().copied().flat_map(sha256::to_bytes));
        bytes.extend(checksum(&self.digest, self.layout, &bytes));
        bytes
    }

    /// `None` if `bytes` are damaged, or were recorded for another digest or length.
    pub fn decode(bytes: &[u8], digest: &[u8; 32], length: u64) -> Option<Self> {
        let layout = Layout::of(length);
        let (body, found) = bytes.split_last_chunk()?;
        let (states, _) = body.strip_prefix(MAGIC)?.as_chunks();
        let intact =
            bytes.len() == layout.encoded_size() && *found == checksum(digest, layout, body);
        intact.then(|| Self {
            digest: *digest,
            layout,
            states: states.iter().copied().map(sha256::from_bytes).collect(),
        })
    }
}

/// Anyone can compute this checksum, so no verdict rests on it. It only keeps a damaged list from
/// pointing at the wrong part of a file.
fn checksum(digest: &[u8; 32], layout: Layout, body: &[u8]) -> [u8; 32] {
    let hash = Sha256::new()
        .chain_update(digest)
        .chain_update(layout.length.to_be_bytes());
    hash.chain_update(body).finalize().into()
}

/// Collects checkpoints from a stream whose length need not be known in advance.
#[derive(Clone, Debug, Default)]
pub struct Recorder {
    states: Vec<State>,
}

impl Recorder {
    /// With room for a stream of `length` bytes, which takes [`Self::memory`].
    pub fn for_length(length: u64) -> Self {
        let states = Vec::with_capacity(Self::memory(length) / size_of::<State>());
        Self { states }
    }

    /// The most bytes that the states of a file of `length` bytes take.
    pub fn memory(length: u64) -> usize {
        (length / SEGMENT as u64).min(MAX_LINKS) as usize * size_of::<State>()
    }

    /// Notes the state after `offset` bytes of a stream that goes on. It must be called once for
    /// each multiple of [`SEGMENT`], in order, and may be called for other offsets.
    pub fn note(&mut self, offset: u64, state: State) {
        let stride = Layout::of(offset + 1).stride;
        if offset == 0 || !offset.is_multiple_of(stride) {
            return;
        }
        if stride > Layout::of(offset).stride {
            // The links have just doubled in length, so every other state goes.
            let mut keep = [false, true].into_iter().cycle();
            self.states.retain(|_| keep.next() == Some(true));
        }
        self.states.push(state);
    }

    /// The list for a stream that has ended with this `digest` and `length`.
    pub fn finish(self, digest: [u8; 32], length: u64) -> Checkpoints {
        let layout = Layout::of(length);
        assert_eq!(self.states.len() + 1, layout.links());
        Checkpoints {
            digest,
            layout,
            states: self.states,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A list whose every state is its own offset, in segments.
    fn numbered(length: u64) -> Checkpoints {
        let mut recorder = Recorder::default();
        for (segment, offset) in (0..length).step_by(SEGMENT).enumerate() {
            recorder.note(offset, [segment as u32; 8]);
        }
        recorder.finish([7; 32], length)
    }

    #[test]
    fn links_tile_the_file_and_start_where_states_were_recorded() {
        let edges = [1 << 16, 1 << 20, 1 << 32, 1 << 33, 5 << 32];
        for length in edges
            .into_iter()
            .flat_map(|edge| [edge - 1, edge, edge + 1])
        {
            let (list, layout) = (numbered(length), Layout::of(length));
            assert!(layout.links() as u64 <= MAX_LINKS);
            assert_eq!(layout.range(0).start, 0);
            assert_eq!(layout.range(layout.links() - 1).end, length);
            for link in 1..layout.links() {
                let range = layout.range(link);
                assert!(!range.is_empty());
                assert_eq!(range.start, layout.range(link - 1).end);
                assert_eq!(
                    u64::from(list.boundary(link)[0]) * SEGMENT as u64,
                    range.start
                );
            }
        }
    }

    #[test]
    fn only_an_intact_list_for_the_same_file_decodes() {
        let list = numbered(200_000);
        let bytes = list.encode();
        let decode = |bytes: &[u8]| Checkpoints::decode(bytes, &list.digest, 200_000);
        assert_eq!(decode(&bytes), Some(list.clone()));
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1;
            assert_eq!(decode(&flipped), None);
            assert_eq!(decode(&bytes[..at]), None);
        }
        assert_eq!(Checkpoints::decode(&bytes, &[8; 32], 200_000), None);
        assert_eq!(Checkpoints::decode(&bytes, &list.digest, 200_001), None);
    }
}
