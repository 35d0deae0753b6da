//! Checks that a repository's own release and indexes agree with the lock or the `Release` that is
//! being verified. apt reads those files, so if they disagree, good packages are of no use to it.

use std::collections::HashMap;
use std::path::Path;

use gpusolve_archive::apt::ReleaseFile;
use gpusolve_archive::{Document, Error, Result, Stanza};

use crate::layout::{EXTENSIONS, OWN_NAMES, without_dots};
use crate::{LockedPackage, Release, Trust};

/// The release in `folder` that apt would go by, without regard to its signature.
fn release_in(folder: &Path) -> Result<Option<Release>> {
    let mut paths = OWN_NAMES[..2].iter().map(|name| folder.join(name));
    let Some(path) = paths.find(|path| path.exists()) else {
        return Ok(None);
    };
    let (text, _) = Trust::Anyone.open(Document::open(&path)?, None)?;
    Release::read(&ReleaseFile::new(text)).map(Some)
}

/// If `release` was read from a `Release` file at `path`, and an `InRelease` beside it lists other
/// indexes: the error that says so. apt would read only the `InRelease`.
pub fn conflicting_in_release(release: &Release, path: &Path) -> Option<Error> {
    let (own, rival) = (
        Some(path).filter(|it| it.ends_with("Release"))?,
        "InRelease",
    );
    let cause = "apt reads this in place of Release, and it lists other indexes";
    match release_in(&own.with_file_name("")) {
        Ok(other) => (other.filter(|other| other.files != release.files))
            .map(|_| Error::new(own.with_file_name(rival).display(), cause)),
        Err(error) => Some(error),
    }
}

/// Whether an index's stanza gives a locked package's file and relations.
pub(crate) fn agrees(stanza: Stanza, locked: &LockedPackage) -> bool {
    // Repositories differ in how they spell a path, and in the fields that apt's solver ignores. A
    // lock of format 1 lacks the last three of those.
    let compared = |package: &LockedPackage| {
        let text = package.index_stanza();
        let skipped = [
            "Filename:",
            "Priority:",
            "Source:",
            "Installed-Size:",
            "Section:",
            "Modaliases:",
            "Architecture-Variant:",
        ];
        let counts = |line: &&str| !skipped.iter().any(|name| line.starts_with(name));
        let text: String = text.lines().filter(counts).collect();
        (without_dots(package.path()), text.replace(' ', ""))
    };
    LockedPackage::new(stanza, None).is_ok_and(|listed| compared(&listed) == compared(locked))
}

fn index_names() -> [String; EXTENSIONS.len()] {
    EXTENSIONS.map(|extension| format!("Packages{extension}"))
}

/// Whether `pool` is a flat repository.
pub fn has_index(pool: &Path) -> bool {
    let names = index_names().into_iter().chain(OWN_NAMES.map(String::from));
    names.into_iter().any(|name| pool.join(name).exists())
}

/// Where the indexes at the top of `pool` disagree with the locked `packages`.
pub fn disagreements(pool: &Path, packages: &[&LockedPackage]) -> Vec<Error> {
    let release = match release_in(pool) {
        Ok(release) => release,
        Err(error) => return vec![error],
    };
    let (mut faults, mut found) = (Vec::new(), false);
    for name in index_names() {
        let path = pool.join(&name);
        let entry = release.as_ref().map(|it| it.files.get(Path::new(&name)));
        // apt reads no form of the index that the release does not list, unless it lists no file.
        // Other tools read the plain form, so that is always compared.
        let is_read = entry != Some(None) || release.iter().all(|it| it.files.is_empty());
        if !path.exists() || !is_read && name != "Packages" {
            continue;
        }
        found |= is_read;
        let mut compare = || {
            let bytes = std::fs::read(&path).map_err(Error::at(&path))?;
            let matches = entry.flatten().map(|it| crate::digest::check(&bytes, it));
            let index = Document::from_bytes(path.display().to_string(), bytes)?;
            faults.extend(differences(&index, packages)?);
            let cause = |cause| format!("it does not match the pool's release: {cause}");
            (matches.unwrap_or(Ok(()))).map_err(|it| Error::new(path.display(), cause(it)))
        };
        let fault = compare().err();
        faults.extend(fault);
    }
    let cause = "it has a release, but none of the indexes that the release lists";
    faults.extend((!found).then(|| Error::new(pool.display(), cause)));
    faults
}

fn differences(index: &Document, packages: &[&LockedPackage]) -> Result<Vec<Error>> {
    let mut listed = HashMap::<_, Vec<Stanza>>::new();
    for stanza in index.stanzas() {
        let key = ["Package", "Version", "Architecture"].map(|name| stanza.require(name));
        let [name, version, arch] = key;
        let key = [name?, version?, arch?];
        listed.entry(key).or_default().push(stanza);
    }
    let difference = |&package: &&LockedPackage| {
        let LockedPackage {
            name,
            version,
            arch,
            ..
        } = package;
        let Some(stanzas) = listed.get(&[&**name, version, arch]) else {
            let cause = format_args!("it does not list the locked {name} {version} ({arch})");
            return Some(Error::new(index.name(), cause));
        };
        let cause = "has another file, digest or relations here than in the lock";
        (!stanzas.iter().any(|&stanza| agrees(stanza, package)))
            .then(|| stanzas[0].error(format_args!("{name} {version} {cause}")))
    };
    Ok(packages.iter().filter_map(difference).collect())
}
