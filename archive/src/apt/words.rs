//! How apt splits a line of its configuration or its sources into words.

use std::fmt::Write;

use percent_encoding::percent_decode_str;

/// Takes the next word, as it was written. Quotation marks and brackets hold a word together.
pub(super) fn next_word<'a>(rest: &mut &'a str) -> Result<Option<&'a str>, &'static str> {
    let text = rest.trim_ascii_start();
    let mut closer = None;
    let end = text.find(|c: char| {
        let inside = closer.is_some();
        closer = match (closer, c) {
            (None, '[') => Some(']'),
            (None, '"') => Some('"'),
            _ => closer.filter(|&closer| closer != c),
        };
        !inside && c.is_ascii_whitespace()
    });
    match closer {
        Some('"') => return Err("a quotation mark is not closed"),
        Some(_) => return Err("a bracket is not closed"),
        None => {}
    }
    let word;
    (word, *rest) = text.split_at(end.unwrap_or(text.len()));
    Ok(Some(word).filter(|word| !word.is_empty()))
}

/// What a word means: it loses its quotation marks, and `%20` is a space.
pub(super) fn unquote(word: &str) -> String {
    percent_decode_str(&word.replace('"', ""))
        .decode_utf8_lossy()
        .into()
}

/// The reverse of [`unquote`]: a word that means `text`.
pub(super) fn quote(text: &str) -> String {
    match text {
        "" => "\"\"".into(),
        text => escape(text, "\"#[]"),
    }
}

/// Percent-encodes as apt does: `special`, the per cent sign, spaces and all that is not ASCII.
pub(super) fn escape(text: &str, special: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        match byte.is_ascii_graphic() && byte != b'%' && !special.as_bytes().contains(&byte) {
            true => escaped.push(byte.into()),
            false => drop(write!(escaped, "%{byte:02x}")),
        }
        escaped
    })
}

/// All the words of `text`, unquoted.
pub(super) fn all_words(mut text: &str) -> Result<Vec<String>, &'static str> {
    let words = std::iter::from_fn(|| next_word(&mut text).transpose());
    words.map(|word| word.map(unquote)).collect()
}
