//! `sources.list` in both its styles.

use super::line::{SourceLine, without_comment};
use super::source::Source;
use crate::apt::SourceOptions;
use crate::apt::records::{Record, records};
use crate::apt::words::{next_word, unquote};
use crate::field::truth;
use crate::{Document, Result};

/// The fields of a `.sources` file that are options, with their names in the one-line style.
#[rustfmt::skip]
const OPTIONS: [(&str, &str); 13] = [
    ("Architectures", "arch"), ("Architectures-Add", "arch+"), ("Architectures-Remove", "arch-"),
    ("Targets", "target"), ("Targets-Add", "target+"), ("Targets-Remove", "target-"),
    ("Include", "include"), ("Exclude", "exclude"), ("Snapshot", "snapshot"),
    ("Trusted", "trusted"), ("Signed-By", "signed-by"),
    ("Check-Date", "check-date"), ("Check-Valid-Until", "check-valid-until"),
];

/// Reads a `.sources` or a one-line file, for a system whose architecture is `native`.
pub(super) fn read(
    document: &Document,
    native: &str,
    notices: &mut Vec<String>,
) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    if document.name().ends_with(".sources") {
        for record in records(document, notices)? {
            sources.extend(read_record(&record, native)?);
        }
        return Ok(sources);
    }
    for line in document.bytes().split(|&byte| byte == b'\n') {
        let source = read_line(&String::from_utf8_lossy(line), native);
        sources.extend(source.map_err(|cause| document.error_at(line, cause))?);
    }
    Ok(sources)
}

fn read_line(line: &str, native: &str) -> Result<Option<Source>, &'static str> {
    match next_word(&mut without_comment(line))? {
        None | Some("deb-src") => return Ok(None),
        Some("deb") => {}
        Some(_) => return Err("expected 'deb' or 'deb-src'"),
    }
    let line: SourceLine = line.parse()?;
    // apt decodes the escapes of a URI in this style, and not in a `.sources` file.
    let uri = unquote(&line.uri);
    Source::new(SourceLine { uri, ..line }, native).map(Some)
}

fn read_record(record: &Record, native: &str) -> Result<Vec<Source>> {
    let words = |name| -> Vec<String> {
        let words = record
            .get(name)
            .unwrap_or_default()
            .split_ascii_whitespace();
        words.map(String::from).collect()
    };
    let required = |name| match words(name) {
        words if words.is_empty() => {
            Err(record.error(format_args!("this stanza has no {name} field")))
        }
        words => Ok(words),
    };
    if record.get("Enabled").and_then(truth) == Some(false) {
        return Ok(Vec::new());
    }
    let types = required("Types")?;
    if types.iter().any(|kind| kind != "deb" && kind != "deb-src") {
        return Err(record.error_in("Types", "expected 'deb' or 'deb-src'"));
    }
    if !types.iter().any(|kind| kind == "deb") {
        return Ok(Vec::new());
    }
    let option = |(field, name)| Some((name, record.get(field)?.into()));
    let options = SourceOptions::from_iter(OPTIONS.into_iter().filter_map(option));
    let mut sources = Vec::new();
    for uri in &required("URIs")? {
        for suite in &required("Suites")? {
            let line = SourceLine {
                options: options.clone(),
                uri: uri.clone(),
                suite: suite.clone(),
                components: words("Components"),
            };
            sources.push(Source::new(line, native).map_err(|cause| record.error(cause))?);
        }
    }
    Ok(sources)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(name: &str, text: &str) -> Result<Vec<Source>> {
        read(&Document::from_bytes(name, text)?, "amd64", &mut Vec::new())
    }

    #[test]
    fn both_styles_give_the_same_sources() {
        let lines = "# deb http://example.com/old stable main\r\n\
                     deb [ arch+=arm64 arch-=i386 ] http://example.com/debian/ stable main contrib # x\r\n\
                     deb-src http://example.com/debian stable main\r\n\
                     deb https://example.com/cuda/$(ARCH) /";
        let stanzas = "Types: deb\nEnabled: no\nURIs: http://example.com/old\nSuites: stable\n\n\
                       Types: deb-src deb\nURIs: http://example.com/debian\nSuites: stable\n\
                       Components: main\n# a comment\n contrib\nArchitectures: amd64,arm64\n\n\
                       types: deb\nuris: https://example.com/cuda/amd64/\nsuites: /\n";
        let found = sources("a.list", lines).unwrap();
        assert_eq!(found.len(), 2);
        let meaning = |sources: Vec<Source>| {
            let system = ["amd64".into(), "i386".into()];
            Vec::from_iter(sources.iter().map(|source| {
                (
                    source.list_name(""),
                    source.components.clone(),
                    source.architectures(&system),
                )
            }))
        };
        assert_eq!(
            meaning(found),
            meaning(sources("a.sources", stanzas).unwrap())
        );
    }

    #[test]
    fn faults_name_their_line() {
        for line in [
            "dep http://example.com a b",
            "deb http://example.com a",
            "deb example.com a b",
        ] {
            assert_eq!(
                sources("a.list", &format!("\n{line}")).err().unwrap().line,
                Some(2)
            );
        }
    }

    #[test]
    fn lists_have_the_names_that_apt_gives_them() {
        for (line, name) in [
            (
                "http://user:secret@example.com:8080/debian stable/updates main",
                "example.com:8080_debian_dists_stable_updates_InRelease",
            ),
            (
                "https://example.com/cuda/x86_64/ /",
                "example.com_cuda_x86%5f64_InRelease",
            ),
            ("file:/srv/my_repo ./", "_srv_my%5frepo_._InRelease"),
            (
                "file:///srv/a~b+c%20d sub~1+2/",
                "_srv_a%7eb+c%20d_sub%257e1%252b2_InRelease",
            ),
            (
                "mirror+file:/etc/apt/mirrors/main.list a~b+c main",
                "_etc_apt_mirrors_main.list_dists_a%257eb%252bc_InRelease",
            ),
            (
                "cdrom:[Debian GNU/Linux 12 _Bookworm_ #1 11:28]/ bookworm main # a comment",
                "Debian%20GNU_Linux%2012%20%5fBookworm%5f%20%231%2011:28_dists_bookworm_InRelease",
            ),
            ("http://[::1]:81/x y main", "::1:81_x_dists_y_InRelease"),
        ] {
            let source = &sources("a.list", &format!("deb {line}")).unwrap()[0];
            assert_eq!(source.list_name("InRelease"), name);
        }
    }
}
