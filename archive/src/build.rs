//! One version of a package for one architecture, as its stanza describes it.

use crate::error::excerpt;
use crate::field::truth;
use crate::positions::split;
use crate::{Document, Field, Relation, Result, Stanza, Version, is_name, relation_groups};

/// What apt calls the architecture of an installed package that states none.
pub(crate) const NO_ARCHITECTURE: &str = "none";

/// The `Multi-Arch` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MultiArch {
    /// Only one architecture can be installed, and it meets only that architecture's dependencies.
    No,
    /// Several architectures can be installed side by side, at one version.
    Same,
    /// It meets the dependencies of every architecture.
    Foreign,
    /// It meets another architecture's dependency only if that says `:any`.
    Allowed,
}

/// Why a package is never removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// `Essential: yes`
    Essential,
    /// `Protected: yes`, or its older spelling `Important: yes`
    Protected,
}

/// A field that holds relations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum RelationKind {
    PreDepends,
    Depends,
    Recommends,
    Suggests,
    Conflicts,
    Breaks,
    Provides,
    Replaces,
}

impl RelationKind {
    /// The field's name.
    pub fn field(self) -> &'static str {
        FIELDS[self as usize]
    }
}

#[rustfmt::skip]
const FIELDS: [&str; 22] = [
    "Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts", "Breaks", "Provides", "Replaces",
    "Package", "Version", "Architecture", "Multi-Arch", "Source", "Priority",
    "Essential", "Protected", "Important", "Phased-Update-Percentage",
    "Installed-Size", "Size", "SHA256", "Architecture-Variant",
];

/// The most relations in one field. Debian 12's longest field has about 1,600. A solver needs many
/// times more memory for a relation than its text takes, so the limit on a field's size would not
/// be enough.
pub const MAX_RELATIONS: usize = 100_000;

/// One version of a package. Its relations are parsed when they are asked for.
#[derive(Clone)]
pub struct Build<'a> {
    /// The package's name.
    pub name: &'a str,
    /// The version.
    pub version: Version<'a>,
    /// The `Architecture` field, which may be `all`.
    pub arch: &'a str,
    /// The `Multi-Arch` field.
    pub multi_arch: MultiArch,
    /// Whether it is Essential or Protected.
    pub protection: Option<Protection>,
    /// The `Priority` field, from 0 for `required` to 4 for `extra`.
    pub importance: u8,
    /// The share of machines, in per cent, that take this version as an upgrade.
    pub phasing: u8,
    /// The stanza.
    pub stanza: Stanza<'a>,
    source: &'a [u8],
    relations: [&'a [u8]; 8],
    pub(crate) file: FileFields<'a>,
}

/// The fields of a stanza that tell one file of a version from another. An absent one is empty.
#[derive(Clone, Copy)]
pub(crate) struct FileFields<'a> {
    pub(crate) installed_size: &'a [u8],
    pub(crate) size: &'a [u8],
    pub(crate) sha256: &'a [u8],
    pub(crate) variant: &'a [u8],
}

/// Where a build's file is, and its size and digests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Download<'a> {
    /// The path below the repository's root.
    pub filename: Option<&'a str>,
    /// The file's size in bytes.
    pub size: Option<u64>,
    /// Its SHA-256, in hexadecimal of either case.
    pub sha256: Option<&'a str>,
    /// Its SHA-512, likewise.
    pub sha512: Option<&'a str>,
    /// The bytes that it takes once unpacked.
    pub installed_size: Option<u64>,
}

impl<'a> Build<'a> {
    /// Reads a stanza of an index or of dpkg's status.
    pub fn parse(stanza: Stanza<'a>) -> Result<Self> {
        #[rustfmt::skip]
        let [
            relations @ .., name, version, arch, multi_arch, source, priority,
            essential, protected, important, phasing, installed_size, size, sha256, variant,
        ] = stanza.pick(FIELDS)?;
        if let Some(field) = relations
            .iter()
            .flatten()
            .find(|field| is_too_long(field.value))
        {
            return Err(field.error(format_args!(
                "it has over the limit of {MAX_RELATIONS} relations"
            )));
        }
        let value = |field: Option<Field<'a>>| field.map_or(&[][..], |field| field.value);
        let version = version.ok_or_else(|| stanza.lacks("Version"))?;
        let multi_arch = match multi_arch {
            Some(field) => {
                [
                    ("no", MultiArch::No),
                    ("same", MultiArch::Same),
                    ("foreign", MultiArch::Foreign),
                    ("allowed", MultiArch::Allowed),
                ]
                .into_iter()
                .find(|(word, _)| field.says(word))
                .ok_or_else(|| field.error("expected no, same, foreign or allowed"))?
                .1
            }
            None => MultiArch::No,
        };
        let protection = match (is_yes(essential), is_yes(protected) || is_yes(important)) {
            (true, _) => Some(Protection::Essential),
            (_, true) => Some(Protection::Protected),
            _ => None,
        };
        let importance = ["required", "important", "standard", "optional", "extra"]
            .iter()
            .position(|word| priority.is_some_and(|field| field.says(word)));
        Ok(Self {
            name: checked_name(name.ok_or_else(|| stanza.lacks("Package"))?)?,
            version: Version::parse(version.text()?).map_err(|cause| version.error(cause))?,
            arch: match arch.filter(|arch| !arch.value.is_empty()) {
                Some(arch) => checked_name(arch)?,
                None if may_lack_architecture(stanza)? => NO_ARCHITECTURE,
                None => return Err(stanza.lacks("Architecture")),
            },
            multi_arch,
            protection,
            importance: importance.unwrap_or(3) as u8,
            phasing: phasing.map(Field::number).transpose()?.unwrap_or(100),
            stanza,
            source: value(source),
            relations: relations.map(value),
            file: FileFields {
                installed_size: value(installed_size),
                size: value(size),
                sha256: value(sha256),
                variant: value(variant),
            },
        })
    }

