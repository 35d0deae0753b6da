//! A list of installed packages as a terminal shows it, turned into the form of dpkg's status.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::row::{self, Row};
use super::{Installed, Inventory};
use crate::{Document, Error, Index, Result};

/// The most lines in a list. A large desktop has 5,000 packages, and all of Debian 70,000.
const MAX_LINES: usize = 500_000;

/// The colours that `grep` and `apt` print.
static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;]*[mK]"));

/// Lines around the rows, in any language: the header of `dpkg -l`, apt's progress and its warning
/// about scripts, a shell's prompt with the command, a comment, and a fence of Markdown.
static NO_ROW: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(\||\+\+\+-|[^=]+=[^/=]+/[^/]+/|[^/\s\d.(\[]+( [^/\s\d]+){0,3}\s?(\.\.\.|…)|WARNING: |N: |(\(\S+\) )?(\S+@.*)?[$#%]( |$)|#|```)",
    )
});

fn regex(text: &str) -> Regex {
    Regex::new(text).expect("the expression is well formed")
}

pub(super) fn read(document: &Document) -> Result<Installed> {
    let text = String::from_utf8_lossy(document.bytes());
    let text = match text.contains('\x1b') {
        true => COLOUR.replace_all(&text, "").into_owned().into(),
        false => text,
    };
    let (mut rows, mut narrow) = (BTreeMap::<_, Row>::new(), None::<[usize; 2]>);
    for (number, line) in (1..).zip(text.lines()) {
        let fault = |cause: &str| Error {
            line: Some(number),
            ..Error::new(document.name(), cause)
        };
        if number > MAX_LINES {
            return Err(fault(&format!("a list may have at most {MAX_LINES} lines")));
        }
        let words: Vec<_> = line.split_whitespace().take(3).collect();
        if let (Some([names, versions]), [_, name, version]) = (narrow, &words[..])
            && (name.len() == names || version.len() == versions)
        {
            return Err(fault(
                "dpkg has cut its columns to fit a terminal; run 'dpkg -l >FILE' instead",
            ));
        }
        narrow = narrow.or(narrow_columns(line));
        let row = match row::read(line) {
            Ok(Some(row)) => row,
            Err(cause) if !words.is_empty() && !NO_ROW.is_match(line.trim_start()) => {
                return Err(fault(&cause));
            }
            _ => continue,
        };
        // The output of two commands may overlap.
        let (name, version) = (row.name, row.version);
        if rows.entry((name, row.arch)).or_insert(row).version != version {
            return Err(fault(&format!(
                "{name} is listed before at another version; give each system a file of its own"
            )));
        }
    }
    convert(document.name(), &rows.into_values().collect::<Vec<_>>())
}

/// The widths of the name and version columns, if `line` is the rule under the header of a `dpkg
/// -l` that was fitted to a terminal. dpkg up to 1.19 then cuts longer values short. Such a rule is
/// known by its proportions: with `n` columns to spare, versions and architectures get `12 + n`
/// each, and names get `14 + 2n`.
fn narrow_columns(line: &str) -> Option<[usize; 2]> {
    let widths: Vec<_> = line
        .trim()
        .strip_prefix("+++-")?
        .split('-')
        .map(str::len)
        .collect();
    match widths[..] {
        [names @ (14..), versions @ (12..), arches, _]
            if versions == arches && (names - 14) / 2 == versions - 12 =>
        {
            Some([names, versions])
        }
        _ => None,
    }
}

/// Writes `rows`, which are sorted by name, as dpkg's status and apt's automatic marks.
fn convert(name: &str, rows: &[Row]) -> Result<Installed> {
    let native = native(rows);
    let (mut status, mut marks) = (String::new(), String::new());
    for same_name in rows.chunk_by(|a, b| a.name == b.name) {
        let is_native = |row: &Row| {
            row.arch
                .is_none_or(|arch| arch == "all" || Some(arch) == native)
        };
        let (own, foreign): (Vec<_>, Vec<_>) = same_name.iter().partition(|row| is_native(row));
        if let Some(other) = own.iter().find(|row| row.version != own[0].version) {
            return Err(Error::new(
                name,
                format_args!("{} is listed at two versions", other.name),
            ));
        }
        let multi_arch = if own.len().min(1) + foreign.len() > 1 {
            "same"
        } else {
            "no"
        };
        for Row {
            name,
            version,
            arch,
            hold,
            state,
            automatic,
        } in own.last().copied().into_iter().chain(foreign)
        {
            // A row without an architecture is written as `all`, which counts as native, whichever
            // that turns out to be.
            let package = format!("Package: {name}\nArchitecture: {}", arch.unwrap_or("all"));
            let want = if *hold { "hold" } else { "install" };
            let _ = writeln!(
                status,
                "{package}\nVersion: {version}\nStatus: {want} ok {state}\nMulti-Arch: {multi_arch}\n"
            );
            if *automatic {
                let _ = writeln!(marks, "{package}\nAuto-Installed: 1\n");
            }
        }
    }
    Ok(Installed {
        status: Index::new(Document::from_bytes(name, status)?)?,
        marks: Some(Document::from_bytes(name, marks)?),
        inventory: match rows.iter().any(|row| row.name == "dpkg") {
            true => Inventory::List,
            false => Inventory::Excerpt,
        },
        arch: native.map(String::from),
    })
}

/// The native architecture: that of dpkg, or else the commonest. `dpkg-query -W` names an
/// architecture only for libraries and foreign packages, so i386 and armhf, which are usually
/// foreign, count only in a list that has one in every row.
fn native<'a>(rows: &[Row<'a>]) -> Option<&'a str> {
    let names_all = rows.iter().all(|row| row.arch.is_some());
    let is_usually_foreign = |arch| matches!(arch, "i386" | "armhf");
    let mut counts = BTreeMap::new();
    for arch in rows
        .iter()
        .filter_map(|row| row.arch)
        .filter(|&arch| arch != "all")
    {
        *counts.entry(arch).or_insert(0) += 1;
    }
    counts.retain(|&arch, _| names_all || !is_usually_foreign(arch));
    let commonest = counts
        .into_iter()
        .max_by_key(|&(arch, count)| (!is_usually_foreign(arch), count));
    let dpkg = rows
        .iter()
        .find(|row| row.name == "dpkg")
        .and_then(|row| row.arch);
    dpkg.or(commonest.map(|(arch, _)| arch))
}
