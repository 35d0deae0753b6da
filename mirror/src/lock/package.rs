//! One package of a lock file.

use std::fmt::{self, Write};
use std::path::Path;

use gpusolve_archive::manifest::{Checksum, Entry};
use gpusolve_archive::{Build, Result, Stanza, is_name};
use gpusolve_solver::Locked;

use super::fields::{line, only_fields, plain_text};
use crate::digest;

/// The fields that identify the package and its file.
#[rustfmt::skip]
const OWN: [&str; 9] = [
    "Package", "Version", "Architecture", "Repository", "Origin", "Filename", "Size", "SHA256",
    "SHA512",
];

/// The other fields that a lock copies from an index, because apt or the solver needs them.
#[rustfmt::skip]
pub(super) const CARRIED: [&str; 18] = [
    "Source", "Multi-Arch", "Essential", "Protected", "Important", "Priority", "Installed-Size",
    "Provides", "Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts", "Breaks", "Replaces",
    "Section", "Architecture-Variant", "Modaliases",
];

/// Those of [`CARRIED`] that a stanza has, each on one line.
pub(super) fn carried(stanza: Stanza) -> Result<Vec<(&'static str, String)>> {
    let mut carried = Vec::new();
    for (name, field) in CARRIED.into_iter().zip(stanza.pick(CARRIED)?) {
        if let Some(field) = field.filter(|field| !field.value.is_empty()) {
            let words: Vec<_> = field.text()?.split_whitespace().collect();
            carried.push((name, plain_text(field, words.join(" "))?));
        }
    }
    Ok(carried)
}

/// A package's version and file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LockedPackage {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Its `Architecture` field.
    pub arch: String,
    /// The URL that its path starts from, or a folder's path from the lock's own folder.
    pub repository: Option<String>,
    /// The `Origin` of its release, which tells whose snapshots keep it.
    pub origin: Option<String>,
    file: Entry,
    carried: Vec<(&'static str, String)>,
}

impl LockedPackage {
    /// Takes a package from its stanza in an index.
    pub fn new(stanza: Stanza, repository: Option<String>) -> Result<Self> {
        let build = Build::parse(stanza)?;
        let lacks = |what| {
            let (name, version) = (build.name, build.version);
            stanza.error(format_args!(
                "{name} {version} has no {what}, which a lock needs"
            ))
        };
        if !is_name(build.name) || !is_name(build.arch) {
            return Err(stanza.error("bad package or architecture name"));
        }
        let [filename, size, sha256, sha512] =
            stanza.pick(["Filename", "Size", "SHA256", "SHA512"])?;
        let filename = filename.ok_or_else(|| lacks("Filename"))?;
        let path = line(Some(filename))?.unwrap_or_default();
        let mut file = Entry::in_pool(path.as_bytes()).map_err(|it| filename.error(it))?;
        file.size = Some(size.ok_or_else(|| lacks("Size"))?.number()?);
        file.checksum = Some(match (sha256, sha512) {
            (Some(field), _) => Checksum::sha256(field.value).map_err(|it| field.error(it))?,
            (_, Some(field)) => Checksum::sha512(field.value).map_err(|it| field.error(it))?,
            _ => return Err(lacks("SHA256 or SHA512")),
        });
        file.name_as_apt_does(build.name, build.version.as_str(), build.arch);
        Ok(Self {
            name: build.name.into(),
            version: build.version.to_string(),
            arch: build.arch.into(),
            repository,
            origin: None,
            file,
            carried: carried(stanza)?,
        })
    }

    /// Takes a package from its stanza in a lock, which may also have the fields in `others`.
    pub(super) fn read(stanza: Stanza, others: &[&str]) -> Result<Self> {
        only_fields(stanza, &[&OWN[..], &CARRIED, others].concat())?;
        let [repository, origin] = stanza.pick(["Repository", "Origin"])?;
        Ok(Self {
            origin: line(origin)?,
            ..Self::new(stanza, line(repository)?)?
        })
    }

    /// This exact build, as one for the solver to prefer.
    pub(super) fn preference(&self) -> Locked {
        Locked {
            name: self.name.clone(),
            arch: self.arch.clone(),
            version: self.version.clone(),
            sha256: self.digest().strip_prefix("SHA256:").map(String::from),
        }
    }

    /// The value of a field that it carries; empty if it has none.
    pub(super) fn field(&self, name: &str) -> &str {
        let field = self.carried.iter().find(|it| it.0 == name);
        field.map_or("", |it| &it.1)
    }

    /// Its file, which has a size, a digest, and a path that stays inside a pool.
    pub fn file(&self) -> &Entry {
        &self.file
    }

    /// The file's digest as apt writes it, such as `SHA256:` and the digits.
    pub fn digest(&self) -> String {
        let spelled = self.file.checksum.iter().map(digest::name_and_digits);
        spelled
            .map(|(name, digits)| format!("{name}:{digits}"))
            .collect()
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub(crate) fn key(&self) -> (&str, &str) {
        (&self.name, &self.arch)
    }

    /// Its stanza for an index, without the line end after it.
    pub(crate) fn index_stanza(&self) -> String {
        let mut text = String::new();
        (self.write(&mut text, false)).expect("a string takes any text");
        text.trim_ascii_end().into()
    }

    /// Writes its stanza, with or without the fields that only a lock has.
    pub(super) fn write(
        &self,
        out: &mut (impl Write + ?Sized),
        with_repository: bool,
    ) -> fmt::Result {
        writeln!(out, "Package: {}\nVersion: {}", self.name, self.version)?;
        writeln!(out, "Architecture: {}", self.arch)?;
        for (name, value) in [("Repository", &self.repository), ("Origin", &self.origin)] {
            if let Some(value) = value.as_ref().filter(|_| with_repository) {
                writeln!(out, "{name}: {value}")?;
            }
        }
        writeln!(out, "Filename: {}", self.file.path.display())?;
        let size = self.file.size.map(|size| ("Size", size.to_string()));
        let checksum = self.file.checksum.as_ref().map(digest::name_and_digits);
        (size.iter().chain(&checksum).chain(&self.carried))
            .try_for_each(|(name, value)| writeln!(out, "{name}: {value}"))
    }
}
