//! Reading ahead for the stream that decides when the run ends. Its core then only hashes, while
//! cores with time to spare do the copying.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::buffer::Buffer;
use super::input::Input;

/// How many bytes are read ahead of the stream.
const DEPTH: u64 = 2 << 20;

/// Pieces of one file that another thread has read early. If a piece is not here in time, or could
/// not be read, the stream reads it for itself. It always reads the last piece, which needs
/// padding.
pub struct ReadAhead {
    input: Arc<Input>,
    piece: u64,
    ring: Mutex<Ring>,
}

#[derive(Default)]
struct Ring {
    /// In order, each with its offset.
    ready: VecDeque<(u64, Buffer)>,
    spare: Vec<Buffer>,
    /// The offset that the stream will ask for next.
    wanted: u64,
    /// The offset to read next.
    next: u64,
    /// Only pieces that start before this offset are read.
    end: u64,
    /// Whether a thread is in [`ReadAhead::fill`].
    is_filling: bool,
}

impl ReadAhead {
    /// For a stream that has the range `left` to go, in pieces of `piece` bytes. It returns `None`
    /// if the range is too short to be worth it.
    pub fn new(input: &Arc<Input>, left: Range<u64>, piece: usize) -> Option<Self> {
        (left.end - left.start > 2 * DEPTH).then(|| Self {
            input: input.clone(),
            piece: piece as u64,
            ring: Mutex::new(Ring {
                wanted: left.start,
                next: left.start,
                end: left.end - piece as u64,
                ..Ring::default()
            }),
        })
    }

    /// Whether there is a next piece to read that is less than `depth` bytes ahead of the stream.
    fn is_within(&self, ring: &Ring, depth: u64) -> bool {
        ring.next < (ring.end.min(self.input.arrived())).min(ring.wanted + depth)
    }

    /// Swaps `buffer` for one that holds the piece at `offset`, if that has been read.
    pub fn take(&self, offset: u64, buffer: &mut Buffer) -> bool {
        let mut ring = self.ring.lock().unwrap();
        ring.wanted = offset + self.piece;
        ring.next = ring.next.max(ring.wanted);
        while let Some((at, mut early)) = ring.ready.pop_front_if(|(at, _)| *at <= offset) {
            if at == offset {
                std::mem::swap(buffer, &mut early);
            }
            ring.spare.push(early);
            if at == offset {
                return true;
            }
        }
        false
    }

    /// Whether it is worth a thread's while to call [`Self::fill`].
    pub fn is_running_low(&self) -> bool {
        let ring = self.ring.lock().unwrap();
        !ring.is_filling && self.is_within(&ring, DEPTH * 3 / 4)
    }

    /// Reads up to [`DEPTH`] bytes ahead, unless another thread is doing so.
    pub fn fill(&self) {
        let mut ring = self.ring.lock().unwrap();
        if std::mem::replace(&mut ring.is_filling, true) {
            return;
        }
        for _ in 0..DEPTH / self.piece {
            if !self.is_within(&ring, DEPTH) {
                break;
            }
            let (offset, spare) = (ring.next, ring.spare.pop());
            ring.next += self.piece;
            drop(ring);
            let mut buffer = spare.unwrap_or_else(|| Buffer::new(self.piece as usize));
            let read = self.input.read(offset, self.piece as usize, &mut buffer);
            ring = self.ring.lock().unwrap();
            match read {
                Ok(()) => ring.ready.push_back((offset, buffer)),
                Err(_) => ring.end = 0,
            }
        }
        ring.is_filling = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECE: usize = 64 << 10;

    #[test]
    fn it_yields_only_the_piece_asked_for_and_never_the_last() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bytes: Vec<u8> = (0..70).flat_map(|piece| [piece; PIECE]).collect();
        std::fs::write(&file, &bytes).unwrap();
        let length = bytes.len() as u64;
        let input = Arc::new(Input::new(file.into_file(), length, Vec::new()));
        let ahead = ReadAhead::new(&input, PIECE as u64..length, PIECE).unwrap();
        let mut buffer = Buffer::new(PIECE);
        let mut take = |piece| {
            ahead
                .take(piece * PIECE as u64, &mut buffer)
                .then(|| buffer[9])
        };

        assert_eq!(take(1), None);
        ahead.fill();
        assert!(!ahead.is_running_low());
        assert_eq!(
            [2, 5, 33, 34].map(&mut take),
            [Some(2), Some(5), Some(33), None]
        );
        assert!(ahead.is_running_low());
        ahead.fill();
        assert_eq!([35, 60].map(&mut take), [Some(35), Some(60)]);
        ahead.fill();
        assert_eq!([68, 69].map(&mut take), [Some(68), None]);
        assert!(!ahead.is_running_low());
    }
}
