//! Relations, as in `Depends: libcuda1 (>= 520) | libcuda.so.1:any`.

use std::cmp::Ordering;
use std::fmt;

use crate::error::excerpt;
use crate::positions::split;
use crate::version::alphanumeric_or;
use crate::{Version, VersionError};

/// How a version must compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// `<<`
    Earlier,
    /// `<=`, and the obsolete `<`
    AtMost,
    /// `=`
    Exactly,
    /// `>=`, and the obsolete `>`
    AtLeast,
    /// `>>`
    Later,
}

/// An operator and the version that it compares with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint<'a> {
    /// The comparison.
    pub operator: Operator,
    /// Its right-hand side.
    pub version: Version<'a>,
}

/// What follows the colon in `name:any`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArchQualifier<'a> {
    /// `:any`
    Any,
    /// `:native`
    Native,
    /// One architecture.
    Named(&'a str),
}

/// One alternative of a relation field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation<'a> {
    /// A real or virtual package.
    pub name: &'a str,
    /// The architecture, if one is stated.
    pub arch: Option<ArchQualifier<'a>>,
    /// The versions, if they are limited.
    pub constraint: Option<Constraint<'a>>,
}

/// Text that is no relation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RelationError {
    /// The text does not have a relation's shape.
    #[error("bad relation {0}: expected 'name' or 'name (>= version)'")]
    Shape(String),
    /// The version in it is malformed.
    #[error(transparent)]
    Version(#[from] VersionError),
}

/// The comma-separated groups of a field. Empty ones are skipped.
#[inline]
pub fn relation_groups(field: &str) -> impl Iterator<Item = &str> {
    split(field, b',')
        .map(str::trim_ascii)
        .filter(|group| !group.is_empty())
}

/// Splits off a leading package or architecture name. Names reach command lines, so one never
/// starts with a hyphen. Capitals and underscores break policy, but dpkg installs them.
fn split_name(text: &str) -> Option<(&str, &str)> {
    const IN_NAME: [bool; 256] = alphanumeric_or(b"-.+_");
    let in_name = |&b: &u8| IN_NAME[usize::from(b)];
    let starts_well = text.as_bytes().first()?.is_ascii_alphanumeric();
    starts_well.then(|| text.split_at(text.bytes().take_while(in_name).count()))
}

/// Whether `text` can name a package or an architecture.
pub fn is_name(text: &str) -> bool {
    matches!(split_name(text), Some((_, "")))
}

impl<'a> Relation<'a> {
    /// Reads one relation, with any spacing.
    pub fn parse(text: &'a str) -> Result<Self, RelationError> {
        let bad = || RelationError::Shape(excerpt(text.as_bytes()));
        let (name, mut rest) = split_name(text.trim_ascii()).ok_or_else(bad)?;
        let mut arch = None;
        if let Some(qualified) = rest.strip_prefix(':') {
            let qualifier;
            (qualifier, rest) = split_name(qualified).ok_or_else(bad)?;
            arch = Some(match qualifier {
                "any" => ArchQualifier::Any,
                "native" => ArchQualifier::Native,
                named => ArchQualifier::Named(named),
            });
        }
        let mut constraint = None;
        if !rest.is_empty() {
            let inner = (rest.trim_ascii_start().strip_prefix('('))
                .and_then(|inner| inner.strip_suffix(')'))
                .ok_or_else(bad)?
                .trim_ascii();
            let length = inner.bytes().take_while(|b| b"<=>".contains(b)).count();
            let operator = match &inner[..length] {
                "<<" => Operator::Earlier,
                "<=" | "<" => Operator::AtMost,
                "=" | "" => Operator::Exactly,
                ">=" | ">" => Operator::AtLeast,
                ">>" => Operator::Later,
                _ => return Err(bad()),
            };
            let version = Version::parse(inner[length..].trim_ascii_start())?;
            constraint = Some(Constraint { operator, version });
        }
        Ok(Self {
            name,
            arch,
            constraint,
        })
    }
}

impl Constraint<'_> {
    /// Whether `version` meets the constraint.
    pub fn admits(&self, version: Version) -> bool {
        self.place(version).is_eq()
    }

    /// Whether `version` lies below, among or above the versions that meet the constraint.
    pub fn place(&self, version: Version) -> Ordering {
        match (self.operator, version.cmp(&self.version)) {
            (Operator::Exactly, order) => order,
            (Operator::Earlier, Ordering::Equal)
            | (Operator::Earlier | Operator::AtMost, Ordering::Greater) => Ordering::Greater,
            (Operator::Later, Ordering::Equal)
            | (Operator::Later | Operator::AtLeast, Ordering::Less) => Ordering::Less,
            _ => Ordering::Equal,
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Earlier => "<<",
            Self::AtMost => "<=",
            Self::Exactly => "=",
            Self::AtLeast => ">=",
            Self::Later => ">>",
        })
    }
}

impl fmt::Display for Relation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)?;
        match self.arch {
            Some(ArchQualifier::Any) => f.write_str(":any")?,
            Some(ArchQualifier::Native) => f.write_str(":native")?,
            Some(ArchQualifier::Named(arch)) => write!(f, ":{arch}")?,
            None => {}
        }
        match self.constraint {
            Some(Constraint { operator, version }) => write!(f, " ({operator} {version})"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_and_obsolete_operators_are_normalised() {
        let groups: Vec<Vec<String>> =
            relation_groups("a(>1)|b:any ( << 2:1-1 ),\r\n c:i386 (< 3), , d (4),")
                .map(|group| {
                    group
                        .split('|')
                        .map(|text| Relation::parse(text).unwrap().to_string())
                        .collect()
                })
                .collect();
        let expected = [
            &["a (>= 1)", "b:any (<< 2:1-1)"][..],
            &["c:i386 (<= 3)"],
            &["d (= 4)"],
        ];
        assert_eq!(groups, expected);
    }

    #[test]
    fn malformed_relations_are_refused() {
        for text in [
            "",
            "a b",
            "a (>= 1",
            "a (=> 1)",
            "a (>= )",
            "a:",
            "-a",
            "a (= 1) x",
            "${x}",
        ] {
            assert!(Relation::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn each_operator_admits_its_versions() {
        for (operator, expected) in [
            ("<<", "1"),
            ("<=", "12"),
            ("=", "2"),
            (">=", "23"),
            (">>", "3"),
        ] {
            let text = format!("a ({operator} 2)");
            let constraint = Relation::parse(&text).unwrap().constraint.unwrap();
            let admitted = |version: &&str| constraint.admits(Version::parse(version).unwrap());
            assert_eq!(
                ["1", "2", "3"]
                    .into_iter()
                    .filter(admitted)
                    .collect::<String>(),
                expected
            );
        }
    }
}
