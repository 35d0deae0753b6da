//! How a stream gets its next piece: from the file, from a mapping, or from a thread that read
//! ahead.

use std::sync::Arc;

use sha2::Digest;

use super::{Role, Source, Stream};
use crate::checkpoints::{Recorder, SEGMENT};
use crate::read::{Buffer, Fault, Input, Mapping, ReadAhead, Waits};
use crate::schedule::chain::Chain;
use crate::schedule::context::Context;
use crate::sha256::{self, BLOCK, PADDING};
use crate::store::Store;

impl Stream<'_> {
    /// Opens the file, or reads it if it is one piece. If its checkpoints can be loaded, the stream
    /// becomes all of its links.
    pub fn open(&mut self, waits: &mut Waits, context: &Context<'_>) -> Result<(), Fault> {
        let (task, length) = (self.task, self.task.length());
        if self.permit.is_none() {
            let mut bytes = vec![0; length as usize + 1];
            task.read_whole(&mut bytes, waits)?;
            self.source = Source::Loaded(bytes);
            return Ok(());
        }
        let split = self.will_split();
        let input = Input::open(task.location(), task.stamp(), context.may_map, waits)?;
        self.source = Source::Open(input.into());
        if let (Role::Whole(whole), Some(store), Some(digest)) =
            (&mut self.role, context.store(), task.expected())
        {
            match split.then(|| store.load(digest, length)).flatten() {
                Some(list) => {
                    let (chain, recorded) = (Chain::new(list).into(), 0);
                    self.role = Role::Links { chain, recorded };
                }
                None => whole.recorder = Store::suits(length).then(|| Recorder::for_length(length)),
            }
        }
        Ok(())
    }

    /// Lets other threads read ahead for this stream, if it is a long, open, whole file.
    pub fn start_read_ahead(&mut self, context: &Context<'_>) -> Option<Arc<ReadAhead>> {
        let (Role::Whole(whole), Source::Open(input)) = (&mut self.role, &self.source) else {
            return None;
        };
        if whole.read_ahead.is_none() {
            let ahead = ReadAhead::new(input, self.offset..self.end, context.piece)?;
            whole.read_ahead = Some(ahead.into());
        }
        whole.read_ahead.clone()
    }

    /// Ends the reading ahead, and frees its buffers.
    pub fn stop_read_ahead(&mut self) {
        if let Role::Whole(whole) = &mut self.role {
            whole.read_ahead = None;
        }
    }

    /// Swaps `buffer` for one in which another thread has put the next piece, if one has.
    pub fn take_read_ahead(&mut self, buffer: &mut Buffer, context: &Context<'_>) -> bool {
        let Role::Whole(whole) = &self.role else {
            return false;
        };
        self.piece = context.piece;
        (whole.read_ahead.as_ref()).is_some_and(|ahead| ahead.take(self.offset, buffer))
    }

    /// Finds the next piece in a mapping, where [`Self::mapped_piece`] then shows it. The file's
    /// last piece is always read, since that pads it and proves that the file ends there.
    pub fn map_piece(&mut self, limit: usize) -> bool {
        let piece = self.next_piece(limit);
        if self.task.wants_sha512() || self.offset + piece as u64 == self.task.length() {
            return false;
        }
        let start = Mapping::start_for(self.offset);
        self.mapping.take_if(|mapping| mapping.offset != start);
        if self.mapping.is_none() {
            self.mapping = self.input().and_then(|input| input.map(self.offset));
        }
        self.piece = piece;
        self.mapping.is_some() && !self.mapping_failed()
    }

    /// The piece that [`Self::map_piece`] has just found.
    pub fn mapped_piece(&self) -> &[u8] {
        let mapping = self.mapping.as_ref().expect("the piece is mapped");
        &mapping.bytes()[(self.offset - mapping.offset) as usize..][..self.piece]
    }

    /// Whether a mapped piece may have held zeros in place of the file's bytes.
    pub fn mapping_failed(&self) -> bool {
        self.mapping.as_ref().is_some_and(|it| it.has_failed())
    }

    /// Reads in one call the next pieces of those first `streams` that follow each other in one
    /// file, and returns how many they are. It leaves a last piece, and any error, to
    /// [`Self::read`].
    pub fn read_neighbours(streams: &mut [Self], buffer: &mut [u8]) -> usize {
        let Some((input, start)) = streams
            .first()
            .and_then(|it| Some((it.input()?, it.offset)))
        else {
            return 0;
        };
        let offsets = (start..).step_by(SEGMENT);
        let follows = |(stream, offset): &(&Self, u64)| {
            stream.input().is_some_and(|it| Arc::ptr_eq(it, input))
                && stream.is_links()
                && stream.offset == *offset
                && stream.next_piece(SEGMENT) == SEGMENT
                && offset + (SEGMENT as u64) < stream.task.length()
                && !stream.is_stalled()
        };
        let count = streams.iter().zip(offsets).take_while(follows).count();
        if count == 0 || input.read(start, count * SEGMENT, buffer).is_err() {
            return 0;
        }
        (streams[..count].iter_mut()).for_each(|stream| stream.piece = SEGMENT);
        count
    }

    /// The length of the next piece, which ends at a multiple of `limit` or at the end of the
    /// stream.
    fn next_piece(&self, limit: usize) -> usize {
        let to_boundary = limit as u64 - self.offset % limit as u64;
        self.remaining().min(to_boundary) as usize
    }

    /// The room that [`Self::read`] needs for the next piece: a whole number of blocks.
    pub fn room(&self, limit: usize) -> usize {
        let piece = self.next_piece(limit);
        match self.offset + piece as u64 == self.task.length() {
            true => piece / BLOCK * BLOCK + PADDING,
            false => piece,
        }
    }

    /// Reads up to the next multiple of `limit`, with padding at the file's end, and returns how
    /// many bytes of `buffer` to compress. With `None` the stream must go back to the queue, to
    /// wait for storage or to be split. After an error, call [`Self::abandon`].
    pub fn read(
        &mut self,
        buffer: &mut [u8],
        limit: usize,
        waits: &mut Waits,
        context: &Context<'_>,
    ) -> Result<Option<usize>, Fault> {
        if self.is_unopened() && self.permit.is_some() {
            self.open(waits, context)?;
            if self.is_links() {
                return Ok(None);
            }
        }
        if self.is_stalled() {
            return Ok(None);
        }
        self.piece = self.next_piece(limit);
        match &self.source {
            Source::Open(input) => input.read(self.offset, self.piece, buffer)?,
            Source::Loaded(bytes) => buffer[..self.piece].copy_from_slice(&bytes[..self.piece]),
            Source::Unopened => self.task.read_whole(buffer, waits)?,
        }
        let length = self.task.length();
        Ok(Some(match &mut self.role {
            // SHA-512 has no lanes, so it is done here and leaves nothing to compress.
            Role::Sha512(hash) => {
                hash.update(&buffer[..self.piece]);
                0
            }
            _ if self.offset + self.piece as u64 == length => {
                sha256::pad(buffer, self.piece, length)
            }
            _ => self.piece,
        }))
    }
}
