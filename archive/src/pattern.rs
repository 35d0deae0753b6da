//! The patterns of apt's preferences: a glob, or a regular expression between slashes.

use regex_lite::{Regex, RegexBuilder};

/// A pattern, which ignores case as apt's do.
#[derive(Clone, Debug)]
pub struct Pattern(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Literal(String),
    Glob(glob::Pattern),
    Regex(Regex),
}

impl Pattern {
    /// Reads `/regular expression/`, or else a glob.
    pub fn new(text: &str) -> Result<Self, String> {
        let Some(regex) = text
            .strip_prefix('/')
            .and_then(|rest| rest.strip_suffix('/'))
        else {
            return Ok(Self::glob(text));
        };
        // apt's expressions are POSIX's, in which `\d` is no digit but the letter.
        let regex = regex.replace(r"\d", "d").replace(r"\D", "D");
        let regex = RegexBuilder::new(&regex).case_insensitive(true).build();
        (regex.map(|regex| Self(Kind::Regex(regex))))
            .map_err(|cause| format!("bad regular expression {text}: {cause}"))
    }

    /// Reads a glob. As in the shell, one with an unclosed bracket stands for itself.
    pub fn glob(text: &str) -> Self {
        // The crate gives `**` a meaning for paths, and knows only `!` for negation.
        let mut stars: Vec<_> = text.replace("[^", "[!").chars().collect();
        stars.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        match glob::Pattern::new(&String::from_iter(stars)) {
            Ok(glob) if Self::is_glob(text) => Self(Kind::Glob(glob)),
            _ => Self(Kind::Literal(text.into())),
        }
    }

    /// Whether `text` holds a wildcard.
    pub fn is_glob(text: &str) -> bool {
        text.contains(['*', '?', '['])
    }

    /// Whether `text` matches.
    pub fn matches(&self, text: &str) -> bool {
        let options = glob::MatchOptions {
            case_sensitive: false,
            ..glob::MatchOptions::new()
        };
        match &self.0 {
            Kind::Literal(literal) => literal.eq_ignore_ascii_case(text),
            Kind::Glob(glob) => glob.matches_with(text, options),
            Kind::Regex(regex) => regex.is_match(text),
        }
    }
}
