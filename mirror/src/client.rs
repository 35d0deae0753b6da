//! Reads an address, or a range of it, with time-outs and bounded retries.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};

use crate::FailureKind::{Absent, Interrupted, Refused, Unreachable, Wrong};
use crate::{Address, Failure};

const MAX_REDIRECTS: usize = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(16);

/// A way to the network. It sets up nothing until it is first asked for an HTTP address.
pub struct Client {
    timeout: Duration,
    retries: u32,
    agent: OnceLock<ureq::Agent>,
    /// Servers that used up their retries without answering, so that no later file waits for them.
    silent: Mutex<HashMap<url::Origin, String>>,
    received: AtomicU64,
}

/// An answer, not yet read.
pub(crate) struct Body<'a> {
    /// Where in the file it starts: at 0 if the server ignored the range.
    pub start: u64,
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
    /// A client that bears `timeout` of silence, and tries a failed request `retries` more times.
    pub fn new(timeout: Duration, retries: u32) -> Self {
        Self {
            timeout,
            retries,
            agent: OnceLock::new(),
            silent: Mutex::default(),
            received: AtomicU64::new(0),
        }
    }

    /// The bytes of content that it has read so far.
    pub fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }

    fn agent(&self) -> &ureq::Agent {
        self.agent.get_or_init(|| {
            let provider = rustls::crypto::aws_lc_rs::default_provider();
            let tls = TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .unversioned_rustls_crypto_provider(provider.into());
            let timeout = Some(self.timeout);
            let config = ureq::Agent::config_builder()
                .user_agent(concat!("gpusolve/", env!("CARGO_PKG_VERSION")))
                .accept_encoding("identity")
                .http_status_as_error(false)
                .max_redirects(0)
                .tls_config(tls.build())
                .timeout_resolve(timeout)
                .timeout_connect(timeout)
                .timeout_recv_response(timeout)
                .timeout_per_read(timeout)
                .timeout_per_write(timeout);
            config.build().into()
        })
    }

    /// Runs `attempt`, and again after a growing pause while its failure is one that may pass.
    pub(crate) fn retry<T>(
        &self,
        address: &Address,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let silent = || self.silent.lock().expect("no holder panics");
        let server = address.url().origin();
        if let Some(cause) = silent().get(&server) {
            return Err(Unreachable.at(address, cause));
        }
        let (mut left, mut pause) = (self.retries, FIRST_PAUSE);
        loop {
            match attempt() {
                Err(failure) if failure.kind.may_pass() && left > 0 => {}
                Err(failure) if failure.kind == Unreachable => {
                    silent().insert(server, failure.cause.clone());
                    return Err(failure);
                }
                result => return result,
            }
            std::thread::sleep(pause);
            (left, pause) = (left - 1, LONGEST_PAUSE.min(2 * pause));
        }
    }

    /// All of a file that has at most `limit` bytes.
    pub(crate) fn get(&self, address: &Address, limit: u64) -> Result<Vec<u8>, Failure> {
        self.retry(address, || {
            let body = self.open(address, None)?;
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
        })
    }

    /// Asks once. A range is not empty, and one that ends at `u64::MAX` runs to the file's end.
    pub(crate) fn open(
        &self,
        address: &Address,
        range: Option<Range<u64>>,
    ) -> Result<Body<'_>, Failure> {
        let start = range.as_ref().map_or(0, |range| range.start);
        if let Some(path) = address.local_path() {
            return self
                .open_file(&path, start)
                .map_err(|cause| match cause.kind() {
                    io::ErrorKind::NotFound => Absent.at(address, "there is no such file"),
                    _ => Refused.at(address, cause),
                });
        }
        let range = range.map(|range| match range.end {
            u64::MAX => format!("bytes={start}-"),
            end => format!("bytes={start}-{}", end - 1),
        });
        let (head, body) = self.call(address, range.as_deref())?.into_parts();
        let header = |name| head.headers.get(name).and_then(|it| it.to_str().ok());
        let answered = format!("the server answered {}", head.status);
        let (start, end, total) = match head.status.as_u16() {
            200 => (0, None, body.content_length()),
            206 => (header("content-range").and_then(content_range))
                .filter(|(range, _)| range.start == start)
                .map(|(range, total)| (start, Some(range.end), total))
                .ok_or_else(|| Wrong.at(address, "the server sent another range than was asked"))?,
            // Object stores answer 403 for a file that they do not have.
            403 | 404 | 410 => return Err(Absent.at(address, answered)),
            401 => return Err(Refused.at(address, answered + "; put credentials in the URL")),
            416 => return Err(Wrong.at(address, "the server's file is too short")),
            408 | 429 | 500.. => return Err(Interrupted.at(address, answered)),
            _ => return Err(Refused.at(address, answered)),
        };
        Ok(Body {
            start,
            end,
            total,
            html: body.mime_type() == Some("text/html"),
            reader: Box::new(body.into_reader()),
            received: &self.received,
        })
    }

    /// Follows redirects itself, as ureq would send credentials on to another port of the host.
    /// No message quotes where one leads, since that can hold a token.
    fn call(
        &self,
        address: &Address,
        range: Option<&str>,
    ) -> Result<Response<ureq::Body>, Failure> {
        let mut url = address.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            let headers = [
                ("Authorization", address.authorization(&url)),
                ("Range", range),
            ];
            let headers = headers
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?)));
            // ureq's own choice would send every scheme through the first proxy that is set.
            let proxy = env_proxy::for_url(&url)
                .raw_value()
                .filter(|it| !it.is_empty());
            let proxy = proxy
                .map(|it| ureq::Proxy::new(&it))
                .transpose()
                .map_err(|_| {
                    Refused.at(address, "the proxy in the environment is not a proxy's URL")
                })?;
            let request = self.agent().get(url.as_str()).config().proxy(proxy).build();
            let request = headers.fold(request, |request, (name, value)| {
                request.header(name, value)
            });
            let response = request.call().map_err(|error| no_answer(address, error))?;
            let location = response.headers().get("location");
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes())).ok();
            url = (next.filter(|next| ["https", url.scheme()].contains(&next.scheme())))
                .ok_or_else(|| {
                    Refused.at(address, "the server redirects to an insecure or bad URL")
                })?;
        }
        Err(Refused.at(address, "there are too many redirects"))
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
            start,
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

