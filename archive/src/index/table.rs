//! A hash table from names to stanzas, laid out so that it can be used straight from a file.
//!
//! It is a list of little-endian 32-bit words: the number of buckets *n*, then *n* + 1 positions
//! where each bucket starts, then two words for each entry. Reads are checked, so that any bytes
//! are safe to use as a table.

use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::bytes::Bytes;

/// How a stanza relates to a name: it has it, provides it, or replaces it.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Package,
    Provider,
    Replacer,
}

impl Role {
    /// The bit that tells a package's own entry from a provider's or a replacer's. Those two differ
    /// in the seed of their hash.
    fn bit(self) -> u32 {
        u32::from(!matches!(self, Self::Package))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    hash: u64,
    /// The stanza's offset, doubled, plus its role's bit. The limit on a document's size leaves room.
    target: u32,
}

impl Entry {
    pub(super) fn new(name: &[u8], role: Role, offset: usize) -> Self {
        Self {
            hash: xxh3_64_with_seed(name, role as u64),
            target: (offset as u32) << 1 | role.bit(),
        }
    }

    fn bucket(self, buckets: usize) -> usize {
        (((self.hash >> 32) * buckets as u64) >> 32) as usize
    }
}

#[derive(Clone)]
pub(super) struct Table {
    pub(super) storage: Arc<Bytes>,
    pub(super) range: Range<usize>,
}

impl Table {
    /// Entries of one name keep their order.
    pub(super) fn new(entries: &[Vec<Entry>]) -> Self {
        let count: usize = entries.iter().map(Vec::len).sum();
        let buckets = count / 4 + 1;
        let mut next = vec![0; buckets + 1];
        for entry in entries.iter().flatten() {
            next[entry.bucket(buckets) + 1] += 1;
        }
        for bucket in 0..buckets {
            next[bucket + 1] += next[bucket];
        }
        let mut words = vec![(buckets as u32).to_le_bytes()];
        words.extend(next.iter().map(|&start: &u32| start.to_le_bytes()));
        let first = words.len();
        words.resize(first + 2 * count, [0; 4]);
        for entry in entries.iter().flatten() {
            let position = &mut next[entry.bucket(buckets)];
            let at = first + 2 * *position as usize;
            words[at] = (entry.hash as u32).to_le_bytes();
            words[at + 1] = entry.target.to_le_bytes();
            *position += 1;
        }
        let bytes = words.into_flattened();
        Self {
            range: 0..bytes.len(),
            storage: Arc::new(Bytes::Owned(bytes)),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.storage[self.range.clone()]
    }

    /// The bucket starts and the entries.
    fn parts(&self) -> Option<(&[Word], &[[Word; 2]])> {
        let (buckets, rest) = self.bytes().as_chunks().0.split_first()?;
        let (starts, entries) = rest.split_at_checked(number(buckets) + 1)?;
        Some((starts, entries.as_chunks().0))
    }

    /// The offsets of the stanzas whose name, in this role, hashes as `name` does.
    pub(super) fn find(&self, name: &str, role: Role) -> impl Iterator<Item = usize> + use<'_> {
        let wanted = Entry::new(name.as_bytes(), role, 0);
        let bucket = self.parts().and_then(|(starts, entries)| {
            let bucket = wanted.bucket(starts.len() - 1);
            entries.get(number(starts.get(bucket)?)..number(starts.get(bucket + 1)?))
        });
        let hash = (wanted.hash as u32).to_le_bytes();
        offsets(
            bucket
                .into_iter()
                .flatten()
                .filter(move |entry| entry[0] == hash),
            role,
        )
    }

    /// The offset of every stanza.
    pub(super) fn packages(&self) -> impl Iterator<Item = usize> {
        offsets(
            self.parts().into_iter().flat_map(|(_, entries)| entries),
            Role::Package,
        )
    }
}

type Word = [u8; 4];

fn number(word: &Word) -> usize {
    u32::from_le_bytes(*word) as usize
}

fn offsets<'a>(
    entries: impl Iterator<Item = &'a [Word; 2]>,
    role: Role,
) -> impl Iterator<Item = usize> {
    (entries.map(|entry| number(&entry[1])))
        .filter(move |target| target & 1 == role.bit() as usize)
        .map(|target| target >> 1)
}
