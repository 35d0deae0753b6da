//! Which proxy a request goes through: apt's configuration first, then the environment.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use gpusolve_archive::apt::Config;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use ureq::Proxy;
use url::{Origin, Url};

use super::auth::Logins;

/// The proxy for each server. It is looked up only once, since that may run a program.
#[derive(Default)]
pub(super) struct Proxies(Mutex<HashMap<Origin, Option<Proxy>>>);

impl Proxies {
    /// The proxy for `url`, if it has one. No error quotes a proxy's URL, which may hold a
    /// password.
    pub fn find(
        &self,
        url: &Url,
        config: &Config,
        logins: &Logins,
    ) -> Result<Option<Proxy>, String> {
        let mut known = self.0.lock().expect("no holder panics");
        if let Some(proxy) = known.get(&url.origin()) {
            return Ok(proxy.clone());
        }
        let (setting, place) = match configured(url, config)? {
            // A setting without a colon, such as `DIRECT` or `false`, tells apt to use no proxy.
            Some(setting) => (
                Some(setting).filter(|it| it.contains(':') && !is_exempt(url)),
                "apt's configuration",
            ),
            // ureq's own choice would send every scheme through the first proxy that is set.
            None => (env_proxy::for_url(url).raw_value(), "the environment"),
        };
        let proxy = (setting.filter(|it| !it.is_empty()))
            .map(|setting| Proxy::new(&with_login(setting, logins)))
            .transpose()
            .map_err(|_| format!("the proxy in {place} is not a proxy's URL"))?;
        known.insert(url.origin(), proxy.clone());
        Ok(proxy)
    }
}

/// The proxy that apt's configuration gives `url`: the setting for its host, else the detection
/// program's answer, else the general setting. The settings for HTTPS default to those for HTTP.
fn configured(url: &Url, config: &Config) -> Result<Option<String>, String> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let get = |scheme: &str, key: &str| config.get(&format!("Acquire::{scheme}::{key}"));
    let (scheme, for_host) = (url.scheme(), format!("Proxy::{host}"));
    if let Some(setting) = get(scheme, &for_host) {
        return Ok(Some(setting.into()));
    }
    let program = get(scheme, "Proxy-Auto-Detect").or(get(scheme, "ProxyAutoDetect"));
    let detected = program.map(|it| detect(it, url)).transpose()?.flatten();
    let rest = [
        get("http", &for_host),
        get(scheme, "Proxy"),
        get("http", "Proxy"),
    ];
    Ok(detected.or(rest.into_iter().flatten().next().map(Into::into)))
}

/// Runs apt's `Proxy-Auto-Detect` program. It is told only the server, since a path may hold a
/// token.
fn detect(program: &str, url: &Url) -> Result<Option<String>, String> {
    let fault = |cause: &dyn std::fmt::Display| {
        format!("apt's Proxy-Auto-Detect program, {program}, failed: {cause}")
    };
    let mut command = Command::new(program);
    command.arg(url.origin().ascii_serialization() + "/");
    let output = (command.stdin(Stdio::null()).output()).map_err(|cause| fault(&cause))?;
    if !output.status.success() {
        return Err(fault(&output.status));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().next().unwrap_or_default().trim();
    let usable = line == "DIRECT" || line.starts_with("http") || line.starts_with("socks5h");
    Ok(usable.then(|| line.into()))
}

/// Whether `no_proxy` has the end of the URL's host name. apt lets that overrule its own settings.
fn is_exempt(url: &Url) -> bool {
    let list = std::env::var("no_proxy").unwrap_or_default().to_lowercase();
    let host = url.host_str().unwrap_or_default();
    (list.split(',')).any(|end| !end.is_empty() && host.ends_with(end))
}

/// A proxy's URL, with the login that `auth.conf` has for it unless it has its own.
fn with_login(setting: String, logins: &Logins) -> String {
    let url = Url::parse(&setting).ok().filter(|_| !setting.contains('@'));
    let Some(login) = url.and_then(|url| logins.find(&url)) else {
        return setting;
    };
    let [user, password] =
        [&login.user, &login.password].map(|it| percent_encode(it, NON_ALPHANUMERIC));
    setting.replacen("://", &format!("://{user}:{password}@"), 1)
}
