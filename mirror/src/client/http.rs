//! One HTTP request, through its proxy and its redirects.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use gpusolve_archive::apt::Config;
use ureq::http::{Response, StatusCode};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, ProxyProtocol};

use super::auth::Logins;
use super::broke_off;
use super::proxy::Proxies;
use crate::FailureKind::{Refused, Unreachable};
use crate::address::basic;
use crate::{Address, Failure};

const MAX_REDIRECTS: usize = 10;

/// How many idle connections stay open. It must be above any likely `--connections`, or ureq would
/// close some after each file.
const IDLE_CONNECTIONS: usize = 256;

const NO_CERTIFICATES: &str = "no secure connection: this machine has no CA certificates; install \
                               ca-certificates, or set SSL_CERT_FILE";

/// Open connections, and this machine's settings for the network.
pub(super) struct Http {
    timeout: Duration,
    /// Makes the requests that need no TLS, and so no time to read the CA certificates.
    plain: Agent,
    /// Makes the others. It is `None` on a machine without CA certificates.
    secure: OnceLock<Option<Agent>>,
    config: Config,
    logins: Logins,
    proxies: Proxies,
}

impl Http {
    pub fn new(timeout: Duration) -> gpusolve_archive::Result<Self> {
        let config = Config::of_machine()?;
        Ok(Self {
            timeout,
            plain: agent(timeout, &[]),
            secure: OnceLock::new(),
            logins: Logins::read(config.auth_files()),
            config,
            proxies: Proxies::default(),
        })
    }

    fn secure(&self) -> Option<&Agent> {
        let load = || {
            let found = rustls_native_certs::load_native_certs().certs;
            let roots = Vec::from_iter(found.iter().map(|it| Certificate::from_der(it).to_owned()));
            (!roots.is_empty()).then(|| agent(self.timeout, &roots))
        };
        self.secure.get_or_init(load).as_ref()
    }

    /// Sends a request, and follows its redirects. ureq is not left to do that, since it would send
    /// credentials on to another port of the host. No message quotes a redirect's URL, which can
    /// hold a token.
    pub fn call(
        &self,
        address: &Address,
        header: Option<(&str, &str)>,
    ) -> Result<Response<ureq::Body>, Failure> {
        let mut url = address.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            let proxy = self.proxies.find(&url, &self.config, &self.logins);
            let proxy = proxy.map_err(|cause| Refused.at(address, cause))?;
            let login = (address.authorization(&url).map(String::from))
                .or_else(|| (self.logins.find(&url)).map(|it| basic(&it.user, &it.password)));
            let needs_tls = url.scheme() == "https"
                || (proxy.as_ref()).is_some_and(|it| it.protocol() == ProxyProtocol::Https);
            let agent = match needs_tls {
                true => self
                    .secure()
                    .ok_or_else(|| Refused.at(address, NO_CERTIFICATES))?,
                false => &self.plain,
            };
            let mut request = agent.get(url.as_str()).config().proxy(proxy).build();
            let authorization = login.as_deref().map(|value| ("Authorization", value));
            for (name, value) in authorization.into_iter().chain(header) {
                request = request.header(name, value);
            }
            let response = request.call().map_err(|error| no_answer(address, error))?;
            if let status @ StatusCode::UNAUTHORIZED = response.status() {
                let advice = match login {
                    Some(_) => "it does not accept the credentials".into(),
                    None => self.logins.advice(&url),
                };
                let cause = format_args!("the server answered {status}; {advice}");
                return Err(Refused.at(address, cause));
            }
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
}

/// An agent that bears `timeout` of silence, and trusts the servers that `roots` vouch for.
fn agent(timeout: Duration, roots: &[Certificate<'static>]) -> Agent {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(roots))
        .unversioned_rustls_crypto_provider(provider.into());
    let timeout = Some(timeout);
    let config = Agent::config_builder()
        .user_agent(concat!("gpusolve/", env!("CARGO_PKG_VERSION")))
        .accept_encoding("identity")
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(IDLE_CONNECTIONS)
        .max_idle_connections_per_host(IDLE_CONNECTIONS)
        .tls_config(tls.build())
        .timeout_resolve(timeout)
        .timeout_connect(timeout)
        .timeout_recv_response(timeout)
        .timeout_per_read(timeout)
        .timeout_per_write(timeout);
    config.build().into()
}

/// The failure of a request that got no answer.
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