    /// The name and version of the source package.
    pub fn source(&self) -> (&'a str, &'a str) {
        let field = str::from_utf8(self.source).unwrap_or_default();
        let (name, version) = field.split_once('(').unwrap_or((field, ""));
        let or = |text: &'a str, own| if text.is_empty() { own } else { text };
        let version = version.trim_end_matches(')').trim_ascii();
        (
            or(name.trim_ascii(), self.name),
            or(version, self.version.as_str()),
        )
    }

    /// One relation field as it was written; empty if it is absent.
    pub fn field(&self, kind: RelationKind) -> &'a [u8] {
        self.relations[kind as usize]
    }

    /// The groups of alternatives in one relation field. Each comes with its text.
    #[inline]
    pub fn groups(&self, kind: RelationKind) -> impl Iterator<Item = Result<Group<'a>>> + use<'a> {
        let (document, bytes) = (self.stanza.document(), self.relations[kind as usize]);
        let (text, mut is_faulty) = match bytes {
            [] => ("", false),
            _ => str::from_utf8(bytes).map_or(("", true), |text| (text, false)),
        };
        let mut texts = relation_groups(text);
        std::iter::from_fn(move || match std::mem::take(&mut is_faulty) {
            true => Some(Err(fault(document, bytes, kind, "the value is not UTF-8"))),
            false => texts.next().map(|text| {
                Ok(Group {
                    document,
                    kind,
                    text,
                })
            }),
        })
    }

    /// Every relation of one field, without regard to groups.
    #[inline]
    pub fn relations(
        &self,
        kind: RelationKind,
    ) -> impl Iterator<Item = Result<Relation<'a>>> + use<'a> {
        let (mut groups, mut current) = (self.groups(kind), None);
        std::iter::from_fn(move || {
            loop {
                if let Some(relation) = current.as_mut().and_then(Iterator::next) {
                    return Some(relation);
                }
                match groups.next()? {
                    Ok(group) => current = Some(group.alternatives()),
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }

    /// The fields that say how to get the file.
    pub fn download(&self) -> Result<Download<'a>> {
        let [filename, size, sha256, sha512, installed_size] =
            (self.stanza).pick(["Filename", "Size", "SHA256", "SHA512", "Installed-Size"])?;
        let digest = |field: Option<Field<'a>>, digits: usize| match field {
            Some(f) if f.value.len() != digits || !hex::check_raw(f.value) => {
                Err(f.error(format_args!("expected {digits} hexadecimal digits")))
            }
            _ => field.map(Field::text).transpose(),
        };
        // Vendors leave this estimate empty or give it a unit, and apt carries on.
        let kibibytes = installed_size.and_then(|field| field.number::<u64>().ok());
        Ok(Download {
            filename: filename.map(Field::text).transpose()?,
            size: size.map(Field::number).transpose()?,
            sha256: digest(sha256, 64)?,
            sha512: digest(sha512, 128)?,
            installed_size: kibibytes.map(|size| size.saturating_mul(1024)),
        })
    }
}

/// Alternatives, of which one must hold: `a (>= 1) | b`.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    document: &'a Document,
    /// The field that the group is in.
    pub kind: RelationKind,
    /// The group as it was written.
    pub text: &'a str,
}

impl<'a> Group<'a> {
    /// The alternatives, in order.
    #[inline]
    pub fn alternatives(self) -> impl Iterator<Item = Result<Relation<'a>>> {
        split(self.text, b'|').map(move |text| {
            Relation::parse(text).map_err(|e| fault(self.document, text.as_bytes(), self.kind, e))
        })
    }
}

impl std::fmt::Display for Group<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let alternatives: Vec<_> = self
            .alternatives()
            .flatten()
            .map(|r| r.to_string())
            .collect();
        f.write_str(&alternatives.join(" | "))
    }
}

fn fault(
    document: &Document,
    at: &[u8],
    kind: RelationKind,
    cause: impl std::fmt::Display,
) -> crate::Error {
    document.error_at(
        at.trim_ascii_start(),
        format_args!("{}: {cause}", kind.field()),
    )
}

fn is_too_long(relations: &[u8]) -> bool {
    let separators = || memchr::memchr2_iter(b',', b'|', relations);
    relations.len() > MAX_RELATIONS && separators().nth(MAX_RELATIONS).is_some()
}

/// Whether the stanza is from dpkg's status, which may still have packages from before
/// `Architecture` was required. In an index, the field's absence is damage.
fn may_lack_architecture(stanza: Stanza) -> Result<bool> {
    Ok(stanza.field("Status")?.is_some())
}

pub(crate) fn is_yes(field: Option<Field>) -> bool {
    field.is_some_and(|field| field.text().ok().and_then(truth) == Some(true))
}

fn checked_name<'a>(field: Field<'a>) -> Result<&'a str> {
    let name = field.text()?;
    match is_name(name) {
        true => Ok(name),
        false => Err(field.error(format_args!("bad name {}", excerpt(field.value)))),
    }
}
