//! `sources.list` in both its styles, and the names under which apt keeps each source's lists.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::Origin;
use super::files::index_file;
use crate::{Document, Field, Result};

/// One enabled source of binary packages: one URI and one suite.
#[derive(Debug, PartialEq)]
pub(super) struct Source {
    uri: String,
    suite: String,
    components: Vec<String>,
    architectures: Vec<String>,
}

/// Reads a `.sources` or a one-line file. `architectures` are the system's, the native one first.
pub(super) fn read(document: &Document, architectures: &[String]) -> Result<Vec<Source>> {
    match document.name().ends_with(".sources") {
        true => read_stanzas(document, architectures),
        false => read_lines(document, architectures),
    }
}

fn read_lines(document: &Document, architectures: &[String]) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for line in document.bytes().split(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        let words = words(&text);
        let (options, rest) = match &words[..] {
            [] | ["deb-src", ..] => continue,
            ["deb", options, rest @ ..] if options.starts_with('[') => (*options, rest),
            ["deb", rest @ ..] => ("", rest),
            _ => return Err(document.error_at(line, "expected 'deb' or 'deb-src'")),
        };
        let [uri, suite, components @ ..] = rest else {
            return Err(document.error_at(line, "expected 'deb URI SUITE COMPONENT...'"));
        };
        let option = |name| {
            let mut options = options.trim_matches(['[', ']']).split_whitespace();
            Some(
                options
                    .find_map(|option| option.strip_prefix(name))?
                    .trim_matches('"')
                    .split(',')
                    .collect(),
            )
        };
        let changes = ["arch=", "arch+=", "arch-="].map(option);
        let [uri, suite] = [uri, suite].map(|word| percent_decode_str(word).decode_utf8_lossy());
        let source = Source::new(&uri, &suite, components, architectures, changes);
        sources.push(source.map_err(|cause| document.error_at(line, cause))?);
    }
    Ok(sources)
}

/// The words before a comment. Brackets and quotation marks hold a word together.
fn words(line: &str) -> Vec<&str> {
    let mut closer = None;
    let separates = |c: char| {
        let inside = closer.is_some();
        closer = match (closer, c) {
            (None, '[') => Some(']'),
            (None, '"') => Some('"'),
            _ => closer.filter(|&closer| closer != c),
        };
        !inside && c.is_whitespace()
    };
    let line = line.split('#').next().unwrap_or_default();
    (line.split(separates).filter(|word| !word.is_empty()))
        .map(|word| word.trim_matches('"'))
        .collect()
}

fn read_stanzas(document: &Document, architectures: &[String]) -> Result<Vec<Source>> {
    fn words(field: Option<Field<'_>>) -> Result<Option<Vec<&str>>> {
        let lines = field.map(Field::text).transpose()?;
        Ok(lines.map(|lines| {
            lines
                .split([',', ' ', '\t', '\r', '\n'])
                .filter(|word| !word.is_empty())
                .collect()
        }))
    }
    let mut sources = Vec::new();
    for stanza in document.stanzas() {
        #[rustfmt::skip]
        let [enabled, components, only, add, remove] = stanza.pick([
            "Enabled", "Components", "Architectures", "Architectures-Add", "Architectures-Remove",
        ])?;
        let off = ["no", "false", "off", "0", "disable", "without"];
        if enabled.is_some_and(|field| off.iter().any(|word| field.says(word))) {
            continue;
        }
        let types = || stanza.require("Types").map(str::split_whitespace);
        if types()?.any(|kind| !matches!(kind, "deb" | "deb-src")) {
            return Err(stanza.error("Types: expected 'deb' or 'deb-src'"));
        }
        if !types()?.any(|kind| kind == "deb") {
            continue;
        }
        let components = words(components)?.unwrap_or_default();
        let changes = [words(only)?, words(add)?, words(remove)?];
        for uri in stanza.require("URIs")?.split_whitespace() {
            for suite in stanza.require("Suites")?.split_whitespace() {
                let source = Source::new(uri, suite, &components, architectures, changes.clone());
                sources.push(source.map_err(|cause| stanza.error(cause))?);
            }
        }
    }
    Ok(sources)
}

