//! `--timeout`. A planner keeps to it by itself, and gives what it has found. Any other work is ended
//! with the process, by a second thread.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use gpusolve_solver::{Error, Outcome, Plan, Planner, Request};

use crate::options::seconds;
use crate::{guards, output};

/// How long a planner has after the limit to complete what it has found.
const GRACE: Duration = Duration::from_secs(5);

/// How often the time is looked at.
const TICK: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Timeout {
    /// Give up after this many seconds of solving
    #[arg(long = "timeout", value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    #[arg(help_heading = "Solving")]
    limit: Duration,
}

impl Timeout {
    /// The answer to a request. It may be a plan that is not proven best: see [`require_proof`](Self::require_proof).
    pub fn plan<'a>(
        &self,
        planner: &mut Planner<'a>,
        request: &Request,
    ) -> anyhow::Result<Outcome<'a>> {
        if let Some(deadline) = Instant::now().checked_add(self.limit) {
            planner.set_deadline(deadline);
        }
        match self.watch(self.limit.saturating_add(GRACE), || planner.plan(request)) {
            Err(Error::TimedOut) => Err(anyhow!(self.message())),
            outcome => Ok(outcome?),
        }
    }

    /// Fails for a plan that is not proven best. Such a plan is shown, but nothing is done with it.
    pub fn require_proof(&self, plan: &Plan) -> anyhow::Result<()> {
        ensure!(
            plan.is_proven(),
            "timed out after {} s with a plan that is valid, but not proven best; raise --timeout, \
             or take this plan from 'gpusolve plan --format apt'",
            self.limit.as_secs_f64()
        );
        Ok(())
    }

    /// Runs `work`, which prints nothing; or exits with status 2 if it takes too long.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        self.watch(self.limit, work)
    }

    fn watch<T>(&self, limit: Duration, work: impl FnOnce() -> T) -> T {
        let _watched = Instant::now()
            .checked_add(limit)
            .map(|end| Watched::until(end, self.message()));
        work()
    }

    fn message(&self) -> String {
        format!(
            "timed out after {} s, so it is not known whether a plan exists; raise --timeout, or ask for less at once",
            self.limit.as_secs_f64()
        )
    }
}

/// Work that ends the process unless this is dropped in time. One thread watches all such work: a
/// mirror or a fleet has thousands of short searches.
struct Watched(Instant);

impl Watched {
    fn until(end: Instant, message: String) -> Self {
        static WATCHER: Once = Once::new();
        Self::all().push((end, message));
        WATCHER.call_once(|| {
            // Where no thread can be had, only a planner keeps to the limit.
            let _ = std::thread::Builder::new().spawn(|| {
                loop {
                    std::thread::sleep(TICK);
                    if let Some((_, message)) =
                        Self::all().iter().find(|own| own.0 <= Instant::now())
                    {
                        output::notice(message);
                        guards::exit(2);
                    }
                }
            });
        });
        Self(end)
    }

    /// The end of each piece of work that is under way, and what to say then.
    fn all() -> MutexGuard<'static, Vec<(Instant, String)>> {
        static ALL: Mutex<Vec<(Instant, String)>> = Mutex::new(Vec::new());
        ALL.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let mut all = Self::all();
        if let Some(position) = all.iter().position(|own| own.0 == self.0) {
            all.swap_remove(position);
        }
    }
}
