//! The one thread that calls the GPU's driver. A run can end without it.
//!
//! It makes a batch of whatever parts were filled while the last batch ran. So batches grow until
//! the GPU keeps up with the workers, or until all the staging areas that have been handed out are
//! in use.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::accelerator::{Accelerator, GpuError, Open, Part, Staging};
use crate::sha256::State;

/// A quarter of the staging areas, and at least this many, are handed out at first, so that a slow
/// GPU is noticed before it holds much work.
const MIN_AREAS: usize = 4;

/// The number of staging areas in use doubles while workers lack them and a batch takes less than
/// this. No batch is quicker than one lane's time for one link, about 2.5 ms on a large card, so
/// batches of this length spread that cost well.
const BATCH_TIME: Duration = Duration::from_millis(20);

/// A part that the GPU has hashed, with the end state of each piece.
pub struct Done {
    pub part: Part,
    pub states: Vec<State>,
}

/// A message to the supervisor.
pub enum Event {
    /// The device of this name is open.
    Opened(String),
    /// More staging areas may be filled.
    Staging(Vec<Staging>),
    Done(Vec<Done>),
    Failed(GpuError),
    /// The run has ended. This one comes from its main thread.
    Finished,
}

/// The handle of the driver thread, which ends when this is dropped.
pub struct Driver {
    parts: Sender<Part>,
    wanted: Arc<AtomicBool>,
}

impl Driver {
    /// Queues `part` for the GPU. If the thread has failed, the supervisor will hear of that, and
    /// give the part's streams to the CPU.
    pub fn send(&self, part: Part) {
        let _ = self.parts.send(part);
    }

    /// Says that a worker had work for the GPU and no staging area.
    pub fn ask_for_more(&self) {
        self.wanted.store(true, Ordering::Relaxed);
    }
}

/// Opens the device for a run of `bytes`, and serves it, on a new thread.
pub fn start(
    open: Open,
    bytes: u64,
    events: Sender<Event>,
) -> Result<(Driver, JoinHandle<()>), GpuError> {
    let ((parts, filled), wanted) = (channel(), Arc::<AtomicBool>::default());
    let driver = Driver {
        parts,
        wanted: wanted.clone(),
    };
    let thread = std::thread::Builder::new()
        .name("gpu".into())
        .spawn(move || {
            // The receiver is gone once the run has ended.
            let send = |event| _ = events.send(event);
            match open(bytes) {
                Ok(mut device) => {
                    if let Err(error) = serve(&mut *device, &filled, &wanted, &send) {
                        send(Event::Failed(error));
                        // Parts may still come, and only this thread may free their memory.
                        filled.iter().for_each(drop);
                    }
                }
                Err(error) => send(Event::Failed(error)),
            }
        });
    Ok((driver, thread.map_err(GpuError::driver)?))
}

/// Submits and collects batches until the handle is dropped.
fn serve(
    device: &mut dyn Accelerator,
    filled: &Receiver<Part>,
    wanted: &AtomicBool,
    send: &dyn Fn(Event),
) -> Result<(), GpuError> {
    send(Event::Opened(device.name().into()));
    let (mut handed_out, mut allowed) = (0, MIN_AREAS.max(device.capacity() / 4));
    let mut batches: VecDeque<Vec<Part>> = VecDeque::new();
    let mut began = Instant::now();
    loop {
        let more: Vec<_> = (handed_out..allowed)
            .map_while(|_| device.next_staging())
            .collect();
        if !more.is_empty() {
            handed_out += more.len();
            send(Event::Staging(more));
        }

        let mut waiting = Vec::new();
        if batches.is_empty() {
            let Ok(part) = filled.recv() else {
                return Ok(());
            };
            waiting.push(part);
            began = Instant::now();
        }
        waiting.extend(filled.try_iter());
        // With no more than half in one batch, some can be filled while the others are hashed.
        while !waiting.is_empty() {
            let mut batch: Vec<_> = waiting
                .drain(..waiting.len().min(handed_out.div_ceil(2)))
                .collect();
            device.submit(&mut batch)?;
            batches.push_back(batch);
        }

        let mut states = device.collect()?.into_iter();
        let batch = batches.pop_front().expect("one was submitted");
        let done = batch.into_iter().map(|part| Done {
            states: states.by_ref().take(part.pieces.len()).collect(),
            part,
        });
        send(Event::Done(done.collect()));
        let took = std::mem::replace(&mut began, Instant::now()).elapsed();
        if wanted.swap(false, Ordering::Relaxed) && took < BATCH_TIME {
            allowed = device.capacity().min(2 * handed_out);
        }
    }
}
