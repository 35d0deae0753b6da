//! One field of a stanza.

use std::fmt::Display;

use memchr::memchr;
use wide::u8x16;

use crate::error::excerpt;
use crate::{Document, Error, MAX_FIELD_SIZE, Result};

/// A name and its value.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    document: &'a Document,
    /// The name, in the case that the file has it in.
    pub name: &'a [u8],
    /// The value, trimmed. A folded one keeps the line breaks inside it.
    pub value: &'a [u8],
}

impl<'a> Field<'a> {
    pub(crate) fn parse(document: &'a Document, text: &'a [u8]) -> Result<Self> {
        Self::split(document, text).map(|(name, value)| Self::new(document, name, value))
    }

    #[inline]
    pub(crate) fn new(document: &'a Document, name: &'a [u8], value: &'a [u8]) -> Self {
        Self {
            document,
            name,
            value: value.trim_ascii(),
        }
    }

    /// The name, and all after the colon.
    #[inline(always)]
    pub(crate) fn split(document: &Document, text: &'a [u8]) -> Result<(&'a [u8], &'a [u8])> {
        let (name, rest) = text.split_at(name_length(text));
        let padding = rest
            .iter()
            .take_while(|b| matches!(b, b' ' | b'\t'))
            .count();
        match &rest[padding..] {
            [b':', value @ ..] if !name.is_empty() && value.len() <= MAX_FIELD_SIZE => {
                Ok((name, value))
            }
            _ => Err(malformed(document, text)),
        }
    }

    /// Whether the field has this name, in any case.
    #[inline]
    pub fn is(self, name: &str) -> bool {
        is_word(self.name, name)
    }

    /// The value as text.
    #[inline]
    pub fn text(self) -> Result<&'a str> {
        str::from_utf8(self.value).map_err(|_| self.error("the value is not UTF-8"))
    }

    /// Whether the value is this word, in any case.
    #[inline]
    pub fn says(self, word: &str) -> bool {
        is_word(self.value, word)
    }

    /// The value as a number.
    pub fn number<T: std::str::FromStr>(self) -> Result<T> {
        let bad = |_| self.error(format_args!("bad number {}", excerpt(self.value)));
        self.text()?.parse().map_err(bad)
    }

    /// An error on the field's first line, which names the field.
    pub fn error(self, cause: impl Display) -> Error {
        let name = String::from_utf8_lossy(self.name);
        (self.document).error_at(self.name, format_args!("{name}: {cause}"))
    }
}

/// Whether `text` is `word`, in any case. Most texts differ in their start, or have the usual case.
#[inline(always)]
pub(crate) fn is_word(text: &[u8], word: &str) -> bool {
    let (word, start) = (word.as_bytes(), |text: &[u8]| {
        text.first().map(|byte| byte | 0x20)
    });
    text.len() == word.len()
        && start(text) == start(word)
        && (text == word || text.eq_ignore_ascii_case(word))
}

/// The position of the first colon, space or control character; or 0 if there is none.
#[inline(always)]
fn name_length(text: &[u8]) -> usize {
    let ends = text.first_chunk().map_or(0, |&start| {
        let (start, space) = (u8x16::from_array(start), u8x16::splat(b' '));
        (start.simd_eq(u8x16::splat(b':')) | start.max(space).simd_eq(space)).to_bitmask()
    });
    match ends {
        0 => text
            .iter()
            .position(|&b| b == b':' || b <= b' ')
            .unwrap_or(0),
        _ => ends.trailing_zeros() as usize,
    }
}

/// What one of apt's words for yes and no says.
pub(crate) fn truth(word: &str) -> Option<bool> {
    let is_among = |words: [&str; 6]| words.iter().any(|own| own.eq_ignore_ascii_case(word));
    match is_among(["yes", "true", "with", "on", "enable", "1"]) {
        true => Some(true),
        false => is_among(["no", "false", "without", "off", "disable", "0"]).then_some(false),
    }
}

#[cold]
fn malformed(document: &Document, text: &[u8]) -> Error {
    let line = &text[..memchr(b'\n', text).unwrap_or(text.len())];
    let cause = match text.len() > MAX_FIELD_SIZE {
        true => format!(
            "the field is over the limit of {} MiB",
            MAX_FIELD_SIZE >> 20
        ),
        false => format!("expected 'Field: value', found {}", excerpt(line)),
    };
    document.error_at(text, cause)
}