impl Source {
    fn new(
        uri: &str,
        suite: &str,
        components: &[&str],
        system: &[String],
        [only, add, remove]: [Option<Vec<&str>>; 3],
    ) -> Result<Self, &'static str> {
        match (suite.ends_with('/'), components.is_empty()) {
            (true, false) => return Err("a suite that ends in '/' takes no component"),
            (false, true) => return Err("a suite needs a component, unless it ends in '/'"),
            _ if !uri.contains(':') => return Err("the URI has no scheme"),
            _ => {}
        }
        let mut architectures = only.unwrap_or_else(|| system.iter().map(String::as_str).collect());
        architectures.extend(add.into_iter().flatten().chain(["all"]));
        architectures.retain(|arch| !remove.iter().flatten().any(|removed| removed == arch));
        let expand = |text: &str| text.replace("$(ARCH)", &system[0]);
        Ok(Self {
            uri: expand(uri.trim_end_matches('/')),
            suite: expand(suite),
            components: components.iter().map(|&word| word.into()).collect(),
            architectures: architectures.into_iter().map(String::from).collect(),
        })
    }

    /// The host with its port, and the path. Neither holds credentials.
    fn host_and_path(&self) -> (&str, &str) {
        let rest = self.uri.split_once(':').map_or("", |(_, rest)| rest);
        let rest = rest.strip_prefix("//").unwrap_or(rest);
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (authority.rsplit('@').next().unwrap_or_default(), path)
    }

    /// The source for a message.
    pub(super) fn describe(&self) -> String {
        let (host, path) = self.host_and_path();
        format!("{host}{path} {}", self.suite)
    }

    /// The name under which apt keeps `file`, given relative to the suite's folder.
    fn list_name(&self, file: &str) -> String {
        let (host, path) = self.host_and_path();
        let host = host.replace(['[', ']'], "");
        let suite = quote(&self.suite, "+~");
        let address = match self.suite.as_str() {
            "/" => format!("{host}{path}/{file}"),
            _ if self.components.is_empty() => format!("{host}{path}/{suite}{file}"),
            _ => format!("{host}{path}/dists/{suite}/{file}"),
        };
        quote(&address, "\\|{}[]<>\"^~_=!@#$&*").replace('/', "_")
    }

    /// Those of the source's lists that are in `folder`.
    pub(super) fn lists(&self, folder: &Path) -> Result<Vec<(PathBuf, Origin)>> {
        let locate = |file: &str| folder.join(self.list_name(file));
        let (host, path) = self.host_and_path();
        let scheme = self.uri.split(':').next().unwrap_or_default();
        let site = match host.strip_prefix('[') {
            Some(bracketed) => bracketed.split(']').next(),
            None => host.split(':').next(),
        };
        let release = Origin {
            site: site.map(String::from),
            // A query, or the rest of a password that has a slash, may be a secret.
            repository: (!path.contains(['?', '@'])).then(|| format!("{scheme}://{host}{path}")),
            ..Origin::find(locate)?.unwrap_or_default()
        };
        let list = |file: &str, component: &str, arch: Option<&String>| {
            let origin = Origin {
                component: Some(component.into()),
                arch: arch.cloned(),
                ..release.clone()
            };
            Some((index_file(&locate(file))?, origin))
        };
        if self.components.is_empty() {
            return Ok(Vec::from_iter(list("Packages", "", None)));
        }
        let lists = self.components.iter().flat_map(|component| {
            self.architectures.iter().filter_map(move |arch| {
                list(
                    &format!("{component}/binary-{arch}/Packages"),
                    component,
                    Some(arch),
                )
            })
        });
        Ok(lists.collect())
    }
}

/// Percent-encodes as apt does: `special`, the per cent sign, spaces and all that is not ASCII.
fn quote(text: &str, special: &str) -> String {
    text.bytes().fold(String::new(), |mut quoted, byte| {
        match byte.is_ascii_graphic() && byte != b'%' && !special.as_bytes().contains(&byte) {
            true => quoted.push(byte.into()),
            false => drop(write!(quoted, "%{byte:02x}")),
        }
        quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(name: &str, text: &str) -> Result<Vec<Source>> {
        read(
            &Document::from_bytes(name, text)?,
            &["amd64".into(), "i386".into()],
        )
    }

    #[test]
    fn both_styles_give_the_same_sources() {
        let lines = "# deb http://example.com/old stable main\r\n\
                     deb [ arch+=arm64 arch-=i386 ] http://example.com/debian/ stable main contrib # x\r\n\
                     deb-src http://example.com/debian stable main\r\n\
                     deb https://example.com/cuda/$(ARCH) /";
        let stanzas = "Types: deb\nEnabled: no\nURIs: http://example.com/old\nSuites: stable\n\n\
                       Types: deb-src deb\nURIs: http://example.com/debian\nSuites: stable\n\
                       Components: main\n contrib\nArchitectures: amd64,arm64\n\n\
                       types: deb\nuris: https://example.com/cuda/amd64/\nsuites: /\n";
        let found = sources("a.list", lines).unwrap();
        assert_eq!(found.len(), 2);
        assert_eq!(found, sources("a.sources", stanzas).unwrap());
    }

    #[test]
    fn faults_name_their_line() {
        for line in [
            "dep http://example.com a b",
            "deb http://example.com a",
            "deb example.com a b",
        ] {
            assert_eq!(
                sources("a.list", &format!("\n{line}")).unwrap_err().line,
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
            ("http://[::1]:81/x y main", "::1:81_x_dists_y_InRelease"),
        ] {
            let source = &sources("a.list", &format!("deb {line}")).unwrap()[0];
            assert_eq!(source.list_name("InRelease"), name);
        }
    }
}
