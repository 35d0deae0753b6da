//! The framing of an OpenPGP cleartext signature (RFC 9580, section 7), as in `InRelease`.

use memchr::memmem;

use crate::{Document, Error, Result};

const MESSAGE: &[u8] = b"-----BEGIN PGP SIGNED MESSAGE-----";
const SIGNATURE: &[u8] = b"-----BEGIN PGP SIGNATURE-----";
const END: &[u8] = b"-----END PGP SIGNATURE-----";

/// A signed document, taken apart. Nothing in it has been checked against a key.
pub struct Cleartext<'a> {
    document: &'a Document,
    /// The lines between the opening line and the text, such as `Hash: SHA256`.
    pub headers: Vec<&'a [u8]>,
    /// The lines of the text, as they stand in the file.
    body: &'a [u8],
    /// Whether a line of `body` has `- ` put before it, as one that starts with a dash must.
    has_escapes: bool,
}

impl<'a> Cleartext<'a> {
    /// Takes `document` apart, or gives `None` if it is not signed. Text before or after the signed
    /// part is an error, since the signature does not cover it.
    pub fn read(document: &'a Document) -> Result<Option<Self>> {
        let text = document.bytes();
        let Some(start) = find_line(text, MESSAGE) else {
            return Ok(None);
        };
        if let before @ [_, ..] = text[..start].trim_ascii_start() {
            return Err(document.error_at(before, "there is text before the signed part"));
        }
        let (mut headers, mut rest) = (Vec::new(), split_line(&text[start..]).1);
        loop {
            let header;
            (header, rest) = split_line(rest);
            if header.is_empty() {
                break;
            }
            headers.push(header);
        }
        let Some(length) = find_line(rest, SIGNATURE) else {
            let cause = "the signed text has no signature: it is cut off";
            return Err(Error::new(document.name(), cause));
        };
        let (body, signature) = rest.split_at(length);
        let mut has_escapes = false;
        for line in line_starts(body, b"-").map(|at| &body[at..]) {
            if !line.starts_with(b"- ") {
                return Err(document.error_at(line, "expected the start of the signature"));
            }
            has_escapes = true;
        }
        let after = find_line(signature, END).map(|at| &signature[at + END.len()..]);
        if let Some(after @ [_, ..]) = after.map(<[u8]>::trim_ascii_start) {
            return Err(document.error_at(after, "there is text after the signature"));
        }
        Ok(Some(Self {
            document,
            headers,
            body,
            has_escapes,
        }))
    }

    /// Exactly what the signature covers: the text without escapes, without spaces at the ends of
    /// lines, and without its last line break.
    pub fn signed_bytes(&self) -> Vec<u8> {
        let lines = self.body.split_inclusive(|&byte| byte == b'\n');
        let unescaped = lines.map(|line| split_line(line.strip_prefix(b"- ").unwrap_or(line)).0);
        Vec::from_iter(unescaped).join(&b'\n')
    }

    /// The [signed bytes](Self::signed_bytes) as a document, whose lines are numbered as in the file.
    pub fn signed_document(&self) -> Result<Document> {
        let lines_before = self.document.line_of(self.body).unwrap_or(1) - 1;
        let text = [vec![b'\n'; lines_before], self.signed_bytes(), vec![b'\n']];
        Document::from_bytes(self.document.name(), text.concat())
    }

    /// All that follows the text, which is the armoured signature.
    pub fn signature(&self) -> &'a [u8] {
        let text = self.document.bytes();
        &text[self.body.as_ptr_range().end.addr() - text.as_ptr().addr()..]
    }
}

impl Document {
    /// Narrows a document in a cleartext signature to the text inside, and says whether there was
    /// one. The signature is not checked.
    pub fn strip_signature(&mut self) -> Result<bool> {
        // An unsigned index is large, and is not searched for a signed part further in.
        if !self.bytes().trim_ascii_start().starts_with(MESSAGE) {
            return Ok(false);
        }
        *self = match Cleartext::read(self)? {
            None => return Ok(false),
            Some(signed) if signed.has_escapes => signed.signed_document()?,
            Some(signed) => self.narrowed(signed.body),
        };
        Ok(true)
    }
}

/// The first line of `text`, without the spaces at its end, and the lines after it.
fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    let (line, rest) = text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1));
    let last = line.iter().rposition(|byte| !b" \t\r\n".contains(byte));
    (&line[..last.map_or(0, |last| last + 1)], rest)
}

/// The offset of each line of `text` that starts with `prefix`.
fn line_starts(text: &[u8], prefix: &[u8]) -> impl Iterator<Item = usize> {
    let after_break = memmem::find_iter(text, &[b"\n", prefix].concat()).into_owned();
    let first = text.starts_with(prefix).then_some(0);
    first.into_iter().chain(after_break.map(|at| at + 1))
}

/// The offset of the first line of `text` that is `wanted`.
fn find_line(text: &[u8], wanted: &[u8]) -> Option<usize> {
    line_starts(text, wanted).find(|&at| split_line(&text[at..]).0 == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIGNED: &str = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nA: 1 \n- -b: 2\n\
                          -----BEGIN PGP SIGNATURE-----\n\nxyz\n-----END PGP SIGNATURE-----\n";

    fn document(text: &str) -> Document {
        Document::from_bytes("f", text).unwrap()
    }

    #[test]
    fn the_signed_text_is_the_same_however_the_file_was_saved() {
        for text in [
            SIGNED,
            SIGNED.trim_end(),
            &SIGNED.replace('\n', "\r\n"),
            &SIGNED.replace('\n', " \n"),
            &format!("\u{feff}\n{SIGNED}\n"),
        ] {
            let document = document(text);
            let signed = Cleartext::read(&document).unwrap().unwrap();
            assert_eq!(signed.headers, [b"Hash: SHA256"]);
            assert_eq!(signed.signed_bytes(), b"A: 1\n-b: 2");
            assert!(signed.signature().starts_with(SIGNATURE));
        }
        assert!(Cleartext::read(&document("A: 1\n")).unwrap().is_none());
    }

    #[test]
    fn only_signed_text_is_read_and_lines_keep_their_numbers() {
        for (text, name) in [(SIGNED, "-b"), (&SIGNED.replace("- -b", "B"), "B")] {
            let mut document = document(text);
            assert_eq!(document.strip_signature(), Ok(true));
            let field = document.only_stanza("it").unwrap().field(name).unwrap();
            assert_eq!(field.unwrap().error("").line, Some(5));
        }
    }

    #[test]
    fn whatever_the_signature_does_not_cover_is_refused() {
        for (text, line, cause) in [
            (format!("B: 2\n\n{SIGNED}"), Some(1), "before"),
            (format!("{SIGNED}\nB: 2\n"), Some(11), "after"),
            (SIGNED.repeat(2), Some(10), "after"),
            (
                SIGNED.replace("- -b", "-b"),
                Some(5),
                "start of the signature",
            ),
            (SIGNED[..60].into(), None, "cut off"),
        ] {
            let error = Cleartext::read(&document(&text)).err().unwrap();
            assert_eq!(error.line, line, "{error}");
            assert!(error.cause.contains(cause), "{error}");
        }
    }
}
