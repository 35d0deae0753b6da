//! One attempt to get all that a file lacks from one source, on one connection or several.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use super::reassembly::{BUFFER, Reassembly};
use super::resume::MIN_PROGRESS;
use super::slots::Slots;
use crate::FailureKind::{Interrupted, Local, Wrong};
use crate::client::{Body, broke_off};
use crate::{Address, Client, Failure};

pub(super) const HTML: &str = "the server sent an HTML page in place of the file";

/// How a file is requested. Each attempt adjusts it to what the server turned out to support.
pub(super) struct Strategy {
    /// How many ranges may be under way at once.
    pub connections: usize,
    /// Whether a long range is cut up for them.
    pub split: bool,
    /// Whether the file's bytes came in more than one answer. A wrong digest then does not prove
    /// that the source has the wrong file.
    pub is_from_pieces: bool,
}

pub(super) struct Attempt<'a, 'd> {
    pub client: &'a Client,
    pub slots: &'a Slots,
    pub source: &'a Address,
    pub reassembly: &'a Reassembly<'d>,
    /// Turns an error of the disk into a failure that names the file.
    pub disk_failure: &'a (dyn Fn(io::Error) -> Failure + Sync),
    /// The pieces that no connection has taken yet.
    pub queue: Mutex<VecDeque<Range<u64>>>,
}

impl Attempt<'_, '_> {
    fn queue(&self) -> MutexGuard<'_, VecDeque<Range<u64>>> {
        self.queue.lock().expect("no holder panics")
    }

    /// Makes the attempt. The first answer shows whether the server supports ranges, and only then
    /// do more connections open. On success, the file is complete, or else `strategy` has fewer
    /// connections and another attempt is due.
    pub fn run(&self, strategy: &mut Strategy) -> Result<(), Failure> {
        let slot = self.slots.take();
        let whole = 0..self.reassembly.size;
        let shares = if strategy.split {
            strategy.connections
        } else {
            1
        };
        let mut pieces = self.reassembly.missing().pieces(shares);
        let mut first = pieces.pop_front().expect("something is missing");
        let mut body = self.open(Some(first.clone()).filter(|it| *it != whole))?;
        if body.end.is_some() && !serves(&body, &first) {
            body = self.open(None)?;
        }
        if body.end.is_none() {
            self.reassembly.clear().map_err(self.disk_failure)?;
            (first, pieces) = (whole.clone(), VecDeque::new());
        }
        strategy.is_from_pieces = first != whole;
        self.reassembly.reserve().map_err(self.disk_failure)?;
        let others = pieces.len().min(strategy.connections - 1);
        *self.queue() = pieces;

        let other = || {
            let _slot = self.slots.take_while(|| !self.queue().is_empty())?;
            self.connection(None).err()
        };
        let failures = self.reassembly.while_hashing(|| {
            std::thread::scope(|scope| {
                let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, other).ok();
                let threads: Vec<_> = (0..others).filter_map(spawn).collect();
                let own = self.connection(Some((first, body))).err();
                drop(slot);
                let failures = threads.into_iter().map(|it| it.join().expect("no panic"));
                Vec::from_iter(failures.chain([own]))
            })
        });
        let outcomes = failures.map_err(self.disk_failure)?;
        let started = outcomes.len();
        let failures = outcomes.into_iter().flatten();
        let failed = failures.clone().count();
        match failures.max_by_key(|failure| failure.kind == Local) {
            // Some servers allow a client only so many connections.
            Some(failure) if failure.kind != Local && failed < started => {
                strategy.connections = started - failed;
                Ok(())
            }
            Some(failure) => Err(failure),
            None => Ok(()),
        }
    }

    /// Requests a range, or the whole file. It is a failure if the server's file has another size.
    fn open(&self, range: Option<Range<u64>>) -> Result<Body<'_>, Failure> {
        let (body, size) = (self.client.open(self.source, range)?, self.reassembly.size);
        match body.total.filter(|&total| total != size) {
            Some(_) if body.html => Err(Wrong.at(self.source, HTML)),
            Some(total) => {
                let cause = format_args!("the server's file has {total} bytes, not {size}");
                Err(Wrong.at(self.source, cause))
            }
            None => Ok(body),
        }
    }

    /// Reads `opened`, and then pieces from the queue until there is none, or one fails.
    fn connection(&self, mut opened: Option<(Range<u64>, Body)>) -> Result<(), Failure> {
        loop {
            let Some((piece, body)) = opened
                .take()
                .map_or_else(|| self.next(), |it| Ok(Some(it)))?
            else {
                return Ok(());
            };
            let (is_range, mut rest) = (body.end.is_some(), piece.clone());
            match self.receive(body, &mut rest) {
                Ok(()) => {}
                Err(it)
                    if it.kind.is_transient()
                        && is_range
                        && rest.start >= piece.start + MIN_PROGRESS => {}
                Err(failure) if failure.kind == Local => {
                    self.queue().clear();
                    return Err(failure);
                }
                Err(failure) => return Err(failure),
            }
            if !rest.is_empty() {
                self.queue().push_front(rest);
            }
        }
    }

    /// Requests the next piece of the queue, if there is one.
    fn next(&self) -> Result<Option<(Range<u64>, Body<'_>)>, Failure> {
        let Some(piece) = self.queue().pop_front() else {
            return Ok(None);
        };
        let body = self.open(Some(piece.clone()))?;
        match serves(&body, &piece) {
            true => Ok(Some((piece, body))),
            false => Err(Interrupted.at(self.source, "the server has stopped sending ranges")),
        }
    }

    /// Writes the part of `rest` that `body` holds, and shrinks `rest` to what is still missing.
    /// Nothing outside `rest` is ever written, whatever the server goes on to send.
    fn receive(&self, mut body: Body, rest: &mut Range<u64>) -> Result<(), Failure> {
        let (source, size) = (self.source, self.reassembly.size);
        let end = body.end.map_or(rest.end, |end| end.min(rest.end));
        let mut buffer = vec![0; (end - rest.start).min(BUFFER as u64) as usize];
        while rest.start < end {
            let room = (end - rest.start).min(buffer.len() as u64) as usize;
            let count = match body.read(&mut buffer[..room]) {
                Ok(0) if body.html => return Err(Wrong.at(source, HTML)),
                Ok(0) => {
                    let cause = format_args!("after {} of {size} bytes", rest.start);
                    return Err(broke_off(source, cause));
                }
                read => read.map_err(|cause| broke_off(source, cause))?,
            };
            (self.reassembly.write(&buffer[..count], rest.start)).map_err(self.disk_failure)?;
            rest.start += count as u64;
        }
        // Reading to the end of an answer also frees its connection for the next request.
        let ends_here = body.end.is_none_or(|own| own == end);
        if ends_here && body.read(&mut [0]).is_ok_and(|count| count > 0) {
            let cause = format_args!("the server sends more than the file's {size} bytes");
            return Err(Wrong.at(source, cause));
        }
        Ok(())
    }
}

/// Whether an answer has `piece`, or enough of it to be worth asking for the rest.
fn serves(body: &Body, piece: &Range<u64>) -> bool {
    (body.end).is_some_and(|end| end >= piece.end.min(piece.start + MIN_PROGRESS))
}
