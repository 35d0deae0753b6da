//! Lock files: a request, all that it was planned from, and the exact files that meet it.
//!
//! A lock is stanzas: a header that opens with the format's number, a body, and an end mark, without
//! which a file that was cut off would pass for a smaller lock. An [`Update`] makes or changes one.

mod base;
mod changes;
mod closure;
mod entries;
mod fields;
mod format1;
mod format2;
mod lists;
mod machine;
mod options;
mod package;
mod places;
mod problem;
mod recording;
mod relations;
mod request;
mod revision;
mod solution;
mod sources;
mod update;

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use gpusolve_archive::{Document, Error, Result, Stanza};
use gpusolve_solver::Request;

pub use base::label;
pub use machine::{Drift, Fallback};
pub use package::LockedPackage;
pub(crate) use places::address_in;
pub use problem::Problem;
pub use recording::Named;
pub use request::Edits;
pub use revision::{Objection, Revision};
pub use solution::Solution;
pub use update::Update;

use fields::only_fields;
use sources::Sources;

/// The format that this release writes, and the newest that it reads.
const FORMAT: u64 = 2;

const MARK: &str = "Gpusolve-Lock";
const END: &str = "End-Of-Lock";

/// A locked request.
#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    /// The format that it was read from. Format 1 has no base, keys or pins.
    format: u64,
    request: Request,
    sources: Sources,
    solutions: Vec<Solution>,
    /// The packages of all solutions, each file once.
    packages: Vec<LockedPackage>,
}

impl Lock {
    fn new(format: u64, request: Request, sources: Sources, solutions: Vec<Solution>) -> Self {
        let members = solutions.iter().flat_map(|it| it.members.values());
        let mut packages = Vec::from_iter(members.map(|it| it.package.clone()));
        packages.sort_by(|a, b| (a.key(), a.path()).cmp(&(b.key(), b.path())));
        packages.dedup_by(|a, b| a.key() == b.key() && a.file() == b.file());
        Self {
            format,
            request,
            sources,
            solutions,
            packages,
        }
    }

    /// Whether a document is a lock, in any format.
    pub fn recognise(document: &Document) -> bool {
        let first = document.stanzas().flat_map(Stanza::blocks).next();
        first.is_some_and(|it| {
            it.fields()
                .map_while(Result::ok)
                .any(|field| field.is(MARK))
        })
    }

    /// Reads all of a lock.
    pub fn read(document: &Document) -> Result<Self> {
        let mut stanzas = document.stanzas().flat_map(Stanza::blocks);
        let Some(header) = stanzas.next().filter(|_| Self::recognise(document)) else {
            let cause =
                format_args!("this is not a lock file, which opens with '{MARK}: {FORMAT}'");
            return Err(document.error_at(document.bytes(), cause));
        };
        // The format's number is read before anything else, since a later format may have changed
        // all the rest.
        let mut fields = header.fields().map_while(Result::ok);
        let mark = fields.find(|field| field.is(MARK)).expect("recognised");
        let read = match mark.number::<u64>()? {
            0 => return Err(mark.error("there is no format 0")),
            1 => format1::read,
            FORMAT => format2::read,
            newer => {
                return Err(mark.error(format_args!(
                    "this lock has format {newer}, and this gpusolve reads up to format {FORMAT}; \
                     use a newer gpusolve"
                )));
            }
        };
        let mut body = Vec::new();
        while let Some(stanza) = stanzas.next() {
            if stanza.field(END)?.is_some() {
                only_fields(stanza, &[END])?;
                return match stanzas.next() {
                    Some(more) => Err(more.error("there is text after the end of the lock")),
                    None => read(header, &body),
                };
            }
            body.push(stanza);
        }
        Err(body.last().unwrap_or(&header).error(format_args!(
            "the lock is cut off: no '{END}: yes' follows this stanza"
        )))
    }

    /// What it was made for.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// One for each native architecture.
    pub fn solutions(&self) -> &[Solution] {
        &self.solutions
    }

    /// The packages of every architecture, by name and architecture, with each file once.
    pub fn packages(&self) -> &[LockedPackage] {
        &self.packages
    }

    /// Whether it leaves out a source, which planning again looks for among the machine's own.
    pub fn needs_machine_sources(&self) -> bool {
        self.sources.incomplete
    }

    fn solution(&self, arch: &str) -> Option<&Solution> {
        self.solutions.iter().find(|it| it.arch == arch)
    }

    /// Writes the lock atomically. An existing file keeps its mode, and a link is written through.
    /// It fails if the text would not read back as the same lock.
    pub fn save(&self, path: &Path) -> Result<()> {
        let text = self.to_string();
        if Self::read(&Document::from_bytes(path.display().to_string(), &*text)?)? != *self {
            let cause = "the request or a repository holds text that a lock cannot keep";
            return Err(Error::new(path.display(), cause));
        }
        let write = || -> io::Result<()> {
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let mut file = tempfile::Builder::new()
                .permissions(PermissionsExt::from_mode(0o666))
                .tempfile_in(path.with_file_name(""))?;
            if let Ok(old) = path.metadata() {
                if !old.is_file() {
                    return Err(io::Error::other("it is not a regular file"));
                }
                file.as_file().set_permissions(old.permissions())?;
            }
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        write().map_err(Error::at(path))
    }
}
