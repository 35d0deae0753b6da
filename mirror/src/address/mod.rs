//! A repository's URL. Its credentials are sent to its own server only, and are never printed.

mod variables;

pub use variables::is_variable_name;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use url::{ParseError, Url};

/// The bytes that are escaped in a part of a path. As in apt, `+` is among them, because object
/// stores read it as a space.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// An `http:`, `https:` or `file:` URL. It prints without its user name and password, and with
/// each `${NAME}` in place of the value that the environment gave it.
#[derive(Clone)]
pub struct Address {
    url: Url,
    authorization: Option<String>,
    /// The URL with its `${NAME}` variables unexpanded, if it has any. It then prints as this.
    written: Option<String>,
}

/// Why some text is no [`Address`]. It never quotes the text, which may hold a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("bad URL: {0}")]
pub struct AddressError(String);

impl FromStr for Address {
    type Err = AddressError;

    /// Reads a URL, or the path of a folder.
    fn from_str(text: &str) -> Result<Self, AddressError> {
        if !text.contains("${") || Path::new(text).is_dir() {
            return Self::parse(text);
        }
        Self::with_variables(text, &|name| std::env::var(name).ok())
    }
}

/// The value of an `Authorization` header.
pub(crate) fn basic(user: &[u8], password: &[u8]) -> String {
    let login = [user, password].join(&b':');
    format!("Basic {}", BASE64_STANDARD.encode(login))
}

/// A relative path as the end of a URL.
fn below(path: &Path) -> String {
    let mut below = String::new();
    for part in path.iter().filter(|&it| it != "." && it != "/") {
        below.push('/');
        below.extend(percent_encode(part.as_encoded_bytes(), ESCAPED));
    }
    below
}

impl Address {
    fn parse(text: &str) -> Result<Self, AddressError> {
        let bad = |cause: &str| AddressError(cause.into());
        if text.starts_with(['/', '.']) || Path::new(text).is_dir() {
            return Self::of_path(text.as_ref());
        }
        // apt's `copy:` differs from `file:` only in that apt copies the files, which we always do.
        let copy = text
            .strip_prefix("copy:")
            .map(|path| format!("file:{path}"));
        let mut url = Url::parse(copy.as_deref().unwrap_or(text)).map_err(|cause| match cause {
            ParseError::IdnaError => bad("bad host name; give one outside ASCII in its xn-- form"),
            cause => bad(&cause.to_string()),
        })?;
        match url.scheme() {
            _ if url.query().is_some() || url.fragment().is_some() => {
                return Err(bad(
                    "it has a '?' or a '#'; in a password, write %3F or %23",
                ));
            }
            "file" if url.has_host() => return Err(bad("expected file:/PATH")),
            // An `@` in the path shows that a password has an unescaped slash, and so was read as a
            // host and a path, which would be printed.
            "http" | "https" if url.path().contains('@') => {
                return Err(bad(
                    "write '/' in a password as %2F, and '@' in a path as %40",
                ));
            }
            "file" | "http" | "https" => {}
            _ => return Err(bad("expected http:, https: or file:")),
        }
        let [user, password] = [url.username(), url.password().unwrap_or_default()]
            .map(|part| percent_decode_str(part).collect::<Vec<u8>>());
        let authorization =
            (!user.is_empty() || !password.is_empty()).then(|| basic(&user, &password));
        // These fail only for a `file:` URL, which has neither.
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Self {
            url,
            authorization,
            written: None,
        })
    }

    pub(crate) fn of_path(path: &Path) -> Result<Self, AddressError> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path));
        let url = path.ok().and_then(|path| Url::from_file_path(path).ok());
        Ok(Self {
            url: url.ok_or_else(|| AddressError("the path cannot be made absolute".into()))?,
            authorization: None,
            written: None,
        })
    }

    /// The address of a relative `path` below this one.
    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        let below = below(path.as_ref());
        let mut joined = self.clone();
        (joined.url).set_path(&[self.url.path().trim_end_matches('/'), &below].concat());
        joined.written = joined.written.map(|written| written + &below);
        joined
    }

    /// The address that this one was joined from, if it ends in `path`.
    pub(crate) fn without(&self, path: &Path) -> Option<Self> {
        let below = below(path);
        let mut root = self.clone();
        root.url.set_path(self.url.path().strip_suffix(&below)?);
        root.written = (root.written).map(|it| it.strip_suffix(&below).unwrap_or(&it).into());
        Some(root)
    }

    /// The same address with `word` in its path replaced.
    pub(crate) fn replace(&self, word: &str, with: &str) -> Self {
        let mut replaced = self.clone();
        replaced.url.set_path(&self.url.path().replace(word, with));
        replaced.written = replaced.written.map(|it| it.replace(word, with));
        replaced
    }

    pub(crate) fn local_path(&self) -> Option<PathBuf> {
        (self.url.scheme() == "file").then(|| self.url.to_file_path().ok())?
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// The credentials for a request to `url`, if that is on the server that they were given for.
    pub(crate) fn authorization(&self, url: &Url) -> Option<&str> {
        let same_server = (url.host(), url.port()) == (self.url.host(), self.url.port());
        self.authorization.as_deref().filter(|_| same_server)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.written.as_deref().unwrap_or(self.url.as_str()) {
            root @ "file:///" => f.write_str(root),
            url => f.write_str(url.trim_end_matches('/')),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_kept_for_the_server_alone() {
        let address: Address = "https://me:s%2Fcret@example.com/apt/".parse().unwrap();
        let file = address.join("./pool/a_1+b%3a c.deb");
        assert_eq!(
            format!("{file:?}"),
            "https://example.com/apt/pool/a_1%2Bb%253a%20c.deb"
        );
        assert_eq!(
            file.authorization(address.url()),
            Some("Basic bWU6cy9jcmV0")
        );
    }

    #[test]
    fn a_url_that_could_leak_is_refused_without_being_quoted() {
        for text in [
            "https://me:secret/x@example.com/",
            "https://me:1/secret@example.com/",
            "https://me:1#secret@example.com/",
            "https://example.com/apt?token=secret",
            "ftp://me:secret@example.com/",
            "secret:x@example.com/apt",
            "secret@example.com/apt",
            "file://secret/apt",
            "https:/me:secret@example.com/${PATH}",
        ] {
            let error = text.parse::<Address>().unwrap_err().to_string();
            assert!(!error.contains("secret"), "{error}");
        }
    }
}
