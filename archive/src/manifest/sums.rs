//! The lines of `sha256sum` and its siblings, read and written.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::HashSet;
use memchr::memmem;
use rayon::prelude::*;

use super::entry::{Checksum, Entry};
use crate::error::excerpt;
use crate::{Document, Result};

/// Each byte that a name cannot hold as it is, with the letter that follows `\` in its place.
const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r')];

/// Whether a byte may be in a digest or in an algorithm's name. A table is several times as fast as
/// comparisons here, because the processor cannot predict whether the next digit is a letter.
const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'/');
        byte += 1;
    }
    table
};

/// A shorter list is read on one thread, in less time than others would take to start.
const MANY_LINES: usize = 10_000;

/// The ways to lay out a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `DIGEST  NAME`
    Text,
    /// `DIGEST *NAME`
    Binary,
    /// `SHA256 (NAME) = DIGEST`
    Tag,
}

/// The line that `sha256sum` prints for a file, without its end. `escape` is off for `--zero`.
pub fn line(path: &Path, digest: &[u8; 32], style: Style, escape: bool) -> Vec<u8> {
    let (raw, mut name) = (path.as_os_str().as_bytes(), Vec::new());
    for &byte in raw {
        match ESCAPES.iter().find(|(plain, _)| escape && *plain == byte) {
            Some(&(_, letter)) => name.extend([b'\\', letter]),
            None => name.push(byte),
        }
    }
    let mark: &[u8] = if name == raw { b"" } else { b"\\" };
    let digest = hex::encode(digest).into_bytes();
    match style {
        Style::Text => [mark, &digest, b"  ", &name].concat(),
        Style::Binary => [mark, &digest, b" *", &name].concat(),
        Style::Tag => [mark, b"SHA256 (", &name, b") = ", &digest].concat(),
    }
}

/// A line cut into its parts, none of them checked yet.
struct Parts<'a> {
    escaped: bool,
    tag: Option<&'a [u8]>,
    digest: &'a [u8],
    name: &'a [u8],
}

/// Cuts a line of either form, `DIGEST NAME` or `ALGORITHM (NAME) = DIGEST`.
fn split(line: &[u8]) -> Option<Parts<'_>> {
    let escaped = line.starts_with(b"\\");
    let line = &line[usize::from(escaped)..];
    let length = line.iter().position(|&byte| !IN_WORD[usize::from(byte)]);
    let (word, rest) = line.split_at(length.unwrap_or(line.len()));
    // A word this long is a digest: MD5 has 32 digits, and no algorithm has so long a name.
    if word.len() >= 32 {
        let name = match rest {
            [b' ' | b'\t', b' ' | b'*', name @ ..] | [b' ' | b'\t', name @ ..] => name,
            _ => b"",
        };
        return (!rest.starts_with(b":")).then_some(Parts {
            escaped,
            tag: None,
            digest: word,
            name,
        });
    }
    let rest = rest.trim_ascii_start().strip_prefix(b"(")?;
    let (name, rest) = rest.split_at(memmem::rfind(rest, b")")?);
    let digest = rest[1..]
        .trim_ascii_start()
        .strip_prefix(b"=")?
        .trim_ascii();
    Some(Parts {
        escaped,
        tag: Some(word),
        digest,
        name,
    })
}

/// The lines of a list, which may have comments after `;` too.
pub(super) fn lines(document: &Document) -> impl Iterator<Item = &[u8]> {
    super::lines(document.bytes()).filter(|line| !line.starts_with(b";"))
}

/// The entries, if the document is a list of sums.
pub(super) fn read(document: &Document) -> Option<Result<Vec<Entry>>> {
    let entries = read_lines(document).or_else(|| super::windows::read(document))?;
    Some(entries.map(without_weak_repeats))
}

fn read_lines(document: &Document) -> Option<Result<Vec<Entry>>> {
    split(lines(document).next()?)?;
    // The lines of `sha256sum --zero` end in NUL, and their names may hold any other byte.
    let lines: Vec<_> = match document.bytes().trim_ascii_end().strip_suffix(b"\0") {
        Some(text) => text.split(|&byte| byte == 0).collect(),
        None => lines(document).collect(),
    };
    let implied_name = implied_name(document.name()).filter(|_| lines.len() == 1);
    let entry = |line| entry(line, implied_name).map_err(|cause| (line, cause));
    let entries: Vec<_> = match lines.len() < MANY_LINES {
        true => lines.into_iter().map(entry).collect(),
        false => lines.into_par_iter().map(entry).collect(),
    };
    let entries = entries.into_iter().collect::<Result<_, _>>();
    Some(entries.map_err(|(line, cause)| document.error_at(line, cause)))
}

/// `FILE`, if the list is called `FILE.sha256` or the like. Such a list may hold a digest alone.
fn implied_name(list: &str) -> Option<&[u8]> {
    let list = Path::new(list.strip_suffix(".txt").unwrap_or(list));
    let ending = list.extension()?.to_str()?.to_lowercase();
    let names_digest = ["sha256", "sha512"].contains(&ending.trim_end_matches("sum"));
    Some(list.file_stem()?.as_bytes()).filter(|_| names_digest)
}

/// Drops each entry with a weak digest whose file is also listed with a strong one.
fn without_weak_repeats(mut entries: Vec<Entry>) -> Vec<Entry> {
    let weak = entries.iter().filter(|entry| entry.checksum.is_none());
    let mut only_weak: HashSet<_> = weak.map(|entry| entry.path.clone()).collect();
    if !only_weak.is_empty() {
        for entry in entries.iter().filter(|entry| entry.checksum.is_some()) {
            only_weak.remove(&entry.path);
        }
        entries.retain(|entry| entry.checksum.is_some() || only_weak.contains(&entry.path));
    }
    entries
}

fn entry(line: &[u8], implied_name: Option<&[u8]>) -> Result<Entry, String> {
    let Some(Parts {
        escaped,
        tag,
        digest,
        name,
    }) = split(line)
    else {
        return Err(format!("expected 'DIGEST  NAME', found {}", excerpt(line)));
    };
    let checksum = Checksum::named(tag.unwrap_or_default(), digest)?;
    let name = match implied_name {
        Some(name) if line.trim_ascii() == digest => name,
        _ => name,
    };
    if name.is_empty() {
        return Err(
            "the digest is not followed by a space and a file's name; a digest alone \
                    belongs in FILE.sha256"
                .into(),
        );
    }
    if name.contains(&0) {
        return Err("the name holds a NUL byte, but the list does not end in one".into());
    }
    let mut name = match escaped {
        true => Cow::Owned(unescape(name)?),
        false => Cow::Borrowed(name),
    };
    if name.starts_with(b".\\") {
        name = super::windows::with_slashes(&name).into();
    }
    Ok(Entry {
        checksum,
        ..Entry::anywhere(&name)
    })
}

fn unescape(name: &[u8]) -> Result<Vec<u8>, String> {
    let (mut bytes, mut plain) = (name.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            plain.push(byte);
            continue;
        }
        let letter = bytes.next();
        let escape = ESCAPES.iter().find(|escape| Some(escape.1) == letter);
        plain.push(
            escape
                .ok_or_else(|| format!("{} holds an unknown escape", excerpt(name)))?
                .0,
        );
    }
    Ok(plain)
}
