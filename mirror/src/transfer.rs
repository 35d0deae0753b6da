//! Brings one file into a pool: by patching the damaged one, by resuming, or from the start.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use gpusolve_archive::manifest::Checksum;
use gpusolve_hasher::Store;

use crate::FailureKind::{Absent, Local, Refused, Wrong};
use crate::client::{Body, broke_off};
use crate::digest::Running;
use crate::pool::Pool;
use crate::{Address, Client, Failure};

const BUFFER: usize = 256 << 10;

/// A connection that brings this much before it drops costs no retry. It is also about what a
/// request's round trip is worth in bytes.
const HEADWAY: u64 = 64 << 10;

const HTML: &str = "the server sent an HTML page in place of the file";

/// A file that a pool lacks, or holds damaged.
pub(crate) struct Wanted<'a> {
    pub path: &'a Path,
    pub size: Option<u64>,
    pub checksum: &'a Checksum,
    /// The file's addresses, to be tried in order.
    pub sources: &'a [Address],
    /// Where the pool's file is known to be damaged.
    pub damaged: &'a [Range<u64>],
}

pub(crate) struct Transfer<'a> {
    pub client: &'a Client,
    pub pool: &'a Pool,
    pub store: Option<&'a Store>,
    pub wanted: &'a Wanted<'a>,
    /// Told how many bytes of the file there are so far.
    pub progress: &'a dyn Fn(u64),
}

/// The partial file. `digest` covers exactly its first `length` bytes.
struct Draft<'a> {
    file: &'a File,
    length: u64,
    digest: Running<'a>,
    /// Whether those bytes came in more than one answer, so that no one answer is to blame.
    pieced: bool,
}

