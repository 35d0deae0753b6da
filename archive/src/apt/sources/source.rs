//! One source, and the names under which apt keeps its lists.

use super::SourceLine;
use crate::apt::SourceOptions;
use crate::apt::words::escape;

/// One enabled source of binary packages: one URI and one suite.
#[derive(Clone)]
pub struct Source {
    /// It may hold credentials.
    pub(super) uri: String,
    /// Whether its file is closed to other users, as is usual where the URI holds a token.
    pub(super) private: bool,
    /// The suite, or a folder that ends in `/`.
    pub suite: String,
    /// The components; none for a folder.
    pub components: Vec<String>,
    /// Options such as `arch` and `signed-by`.
    pub options: SourceOptions,
}

impl Source {
    /// The source that `line` gives on a system whose architecture is `native`.
    pub(super) fn new(line: SourceLine, native: &str) -> Result<Self, &'static str> {
        line.check()?;
        if !line.uri.contains(':') {
            return Err("the URI has no scheme");
        }
        let expand = |text: &str| text.replace(SourceLine::NATIVE, native);
        Ok(Self {
            uri: expand(line.uri.strip_suffix('/').unwrap_or(&line.uri)),
            private: false,
            suite: expand(&line.suite),
            components: line.components,
            options: line.options,
        })
    }

    /// The architectures that apt fetches lists for, on a system with those of `default`.
    pub(super) fn architectures(&self, default: &[String]) -> Vec<String> {
        let mut architectures = self.options.items("arch", default);
        let mut named = architectures
            .iter()
            .cloned()
            .chain(self.options.items("arch-", &[]));
        if !named.any(|arch| arch == "all") {
            architectures.push("all".into());
        }
        architectures
    }

    /// The host with its port, and the path. Neither holds credentials. The host of a `cdrom:`
    /// source is the disc's label, in brackets, which may hold any character.
    pub(super) fn host_and_path(&self) -> (&str, &str) {
        let rest = self.uri.split_once(':').map_or("", |(_, rest)| rest);
        let rest = rest.strip_prefix("//").unwrap_or(rest);
        let mut in_brackets = false;
        let end = rest.find(|c| {
            in_brackets = c == '[' || in_brackets && c != ']';
            c == '/' && !in_brackets
        });
        let (authority, path) = rest.split_at(end.unwrap_or(rest.len()));
        (authority.rsplit('@').next().unwrap_or_default(), path)
    }

    /// The host without its port.
    pub(super) fn site(&self) -> &str {
        let (host, _) = self.host_and_path();
        let site = match host.strip_prefix('[') {
            Some(bracketed) => bracketed.split(']').next(),
            None => host.split(':').next(),
        };
        site.unwrap_or_default()
    }

    /// The host and the path, unless the path may hold a secret: a query, or the rest of a
    /// password that has a slash.
    fn public_address(&self) -> Option<String> {
        let (host, path) = self.host_and_path();
        (!path.contains(['?', '@'])).then(|| format!("{host}{path}"))
    }

    /// The source for a message.
    pub(super) fn describe(&self) -> String {
        let address = self.public_address().unwrap_or_else(|| {
            let after_password = self.uri.rsplit('@').next().unwrap_or_default();
            after_password.split('?').next().unwrap_or_default().into()
        });
        // The path may be a token.
        let end = address.find('/').filter(|&at| self.private && at > 0);
        format!(
            "{} {}",
            &address[..end.unwrap_or(address.len())],
            self.suite
        )
    }

    /// The URI without its credentials, unless the rest of it may be a secret too.
    pub fn repository(&self) -> Option<String> {
        let scheme = self.uri.split(':').next().filter(|_| !self.private)?;
        Some(format!("{scheme}://{}", self.public_address()?))
    }

    /// The name under which apt keeps `file`, given relative to the suite's folder.
    pub(super) fn list_name(&self, file: &str) -> String {
        let (host, path) = self.host_and_path();
        let host = host.replace(['[', ']'], "");
        let suite = escape(&self.suite, "+~");
        let address = match self.suite.as_str() {
            "/" => format!("{host}{path}/{file}"),
            _ if self.components.is_empty() => format!("{host}{path}/{suite}{file}"),
            _ => format!("{host}{path}/dists/{suite}/{file}"),
        };
        escape(&address, "\\|{}[]<>\"^~_=!@#$&*").replace('/', "_")
    }
}
