//! Versions, ordered exactly as dpkg orders them.

use std::cmp::Ordering;
use std::fmt;

use crate::error::excerpt;

/// `[epoch:]upstream[-revision]`. Equality follows the order, so `1.0` equals `0:1.00-0`.
///
/// ```
/// # use gpusolve_archive::Version;
/// assert!(Version::parse("10.1.0~pre1-1")? < Version::parse("10.1.0-1")?);
/// # Ok::<(), gpusolve_archive::VersionError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Version<'a> {
    text: &'a str,
    epoch: u32,
    upstream_start: u16,
    upstream_end: u16,
}

/// Text that dpkg would not take for a version.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("bad version {text}: {cause}")]
pub struct VersionError {
    text: String,
    cause: &'static str,
}

impl<'a> Version<'a> {
    /// Reads a version. As in dpkg's own database, it need not start with a digit.
    pub fn parse(text: &'a str) -> Result<Self, VersionError> {
        let fail = |cause| {
            let text = excerpt(text.as_bytes());
            Err(VersionError { text, cause })
        };
        let Ok(length) = u16::try_from(text.len()) else {
            return fail("it is too long");
        };
        const PLAIN: [bool; 256] = alphanumeric_or(b".+~_");
        let (mut colon, mut hyphen) = (None, None);
        for (at, byte) in (0..length).zip(text.bytes()) {
            match byte {
                _ if PLAIN[usize::from(byte)] => {}
                b':' => colon = colon.or(Some(at)),
                b'-' => hyphen = Some(at),
                _ => return fail("only letters, digits and . + ~ - : are allowed"),
            }
        }
        let epoch = match colon.map(|colon| text[..colon.into()].parse::<i32>()) {
            None => 0,
            Some(Ok(epoch)) if text.as_bytes()[0].is_ascii_digit() => epoch.unsigned_abs(),
            Some(_) => return fail("the epoch before the colon is not a number"),
        };
        let upstream_start = colon.map_or(0, |colon| colon + 1);
        let upstream_end = hyphen.unwrap_or(length);
        if upstream_start == upstream_end {
            return fail("the upstream version is empty");
        }
        if text.ends_with('-') {
            return fail("the revision after the hyphen is empty");
        }
        Ok(Self {
            text,
            epoch,
            upstream_start,
            upstream_end,
        })
    }

    /// The version as it was written.
    pub fn as_str(self) -> &'a str {
        self.text
    }

    /// The part between the epoch and the revision.
    pub fn upstream(self) -> &'a str {
        &self.text[self.upstream_start.into()..self.upstream_end.into()]
    }

    /// The part after the last hyphen; empty if there is none.
    pub fn revision(self) -> &'a str {
        let start = usize::from(self.upstream_end) + 1;
        self.text.get(start..).unwrap_or_default()
    }
}

/// By byte: whether it is an ASCII letter or digit, or one of `others`.
pub(crate) const fn alphanumeric_or(others: &[u8]) -> [bool; 256] {
    let (mut table, mut at) = ([false; 256], 0);
    while at < table.len() {
        table[at] |= (at as u8).is_ascii_alphanumeric();
        if at < others.len() {
            table[others[at] as usize] = true;
        }
        at += 1;
    }
    table
}

/// Compares alternating runs of other characters and of digits.
fn compare_part(mut a: &[u8], mut b: &[u8]) -> Ordering {
    /// A tilde sorts before the end of a run, and letters before all other characters.
    fn weight(rest: &[u8]) -> i32 {
        match rest.first() {
            None | Some(b'0'..=b'9') => 0,
            Some(b'~') => -1,
            Some(&letter) if letter.is_ascii_alphabetic() => letter.into(),
            Some(&other) => i32::from(other) + 256,
        }
    }
    /// Takes a run of digits, which may be empty or longer than any integer.
    fn number<'a>(rest: &mut &'a [u8]) -> (usize, &'a [u8]) {
        let zeros = rest.iter().take_while(|&&byte| byte == b'0').count();
        let length = rest[zeros..]
            .iter()
            .take_while(|b| b.is_ascii_digit())
            .count();
        let digits;
        (digits, *rest) = rest[zeros..].split_at(length);
        (length, digits)
    }
    // What both start with decides nothing, up to the number in which they may differ.
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let start = a[..same]
        .iter()
        .rposition(|byte| !byte.is_ascii_digit())
        .map_or(0, |at| at + 1);
    (a, b) = (&a[start..], &b[start..]);
    while !a.is_empty() || !b.is_empty() {
        let order = match (weight(a), weight(b)) {
            (0, 0) => {
                let ((a_length, a), (b_length, b)) = (number(&mut a), number(&mut b));
                a_length.cmp(&b_length).then_with(|| a.iter().cmp(b))
            }
            (left, right) if left == right => {
                (a, b) = (&a[1..], &b[1..]);
                continue;
            }
            (left, right) => left.cmp(&right),
        };
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

impl Ord for Version<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.text == other.text {
            return Ordering::Equal;
        }
        (self.epoch.cmp(&other.epoch))
            .then_with(|| compare_part(self.upstream().as_bytes(), other.upstream().as_bytes()))
            .then_with(|| compare_part(self.revision().as_bytes(), other.revision().as_bytes()))
    }
}

impl PartialOrd for Version<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version<'_> {}

impl fmt::Display for Version<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.text)
    }
}

impl fmt::Debug for Version<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_orders() {
        let ascending = [
            &["1.0~~"][..],
            &["1.0~rc", "1.0~rc0"],
            &["1.0", "0:1.00-0"],
            &["1.0-1~22.04"],
            &["1.0-1"],
            &["1.0-1+cuda12.9"],
            &["1.0-1+cuda12.10"],
            &["1.0a"],
            &["1.0+"],
            &["99999999999999999999998"],
            &["99999999999999999999999"],
            &["1:0.1"],
        ];
        let ranked = || {
            (0..)
                .zip(ascending)
                .flat_map(|(n, same)| same.iter().map(move |v| (n, v)))
        };
        for ((i, a), (j, b)) in ranked().flat_map(|a| ranked().map(move |b| (a, b))) {
            let order = Version::parse(a).unwrap().cmp(&Version::parse(b).unwrap());
            assert_eq!(order, i32::cmp(&i, &j), "{a} against {b}");
        }
    }

    #[test]
    fn what_dpkg_refuses_is_refused() {
        for text in [
            "",
            "1 2",
            "a:1",
            ":1",
            "-1:1",
            "1-2:3",
            "1:",
            "1-",
            "-1",
            "1;2",
            "9999999999:1",
        ] {
            assert!(Version::parse(text).is_err(), "{text}");
        }
    }
}
