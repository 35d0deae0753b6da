//! The stanza scanner. It copies nothing, and asks for UTF-8 only of the fields that are read.

use std::fmt::Display;

use foldhash::HashSet;
use memchr::memchr;

use crate::positions::positions;
use crate::{Document, Error, Field, Result};

pub(crate) const REPEATED: &str =
    "a second such field; is a blank line missing between two stanzas?";

/// One paragraph of fields.
#[derive(Clone, Copy)]
pub struct Stanza<'a> {
    document: &'a Document,
    bytes: &'a [u8],
}

/// The stanzas of a document, or of a part of it.
pub struct Stanzas<'a> {
    document: &'a Document,
    rest: &'a [u8],
}

impl Document {
    /// The stanzas, in order.
    pub fn stanzas(&self) -> Stanzas<'_> {
        Stanzas::new(self, self.bytes())
    }

    /// The stanza of a file that must have exactly one. `kind` is what such a file is called.
    pub fn only_stanza(&self, kind: &str) -> Result<Stanza<'_>> {
        let mut stanzas = self.stanzas();
        match (stanzas.next(), stanzas.next()) {
            (Some(only), None) => Ok(only),
            (_, Some(second)) => {
                Err(second.error(format_args!("{kind} has one stanza, and this is a second")))
            }
            (None, _) => Err(Error::new(self.name(), "it is empty")),
        }
    }
}

impl<'a> Stanzas<'a> {
    pub(crate) fn new(document: &'a Document, rest: &'a [u8]) -> Self {
        Self { document, rest }
    }

    /// Cuts the scan into runs of whole stanzas, of about `size` bytes, to share among threads.
    pub fn split(mut self, size: usize) -> Vec<Self> {
        let mut parts = Vec::new();
        while !self.rest.is_empty() {
            let tail = &self.rest[size.min(self.rest.len())..];
            let gap = positions(b'\n', tail)
                .find(|&at| matches!(tail[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..]));
            let length = gap.map_or(self.rest.len(), |at| size + at + 1);
            let (part, rest) = self.rest.split_at(length);
            parts.push(Self::new(self.document, part));
            self.rest = rest;
        }
        parts
    }

    /// The next stanza. `visit` sees the start of each of its lines, so that one pass can both
    /// find stanzas and pick out fields; each slice runs on past its line.
    #[inline]
    pub(crate) fn next_with(&mut self, mut visit: impl FnMut(&'a [u8])) -> Option<Stanza<'a>> {
        let start = skip_to_content(self.rest);
        if start.is_empty() {
            return None;
        }
        let mut length = block_length(start, &mut visit);
        // A line of only spaces may end a stanza, as in a file that was typed, or be inside a
        // description, as in some vendors' indexes. It is taken as an end if the lines after it
        // repeat a field of the lines before.
        let (mut names, mut named) = (None::<HashSet<Vec<u8>>>, 0);
        while let Some(after) = after_lines_of_spaces(&start[length..]) {
            let names = names.get_or_insert_default();
            names.extend(field_names(&start[named..length]));
            named = length;
            let block = &after[..block_length(after, &mut |_| ())];
            if field_names(block).any(|name| names.contains(&name)) {
                break;
            }
            length = start.len() - after.len() + block_length(after, &mut visit);
        }
        let (bytes, rest) = start.split_at(length);
        self.rest = rest;
        Some(Stanza {
            document: self.document,
            bytes,
        })
    }
}

impl<'a> Iterator for Stanzas<'a> {
    type Item = Stanza<'a>;

    fn next(&mut self) -> Option<Stanza<'a>> {
        self.next_with(|_| ())
    }
}

/// The words of a value or a line.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (text.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty())
}

fn after_line(bytes: &[u8]) -> &[u8] {
    &bytes[memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1)..]
}

#[inline]
fn starts_with_blank_line(bytes: &[u8]) -> bool {
    let content = bytes.iter().find(|b| !matches!(b, b' ' | b'\t' | b'\r'));
    matches!(content, None | Some(b'\n'))
}

