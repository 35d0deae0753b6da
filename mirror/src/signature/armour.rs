//! OpenPGP's armour (RFC 9580, section 6): keys and signatures written as text.

use base64::prelude::{BASE64_STANDARD, Engine};
use gpusolve_archive::{Cleartext, Document, Error, Result};

/// The names that the `Hash` header of a cleartext signature may have.
#[rustfmt::skip]
const DIGESTS: [&str; 9] = [
    "MD5", "SHA1", "RIPEMD160", "SHA224", "SHA256", "SHA384", "SHA512", "SHA3-256", "SHA3-512",
];

/// The OpenPGP packets of a keyring, which may be binary or armoured.
pub fn key_packets(keyring: &Document) -> Result<Vec<u8>> {
    packets(keyring, keyring.bytes(), "PUBLIC KEY BLOCK")
}

/// The OpenPGP packets of a detached signature, which may be binary or armoured.
pub(super) fn detached_packets(signature: &Document) -> Result<Vec<u8>> {
    packets(signature, signature.bytes(), "SIGNATURE")
}

/// The OpenPGP packets of the signature in `document`. The signature does not cover the headers, so
/// one that could pass for signed text is refused.
pub(super) fn inline_packets(document: &Document, signed: &Cleartext) -> Result<Vec<u8>> {
    for header in &signed.headers {
        let names = str::from_utf8(header).ok();
        let names = names.and_then(|header| header.strip_prefix("Hash: "));
        if !names.is_some_and(|it| it.split(',').all(|name| DIGESTS.contains(&name.trim()))) {
            return Err(document.error_at(header, "expected 'Hash: SHA256' or a blank line"));
        }
    }
    packets(document, signed.signature(), "SIGNATURE")
}

/// The packets in `text`, which is a part of `document`. `label` is what follows `BEGIN PGP`.
fn packets(document: &Document, text: &[u8], label: &str) -> Result<Vec<u8>> {
    // The first byte of every binary packet has its top bit set.
    if let [0x80..=0xff, ..] = text {
        return Ok(text.into());
    }
    let begin = format!("-----BEGIN PGP {label}-----");
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut packets = Vec::new();
    while let Some(line) = lines.find(|line| *line == begin.as_bytes()) {
        packets.extend(block(document, line, &mut lines)?);
    }
    match packets.is_empty() {
        true => Err(Error::new(
            document.name(),
            format_args!("expected binary OpenPGP data, or a line '{begin}'"),
        )),
        false => Ok(packets),
    }
}

/// Decodes the block that the line `begin` has opened.
fn block<'a>(
    document: &Document,
    begin: &[u8],
    lines: &mut impl Iterator<Item = &'a [u8]>,
) -> Result<Vec<u8>> {
    let end = [b"-----END", &begin[b"-----BEGIN".len()..]].concat();
    let (mut digits, mut checksum) = (Vec::new(), None);
    loop {
        match lines.next() {
            Some(line) if line == end => break,
            Some(header) if digits.is_empty() && header.contains(&b':') => {}
            Some([b'=', sum @ ..]) if sum.len() == 4 => checksum = Some(sum),
            Some(line) => digits.extend(line),
            None => return Err(document.error_at(begin, "this block has no END line")),
        }
    }
    // gpgv and sqv are satisfied by one good signature among several, so only the armour's checksum
    // shows that another one is damaged.
    let intact = |packets: &Vec<u8>| {
        let sum = crc::Crc::<u32>::new(&crc::CRC_24_OPENPGP).checksum(packets);
        checksum.is_none_or(|it| it == BASE64_STANDARD.encode(&sum.to_be_bytes()[1..]).as_bytes())
    };
    let packets = BASE64_STANDARD.decode(digits).ok().filter(intact);
    packets.ok_or_else(|| document.error_at(begin, "this block is damaged"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIGNED: &str = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nA: 1\n\
                          -----BEGIN PGP SIGNATURE-----\nComment: x\n\nMTIzNDU2Nzg5\n=Ic8C\n\
                          -----END PGP SIGNATURE-----\n";

    fn read(text: &str) -> Result<Vec<u8>> {
        let document = Document::from_bytes("f", text)?;
        inline_packets(&document, &Cleartext::read(&document)?.unwrap())
    }

    #[test]
    fn a_signature_is_the_same_however_the_file_was_saved() {
        for text in [SIGNED, SIGNED.trim_end(), &SIGNED.replace('\n', " \r\n")] {
            assert_eq!(read(text).unwrap(), b"123456789");
        }
    }

    #[test]
    fn damage_and_text_in_a_header_are_refused() {
        for (text, line, cause) in [
            (SIGNED.replace("256\n", "256\nB: 2\n"), 3, "Hash"),
            (SIGNED.replace("MTIz", "MTIy"), 5, "damaged"),
            (SIGNED.replace("-----END", ""), 5, "no END"),
        ] {
            let error = read(&text).unwrap_err();
            assert_eq!(error.line, Some(line), "{error}");
            assert!(error.cause.contains(cause), "{error}");
        }
    }
}
