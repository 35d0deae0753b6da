//! The parts of a file that are still to come, and the requests to cut them into.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// Two missing ranges with fewer good bytes than this between them are downloaded as one, which is
/// quicker than a second request.
const NEAR: u64 = 256 << 10;

/// Pieces start at multiples of this, so that a hole in a partial file ends where a block does.
pub(super) const BLOCK: u64 = 4096;

/// The sizes that a piece may have. A smaller one is not worth a request. With larger ones, the
/// bytes that wait for their turn to be hashed may drop out of the page cache.
const PIECES: Range<u64> = 2 << 20..64 << 20;

/// Ranges that do not touch, as their starts and ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Ranges {
    ends: BTreeMap<u64, u64>,
    bytes: u64,
}

impl Ranges {
    /// Takes ranges in order, and merges near ones.
    pub fn merged(ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut ends = BTreeMap::<u64, u64>::new();
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            match ends.last_entry().filter(|it| range.start < it.get() + NEAR) {
                Some(last) => *last.into_mut() = range.end,
                None => drop(ends.insert(range.start, range.end)),
            }
        }
        let bytes = ends.iter().map(|(start, end)| end - start).sum();
        Self { ends, bytes }
    }

    pub fn one(range: Range<u64>) -> Self {
        Self::merged([range])
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Where the first range starts.
    pub fn start(&self) -> Option<u64> {
        self.ends.keys().next().copied()
    }

    /// Takes away a part of one range.
    pub fn remove(&mut self, part: Range<u64>) {
        let holder = self.ends.range(..=part.start).next_back();
        let (&start, &end) = holder.expect("the part is within a range");
        self.ends.remove(&start);
        let rest = [(start, part.start), (part.end, end)];
        self.ends.extend(rest.into_iter().filter(|(a, b)| a < b));
        self.bytes -= part.end - part.start;
    }

    /// The ranges in order, cut into pieces so that `connections` finish together. Each batch of
    /// one piece per connection takes three quarters of what is left, so there are few requests,
    /// and the last pieces are small enough to be hashed soon after they arrive.
    pub fn pieces(&self, connections: usize) -> VecDeque<Range<u64>> {
        let (mut pieces, mut left, mut length) = (VecDeque::new(), self.bytes, u64::MAX);
        for (&(mut start), &end) in &self.ends {
            while start < end {
                if connections > 1 && pieces.len().is_multiple_of(connections) {
                    let share = left.div_ceil(connections as u64);
                    let is_last = share < 4 * PIECES.start;
                    length = if is_last { share } else { share / 4 * 3 };
                    length = length.clamp(PIECES.start, PIECES.end);
                }
                let cut = start.saturating_add(length).min(end);
                let cut = cut
                    .checked_next_multiple_of(BLOCK)
                    .map_or(end, |it| it.min(end));
                pieces.push_back(start..cut);
                (left, start) = (left - (cut - start), cut);
            }
        }
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_tile_the_ranges_and_removing_them_leaves_nothing() {
        for scale in [1, 1_000, 1_000_003, 1 << 30] {
            for connections in 1..7 {
                let mut ranges = Ranges::merged(
                    [3..5, 6..40, 90..91].map(|it| it.start * scale..it.end * scale),
                );
                let pieces = ranges.pieces(connections);
                let total: u64 = pieces.iter().map(|it| it.end - it.start).sum();
                assert_eq!(total, ranges.bytes());
                pieces.into_iter().rev().for_each(|it| ranges.remove(it));
                assert_eq!(ranges, Ranges::merged([]));
            }
        }
    }

    #[test]
    fn near_ranges_merge_and_connections_get_equal_shares() {
        let ranges = Ranges::merged([0..10, NEAR..NEAR + 10, 3 * NEAR..4 * NEAR]);
        assert_eq!(ranges.pieces(1), [0..NEAR + 10, 3 * NEAR..4 * NEAR]);
        let pieces = Ranges::one(0..256 << 20).pieces(4);
        let lengths = Vec::from_iter(pieces.iter().map(|it| (it.end - it.start) >> 20));
        assert_eq!(lengths, [[48; 4], [12; 4], [4; 4]].concat());
    }
}