fn skip_to_content(mut bytes: &[u8]) -> &[u8] {
    while !bytes.is_empty() && (bytes[0] == b'#' || starts_with_blank_line(bytes)) {
        bytes = after_line(bytes);
    }
    bytes
}

/// The length of the lines before the first blank one.
#[inline]
fn block_length<'a>(bytes: &'a [u8], visit: &mut impl FnMut(&'a [u8])) -> usize {
    visit(bytes);
    for end in positions(b'\n', bytes) {
        let line = &bytes[end + 1..];
        if line.first().is_none_or(|&first| first <= b' ') && starts_with_blank_line(line) {
            return end + 1;
        }
        visit(line);
    }
    bytes.len()
}

/// The text after blank lines that all hold spaces, if `bytes` start with such.
fn after_lines_of_spaces(mut bytes: &[u8]) -> Option<&[u8]> {
    while starts_with_blank_line(bytes) {
        if !matches!(bytes.first(), Some(b' ' | b'\t')) {
            return None;
        }
        bytes = after_line(bytes);
    }
    Some(bytes)
}

fn field_names(block: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (block.split(|&byte| byte == b'\n'))
        .filter(|line| !matches!(line.first(), Some(b' ' | b'\t' | b'#')))
        .filter_map(|line| Some(line[..memchr(b':', line)?].to_ascii_lowercase()))
}

/// Splits the first field, with its continuation lines, from those after it.
#[inline]
pub(crate) fn split_field(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut rest = after_line(bytes);
    while matches!(rest.first(), Some(b' ' | b'\t')) {
        rest = after_line(rest);
    }
    bytes.split_at(bytes.len() - rest.len())
}

impl<'a> Stanza<'a> {
    /// The stanza's text.
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Whether `other` is this very stanza, not one that reads the same.
    pub(crate) fn is(self, other: Stanza) -> bool {
        std::ptr::eq(self.bytes, other.bytes)
    }

