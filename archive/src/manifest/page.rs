//! The text of a `.buildinfo`'s web page, as copied from a browser:
//!
//! ```text
//! Binaries
//!
//! libcudart11.0 (libcudart11.0_11.8.89_arm64.deb)
//! SHA1: 06cea82f...
//! SHA256: d564c3be...
//!
//! Size: 167,328 bytes
//! ```

use super::entry::{self, Checksum, Entry};
use crate::error::excerpt;
use crate::{Document, Result, words};

fn lines(document: &Document) -> impl Iterator<Item = &[u8]> {
    super::lines(document.bytes()).map(<[u8]>::trim_ascii_end)
}

/// Whether a document is such a page. That opens with a title or a heading, where a stanza opens
/// with a field.
pub fn recognise(document: &Document) -> bool {
    let is_field = |line: &[u8]| {
        line.split(|&byte| byte == b' ')
            .next()
            .is_some_and(|it| it.contains(&b':'))
    };
    !lines(document).next().is_some_and(is_field) && lines(document).any(|line| line == b"Binaries")
}

pub fn read(document: &Document) -> Result<Vec<Entry>> {
    let listing = (lines(document)
        .skip_while(|line| *line != b"Binaries")
        .skip(1))
    .take_while(|line| !matches!(*line, b"Submissions" | b"Environment"))
    .filter(|line| *line != b"Other checksums");
    let mut files: Vec<(&[u8], Entry)> = Vec::new();
    for line in listing {
        let read = match (memchr::memchr(b':', line), files.last_mut()) {
            (Some(colon), Some((_, entry))) => {
                detail(entry, &line[..colon], line[colon + 1..].trim_ascii())
            }
            _ => heading(line).map(|entry| files.push((line, entry))),
        };
        read.map_err(|cause| document.error_at(line, cause))?;
    }
    let complete = |(line, entry): (&[u8], Entry)| match entry.size {
        Some(_) => Ok(entry),
        None => Err(document.error_at(line, "this file has no Size line; is the page cut off?")),
    };
    files.into_iter().map(complete).collect()
}

/// Reads the line that starts a file's entry: `package (file)`, or only the file.
fn heading(line: &[u8]) -> Result<Entry, String> {
    match words(line).collect::<Vec<_>>()[..] {
        [_, [b'(', name @ .., b')']] | [name] => Entry::in_pool(name),
        _ => Err(format!(
            "expected 'package (file)', found {}",
            excerpt(line)
        )),
    }
}

/// Adds a `key: value` line to a file's entry.
fn detail(entry: &mut Entry, key: &[u8], value: &[u8]) -> Result<(), String> {
    let repeated = match &key.to_ascii_uppercase()[..] {
        b"SHA256" => entry.checksum.replace(Checksum::sha256(value)?).is_some(),
        b"SIZE" => {
            let mut digits = value.strip_suffix(b"bytes").unwrap_or(value).to_vec();
            digits.retain(|&byte| byte != b',');
            entry
                .size
                .replace(entry::size(digits.trim_ascii())?)
                .is_some()
        }
        b"SHA1" | b"MD5" => false,
        _ => {
            return Err(format!(
                "expected SHA1, SHA256 or Size, found {}",
                excerpt(key)
            ));
        }
    };
    match repeated {
        true => Err(format!(
            "a second {} for one file; is a file's name missing?",
            excerpt(key)
        )),
        false => Ok(()),
    }
}
