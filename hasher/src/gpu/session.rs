//! A GPU's buffers for one run, and the commands that take a batch through them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use gpusolve_shaders::Job;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{Buffer, BufferUsages as Usage, CommandEncoder, MapMode};

use super::arena::Arena;
use super::{Gpu, Upload};
use crate::accelerator::{Accelerator, GpuError, PART, Part, STAGING, Staging, TIMEOUT};
use crate::sha256::{BLOCK, State};

/// The large buffers. A run leaves them for the next, as allocating them can take a fifth of a
/// second.
pub struct Buffers {
    arena: Arena,
    /// With [`Upload::Copy`], a buffer of the arena's size in the device's own memory.
    copy: Option<Buffer>,
}

pub struct Session {
    gpu: Gpu,
    /// It is `None` only while the session is dropped.
    buffers: Option<Buffers>,
    batches: VecDeque<Batch>,
}

/// A batch that has been submitted and not yet collected.
struct Batch {
    jobs: Vec<Job>,
    readback: Buffer,
    submission: wgpu::SubmissionIndex,
    mapped: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Session {
    /// A session with enough staging areas for `bytes`, as far as the adapter and the tuning allow.
    pub fn new(gpu: &Gpu, bytes: u64) -> Result<Self, GpuError> {
        let limits = gpu.device.limits();
        let most = (limits.max_storage_buffer_binding_size).min(limits.max_buffer_size);
        let capacity = (bytes.div_ceil(PART as u64) + 1).min(most / STAGING as u64) as usize;
        let capacity = capacity.min(gpu.tuning.staging_bytes.div_ceil(PART));

        let spare = gpu.spare.lock().unwrap().take();
        let spare = spare.and_then(|mut it| it.arena.reset().then_some(it));
        let buffers = match spare.filter(|it| it.arena.capacity >= capacity) {
            Some(buffers) => buffers,
            None => gpu.guard(|| {
                let (size, usage) = (capacity * STAGING, Usage::STORAGE | Usage::COPY_DST);
                Ok(Buffers {
                    arena: Arena::new(&gpu.device, capacity, gpu.tuning.upload)?,
                    copy: (gpu.tuning.upload == Upload::Copy).then(|| gpu.buffer(size, usage)),
                })
            })?,
        };
        Ok(Self {
            gpu: gpu.clone(),
            buffers: Some(buffers),
            batches: VecDeque::new(),
        })
    }

    fn buffers(&self) -> &Buffers {
        self.buffers.as_ref().expect("the session is alive")
    }

    /// Returns the jobs for `parts`, and the ranges of the arena that they use. It writes a new
    /// stamp after each part's data, and the shader returns the stamp that it finds there, which
    /// shows that it saw this batch's data and not an earlier one's.
    pub(super) fn stage(&self, parts: &mut [Part]) -> (Vec<Job>, Vec<Range<u64>>) {
        let stamp = self.gpu.next_stamp.fetch_add(1, Ordering::Relaxed);
        let (mut jobs, mut used) = (Vec::new(), Vec::new());
        for part in parts {
            let base = part.staging.index * STAGING;
            let end = (part.pieces.last()).map_or(0, |piece| piece.offset + piece.length);
            part.staging.memory[end..][..4].copy_from_slice(&stamp.to_ne_bytes());
            jobs.extend(part.pieces.iter().map(|piece| Job {
                state: piece.state,
                stamp,
                stamp_block: ((base + end) / BLOCK) as u32,
                first_block: ((base + piece.offset) / BLOCK) as u32,
                blocks: (piece.length / BLOCK) as u32,
            }));
            used.push(base as u64..(base + end + BLOCK) as u64);
        }
        // Each copy waits for the one before it, so ranges that lie close together are merged.
        used.sort_unstable_by_key(|range| range.start);
        used.dedup_by(|next, last| {
            let close = next.start - last.end < PART as u64 / 16;
            last.end = if close { next.end } else { last.end };
            close
        });
        (jobs, used)
    }

    /// Records the copying of the `used` ranges to the device's memory, if the tuning needs that.
    pub(super) fn upload(&self, used: &[Range<u64>], encoder: &mut CommandEncoder) {
        let Buffers { arena, copy } = self.buffers();
        let Some(copy) = copy else { return };
        for range in used {
            let size = range.end - range.start;
            encoder.copy_buffer_to_buffer(&arena.buffer, range.start, copy, range.start, size);
        }
    }

    /// Records the hashing of `jobs`, and returns the buffer that their results will reach.
    pub(super) fn dispatch(&self, jobs: &[Job], encoder: &mut CommandEncoder) -> Buffer {
        let (gpu, size) = (&self.gpu, size_of_val(jobs));
        let table = gpu.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(jobs),
            usage: Usage::STORAGE,
        });
        let Buffers { arena, copy } = self.buffers();
        let results = gpu.buffer(size, Usage::STORAGE | Usage::COPY_SRC);
        let readback = gpu.buffer(size, Usage::MAP_READ | Usage::COPY_DST);
        let bound = [&table, copy.as_ref().unwrap_or(&arena.buffer), &results];
        let entries = (0..)
            .zip(bound)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &gpu.pipeline.get_bind_group_layout(0),
            entries: &entries.collect::<Vec<_>>(),
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&gpu.pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups((jobs.len() as u32).div_ceil(gpu.tuning.workgroup), 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&results, 0, &readback, 0, size as u64);
        readback
    }
}

impl Accelerator for Session {
    fn name(&self) -> &str {
        self.gpu.name()
    }

    fn capacity(&self) -> usize {
        self.buffers().arena.capacity
    }

    fn next_staging(&mut self) -> Option<Staging> {
        self.buffers.as_mut()?.arena.next_staging()
    }

    fn submit(&mut self, parts: &mut [Part]) -> Result<(), GpuError> {
        let (jobs, used) = self.stage(parts);
        let batch = self.gpu.guard(|| {
            let (readback, submission) = self.gpu.encode(|encoder| {
                self.upload(&used, encoder);
                self.dispatch(&jobs, encoder)
            })?;
            let (sender, mapped) = mpsc::channel();
            // The receiver is gone if the session has been dropped.
            readback.map_async(MapMode::Read, .., move |mapped| _ = sender.send(mapped));
            Ok(Batch {
                jobs,
                readback,
                submission,
                mapped,
            })
        })?;
        self.batches.push_back(batch);
        Ok(())
    }

    fn collect(&mut self) -> Result<Vec<State>, GpuError> {
        let batch = self.batches.pop_front().expect("a batch was submitted");
        self.gpu.guard(|| {
            self.gpu.wait(batch.submission)?;
            let mapped = batch.mapped.recv_timeout(TIMEOUT);
            (mapped.map_err(GpuError::driver)?).map_err(GpuError::driver)?;
            let view = (batch.readback.get_mapped_range(..)).map_err(GpuError::driver)?;
            let results = (view.chunks_exact(size_of::<Job>())).map(bytemuck::pod_read_unaligned);
            let state_of = |(job, result): (&Job, Job)| {
                let state = job.state;
                let finished = Job { state, ..result } == *job;
                finished.then_some(result.state).ok_or(GpuError::Unfinished)
            };
            batch.jobs.iter().zip(results).map(state_of).collect()
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.batches.is_empty() {
            *self.gpu.spare.lock().unwrap() = self.buffers.take();
        }
    }
}
