//! A source in the one-line style of `sources.list`.

use std::fmt;
use std::str::FromStr;

use crate::apt::SourceOptions;
use crate::apt::words::{all_words, next_word, quote};

/// `[OPTIONS] URI SUITE COMPONENT...`, or `[OPTIONS] URI FOLDER/` for a flat repository.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceLine {
    /// What stands between the brackets.
    pub options: SourceOptions,
    /// The URI, which keeps its `%` escapes and may hold credentials.
    pub uri: String,
    /// The suite, or a folder that ends in `/`.
    pub suite: String,
    /// The components; none for a folder.
    pub components: Vec<String>,
}

impl SourceLine {
    /// What apt replaces with the native architecture, in a URI or a suite.
    pub const NATIVE: &str = "$(ARCH)";

    /// The error for a line that lacks its URI or its suite.
    pub const INCOMPLETE: &str = "expected 'URL SUITE COMPONENT...' or 'URL ./'";

    /// Fails if the suite and the components do not go together.
    pub fn check(&self) -> Result<(), &'static str> {
        match (self.suite.ends_with('/'), self.components.is_empty()) {
            (true, false) => Err("a suite that ends in '/' takes no component"),
            (false, true) => Err("a suite needs a component, unless it ends in '/'"),
            _ => Ok(()),
        }
    }
}

/// A line up to its comment. A `#` between brackets starts none.
pub(super) fn without_comment(line: &str) -> &str {
    let mut depth = 0;
    let comment = line.find(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == '#' && depth <= 0
    });
    &line[..comment.unwrap_or(line.len())]
}

impl FromStr for SourceLine {
    /// It never quotes the line, which may hold a password.
    type Err = &'static str;

    /// Reads a line, with or without its opening `deb`. It is yet to be [checked](Self::check).
    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let line = without_comment(line);
        let mut rest = line;
        if next_word(&mut rest)? != Some("deb") {
            rest = line;
        }
        let (options, mut rest) = match rest.trim_ascii_start().strip_prefix('[') {
            Some(rest) => rest.split_once(']').ok_or("the options lack their ']'")?,
            None => ("", rest),
        };
        let uri = next_word(&mut rest)?.ok_or(Self::INCOMPLETE)?;
        let mut words = all_words(rest)?.into_iter();
        Ok(Self {
            options: options.parse()?,
            uri: uri.replace('"', ""),
            suite: words.next().ok_or(Self::INCOMPLETE)?,
            components: words.collect(),
        })
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.options.names().next().is_some() {
            write!(f, "[{}] ", self.options)?;
        }
        write!(f, "{} {}", self.uri, quote(&self.suite))?;
        (self.components.iter()).try_for_each(|component| write!(f, " {}", quote(component)))
    }
}
