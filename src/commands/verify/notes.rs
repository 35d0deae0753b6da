//! What a report says besides its verdicts: signatures, what a mirror leaves out, and orphans.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use console::Style;
use gpusolve_hasher::Request;
use gpusolve_host::apt::join;
use gpusolve_mirror::{Part, Signature};
use serde_json::{Value, json};

use super::listing::Listing;
use crate::output;
use crate::render::Page;

/// The files of the pools that nothing refers to; `None` where that cannot be told.
pub fn orphans(
    manifests: &[PathBuf],
    listings: &[Listing],
    requests: &[Request],
) -> anyhow::Result<Option<Vec<PathBuf>>> {
    if !listings.iter().all(Listing::is_complete) {
        output::notice("orphans are not listed, since a manifest or an index was not read");
        return Ok(None);
    }
    let known = requests.iter().map(Request::path);
    let known: Vec<_> = known.chain(manifests.iter().cloned()).collect();
    let pools: BTreeSet<&Path> = listings.iter().map(|it| &*it.pool).collect();
    let mut orphans = Vec::new();
    for pool in &pools {
        let found = gpusolve_mirror::orphans(pool, &known)?.into_iter();
        orphans.extend(found.map(|it| if pools.len() > 1 { pool.join(it) } else { it }));
    }
    Ok(Some(orphans))
}

/// The `--component` and `--arch` options that select `part`.
fn options(part: &Part) -> Vec<&str> {
    let components = part.components.iter().flat_map(|it| ["--component", it]);
    let architectures = part.architectures.iter().flat_map(|it| ["--arch", it]);
    components.chain(architectures).collect()
}

/// Adds the faults that fail a manifest even if all of its files are good.
pub fn faults(page: &mut Page, listing: &Listing) {
    for fault in &listing.faults {
        page.status("unusable", Style::new().red(), &fault.to_string());
    }
    let suites = listing.mirror.iter().map(|mirror| &mirror.suite);
    for suite in suites.filter(|suite| !suite.lost.is_empty()) {
        let (name, lost) = (&listing.name, suite.lost.names().join(", "));
        let mut line = format!("{name} lists {lost}, of which the mirror has nothing.");
        let words = join(options(&suite.carried));
        if !words.is_empty() {
            line += " If it is meant to be partial, state its part:";
        }
        page.status("lost", Style::new().red(), &line);
        page.verbatim(14, &words);
    }
}

/// Sentences on a manifest's signature, and on what a partial mirror leaves out.
pub fn sentences(listing: &Listing) -> Vec<String> {
    let name = &listing.name;
    let mut lines = Vec::from_iter(match &listing.signature {
        Ok(Signature::Good(key)) => Some(format!("{name}: good signature by {key}.")),
        Ok(Signature::Unchecked) => Some(format!("{name}: the signature was not checked.")),
        Ok(Signature::None) => None,
        Err(error) => Some(format!(
            "{error}. Nothing in it was read; {}.",
            match listing.is_release {
                true => "see --keyring and --trusted",
                false => "without --keyring, it needs no signature",
            }
        )),
    });
    if let Some(mirror) = &listing.mirror {
        let absent = mirror.suite.listed.without(&mirror.suite.carried);
        if let names @ [_, ..] = &absent.without(&mirror.suite.lost).names()[..] {
            lines.push(format!("Left out of the mirror: {}.", names.join(", ")));
        }
        if let count @ 1.. = mirror.suite.left_out.len() {
            let count = output::count(count, "file");
            lines.push(format!(
                "The release lists {count} besides those checked, counting each compression."
            ));
        }
    }
    lines
}

pub fn json(listing: &Listing) -> Value {
    let (signature, detail) = match &listing.signature {
        Ok(Signature::Good(key)) => ("good", Some(("signer", key.clone()))),
        Ok(Signature::Unchecked) => ("unchecked", None),
        Ok(Signature::None) => ("none", None),
        Err(error) => ("rejected", Some(("reason", error.to_string()))),
    };
    let mut manifest = json!({
        "path": listing.name,
        "pool": listing.pool.to_string_lossy(),
        "signature": signature,
        "faults": Value::from_iter(listing.faults.iter().map(ToString::to_string)),
    });
    if let Some((name, value)) = detail {
        manifest[name] = value.into();
    }
    if let Some(mirror) = &listing.mirror {
        manifest["complete"] = mirror.complete.into();
        manifest["expired"] = mirror.expired.clone().into();
        manifest["premature"] = mirror.premature.clone().into();
        manifest["lost"] = mirror.suite.lost.names().into();
        manifest["carried"] = options(&mirror.suite.carried).into();
        manifest["left_out"] = paths(&mirror.suite.left_out);
    }
    manifest
}

pub fn paths(paths: &[PathBuf]) -> Value {
    paths.iter().map(|path| path.to_string_lossy()).collect()
}