    /// The document that it is part of.
    pub fn document(self) -> &'a Document {
        self.document
    }

    /// Its parts between lines of spaces, for a format in which such a line can only end a stanza.
    pub fn blocks(self) -> impl Iterator<Item = Self> {
        let mut rest = self.bytes;
        std::iter::from_fn(move || {
            let start = Some(skip_to_content(rest)).filter(|start| !start.is_empty())?;
            let bytes;
            (bytes, rest) = start.split_at(block_length(start, &mut |_| ()));
            Some(Self { bytes, ..self })
        })
    }

    /// An error on the stanza's first line.
    pub fn error(self, cause: impl Display) -> Error {
        self.document.error_at(self.bytes, cause)
    }

    /// The fields, in order. A line that is no field gives an error.
    pub fn fields(self) -> impl Iterator<Item = Result<Field<'a>>> {
        self.field_texts()
            .map(move |text| Field::parse(self.document, text))
    }

    /// The text of each field, with its continuation lines.
    #[inline]
    fn field_texts(self) -> impl Iterator<Item = &'a [u8]> {
        let (bytes, mut start) = (self.bytes, 0);
        let mut ends = positions(b'\n', bytes).map(|end| end + 1);
        std::iter::from_fn(move || {
            while *bytes.get(start)? == b'#' {
                start = ends.next()?;
            }
            let end = ends.find(|&end| !matches!(bytes.get(end), Some(b' ' | b'\t')));
            let end = end.unwrap_or(bytes.len());
            Some(&bytes[std::mem::replace(&mut start, end)..end])
        })
    }

    /// The fields of these names, in any case, found in one pass. Finding one twice is an error.
    #[inline(always)]
    pub fn pick<const N: usize>(self, names: [&str; N]) -> Result<[Option<Field<'a>>; N]> {
        const { assert!(N <= u32::BITS as usize) };
        // Nearly all names differ in their length or their first letter. By a hash of those two, this
        // has a bit for each name that is worth comparing. It is a constant where `names` is.
        let slot = |name: &[u8]| (name.len() * 5 + usize::from(name[0] | 0x20)) % 64;
        let mut candidates = [0u32; 64];
        for (at, name) in names.iter().enumerate() {
            candidates[slot(name.as_bytes())] |= 1 << at;
        }
        let mut found = [None; N];
        for text in self.field_texts() {
            let (name, value) = Field::split(self.document, text)?;
            let mut left = candidates[slot(name)];
            while left != 0 {
                let at = left.trailing_zeros() as usize;
                left &= left - 1;
                let field = Field::new(self.document, name, value);
                if field.is(names[at]) && found[at].replace(field).is_some() {
                    return Err(field.error(REPEATED));
                }
            }
        }
        Ok(found)
    }

    /// The field of this name, in any case. Finding it twice is an error.
    pub fn field(self, name: &str) -> Result<Option<Field<'a>>> {
        Ok(self.pick([name])?[0])
    }

    /// The text of a field that may be absent.
    pub fn get(self, name: &str) -> Result<Option<&'a str>> {
        self.field(name)?.map(Field::text).transpose()
    }

    /// The text of a field that must be there.
    pub fn require(self, name: &str) -> Result<&'a str> {
        self.get(name)?.ok_or_else(|| self.lacks(name))
    }

    pub(crate) fn lacks(self, name: &str) -> Error {
        self.error(format_args!("this stanza has no {name} field"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MAX_FIELD_SIZE;

    fn values(text: &[u8], name: &str) -> Result<Vec<String>> {
        let document = Document::from_bytes("f", text)?;
        let words = |value: &str| value.split_whitespace().collect::<Vec<_>>().join(" ");
        (document.stanzas().map(|s| s.require(name).map(words))).collect()
    }

    #[test]
    fn files_as_people_save_them_give_the_same_fields() {
        for text in [
            &b"A: x y\nB: 1\n\nA: z\nB: 2\n"[..],
            b"\xef\xbb\xbfA: x y\r\nB: 1\r\n\r\nA: z\r\nB: 2",
            b"\n\n# note\na:x\n\ty\nB: caf\xe9\n \t\n\n\n# note\nb: 2\n# note\nA :  z \n\n",
            b"A: x y\nB: 1\n  \nA: z\nB: 2\n \n",
            b"B: text\n \n more\n \nA: x y\n\nA: z",
        ] {
            assert_eq!(values(text, "A").unwrap(), ["x y", "z"]);
        }
    }

    #[test]
    fn faults_name_their_line() {
        let fault = |text: &[u8]| values(text, "A").unwrap_err().to_string();
        assert!(fault(b"A: 1\nB: 2\nA: 3\n").starts_with("f, line 3: A: a second such field"));
        assert_eq!(
            fault(b"A: 1\nno colon: here\n"),
            "f, line 2: expected 'Field: value', found 'no colon: here'"
        );
        assert_eq!(
            fault(b"A: 1\n\nB: 2\n"),
            "f, line 3: this stanza has no A field"
        );
        assert_eq!(
            fault(b"B: 1\nA: \xe9\n"),
            "f, line 2: A: the value is not UTF-8"
        );
        let long = [b"A: ".to_vec(), vec![b'x'; MAX_FIELD_SIZE + 1]].concat();
        assert_eq!(
            fault(&long),
            "f, line 1: the field is over the limit of 16 MiB"
        );
    }

    #[test]
    fn splitting_at_any_size_keeps_every_stanza_whole() {
        let text = "A: 1\n b\n\nA: 2\r\n\r\n\nA: 3\n \nB: 4\n\nA: 5";
        let document = Document::from_bytes("f", text).unwrap();
        let whole: Vec<_> = document.stanzas().map(Stanza::bytes).collect();
        assert_eq!(whole.len(), 4);
        for size in 0..=text.len() {
            let parts = document.stanzas().split(size).into_iter().flatten();
            assert_eq!(parts.map(Stanza::bytes).collect::<Vec<_>>(), whole);
        }
    }
}
