//! The files of an image's archive or folder, each read once and reduced to what is needed of it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::PathBuf;

use super::layer::{self, Effect, Spool};
use crate::compression::decoded;
use crate::tarball::{Digesting, clean, each_entry};

/// The most files in an archive. An image has a few for each layer, and a few hundred layers at most.
const MAX_FILES: usize = 10_000;

/// How many links may follow one another. `docker save` links a layer that recurs to its first copy.
const MAX_LINKS: usize = 8;

const BUFFER: usize = 256 << 10;

/// What a file turned out to be.
#[derive(Clone)]
pub(super) enum Blob {
    /// JSON, at this part of the spool.
    Json(Range<u64>),
    Layer([Effect; 2]),
    /// A link to this path.
    Link(String),
    /// Why it is none of those. That is a fault only if a manifest names the file.
    Unreadable(String),
}

pub(super) struct Store {
    pub(super) spool: Spool,
    /// For an image in a folder: that folder, whose files are read when they are asked for.
    folder: Option<PathBuf>,
    /// For an archive: each of its files, by path.
    blobs: HashMap<String, Blob>,
}

impl Store {
    pub(super) fn of_folder(folder: PathBuf) -> io::Result<Self> {
        Ok(Self {
            spool: Spool::new()?,
            folder: Some(folder),
            blobs: HashMap::new(),
        })
    }

    pub(super) fn of_archive(archive: impl Read) -> io::Result<Self> {
        let (spool, mut blobs) = (Spool::new()?, HashMap::new());
        each_entry(decoded(archive)?, |path, entry| {
            if blobs.len() >= MAX_FILES || path.len() > 4096 {
                return Err(io::Error::other(
                    "it has more files or longer names than an image's archive",
                ));
            }
            let (kind, size) = (entry.header().entry_type(), entry.size());
            let target = entry
                .link_name_bytes()
                .filter(|target| target.len() <= 4096);
            let blob = match target.map(|target| String::from_utf8_lossy(&target).into_owned()) {
                Some(target) if kind.is_symlink() => {
                    Blob::Link(clean(&format!("{path}/../{target}")))
                }
                Some(target) if kind.is_hard_link() => Blob::Link(clean(&target)),
                _ if kind.is_file() => examine(path, entry, size, &spool)?,
                _ => return Ok(()),
            };
            blobs.insert(path.into(), blob);
            Ok(())
        })?;
        Ok(Self {
            spool,
            folder: None,
            blobs,
        })
    }

    /// The file at `path`, if there is one.
    pub(super) fn get(&self, path: &str) -> io::Result<Option<Blob>> {
        let path = clean(path);
        if let Some(folder) = &self.folder {
            let Some(file) = Some(folder.join(&path)).filter(|file| file.is_file()) else {
                return Ok(None);
            };
            let file = File::open(file)?;
            return examine(&path, &file, file.metadata()?.len(), &self.spool).map(Some);
        }
        let chain = std::iter::successors(self.blobs.get(&path), |blob| match blob {
            Blob::Link(target) => self.blobs.get(target),
            _ => None,
        });
        Ok(chain
            .take(MAX_LINKS)
            .find(|blob| !matches!(blob, Blob::Link(_)))
            .cloned())
    }
}

/// Reads a file of `size` bytes. One that is named for its digest must have that digest.
fn examine(path: &str, file: impl Read, size: u64, spool: &Spool) -> io::Result<Blob> {
    let mut file = Digesting::new(file);
    let mut reader = BufReader::with_capacity(BUFFER, &mut file);
    let start = reader.fill_buf()?;
    let is_tar = start.get(257..262) == Some(b"ustar");
    let blob = match start.trim_ascii_start() {
        [b'{' | b'[', ..] if !is_tar => spool.add(reader).map(Blob::Json),
        _ => layer::scan(reader, spool).map(Blob::Layer),
    };
    let (digest, length) = file.finish()?;
    if length != size {
        return Err(io::Error::other(format!("it ends within {path}")));
    }
    Ok(match (path.strip_prefix("blobs/sha256/"), blob) {
        (Some(name), _) if name.len() == digest.len() && name != digest => {
            Blob::Unreadable("its content does not have its digest".into())
        }
        (_, Ok(blob)) => blob,
        (_, Err(cause)) => Blob::Unreadable(super::brief(&cause)),
    })
}
