//! A file's text in memory, and errors that point into it.

use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::bytes::{Bytes, too_large};
use crate::{Error, MAX_DOCUMENT_SIZE, Result, compression, flattened};

/// The text of one file: decompressed, and without a byte-order mark. A clone shares the text.
#[derive(Clone)]
pub struct Document {
    name: String,
    bytes: Arc<Bytes>,
    /// The part of `bytes` that counts. Lines are still numbered from the start of `bytes`.
    body: Range<usize>,
    form: Form,
}

/// How a document's text relates to its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    /// Decompressed, or converted from UTF-16.
    Decoded,
    Unflattened,
}

impl Document {
    /// Reads a file, which may be compressed with gzip, xz, zstd, lz4 or bzip2.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = File::open(path).and_then(|file| Bytes::of(&file, Some(path)));
        Self::decode(
            path.display().to_string(),
            bytes.map_err(Error::at(path))?.into(),
        )
    }

    /// As [`open`](Self::open), for content that is already in memory. Errors use `name`.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::decode(name.into(), Bytes::Owned(bytes.into()).into())
    }

    /// As [`open`](Self::open), for a stream such as standard input.
    pub fn from_reader(name: &str, reader: impl std::io::Read) -> Result<Self> {
        let bytes = Bytes::read(reader).map_err(|cause| Error::new(name, cause))?;
        Self::decode(name.into(), bytes.into())
    }

    pub(crate) fn decode(name: String, bytes: Arc<Bytes>) -> Result<Self> {
        let (bytes, form) = match compression::decompress(&bytes) {
            Ok(Some(text)) => (text.into(), Form::Decoded),
            Ok(None) => (bytes, Form::Plain),
            Err(cause) => return Err(Error::new(name, cause)),
        };
        let (bytes, form) = match from_utf16(&bytes) {
            Some(text) => (Bytes::Owned(text.into()).into(), Form::Decoded),
            None => (bytes, form),
        };
        if bytes.len() > MAX_DOCUMENT_SIZE {
            return Err(Error::new(name, too_large()));
        }
        let document = Self::new(name, bytes.clone(), bytes.len(), form);
        let text = document.bytes().trim_ascii_start();
        match text {
            [b'<', ..] => Err(document.error_at(
                text,
                "this is an HTML or XML page, perhaps a server's error message",
            )),
            // Only text that starts with ASCII is checked, since a binary keyring may hold a CR and
            // no LF.
            [..0x80, ..]
                if !document.bytes().contains(&b'\n') && text.trim_ascii().contains(&b'\r') =>
            {
                Err(document.error_at(text, "its lines end in CR alone; save it with LF or CRLF"))
            }
            _ => Ok(document),
        }
    }

    /// The document in the first `length` of `bytes`.
    pub(crate) fn new(name: String, bytes: Arc<Bytes>, length: usize, form: Form) -> Self {
        let mark = "\u{feff}".as_bytes();
        let start = if bytes[..length].starts_with(mark) {
            mark.len()
        } else {
            0
        };
        Self {
            name,
            body: start..length,
            bytes,
            form,
        }
    }

    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn form(&self) -> Form {
        self.form
    }

    /// The text. It need not be UTF-8: descriptions in Latin-1 exist.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.body.clone()]
    }

    /// Gives back the memory of what has been read so far, where the file can supply it again.
    pub(crate) fn release(&self) {
        self.bytes.release();
    }

    /// An error on the line where `part`, a slice of this document, starts.
    pub fn error_at(&self, part: &[u8], cause: impl Display) -> Error {
        Error {
            line: self.line_of(part),
            ..Error::new(&self.name, cause)
        }
    }

    /// The number of the line where `part` starts, if it is a slice of this document.
    pub(crate) fn line_of(&self, part: &[u8]) -> Option<usize> {
        if self.form == Form::Unflattened {
            return Some(1);
        }
        let before = self.bytes.get(..self.offset_of(part))?;
        Some(memchr::memchr_iter(b'\n', before).count() + 1)
    }

    fn offset_of(&self, part: &[u8]) -> usize {
        (part.as_ptr().addr()).wrapping_sub(self.bytes.as_ptr().addr())
    }

    /// The document whose text is only `part`, a slice of this one. Lines keep their numbers.
    pub(crate) fn narrowed(&self, part: &[u8]) -> Self {
        let start = self.offset_of(part);
        Self {
            body: start..start + part.len(),
            ..self.clone()
        }
    }

    /// Restores the line breaks of a `Packages` index that a browser flattened onto one line.
    /// Any other document stays as it is.
    pub fn unflatten(self) -> Result<Self> {
        let line = self.bytes().trim_ascii_start();
        let restored = flattened::restore(line).map_err(|cause| self.error_at(line, cause))?;
        let Some(text) = restored else {
            return Ok(self);
        };
        let (length, text) = (text.len(), Bytes::Owned(text).into());
        Ok(Self::new(self.name, text, length, Form::Unflattened))
    }

    /// Whether [`unflatten`](Self::unflatten) recognised a flattened index.
    pub fn was_flattened(&self) -> bool {
        self.form == Form::Unflattened
    }
}

/// The text of `bytes`, if they open with a byte-order mark of UTF-16, as PowerShell writes it.
fn from_utf16(bytes: &[u8]) -> Option<String> {
    let (encoding, _) = Encoding::for_bom(bytes).filter(|&(encoding, _)| encoding != UTF_8)?;
    Some(encoding.decode(bytes).0.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf_16_is_converted() {
        for bytes in [b"\xff\xfeA\0\xe9\0", b"\xfe\xff\0A\0\xe9"] {
            assert_eq!(
                Document::from_bytes("f", *bytes).unwrap().bytes(),
                "Aé".as_bytes()
            );
        }
    }

    #[test]
    fn an_error_page_is_named() {
        let error = Document::from_bytes("f", "\n<!DOCTYPE html>")
            .err()
            .unwrap();
        assert_eq!(error.line, Some(2));
        assert!(error.cause.contains("HTML"));
    }
}
