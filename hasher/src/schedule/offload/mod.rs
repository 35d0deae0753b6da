//! The GPU's share of a run.
//!
//! Workers read files straight into the GPU's staging areas, so feeding it costs one copy and counts
//! against the jobs. Only the driver thread calls Vulkan, and no stream ever leaves the board for
//! it, so a driver that hangs holds nothing up.

mod driver;
mod flights;
mod supervisor;
mod trial;

use std::time::Instant;

pub use driver::exit_if_driver_is_busy;
pub use flights::Offload;
pub use supervisor::supervise;

use super::context::{Context, Progress};
use super::queue::Queue;
use super::stream::{Side, Stream};
use crate::accelerator::{Open, Piece, Staging};
use crate::checkpoints::SEGMENT;
use crate::read::Waits;
use crate::sha256::State;

/// A GPU that a run may use.
pub struct Offer {
    pub open: Open,
    pub policy: Policy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    /// It takes all that it may, and the CPU only what is left.
    First,
    /// It takes what it can finish in time.
    #[cfg(feature = "gpu")]
    Always,
    /// It is opened once the CPU is busy and has this many seconds of work left, and then takes
    /// what it can finish in time for as long as that raises the total rate.
    WhileFaster(f64),
}

/// Reads the next piece of each stream into `staging` and sends them off. Those that could not be
/// read now stay in `batch`.
pub fn feed<'a>(
    mut staging: Staging,
    batch: &mut Vec<Stream<'a>>,
    waits: &mut Waits,
    queue: &Queue<'a>,
) {
    let mut sent = Vec::with_capacity(batch.len());
    let mut pieces = Vec::with_capacity(batch.len());
    let mut offset = 0;
    let mut streams = std::mem::take(batch).into_iter();
    loop {
        let count = Stream::read_neighbours(streams.as_mut_slice(), &mut staging.memory[offset..]);
        for stream in streams.by_ref().take(count) {
            pieces.push(Piece {
                state: stream.state(),
                offset,
                length: SEGMENT,
            });
            sent.push(stream);
            offset += SEGMENT;
        }
        let Some(mut stream) = streams.next() else {
            break;
        };
        if waits.any() && stream.is_unopened() {
            batch.push(stream);
            continue;
        }
        let window = &mut staging.memory[offset..][..stream.room(SEGMENT)];
        match stream.read(window, SEGMENT, waits, queue.context) {
            Ok(Some(length)) => {
                pieces.push(Piece {
                    state: stream.state(),
                    offset,
                    length,
                });
                sent.push(stream);
                offset += length;
            }
            Ok(None) => batch.push(stream),
            Err(fault) => batch.extend(stream.abandon(fault, queue.context)),
        }
    }
    let filled = Instant::now();
    batch.extend(queue.update(|board| board.offload.send(staging, pieces, sent, filled)));
}

/// Advances each stream to its state, leaves the unfinished ones in `batch`, and counts the bytes.
pub fn land(states: Vec<State>, batch: &mut Vec<Stream<'_>>, context: &Context<'_>) -> u64 {
    assert_eq!(states.len(), batch.len());
    let hashed = batch.iter().map(|stream| stream.piece() as u64).sum();
    *batch = (batch.drain(..).zip(states))
        .filter_map(|(stream, state)| stream.advance(state, Side::Gpu, context))
        .collect();
    context.report(Progress::Hashed(hashed));
    hashed
}
