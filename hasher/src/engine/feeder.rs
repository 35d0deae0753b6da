//! The thread that feeds a GPU. While one slot of its ring is being read into, the others are
//! being uploaded and hashed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::queue::Queue;
use super::strand::{Buffer, PIECE_BUFFER, Side, Strand};
use super::task::Context;
use super::{Progress, Work};
use crate::file::Fault;
use crate::gpu::{BATCH_LIMIT, Gpu, GpuError, Piece, Slot};
use crate::sha256::{BLOCK, PADDING};

const RING: usize = 3;

/// Batches start this small and double up to the GPU's limit, so that a short run allocates
/// little and a slow GPU is found out before it holds much.
const FIRST_BATCH_BYTES: usize = 1 << 20;

/// Bounds a batch of tiny files.
const MAX_BATCH_STRANDS: usize = 1 << 14;

/// A submitted batch.
struct Flight<'a> {
    slot: Slot,
    strands: Vec<Strand<'a>>,
    began: Instant,
}

struct Feeder<'r, 'a> {
    gpu: &'r Gpu,
    queue: &'r Queue<'a>,
    context: &'r Context<'r>,
    flights: VecDeque<Flight<'a>>,
    spare: Vec<Slot>,
    batch_bytes: usize,
    /// How long the last batch took from the queue to its results.
    latency: Duration,
    hashed: u64,
}

pub fn run(gpu: &Gpu, queue: &Queue<'_>, context: &Context<'_>) -> Work {
    let _guard = queue.attend();
    let mut feeder = Feeder {
        gpu,
        queue,
        context,
        flights: VecDeque::new(),
        spare: Vec::new(),
        batch_bytes: FIRST_BATCH_BYTES,
        latency: Duration::ZERO,
        hashed: 0,
    };
    let gpu_failure = feeder.feed().err();
    for flight in feeder.flights.drain(..) {
        queue.return_from_gpu(flight.strands.len(), flight.strands);
    }
    queue.retire_gpu();
    Work {
        gpu_bytes: feeder.hashed,
        adapter: Some(gpu.name().to_owned()),
        gpu_failure,
        ..Work::default()
    }
}

/// The room that a strand's next piece takes in a slot.
fn room(strand: &Strand<'_>) -> usize {
    strand.piece() / BLOCK * BLOCK + PADDING
}

impl<'a> Feeder<'_, 'a> {
    fn feed(&mut self) -> Result<(), GpuError> {
        loop {
            if self.flights.len() < RING && self.launch()? {
                continue;
            }
            match self.flights.pop_front() {
                Some(flight) => self.land(flight)?,
                None => return Ok(()),
            }
        }
    }

    /// Submits another batch; `false` if the queue has nothing for the GPU now.
    fn launch(&mut self) -> Result<bool, GpuError> {
        let began = Instant::now();
        let mut bytes = 0;
        // Twice the latency, as this batch may be twice the size of the last.
        let mut strands = self.queue.take_for_gpu(2 * self.latency, |batch| {
            bytes += batch.last().map_or(0, room);
            bytes + PIECE_BUFFER <= self.batch_bytes && batch.len() < MAX_BATCH_STRANDS
        });
        let taken = strands.len();
        if taken == 0 {
            return Ok(false);
        }
        let mut faults = Vec::new();
        let slot = match self.submit(&mut strands, &mut faults) {
            Ok(slot) => slot,
            Err(error) => {
                self.queue.return_from_gpu(taken, strands);
                return Err(error);
            }
        };

        let (mut submitted, mut left) = (Vec::with_capacity(taken), Vec::new());
        for (strand, fault) in strands.into_iter().zip(faults) {
            match fault {
                None => submitted.push(strand),
                Some(fault) => left.extend(strand.abandon(fault, self.context)),
            }
        }
        self.queue.return_from_gpu(taken - submitted.len(), left);
        self.flights.push_back(Flight {
            slot,
            strands: submitted,
            began,
        });
        Ok(true)
    }

    /// Reads each strand's next piece into a slot, and submits those that have no fault.
    fn submit(
        &mut self,
        strands: &mut [Strand<'a>],
        faults: &mut Vec<Option<Fault>>,
    ) -> Result<Slot, GpuError> {
        let rooms: Vec<usize> = strands.iter().map(room).collect();
        let mut slot = match self.spare.pop().filter(|slot| slot.fits(&rooms)) {
            Some(slot) => slot,
            None => self.gpu.slot(self.batch_bytes, rooms.len())?,
        };
        let context = self.context;
        self.gpu.submit(&mut slot, &rooms, |windows| {
            let reads = strands
                .par_iter_mut()
                .zip(windows)
                .with_min_len(16)
                .map_init(
                    // Mapped memory may be uncached, so the piece is put together elsewhere.
                    Buffer::new,
                    |buffer, (strand, window)| {
                        let read = strand.read(buffer, context);
                        // A batch holds more files than a process may keep open.
                        strand.close();
                        let length = read?;
                        window
                            .into_slice(..length)
                            .copy_from_slice(&buffer.0[..length]);
                        Ok(Piece {
                            state: strand.state(),
                            blocks: length / BLOCK,
                        })
                    },
                );
            let reads: Vec<Result<Piece, Fault>> = reads.collect();
            faults.extend(reads.iter().map(|read| read.as_ref().err().cloned()));
            reads.into_iter().map(Result::ok).collect()
        })?;
        Ok(slot)
    }

    fn land(&mut self, mut flight: Flight<'a>) -> Result<(), GpuError> {
        let taken = flight.strands.len();
        let states = match self.gpu.collect(&mut flight.slot) {
            Ok(states) => states,
            Err(error) => {
                self.flights.push_front(flight);
                return Err(error);
            }
        };
        assert_eq!(states.len(), taken);
        let hashed = flight
            .strands
            .iter()
            .map(|strand| strand.piece() as u64)
            .sum();
        let left = (flight.strands.into_par_iter().zip(states).with_min_len(64))
            .filter_map(|(strand, state)| strand.advance(state, Side::Gpu, self.context))
            .collect();
        self.queue.return_from_gpu(taken, left);
        self.spare.push(flight.slot);
        self.latency = flight.began.elapsed();
        if hashed > self.batch_bytes as u64 / 2 {
            // A split file is a mebibyte or more, and stays open while its links are in the ring.
            let split_files = (self.context.open_files / (4 * RING)).max(1);
            let limit = BATCH_LIMIT.min(split_files.saturating_mul(1 << 20));
            self.batch_bytes = (2 * self.batch_bytes).min(limit);
        }
        self.hashed += hashed;
        (self.context.progress)(Progress::Hashed(hashed));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use gpusolve_shaders::{Job, WORKGROUP_SIZE};

    use super::*;

    #[test]
    fn the_largest_batch_is_within_the_limits_of_every_adapter() {
        let limits = wgpu::Limits::downlevel_defaults();
        let input = (BATCH_LIMIT + MAX_BATCH_STRANDS * size_of::<Job>()) as u64;
        assert!(
            input
                <= limits
                    .max_storage_buffer_binding_size
                    .min(limits.max_buffer_size)
        );
        let workgroups = MAX_BATCH_STRANDS as u32 / WORKGROUP_SIZE;
        assert!(workgroups <= limits.max_compute_workgroups_per_dimension);
    }
}
