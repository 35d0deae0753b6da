//! Reads an address, or a range of it, with time-outs and bounded retries.

pub(crate) mod auth;
pub(crate) mod headers;
mod http;
mod proxy;
mod servers;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::FailureKind::{Absent, Interrupted, Local, Refused, Unreachable, Wrong};
use crate::{Address, Failure};
use headers::{content_range, retry_after};
use http::Http;
use servers::Servers;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(16);

/// An HTTP client with the proxies and logins of this machine's apt, which also reads `file:`
/// addresses. It reads apt's settings only when it is first asked for an HTTP address.
pub struct Client {
    timeout: Duration,
    retries: u32,
    http: OnceLock<gpusolve_archive::Result<Http>>,
    servers: Servers,
    received: AtomicU64,
}

/// The body of an answer, yet to be read.
pub(crate) struct Body<'a> {
    /// Where it ends, if it is a range. A server may send less of one than was asked for.
    pub end: Option<u64>,
    /// The size of the whole file, if the server tells.
    pub total: Option<u64>,
    /// Whether the server calls it a web page.
    pub html: bool,
    reader: Box<dyn Read>,
    received: &'a AtomicU64,
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.received.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new(Duration::from_secs(30), 3)
    }
}

impl Client {
    /// A client that gives up on a connection after `timeout` of silence, and tries a failed
    /// request `retries` more times.
    pub fn new(timeout: Duration, retries: u32) -> Self {
        Self {
            timeout,
            retries,
            http: OnceLock::new(),
            servers: Servers::default(),
            received: AtomicU64::new(0),
        }
    }

    /// The bytes of content that it has read so far.
    pub fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }

    /// Runs `attempt`, and again after a growing pause for as long as it has retries left and the
    /// failure is transient.
    pub(crate) fn retry<T>(
        &self,
        address: &Address,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let server = address.url().origin();
        if let Some(cause) = self.servers.given_up(server.clone()) {
            return Err(Unreachable.at(address, cause));
        }
        let (mut left, mut pause) = (self.retries, FIRST_PAUSE);
        loop {
            match attempt() {
                Err(failure) if failure.kind.is_transient() && left > 0 => {}
                Err(failure) if failure.kind == Unreachable => {
                    self.servers.note_silence(server, &failure.cause);
                    return Err(failure);
                }
                result => return result,
            }
            std::thread::sleep(pause);
            (left, pause) = (left - 1, LONGEST_PAUSE.min(2 * pause));
        }
    }

    /// All of a file that has at most `limit` bytes. As apt does for releases and indexes, this
    /// tells caches on the way to check that their copy is fresh.
    pub(crate) fn get(&self, address: &Address, limit: u64) -> Result<Vec<u8>, Failure> {
        self.retry(address, || self.get_once(address, limit))
    }

    /// As [`get`](Self::get), with no retry.
    pub(crate) fn get_once(&self, address: &Address, limit: u64) -> Result<Vec<u8>, Failure> {
        let body = self.ask(address, 0, Some(("Cache-Control", "max-age=0")))?;
        let mut bytes = Vec::new();
        let announced = body.total.unwrap_or(0);
        if announced <= limit {
            (body.take(limit + 1).read_to_end(&mut bytes))
                .map_err(|cause| broke_off(address, cause))?;
        }
        match announced.max(bytes.len() as u64) <= limit {
            true => Ok(bytes),
            false => Err(Wrong.at(address, format_args!("it has more than {limit} bytes"))),
        }
    }

    /// The size of a file, if the server tells. It asks for a byte, since servers that redirect to
    /// signed URLs refuse `HEAD`.
    pub(crate) fn size(&self, address: &Address) -> Result<Option<u64>, Failure> {
        self.retry(address, || match self.open(address, Some(0..1)) {
            // An empty file has no first byte.
            Err(Failure { kind: Wrong, .. }) => Ok(self.open(address, None)?.total),
            body => Ok(body?.total),
        })
    }

    /// Requests a file, or a range of it that is not empty. It does not retry.
    pub(crate) fn open(
        &self,
        address: &Address,
        range: Option<Range<u64>>,
    ) -> Result<Body<'_>, Failure> {
        let Some(Range { start, end }) = range else {
            return self.ask(address, 0, None);
        };
        let range = format!("bytes={start}-{}", end - 1);
        self.ask(address, start, Some(("Range", &range)))
    }

    /// Sends one request with an extra `header`. The answer is the whole file, or a range from
    /// `start`.
    fn ask(
        &self,
        address: &Address,
        start: u64,
        header: Option<(&str, &str)>,
    ) -> Result<Body<'_>, Failure> {
        if let Some(path) = address.local_path() {
            return self
                .open_file(&path, start)
                .map_err(|cause| match cause.kind() {
                    io::ErrorKind::NotFound => Absent.at(address, "there is no such file"),
                    _ => Refused.at(address, cause),
                });
        }
        let http = self.http.get_or_init(|| Http::new(self.timeout)).as_ref();
        let http = http.map_err(|cause| Local.at("apt's settings for the network", cause))?;
        let server = address.url().origin();
        self.servers.wait(server.clone()).map_err(|wait| {
            let seconds = wait.as_secs() + 1;
            let cause = format_args!("the server is busy, and asks for a wait of {seconds} s");
            Interrupted.at(address, cause)
        })?;
        let (head, body) = http.call(address, header)?.into_parts();
        self.servers.note_answer(server.clone());
        let header = |name| head.headers.get(name).and_then(|it| it.to_str().ok());
        let answered = format!("the server answered {}", head.status);
        let (end, total) = match head.status.as_u16() {
            200 => (None, body.content_length()),
            206 => (header("content-range").and_then(content_range))
                .filter(|(range, _)| range.start == start)
                .map(|(range, total)| (Some(range.end), total))
                .ok_or_else(|| Wrong.at(address, "the server sent another range than was asked"))?,
            // Object stores answer 403 for a file that they do not have.
            403 | 404 | 410 => return Err(Absent.at(address, answered)),
            416 => return Err(Wrong.at(address, "the server's file is too short")),
            408 | 429 | 500.. => {
                let wait = header("retry-after").and_then(|it| retry_after(it, header("date")));
                self.servers.note_busy(server, wait.unwrap_or_default());
                return Err(Interrupted.at(address, answered));
            }
            _ => return Err(Refused.at(address, answered)),
        };
        Ok(Body {
            end,
            total,
            html: body.mime_type() == Some("text/html"),
            reader: Box::new(body.into_reader()),
            received: &self.received,
        })
    }

    fn open_file(&self, path: &Path, start: u64) -> io::Result<Body<'_>> {
        // Opening a FIFO would wait for ever.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        let size = Some(file.metadata()?.len());
        Ok(Body {
            end: size,
            total: size,
            html: false,
            reader: Box::new(file),
            received: &self.received,
        })
    }
}

pub(crate) fn broke_off(address: &Address, cause: impl std::fmt::Display) -> Failure {
    Interrupted.at(address, format_args!("the transfer broke off ({cause})"))
}
