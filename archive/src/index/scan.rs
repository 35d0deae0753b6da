//! The one pass over an index's text, on all cores, that finds each stanza's names.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::table::{Entry, Role, Table};
use crate::field::is_word;
use crate::stanza::{REPEATED, split_field};
use crate::{Document, Error, MAX_RELATIONS, Result, Stanza, Stanzas};

/// The bytes that one thread takes at a time.
const SHARE: usize = 1 << 20;

/// The most names, real, provided and replaced, in one index. Debian 12 has about 114,000. Without a
/// limit, tiny stanzas would need more memory for their table than for their text.
const MAX_NAMES: usize = 8_000_000;

/// Essential packages are filed as providers of this name, which no package can have.
pub(crate) const ESSENTIAL: &str = "(essential)";

pub(super) fn scan(document: &Document) -> Result<Table> {
    let mut shares = document.stanzas().split(SHARE);
    let names = AtomicUsize::new(0);
    let within_limit = |more| match names.fetch_add(more, Ordering::Relaxed) + more {
        ..=MAX_NAMES => Ok(()),
        _ => Err(Error::new(
            document.name(),
            format_args!(
                "it has over the limit of {} million names",
                MAX_NAMES / 1_000_000
            ),
        )),
    };
    let scan_counted = |share| {
        within_limit(0)?;
        let entries = scan_share(share)?;
        within_limit(entries.len()).map(|()| entries)
    };
    let scanned: Vec<_> = match shares.len() {
        // Starting threads would take longer than the scan.
        ..=1 => shares.pop().map(scan_counted).into_iter().collect(),
        _ => shares.into_par_iter().map(scan_counted).collect(),
    };
    let entries = scanned.into_iter().collect::<Result<Vec<_>>>()?;
    let table = Table::new(&entries);
    if !document.bytes().ends_with(b"\n") {
        check_end(document)?;
    }
    Ok(table)
}

fn scan_share(mut stanzas: Stanzas) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    loop {
        let (mut package, mut second, mut provides) = (None, None, None);
        let (mut essential, mut replaces) = (false, None);
        let stanza = stanzas.next_with(|line| {
            // Three letters tell these fields from all usual ones.
            match line
                .first_chunk()
                .map(|start| start.map(|byte: u8| byte | 0x20))
            {
                Some([b'p', b'a', b'c']) => {
                    let value = value_of(line, "Package");
                    second = second.or(value.and(package).and(Some(line)));
                    package = value.or(package);
                }
                Some([b'p', b'r', b'o']) => provides = value_of(line, "Provides").or(provides),
                Some([b'r', b'e', b'p']) => {
                    replaces = replaces.or_else(|| value_of(line, "Replaces"))
                }
                Some([b'e', b's', b's']) => {
                    essential |= value_of(line, "Essential").is_some_and(|own| is_word(own, "yes"))
                }
                _ => {}
            }
        });
        let Some(stanza) = stanza else {
            return Ok(entries);
        };
        let document = stanza.document();
        if let Some(line) = second {
            return Err(document.error_at(line, format_args!("Package: {REPEATED}")));
        }
        let offset = stanza.bytes().as_ptr().addr() - document.bytes().as_ptr().addr();
        match package {
            Some(name) => entries.push(Entry::new(name, Role::Package, offset)),
            // apt's solver protocol puts its request before the packages.
            None if offset == 0 && stanza.field("Request")?.is_some() => {}
            None => {
                return Err(stanza
                    .require("Package")
                    .err()
                    .unwrap_or(stanza.lacks("Package")));
            }
        }
        entries.extend(essential.then(|| Entry::new(ESSENTIAL.as_bytes(), Role::Provider, offset)));
        for (field, role) in [(provides, Role::Provider), (replaces, Role::Replacer)] {
            // A longer field is an error once its stanza is read, and must not fill memory first.
            let relations = field
                .into_iter()
                .flat_map(|field| field.split(|&b| b == b',').take(MAX_RELATIONS));
            for relation in relations {
                let mut words =
                    (relation.trim_ascii()).split(|&b| b <= b' ' || b == b'(' || b == b':');
                entries.extend(words.next().map(|name| Entry::new(name, role, offset)));
            }
        }
    }
}

/// The value of the field that `line` starts, if it has this name.
#[inline(always)]
fn value_of<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (start, rest) = line.split_at_checked(name.len())?;
    if !is_word(start, name) {
        return None;
    }
    let value = split_field(rest).0.trim_ascii().strip_prefix(b":")?;
    Some(value.trim_ascii_start())
}

/// The value of the first `Package` field in `lines`.
pub(super) fn first_package(mut lines: &[u8]) -> Option<&[u8]> {
    while !lines.is_empty() {
        if let Some(name) = value_of(lines, "Package") {
            return Some(name);
        }
        lines = split_field(lines).1;
    }
    None
}

/// Checks an index that has no final newline, which was either saved so by an editor or cut off. It
/// counts as cut off if its last stanza lacks a usual field that its first stanza has.
fn check_end(document: &Document) -> Result<()> {
    const USUAL: [&str; 5] = ["Version", "Architecture", "Filename", "Size", "SHA256"];
    let shares = document.stanzas().split(SHARE);
    let last = shares.into_iter().rev().find_map(Iterator::last);
    let (Some(first), Some(last)) = (document.stanzas().next(), last) else {
        return Ok(());
    };
    let cut_off = |stanza: Stanza| stanza.error("the file ends inside this stanza: it is cut off");
    let Ok(expected) = first.pick(USUAL) else {
        return Ok(());
    };
    let found = last.pick(USUAL).map_err(|_| cut_off(last))?;
    let lacking = (expected.iter().zip(&found)).any(|(a, b)| a.is_some() && b.is_none());
    let short_digest = found[4].is_some_and(|digest| digest.value.len() < 64);
    match lacking || short_digest {
        true => Err(cut_off(last)),
        false => Ok(()),
    }
}
