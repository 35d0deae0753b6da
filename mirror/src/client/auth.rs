//! Logins from apt's `auth.conf`, as `apt_auth.conf(5)` describes them.

use std::io::ErrorKind;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::Url;

/// The records of all the files, in apt's order. It has no `Debug`, so that none is ever printed.
#[derive(Default)]
pub struct Logins {
    records: Vec<Login>,
    /// The files that this user may not read.
    unreadable: Vec<PathBuf>,
}

/// One `machine` record.
#[derive(Default)]
pub struct Login {
    scheme: Option<String>,
    /// `HOST[:PORT][/PATH]`
    machine: String,
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

impl Logins {
    /// Reads the text of one file.
    pub fn parse(text: &[u8]) -> Self {
        Self {
            records: records(text),
            unreadable: Vec::new(),
        }
    }

    /// Like apt, this goes on without a file that it cannot read.
    pub fn read(files: Vec<PathBuf>) -> Self {
        let mut logins = Self::default();
        for file in files {
            match std::fs::read(&file) {
                Ok(text) => logins.records.extend(Self::parse(&text).records),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => logins.unreadable.push(file),
            }
        }
        logins
    }

    /// The first record for `url`. As in apt, a record without a scheme is only for HTTPS.
    pub fn find(&self, url: &Url) -> Option<&Login> {
        let fits = |login: &&Login| login.scheme.as_deref().unwrap_or("https") == url.scheme();
        self.naming(url).find(fits)
    }

    fn naming(&self, url: &Url) -> impl Iterator<Item = &Login> {
        self.records.iter().filter(|login| login.names(url))
    }

    /// What to do about a server that wants a login and was sent none.
    pub fn advice(&self, url: &Url) -> String {
        if self.naming(url).any(|login| login.scheme.is_none()) {
            return "auth.conf has a login for it, which is sent unencrypted only if its machine \
                    starts with http://"
                .into();
        }
        let unreadable = self.unreadable.first();
        let unreadable =
            unreadable.map(|file| format!(" (this user cannot read {})", file.display()));
        format!(
            "put credentials in the URL or in apt's auth.conf{}",
            unreadable.unwrap_or_default()
        )
    }
}

impl Login {
    /// Whether the record is for the host, port and path of `url`. One without a port is for every
    /// port, unless it has a path.
    fn names(&self, url: &Url) -> bool {
        let slash = self.machine.find('/').unwrap_or(self.machine.len());
        let (server, path) = self.machine.split_at(slash);
        let server = server.replace(['[', ']'], "").to_lowercase();
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let port = url.port_or_known_default().unwrap_or_default();
        let same_server = server == format!("{host}:{port}")
            || server == host && (path.is_empty() || url.port().is_none());
        let decoded = |path| percent_decode_str(path).collect::<Vec<u8>>();
        same_server && decoded(url.path()).starts_with(&decoded(path))
    }
}

/// The records of a file. The format has no comments and no quoting, and apt skips every word that
/// it does not know.
fn records(text: &[u8]) -> Vec<Login> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let (mut words, mut records) = (gpusolve_archive::words(text), Vec::<Login>::new());
    while let Some(word) = words.next() {
        let mut value = || words.next().unwrap_or_default();
        match (word, records.last_mut()) {
            (b"machine", _) => {
                let machine = String::from_utf8_lossy(value());
                let (scheme, rest) = machine.split_once("://").unzip();
                records.push(Login {
                    scheme: scheme.map(Into::into),
                    machine: rest.unwrap_or(&machine).into(),
                    ..Login::default()
                });
            }
            (b"login", Some(record)) => record.user = value().into(),
            (b"password", Some(record)) => record.password = value().into(),
            _ => {}
        }
    }
    records.retain(|record| !record.user.is_empty() || !record.password.is_empty());
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_for_its_scheme_host_port_and_path_alone() {
        let text = "machine example.com/a+b login path password x\r\n\
                    machine example.com:8443\n\tlogin port\n password machine\n\
                    machine http://example.com login plain\n\
                    machine Example.com account none login any password x";
        let logins = Logins::parse(text.as_bytes());
        for (url, user) in [
            ("https://example.com/a%2Bb/InRelease", "path"),
            ("https://example.com:8443/a+b", "port"),
            ("https://example.com:9/a+b", "any"),
            ("https://example.com/other", "any"),
            ("http://example.com:8443/a+b", "plain"),
            ("https://example.com.example.net/a+b", ""),
            ("https://www.example.com/", ""),
            ("https://example.net/example.com/", ""),
        ] {
            let found = logins.find(&url.parse().unwrap());
            let found = found.map_or(&[][..], |login| &login.user);
            assert_eq!(found, user.as_bytes(), "{url}");
        }
    }
}
