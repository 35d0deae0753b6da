//! The `Pin` field of a preferences record: which versions or releases the record is for.

use crate::apt::{AptVersion, Origin};
use crate::{Build, Pattern};

#[derive(Clone, Debug)]
pub(super) enum Condition {
    Version(VersionPattern),
    SourceVersion(VersionPattern),
    /// Every part must match. `release *` has none.
    Release(Vec<ReleasePart>),
    Site(Pattern),
}

#[derive(Clone, Debug)]
pub(super) enum ReleasePart {
    Version(VersionPattern),
    SuiteOrCodename(Pattern),
    Field(char, Pattern),
    /// The record has no condition that apt understands. apt then applies it only to dpkg's status.
    Nothing,
}

/// apt takes a final star to mean "starts with the rest", and matches the rest as a pattern
/// without that star: `*cuda12*` matches only versions that end in `cuda12`.
#[derive(Clone, Debug)]
pub(super) struct VersionPattern {
    prefix: Option<String>,
    pattern: Pattern,
}

impl Condition {
    /// Reads a `Pin` field. `general` says whether its record is for `Package: *`.
    pub(super) fn new(text: &str, general: bool, apt: &AptVersion) -> Result<Self, String> {
        let (kind, data) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let data = data.trim();
        match kind.to_lowercase().as_str() {
            "version" if !general => VersionPattern::new(data).map(Self::Version),
            "source-version" if !general => match apt.pins_source_versions() {
                true => VersionPattern::new(data).map(Self::SourceVersion),
                false => Err("this system's apt is too old for 'source-version'".into()),
            },
            "release" => Self::release(data),
            "origin" => Pattern::new(data.trim_matches('"')).map(Self::Site),
            _ => Err(
                "Pin must be 'release', 'origin' or, for named packages, 'version' or \
                      'source-version'"
                    .into(),
            ),
        }
    }

    /// Reads what follows `Pin: release`.
    pub(super) fn release(data: &str) -> Result<Self, String> {
        if data == "*" {
            return Ok(Self::Release(Vec::new()));
        }
        let mut parts = Vec::new();
        if data.contains('=') {
            let pairs = data
                .split(',')
                .filter_map(|pair| pair.trim().split_once('='));
            let mut seen = String::new();
            // Of two conditions on one field, the last counts.
            for (key, value) in pairs
                .rev()
                .filter(|(key, value)| key.len() == 1 && !value.is_empty())
            {
                match key.to_lowercase().remove(0) {
                    key if seen.contains(key) => {}
                    'v' => parts.push(ReleasePart::Version(VersionPattern::new(value)?)),
                    key if "oalncb".contains(key) => {
                        parts.push(ReleasePart::Field(key, Pattern::new(value)?));
                    }
                    _ => {}
                }
                seen += &key.to_lowercase();
            }
        } else if data.starts_with(|c: char| c.is_ascii_digit()) {
            parts.push(ReleasePart::Version(VersionPattern::new(data)?));
        } else if !data.is_empty() {
            parts.push(ReleasePart::SuiteOrCodename(Pattern::new(data)?));
        }
        if parts.is_empty() {
            parts.push(ReleasePart::Nothing);
        }
        Ok(Self::Release(parts))
    }

    /// Whether it holds for a build that is listed at `origins`.
    pub(super) fn selects<'o>(
        &self,
        build: &Build,
        mut origins: impl Iterator<Item = &'o Origin>,
    ) -> bool {
        match self {
            Self::Version(pattern) => pattern.matches(build.version.as_str()),
            Self::SourceVersion(pattern) => pattern.matches(build.source().1),
            _ => origins.any(|origin| self.covers(origin)),
        }
    }

    /// Whether it holds for a whole index with this origin.
    pub(super) fn covers(&self, origin: &Origin) -> bool {
        let matches = |pattern: &Pattern, text: &Option<String>| {
            text.as_ref().is_some_and(|t| pattern.matches(t))
        };
        match self {
            Self::Version(_) | Self::SourceVersion(_) => false,
            Self::Site(pattern) => matches(pattern, &origin.site),
            Self::Release(parts) => parts.iter().all(|part| match part {
                ReleasePart::Version(pattern) => {
                    origin.version.as_ref().is_some_and(|v| pattern.matches(v))
                }
                ReleasePart::SuiteOrCodename(pattern) => {
                    matches(pattern, &origin.suite) || matches(pattern, &origin.codename)
                }
                ReleasePart::Field('o', pattern) => matches(pattern, &origin.origin),
                ReleasePart::Field('a', pattern) => matches(pattern, &origin.suite),
                ReleasePart::Field('l', pattern) => matches(pattern, &origin.label),
                ReleasePart::Field('n', pattern) => matches(pattern, &origin.codename),
                ReleasePart::Field('c', pattern) => matches(pattern, &origin.component),
                ReleasePart::Field(_, pattern) => matches(pattern, &origin.arch),
                ReleasePart::Nothing => origin.site.is_none(),
            }),
        }
    }
}

impl VersionPattern {
    fn new(text: &str) -> Result<Self, String> {
        let prefix = text.strip_suffix('*');
        Ok(Self {
            prefix: prefix.map(String::from),
            pattern: Pattern::new(prefix.unwrap_or(text))?,
        })
    }

    fn matches(&self, version: &str) -> bool {
        let starts = |prefix: &String| {
            version
                .get(..prefix.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        self.prefix.as_ref().is_some_and(starts) || self.pattern.matches(version)
    }
}
