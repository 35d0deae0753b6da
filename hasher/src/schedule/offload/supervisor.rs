//! The thread between a run and its GPU. It starts the driver thread, gives that thread's results
//! to the scheduler, takes back overdue work, and turns the GPU on and off. It is nearly always
//! asleep.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{JoinHandle, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::comparison::{Comparison, Snapshot, WINDOW};
use super::driver::{self, Event};
use super::{GpuSource, Policy};
use crate::accelerator::{GpuError, Open, TIMEOUT};
use crate::schedule::queue::Queue;
use crate::schedule::scheduler::Scheduler;
use crate::threads;
use crate::work::Work;

const TICK: Duration = Duration::from_millis(5);

/// A part is overdue after this many times the latency of the last one, but never before
/// `MIN_OVERDUE`.
const OVERDUE_FACTOR: u32 = 8;
const MIN_OVERDUE: Duration = Duration::from_millis(200);

/// The handle of the supervisor thread. Dropping it ends the thread, also when a worker panics.
pub struct Supervision<'scope> {
    events: Sender<Event>,
    thread: Option<ScopedJoinHandle<'scope, Work>>,
}

impl Supervision<'_> {
    /// Ends the thread, and returns the GPU's name and its failure, if it had one.
    pub fn finish(mut self) -> Work {
        let thread = self.thread.take();
        drop(self);
        thread.map(threads::join).unwrap_or_default()
    }
}

impl Drop for Supervision<'_> {
    fn drop(&mut self) {
        // The supervisor has gone already if the GPU failed.
        let _ = self.events.send(Event::Finished);
    }
}

/// Starts to supervise. If there is no thread for that, the CPU does all the work.
pub fn supervise<'scope>(
    source: GpuSource,
    queue: &'scope Queue<'_>,
    scope: &'scope Scope<'scope, '_>,
) -> Option<Supervision<'scope>> {
    let (events, inbox) = channel();
    let supervisor = Supervisor {
        queue,
        policy: source.policy,
        unopened: Some((source.open, events.clone())),
        driver_thread: None,
        began: Instant::now(),
        snapshots: VecDeque::from([Snapshot::default()]),
        last_idle: Duration::ZERO,
        comparison: None,
        adapter: None,
    };
    let thread = threads::spawn(scope, "supervisor", move || supervisor.run(&inbox));
    if thread.is_none() {
        queue.update(shut_down);
    }
    thread.is_some().then_some(Supervision { events, thread })
}

fn shut_down(scheduler: &mut Scheduler<'_>) {
    (scheduler.offload.shut_down().into_iter()).for_each(|stream| scheduler.put(stream));
}

struct Supervisor<'q, 'a> {
    queue: &'q Queue<'a>,
    policy: Policy,
    /// What the driver thread needs, until that is started.
    unopened: Option<(Open, Sender<Event>)>,
    driver_thread: Option<JoinHandle<()>>,
    began: Instant,
    /// The progress at each tick of the last two windows, oldest first.
    snapshots: VecDeque<Snapshot>,
    /// When a worker was last seen without work.
    last_idle: Duration,
    comparison: Option<Comparison>,
    adapter: Option<String>,
}

impl Supervisor<'_, '_> {
    fn run(mut self, inbox: &Receiver<Event>) -> Work {
        let _guard = self.queue.abort_on_panic();
        let failure = self.serve(inbox).err();
        self.queue.update(shut_down);
        let is_optional = matches!(self.policy, Policy::WhileFaster(_));
        // A GPU that the caller opened must be idle before its next run. `auto` never waits for
        // one.
        if let Some(driver) = self
            .driver_thread
            .filter(|_| !is_optional && failure.is_none())
        {
            let _ = driver.join();
        }
        Work {
            adapter: self.adapter,
            gpu_failure: failure.filter(|it| !matches!(it, GpuError::NoAdapter(_))),
            ..Work::default()
        }
    }

    fn serve(&mut self, inbox: &Receiver<Event>) -> Result<(), GpuError> {
        loop {
            self.tick()?;
            let Ok(event) = inbox.recv_timeout(TICK) else {
                continue;
            };
            match event {
                Event::Opened(name) => {
                    self.adapter = Some(name);
                    if let Policy::WhileFaster(_) = self.policy {
                        self.comparison = Some(Comparison::new(self.began.elapsed(), self.rate()));
                    }
                }
                Event::Staging(more) => {
                    let now = self.began.elapsed();
                    self.comparison
                        .iter_mut()
                        .for_each(|comparison| comparison.restart(now));
                    self.queue
                        .update(|scheduler| scheduler.offload.free.extend(more));
                }
                Event::Done(parts) => self.queue.update(|scheduler| {
                    parts
                        .into_iter()
                        .for_each(|it| scheduler.offload.receive(it));
                }),
                Event::Failed(error) => return Err(error),
                Event::Finished => return Ok(()),
            }
        }
    }

    /// The bytes a second of the last two windows.
    fn rate(&self) -> f64 {
        self.snapshots[self.snapshots.len() - 1].rate_since(self.snapshots[0])
    }

    /// Measures the rate, and then opens the GPU, turns it on or off, or takes work back from it.
    fn tick(&mut self) -> Result<(), GpuError> {
        let now = Snapshot {
            time: self.began.elapsed(),
            bytes: self.queue.context.hashed(),
        };
        self.snapshots.push_back(now);
        while now.time - self.snapshots[1].time > 2 * WINDOW {
            self.snapshots.pop_front();
        }
        let rate = Some(self.rate()).filter(|&rate| now.time >= WINDOW && rate > 0.0);
        if self.unopened.is_some() {
            return self.open_if_due(now.time, rate);
        }
        let first = self.policy == Policy::First;
        let overdue = self.queue.update(|scheduler| {
            let latency = scheduler.offload.latency.unwrap_or_default();
            scheduler.offload.rate = rate.unwrap_or(scheduler.offload.rate);
            if let Some(comparison) = &mut self.comparison {
                scheduler.offload.enabled = comparison.uses_gpu(now, latency);
            }
            let age = match first {
                true => TIMEOUT,
                false => MIN_OVERDUE.max(OVERDUE_FACTOR * latency),
            };
            let overdue = scheduler.offload.take_back_older_than(age);
            overdue
                .into_iter()
                .map(|stream| scheduler.put(stream))
                .count()
        });
        let never_opened = self.adapter.is_none() && now.time > TIMEOUT;
        match first && (overdue > 0 || never_opened) {
            true => Err(GpuError::Unfinished),
            false => Ok(()),
        }
    }

    fn open_if_due(&mut self, now: Duration, rate: Option<f64>) -> Result<(), GpuError> {
        let remaining = self.queue.context.remaining();
        if let Policy::WhileFaster(seconds) = self.policy {
            // An idle worker means that the run waits for storage or for one long stream, and a GPU
            // helps with neither.
            if self.queue.has_idle_worker() {
                self.last_idle = now;
            }
            let is_long = rate.is_some_and(|rate| remaining as f64 / rate > seconds);
            if !is_long || now - self.last_idle < WINDOW {
                return Ok(());
            }
            // The readers are started first, since a driver that hangs while it is loaded holds the
            // dynamic linker's lock, which a new thread can need.
            if self.queue.update(Scheduler::want_readers) {
                return Ok(());
            }
        }
        let (open, events) = self.unopened.take().expect("it is opened once");
        let (driver, thread) = driver::start(open, remaining, events)?;
        self.driver_thread = Some(thread);
        self.queue
            .update(|scheduler| scheduler.offload.driver = Some(driver));
        Ok(())
    }
}