fn no_answer(address: &Address, error: ureq::Error) -> Failure {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, InvalidData, UnexpectedEof};
    use ureq::Error::{ConnectionFailed, HostNotFound, Io, Timeout};
    match error {
        Io(cause) => match cause.kind() {
            BrokenPipe | ConnectionReset | UnexpectedEof => broke_off(address, cause),
            InvalidData => Refused.at(address, format_args!("no secure connection: {cause}")),
            _ => Unreachable.at(address, format_args!("cannot connect: {cause}")),
        },
        Timeout(_) => Unreachable.at(address, "timed out waiting for the server"),
        HostNotFound | ConnectionFailed => Unreachable.at(address, error),
        error => Refused.at(address, error),
    }
}

/// The range and the whole size in `bytes 5-9/10`.
fn content_range(value: &str) -> Option<(Range<u64>, Option<u64>)> {
    let value = value.to_ascii_lowercase();
    let (range, total) = value.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let range = first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?;
    (!range.is_empty()).then(|| (range, total.parse().ok()))
}

#[cfg(test)]
mod tests {
    use super::content_range;

    #[test]
    fn a_content_range_is_read_in_any_case_and_refused_when_invalid() {
        assert_eq!(content_range("bytes 5-9/10"), Some((5..10, Some(10))));
        assert_eq!(content_range("Bytes 5-5/*"), Some((5..6, None)));
        for invalid in ["bytes 5-4/10", "bytes */10", "bytes 5-/10", "pages 5-9/10"] {
            assert_eq!(content_range(invalid), None, "{invalid}");
        }
    }
}