impl Transfer<'_> {
    /// Whatever happens, the final name holds either what it did before or the verified file.
    pub fn run(&self) -> Result<(), Failure> {
        let partial = self.local(self.pool.partial(self.wanted.path))?;
        let mut failure = None::<Failure>;
        for source in self.wanted.sources {
            let result = match self.patch(&partial.file, source) {
                Ok(false) => self.download(&partial.file, source),
                patched => patched.map(drop),
            };
            match result {
                Ok(()) => return self.local(partial.commit()),
                Err(next) if next.kind == Absent && failure.is_some() => {}
                Err(next) if failure.insert(next.clone()).kind == Local => break,
                Err(_) => {}
            }
        }
        if partial.file.metadata().is_ok_and(|it| it.len() == 0) {
            partial.discard();
        }
        Err(failure.expect("a wanted file has a source"))
    }

    fn local<T>(&self, result: io::Result<T>) -> Result<T, Failure> {
        result.map_err(|cause| self.pool.fault(self.wanted.path, cause))
    }

    fn empty<'f>(&'f self, file: &'f File) -> Draft<'f> {
        Draft {
            file,
            length: 0,
            digest: Running::toward(self.wanted.checksum),
            pieced: false,
        }
    }

    fn restart<'f>(&'f self, file: &'f File) -> Result<Draft<'f>, Failure> {
        self.local(file.set_len(0))?;
        Ok(self.empty(file))
    }

    /// Hashes what `file` holds already.
    fn resume<'f>(&'f self, file: &'f File) -> Result<Draft<'f>, Failure> {
        let (mut draft, mut buffer) = (self.empty(file), vec![0; BUFFER]);
        while let count @ 1.. = self.local(file.read_at(&mut buffer, draft.length))? {
            draft.digest.update(&buffer[..count]);
            draft.length += count as u64;
            draft.pieced = true;
            (self.progress)(draft.length);
        }
        Ok(draft)
    }

    /// Whether a copy of the damaged file, with the damaged ranges downloaded, proved good.
    fn patch(&self, file: &File, source: &Address) -> Result<bool, Failure> {
        let damaged = self.wanted.damaged;
        let old = self.pool.read(self.wanted.path).ok();
        let Some(mut old) = old.filter(|_| !damaged.is_empty()) else {
            return Ok(false);
        };
        let size = self.local(old.metadata())?.len();
        let cost: u64 = damaged.iter().map(|it| it.end - it.start + HEADWAY).sum();
        if cost >= size {
            return Ok(false);
        }
        let mut build = || {
            self.local(file.set_len(0).and_then(|()| (&*file).rewind()))?;
            // A failing disk may not give up the old file, while a new one can still be written.
            if io::copy(&mut old, &mut &*file).is_err() {
                return Ok(false);
            }
            for mut range in damaged.iter().cloned() {
                while !range.is_empty() {
                    let replace = || self.replace(file, source, range.clone(), size);
                    match self.client.retry(source, replace)? {
                        Some(reached) => range.start = reached,
                        None => return Ok(false),
                    }
                }
            }
            Ok(self.resume(file)?.digest.check(self.store).is_ok())
        };
        match build() {
            Ok(true) => Ok(true),
            Err(Failure { kind: Wrong, .. }) => self.restart(file).map(|_| false),
            other => self.restart(file).and(other),
        }
    }

    /// Downloads as much of a range as the server sends into its place, and says where that ends.
    /// `None` if it does not do ranges, or only ones too short to be worth asking for.
    fn replace(
        &self,
        file: &File,
        source: &Address,
        range: Range<u64>,
        size: u64,
    ) -> Result<Option<u64>, Failure> {
        let mut body = self.client.open(source, Some(range.clone()))?;
        let end = body.end.unwrap_or(0).min(range.end);
        if end < range.end.min(range.start + HEADWAY) || body.total.is_some_and(|it| it != size) {
            return Ok(None);
        }
        let mut buffer = vec![0; BUFFER];
        for start in (range.start..end).step_by(BUFFER) {
            let piece = &mut buffer[..(end - start).min(BUFFER as u64) as usize];
            (body.read_exact(piece)).map_err(|cause| broke_off(source, cause))?;
            self.local(file.write_all_at(piece, start))?;
        }
        Ok(Some(end))
    }

    fn download(&self, file: &File, source: &Address) -> Result<(), Failure> {
        let mut draft = self.resume(file)?;
        let mut may_start_over = true;
        loop {
            let result = self.complete(&mut draft, source).and_then(|()| {
                let checked = draft.digest.check(self.store);
                checked.map_err(|cause| Wrong.at(source, format_args!("wrong bytes: {cause}")))
            });
            match result {
                Err(failure) if failure.kind == Wrong => {
                    let innocent = draft.pieced && std::mem::take(&mut may_start_over);
                    let mut first = [0];
                    let html = file.read_at(&mut first, 0).is_ok() && first == *b"<";
                    draft = self.restart(file)?;
                    match innocent {
                        true => {}
                        false if html => return Err(Wrong.at(source, HTML)),
                        false => return Err(failure),
                    }
                }
                result => return result,
            }
        }
    }

    /// Extends the draft to the file's full size.
    fn complete<'f>(&'f self, draft: &mut Draft<'f>, source: &Address) -> Result<(), Failure> {
        // Only ground never reached before counts, so there is an end to the retries.
        let mut furthest = draft.length;
        let mut attempt = || match self.extend(draft, source) {
            Err(failure) if failure.kind.may_pass() && draft.length >= furthest + HEADWAY => {
                furthest = draft.length;
                Ok(false)
            }
            result => result.map(|()| true),
        };
        while !self.client.retry(source, &mut attempt)? {}
        Ok(())
    }

    fn extend<'f>(&'f self, draft: &mut Draft<'f>, source: &Address) -> Result<(), Failure> {
        if draft.length > 0 && self.wanted.size.is_some_and(|size| draft.length >= size) {
            return Ok(());
        }
        let rest = (draft.length > 0).then_some(draft.length..u64::MAX);
        let mut body = self.client.open(source, rest)?;
        let size = self.size(&body, source)?;
        if body.start != draft.length {
            *draft = self.restart(draft.file)?;
        }
        draft.pieced = draft.length > 0;
        let mut buffer = vec![0; BUFFER];
        loop {
            let read = body.read(&mut buffer);
            let piece = match read {
                Ok(0) | Err(_) if draft.length == size => return Ok(()),
                Ok(0) if body.html => return Err(Wrong.at(source, HTML)),
                Ok(0) => {
                    let cause = format_args!("after {} of {size} bytes", draft.length);
                    return Err(broke_off(source, cause));
                }
                Ok(count) => &buffer[..count],
                Err(cause) => return Err(broke_off(source, cause)),
            };
            if draft.length + piece.len() as u64 > size {
                let cause = format_args!("the server sends more than the file's {size} bytes");
                return Err(Wrong.at(source, cause));
            }
            self.local(draft.file.write_all_at(piece, draft.length))?;
            draft.digest.update(piece);
            draft.length += piece.len() as u64;
            (self.progress)(draft.length);
        }
    }

    /// The size to download. No more is ever written, whatever the server goes on to send.
    fn size(&self, body: &Body, source: &Address) -> Result<u64, Failure> {
        match (self.wanted.size, body.total) {
            (Some(size), Some(total)) if size != total && body.html => Err(Wrong.at(source, HTML)),
            (Some(size), Some(total)) if size != total => Err(Wrong.at(
                source,
                format_args!("the server's file has {total} bytes, not {size}"),
            )),
            (Some(size), _) | (None, Some(size)) => Ok(size),
            (None, None) => Err(Refused.at(
                source,
                "neither the manifest nor the server gives the file's size",
            )),
        }
    }
}
