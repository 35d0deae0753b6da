//! What all requests to a server share: whether it has stopped answering, and how long it has asked
//! us to wait.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use url::Origin;

/// A server is given up on after this many files in a row got no answer from it. One such file may
/// be a fault of that file alone.
const SILENT_FILES: u32 = 8;

/// The longest `Retry-After` that is waited out.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Servers(Mutex<HashMap<Origin, Server>>);

#[derive(Default)]
struct Server {
    silent_files: u32,
    /// Why the last of those failed.
    cause: String,
    busy_until: Option<Instant>,
}

impl Servers {
    fn with<T>(&self, origin: Origin, look: impl FnOnce(&mut Server) -> T) -> T {
        let mut servers = self.0.lock().expect("no holder panics");
        look(servers.entry(origin).or_default())
    }

    /// Notes that the server has answered a request.
    pub fn note_answer(&self, origin: Origin) {
        self.with(origin, |server| server.silent_files = 0);
    }

    /// Notes a file that used up its retries without an answer.
    pub fn note_silence(&self, origin: Origin, cause: &str) {
        self.with(origin, |server| {
            server.silent_files += 1;
            server.cause = cause.into();
        });
    }

    /// Why the server is not to be asked again, if it is not.
    pub fn given_up(&self, origin: Origin) -> Option<String> {
        self.with(origin, |server| {
            (server.silent_files >= SILENT_FILES).then(|| server.cause.clone())
        })
    }

    /// Notes a `Retry-After`, which holds for every request to the server.
    pub fn note_busy(&self, origin: Origin, wait: Duration) {
        let until = Instant::now().checked_add(wait);
        self.with(origin, |it| it.busy_until = it.busy_until.max(until));
    }

    /// Sleeps until the server may be asked. The error is a wait that is too long.
    pub fn wait(&self, origin: Origin) -> Result<(), Duration> {
        loop {
            let until = self.with(origin.clone(), |server| server.busy_until);
            match until.and_then(|until| until.checked_duration_since(Instant::now())) {
                Some(wait) if wait > LONGEST_WAIT => return Err(wait),
                Some(wait) => std::thread::sleep(wait),
                None => return Ok(()),
            }
        }
    }
}
