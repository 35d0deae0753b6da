//! The GPU's share of a run.
//!
//! Workers read files straight into the GPU's staging areas, so feeding it costs one copy and
//! counts against the jobs. Only the driver thread calls Vulkan. It gets the bytes, while the
//! scheduler keeps the streams and can give them to the CPU at any time, so a driver that hangs
//! holds nothing up.

mod comparison;
mod driver;
mod state;
mod supervisor;

use std::time::Instant;

pub use state::Offload;
pub use supervisor::supervise;

use super::context::{Context, Progress};
use super::queue::Queue;
use super::stream::{Side, Stream};
use crate::accelerator::{Open, Piece, Staging};
use crate::checkpoints::SEGMENT;
use crate::read::Waits;
use crate::sha256::State;

/// A GPU that a run may use.
pub struct GpuSource {
    pub open: Open,
    pub policy: Policy,
}

/// How the GPU shares the work with the CPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    /// The GPU takes all that it may, and the CPU only the rest.
    First,
    /// The GPU takes what it can finish in time.
    #[cfg(feature = "gpu")]
    Always,
    /// The GPU is opened once every worker is busy and the CPU has this many seconds of work left.
    /// It then takes what it can finish in time, for as long as that raises the total rate.
    WhileFaster(f64),
}

/// Reads the next piece of each stream into `staging`, and sends that to the GPU. Streams that
/// could not be read now stay in `batch`.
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
    batch.extend(queue.update(|scheduler| scheduler.offload.send(staging, pieces, sent, filled)));
}

/// Advances each stream to its state, leaves the unfinished ones in `batch`, and counts the bytes.
pub fn advance(states: Vec<State>, batch: &mut Vec<Stream<'_>>, context: &Context<'_>) -> u64 {
    assert_eq!(states.len(), batch.len());
    let hashed = batch.iter().map(|stream| stream.piece() as u64).sum();
    *batch = (batch.drain(..).zip(states))
        .filter_map(|(stream, state)| stream.advance(state, Side::Gpu, context))
        .collect();
    context.report(Progress::Hashed(hashed));
    hashed
}
