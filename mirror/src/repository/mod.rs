//! A repository, named as in a line of `sources.list`.

mod update;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use gpusolve_archive::apt::SourceLine;
use gpusolve_archive::is_name;

use crate::{Address, AddressError};

pub use update::Updater;

/// `[OPTIONS] URL SUITE COMPONENT...`, or `[OPTIONS] URL FOLDER/`. It prints without credentials.
#[derive(Clone, Debug)]
pub struct Repository {
    address: Address,
    /// Its URI is `address` as that prints, and so has no credentials.
    pub(crate) line: SourceLine,
}

/// Why some text is no [`Repository`]. It never quotes the text, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum RepositoryError {
    /// The URL is at fault.
    #[error(transparent)]
    Address(#[from] AddressError),
    /// There is no suite, as when a shell has split a line that was not in quotes.
    #[error("{}, in quotes", SourceLine::INCOMPLETE)]
    Incomplete,
    /// The options, the suite or the components are at fault.
    #[error("{0}")]
    Syntax(&'static str),
}

impl FromStr for Repository {
    type Err = RepositoryError;

    fn from_str(line: &str) -> Result<Self, RepositoryError> {
        Self::new(line.parse().map_err(|cause| match cause {
            SourceLine::INCOMPLETE => RepositoryError::Incomplete,
            cause => RepositoryError::Syntax(cause),
        })?)
    }
}

impl Repository {
    /// Takes a source that can be read without apt. An option that would be ignored is an error.
    pub fn new(line: SourceLine) -> Result<Self, RepositoryError> {
        use RepositoryError::Syntax;
        // A space in a password leaves the rest of it among these words.
        if line.suite.contains('@') || line.components.iter().any(|it| it.contains('@')) {
            return Err(Syntax("write a space in a password as %20"));
        }
        line.check().map_err(Syntax)?;
        let options = &line.options;
        let is_known = |name: &str| match name.trim_end_matches(['+', '-']) {
            "trusted" | "check-date" | "check-valid-until" => options.flag(name).is_some(),
            "arch" => options.items("arch", &[]).iter().all(|it| is_name(it)),
            "snapshot" => options.flag(name) == Some(false),
            "signed-by" | "include" | "exclude" => true,
            // These only choose what else apt downloads, and how.
            "by-hash" | "lang" | "pdiffs" | "target" => true,
            _ => false,
        };
        if let Some(unknown) = options.names().find(|name| !is_known(name)) {
            return Err(Syntax(match unknown {
                "snapshot" => "in place of snapshot=, give the snapshot's own URL",
                _ => {
                    "the options are trusted=yes, signed-by=FILE, arch=ARCH, include=NAME, \
                     exclude=NAME, check-valid-until=no and check-date=no"
                }
            }));
        }
        let address: Address = line.uri.parse()?;
        let uri = address.to_string();
        let line = SourceLine { uri, ..line };
        Ok(Self { address, line })
    }

    /// The address that the paths of packages start from, with its credentials.
    pub fn root(&self, native: &str) -> Address {
        self.address.replace(SourceLine::NATIVE, native)
    }

    /// The address of the `Release` file's folder.
    fn folder(&self, native: &str) -> Address {
        let suite = self.line.suite.replace(SourceLine::NATIVE, native);
        match self.line.components.is_empty() {
            true => self.root(native).join(suite),
            false => self.root(native).join("dists").join(suite),
        }
    }

    /// Whether `trusted=yes` says that it needs no signature.
    pub(crate) fn is_trusted(&self) -> bool {
        self.line.options.flag("trusted") == Some(true)
    }

    /// The files that `signed-by` names.
    pub(crate) fn keyrings(&self) -> Vec<PathBuf> {
        let files = self.line.options.get("signed-by").into_iter();
        let files = files.flat_map(|files| files.split(','));
        files.map(PathBuf::from).collect()
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.line.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_as_vendors_publish_them() {
        for (line, printed, folder) in [
            (
                "deb [arch=amd64  signed-by=/k.gpg] https://u:p@example.com/apt/ noble main x",
                "[arch=amd64 signed-by=/k.gpg] https://example.com/apt noble main x",
                "https://example.com/apt/dists/noble",
            ),
            (
                "https://example.com/deb/$(ARCH) /",
                "https://example.com/deb/$(ARCH) /",
                "https://example.com/deb/arm64",
            ),
            ("file:/srv/apt ./", "file:///srv/apt ./", "file:///srv/apt"),
            (
                "deb\t[signed-by=\"/my key\"] \"file:/my apt\" a%20b/ # as apt reads it",
                "[signed-by=/my%20key] file:///my%20apt a%20b/",
                "file:///my%20apt/a%20b",
            ),
        ] {
            let repository: Repository = line.parse().unwrap();
            assert_eq!(repository.to_string(), printed);
            assert_eq!(repository.folder("arm64").to_string(), folder);
        }
    }

    #[test]
    fn a_bad_line_is_refused_without_being_quoted() {
        for line in [
            "https://u:secret@example.com",
            "https://u:secret@example.com noble",
            "https://u:secret@example.com ./ main",
            "https://u:1 secret@example.com ./",
            "[trusted=maybe] https://u:secret@example.com ./",
            "[snapshot=yes] https://u:secret@example.com ./",
            "https://u:1#secret@example.com ./",
            "[trusted=yes https://u:secret@example.com ./",
        ] {
            let error = line.parse::<Repository>().unwrap_err().to_string();
            assert!(!error.contains("secret"), "{error}");
        }
    }
}
