//! What a release vouches for: the indexes of a suite, and the time within which it may be believed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gpusolve_archive::apt::{Origin, ReleaseFile};
use gpusolve_archive::manifest::Entry;
use gpusolve_archive::{Field, Result};
use jiff::{SignedDuration, Timestamp};

use crate::digest;
use crate::layout::without_dots;

/// How far two clocks may be apart, as in apt.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(10);

/// The content of a [`ReleaseFile`], read in full.
#[derive(Debug)]
pub struct Release {
    /// What pins match against.
    pub origin: Origin,
    /// The files that it lists, by their path from its own folder.
    pub files: BTreeMap<PathBuf, Entry>,
    date: Option<Timestamp>,
    valid_until: Option<Timestamp>,
    by_hash: bool,
    /// Whether the packages for `all` are in each architecture's index too.
    pub(crate) all_is_merged: bool,
}

impl Release {
    /// Reads all of a release. A line that cannot be understood is an error.
    pub fn read(file: &ReleaseFile) -> Result<Self> {
        let [made, valid_until, by_hash, merged] = file.stanza()?.pick([
            "Date",
            "Valid-Until",
            "Acquire-By-Hash",
            "No-Support-for-Architecture-all",
        ])?;
        let by_path = |entry: Entry| {
            let path = without_dots(&entry.path);
            (
                path.clone(),
                Entry {
                    path: path.into(),
                    ..entry
                },
            )
        };
        Ok(Self {
            origin: file.origin()?,
            files: file.files()?.into_iter().map(by_path).collect(),
            // apt goes on without a Date that it cannot read.
            date: made.and_then(|field| date(field).ok()),
            valid_until: valid_until.map(date).transpose()?,
            by_hash: by_hash.is_some_and(|field| field.says("yes")),
            all_is_merged: merged.is_some_and(|field| field.says("Packages")),
        })
    }

    /// When it expired, if its `Valid-Until` has passed.
    pub fn expired(&self) -> Option<String> {
        self.valid_until
            .filter(|&end| end < Timestamp::now())
            .map(format_time)
    }

    /// Its `Date`, if that is in the future, which shows that this machine's clock or the
    /// repository's is wrong.
    pub fn premature(&self) -> Option<String> {
        self.date
            .filter(|&date| date > Timestamp::now() + CLOCK_SKEW)
            .map(format_time)
    }

    /// The path of a file's copy that is named by its digest, if the repository keeps such.
    pub(crate) fn by_hash(&self, file: &Entry) -> Option<PathBuf> {
        let (algorithm, digits) =
            digest::name_and_digits(file.checksum.as_ref().filter(|_| self.by_hash)?);
        Some(
            file.path
                .with_file_name("by-hash")
                .join(algorithm)
                .join(digits),
        )
    }
}

fn format_time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

fn date(field: Field) -> Result<Timestamp> {
    // Debian writes the zone as UTC, which RFC 2822 does not have, and `date` pads hours with a space.
    let mut words: Vec<_> = field.text()?.split_whitespace().map(String::from).collect();
    for word in &mut words {
        match word.as_bytes() {
            b"UTC" | b"Z" => *word = "+0000".into(),
            [_, b':', ..] => word.insert(0, '0'),
            _ => {}
        }
    }
    let parser = jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true);
    (parser.parse_timestamp(words.join(" ")))
        .map_err(|_| field.error("expected a date such as 'Sat, 02 Jan 2027 10:00:00 UTC'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Release> {
        let document = gpusolve_archive::Document::from_bytes("Release", text)?;
        Release::read(&ReleaseFile::new(document))
    }

    #[test]
    fn each_file_gets_its_best_digest() {
        let (short, long) = ("AB".repeat(32), "cd".repeat(64));
        let release = read(&format!(
            "acquire-by-hash: yes\r\nMD5Sum:\r\n 00 1 a/P\r\n 00 3 weak\r\n\
             SHA512:\r\n {long} 1 a/P\r\n {long} 2 ./b\r\nSHA256:\r\n {short}   1 a/P"
        ))
        .unwrap();
        let by_hash = Vec::from_iter(release.files.values().map(|file| release.by_hash(file)));
        let expected = [
            Some(format!("a/by-hash/SHA256/{}", short.to_lowercase()).into()),
            Some(format!("by-hash/SHA512/{long}").into()),
            None,
        ];
        assert_eq!(by_hash, expected);
    }

    #[test]
    fn dates_are_read_as_repositories_write_them() {
        for date in [
            "Sat, 04 Jan 2020 09:00:00 UTC",
            "Sat,  4 Jan 2020  9:00:00 GMT",
            "04 Jan 2020 10:00:00 +0100",
        ] {
            let expired = read(&format!("Valid-Until: {date}\n")).unwrap().expired();
            assert_eq!(expired.as_deref(), Some("2020-01-04 09:00 UTC"));
        }
        let distant = read("Valid-Until: Fri, 01 Jan 9999 00:00:00 UTC\n");
        assert_eq!(distant.unwrap().expired(), None);
    }

    #[test]
    fn faults_name_their_line() {
        for (rest, line, cause) in [
            ("Valid-Until: soon\n", 3, "a date"),
            (" 00 1\n", 3, "DIGEST SIZE NAME"),
            (" 00 1 ../a\n", 3, "out of the pool"),
            (" 00 2 a\n", 3, "listed before"),
            ("SHA256:\n 00 1 a\n", 4, "SHA-256"),
            ("\nSuite: b\n", 4, "second"),
        ] {
            let error = read(&format!("MD5Sum:\n 00 1 a\n{rest}")).unwrap_err();
            assert_eq!(error.line, Some(line), "{error}");
            assert!(error.cause.contains(cause), "{error}");
        }
    }
}
