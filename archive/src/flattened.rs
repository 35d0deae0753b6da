//! Restores a `Packages` index that a browser showed as one line.
//!
//! Every line break has become a space, so a field starts at a word like `Depends:`. A description
//! can hold such words by chance, so inside one, only the name of a usual field that the stanza
//! does not have yet starts a new field.

use foldhash::HashSet;

use crate::{MAX_FIELD_SIZE, Relation};

/// The relation fields that may follow a description.
#[rustfmt::skip]
const RELATIONS: [&str; 8] = [
    "Depends:", "Pre-Depends:", "Recommends:", "Suggests:", "Conflicts:", "Breaks:", "Provides:",
    "Replaces:",
];
/// The other fields that may follow a description.
#[rustfmt::skip]
const OTHERS: [&str; 18] = [
    "Version:", "Architecture:", "Source:", "Multi-Arch:", "Essential:", "Protected:", "Priority:",
    "Section:", "Maintainer:", "Homepage:", "Installed-Size:", "Filename:", "Size:", "MD5sum:",
    "SHA1:", "SHA256:", "SHA512:", "Description-md5:",
];

/// The index with its line breaks, or `None` if `bytes` are no flattened index.
pub(crate) fn restore(bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let line = bytes.trim_ascii();
    if !line.starts_with(b"Package:") || memchr::memchr(b'\n', line).is_some() {
        return Ok(None);
    }
    if line.len() > MAX_FIELD_SIZE {
        return Err(format!(
            "the line is over the limit of {} MiB",
            MAX_FIELD_SIZE >> 20
        ));
    }
    let line = String::from_utf8_lossy(line);
    let words: Vec<_> = line.split_whitespace().collect();
    if !starts_stanza(&words) {
        return Ok(None);
    }
    let mut text = String::with_capacity(line.len() + line.len() / 100);
    let (mut current, mut seen) = ("", HashSet::default());
    for (at, &word) in words.iter().enumerate() {
        let separator = if starts_stanza(&words[at..]) {
            (current, seen) = ("", HashSet::default());
            if at == 0 { "" } else { "\n\n" }
        } else if starts_field(&words[at..], current, &seen) {
            current = word;
            seen.insert(word);
            "\n"
        } else {
            " "
        };
        text.extend([separator, word]);
    }
    text.push('\n');
    Ok(Some(text.into_bytes()))
}

fn looks_like_field(word: &str) -> bool {
    word.strip_suffix(':').is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    })
}

/// Whether `words` start with `Package: NAME` and another field, and have a `Version:` before the
/// next `Package:`.
fn starts_stanza(words: &[&str]) -> bool {
    let ["Package:", _, fields @ ..] = words else {
        return false;
    };
    fields.first().is_some_and(|next| looks_like_field(next))
        && fields
            .iter()
            .find(|word| matches!(**word, "Version:" | "Package:"))
            == Some(&"Version:")
}

/// Whether the first of `words` is a field's name. It follows the field `current`, in a stanza that
/// has the fields `seen`.
fn starts_field(words: &[&str], current: &str, seen: &HashSet<&str>) -> bool {
    let word = words[0];
    if current != "Description:" {
        return looks_like_field(word);
    }
    let is_relation = || {
        let value = words[1..].iter().take_while(|word| !looks_like_field(word));
        let value = value.copied().collect::<Vec<_>>().join(" ");
        value
            .split([',', '|'])
            .all(|text| Relation::parse(text).is_ok())
    };
    (OTHERS.contains(&word) || RELATIONS.contains(&word) && is_relation()) && !seen.contains(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_in_a_description_are_not_taken_for_fields() {
        let index = "Package: a\nVersion: 1\nX-Vendor: b\nDepends: c (>= 1:2), d\n\
                     Description: Note: Version: 2 of the Package: it Conflicts: with all else\n\
                     Provides: e\nSize: 5\n\nPackage: b\nVersion: 2\n";
        let flat = index.replace("\n\n", " ").replace('\n', " ");
        assert_eq!(restore(flat.as_bytes()), Ok(Some(index.into())));
        assert_eq!(restore(index.as_bytes()), Ok(None));
        assert_eq!(restore(b"Package: a"), Ok(None));
    }

    #[test]
    fn a_line_is_held_to_the_limit_of_a_field() {
        let flat = "Package: a Version: 1 ".repeat(MAX_FIELD_SIZE / 20);
        assert_eq!(
            restore(flat.as_bytes()),
            Err("the line is over the limit of 16 MiB".into())
        );
    }
}
