//! `--timeout`. varisat cannot be interrupted, so a second thread ends the process.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::options::seconds;
use crate::output;

#[derive(clap::Args)]
pub struct Timeout {
    /// Give up after this many seconds of solving
    #[arg(long = "timeout", value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    #[arg(help_heading = "Solving")]
    limit: Duration,
}

impl Timeout {
    /// Runs `work`, which prints nothing; or exits with status 2 if it takes too long.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let (running, watched) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if watched.recv_timeout(self.limit) == Err(RecvTimeoutError::Timeout) {
                    output::notice(format_args!(
                        "timed out after {} s, so it is not known whether a plan exists; \
                         raise --timeout, or ask for less at once",
                        self.limit.as_secs_f64()
                    ));
                    std::process::exit(2);
                }
            });
            // Dropped on a panic too, which lets the other thread end.
            let _running = running;
            work()
        })
    }
}
