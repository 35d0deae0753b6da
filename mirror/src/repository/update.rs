//! Follows a repository's chain of trust: the signature, the dates, then each index's digest.

use std::path::{Path, PathBuf};

use gpusolve_archive::apt::{List, Origin, ReleaseFile};
use gpusolve_archive::manifest::Entry;
use gpusolve_archive::{Document, Error, Index, MAX_DOCUMENT_SIZE, Result, cache};
use rayon::prelude::*;

use super::Repository;
use crate::FailureKind::{Absent, Wrong};
use crate::layout::EXTENSIONS;
use crate::{Address, Client, Failure, Release, SignatureError, Trust, digest};

/// The largest `Release` file or signature: 16 MiB. Ubuntu's has under 300 kB.
const MAX_RELEASE_SIZE: u64 = 16 << 20;

const ADVICE: &str = "name the repository's key with --keyring, or put [trusted=yes] before its \
                      URL to go without a signature";

/// Reads the indexes of repositories.
pub struct Updater<'a> {
    /// The client that downloads the files.
    pub client: &'a Client,
    /// Whose signature a repository must bear, unless its own options say.
    pub trust: &'a Trust,
    /// The architectures to read, the native one first.
    pub architectures: &'a [String],
    /// The folder to cache indexes in. A cached index is checked against the release's digest, like
    /// a download.
    pub cache: Option<&'a Path>,
}

/// One repository's folder of indexes.
struct Suite<'a> {
    updater: &'a Updater<'a>,
    repository: &'a Repository,
    folder: Address,
    /// The release, with the name of its file. Only a trusted repository can have none.
    release: Option<(&'static str, Release)>,
}

impl Updater<'_> {
    /// The lists of `repository`. What the user should know goes to `notices`.
    pub fn lists(&self, repository: &Repository, notices: &mut Vec<String>) -> Result<Vec<List>> {
        let (native, line) = (&self.architectures[0], &repository.line);
        let (root, folder) = (repository.root(native), repository.folder(native));
        let suite = Suite {
            updater: self,
            repository,
            release: self.release(repository, &folder)?,
            folder,
        };
        let release = suite.release.as_ref().map(|(_, release)| release);
        let origin = Origin {
            site: Some(root.url().host_str().unwrap_or_default().into()),
            repository: Some(root.to_string()),
            ..release.map(|it| it.origin.clone()).unwrap_or_default()
        };
        let named = origin.suite.as_ref().or(origin.codename.as_ref());
        let asked = line.suite.split('/').next().unwrap_or_default();
        if let Some(name) = named.filter(|_| !line.components.is_empty())
            && !origin.is_called(asked)
            && !origin.is_called(&line.suite)
        {
            notices.push(format!("{}: it calls itself {name}", suite.folder));
        }

        let wanted = suite.wanted(&origin);
        let indexes = wanted.par_iter().map(|(stem, _)| suite.index(stem));
        let indexes: Vec<_> = indexes.collect();
        let (mut lists, mut lacking) = (Vec::new(), Vec::new());
        for ((stem, origin), index) in wanted.into_iter().zip(indexes) {
            match index? {
                Some(index) => {
                    let mut list = List::new(index, origin);
                    list.filter = line.options.filter();
                    lists.push(list);
                }
                None if origin.arch.as_deref() == Some("all") => {}
                None => lacking.push(stem),
            }
        }
        let lacking = (!lacking.is_empty()).then(|| format!("it has no {}", lacking.join(" or ")));
        if lists.is_empty() {
            return Err(Error::new(&suite.folder, lacking.unwrap_or_default()));
        }
        notices.extend(lacking.map(|cause| format!("{}: {cause}", suite.folder)));
        Ok(lists)
    }

    /// Downloads the release in `folder`, and checks its signature and its dates.
    fn release(
        &self,
        repository: &Repository,
        folder: &Address,
    ) -> Result<Option<(&'static str, Release)>> {
        let get = |name| {
            let address = folder.join(name);
            match self.client.get(&address, MAX_RELEASE_SIZE) {
                Ok(bytes) => Document::from_bytes(address.to_string(), bytes).map(Ok),
                Err(failure) if failure.kind == Absent => Ok(Err(failure)),
                Err(failure) => Err(failure.into()),
            }
        };
        let (name, document, detached) = match get("InRelease")? {
            Ok(document) => ("InRelease", document, None),
            Err(_) => match get("Release")? {
                Ok(document) if repository.is_trusted() => ("Release", document, None),
                Ok(document) => ("Release", document, get("Release.gpg")?.ok()),
                Err(_) if repository.is_trusted() => return Ok(None),
                Err(Failure { cause, .. }) => {
                    let cause = format_args!(
                        "it has no InRelease or Release ({cause}); if the URL and suite are right, \
                         the repository is not signed, and needs [trusted=yes] before its URL"
                    );
                    return Err(Error::new(folder, cause));
                }
            },
        };
        let trust = match &repository.keyrings()[..] {
            _ if repository.is_trusted() => &Trust::Anyone,
            [] => self.trust,
            files => &Trust::of(files),
        };
        let (document, _) = trust.open(document, detached.as_ref()).map_err(advise)?;
        let place = document.name().to_owned();
        let release = Release::read(&ReleaseFile::new(document))?;
        let checks = |option| repository.line.options.flag(option) != Some(false);
        if let Some(date) = release.premature().filter(|_| checks("check-date")) {
            let cause = format_args!(
                "it is dated {date}, which has yet to come; set this machine's clock, or put \
                 [check-date=no] before its URL"
            );
            return Err(Error::new(place, cause));
        }
        let check_end = checks("check-date") && checks("check-valid-until");
        if let Some(date) = release.expired().filter(|_| check_end) {
            let cause = format_args!(
                "it expired on {date} (Valid-Until), so the mirror is out of date; for a snapshot, \
                 put [check-valid-until=no] before its URL"
            );
            return Err(Error::new(place, cause));
        }
        Ok(Some((name, release)))
    }
}

/// `error`, with advice on how to name a key.
fn advise(error: SignatureError) -> Error {
    match error {
        // A cause with a second line already has more specific advice.
        SignatureError::Rejected(error) if !error.cause.contains('\n') => Error {
            cause: format!("{}\n{ADVICE}", error.cause),
            ..error
        },
        error => error.into(),
    }
}

impl Suite<'_> {
    /// The path of each index to look for, without a compression's ending, and its origin.
    fn wanted(&self, release: &Origin) -> Vec<(String, Origin)> {
        let origin = |component: &str, arch: Option<&str>| Origin {
            component: Some(component.into()),
            arch: arch.map(Into::into),
            ..release.clone()
        };
        if self.repository.line.components.is_empty() {
            return vec![("Packages".into(), origin("", None))];
        }
        let own = (self.repository.line.options).items("arch", self.updater.architectures);
        let merged = (self.release.as_ref()).is_some_and(|(_, release)| release.all_is_merged);
        let architectures = (own.iter())
            .map(String::as_str)
            .chain(Some("all").filter(|_| !merged));
        let components = self.repository.line.components.iter();
        let pairs = components.flat_map(|it| architectures.clone().map(move |arch| (it, arch)));
        let index = |(component, arch): (&String, &str)| {
            let stem = format!("{component}/binary-{arch}/Packages");
            (stem, origin(component, Some(arch)))
        };
        pairs.map(index).collect()
    }

    /// Downloads the index `stem` in the first compression that the repository has. It is `None` if
    /// the repository does not claim to have the index.
    fn index(&self, stem: &str) -> Result<Option<Index>> {
        let mut absent = None;
        for path in EXTENSIONS.map(|extension| format!("{stem}{extension}")) {
            let address = self.folder.join(&path);
            let bytes = match &self.release {
                None => self.updater.client.get(&address, MAX_DOCUMENT_SIZE as u64),
                Some((name, release)) => match release.files.get(Path::new(&path)) {
                    Some(entry) => self.listed(name, release, entry, &address),
                    None => continue,
                },
            };
            match bytes {
                Ok(bytes) => {
                    let name = address.to_string();
                    return Index::from_bytes(name, bytes, self.updater.cache).map(Some);
                }
                Err(failure) if failure.kind == Absent => absent = absent.or(Some(failure)),
                Err(failure) => return Err(failure.into()),
            }
        }
        match (absent, &self.release) {
            (Some(Failure { place, cause, .. }), Some((name, _))) => Err(Error::new(
                place,
                format_args!("{name} lists this index, but {cause}"),
            )),
            _ => Ok(None),
        }
    }

    /// The bytes of an index that the release, called `name`, lists as `entry`.
    fn listed(
        &self,
        name: &str,
        release: &Release,
        entry: &Entry,
        address: &Address,
    ) -> Result<Vec<u8>, Failure> {
        let client = self.updater.client;
        let limit = entry.size.unwrap_or(0).min(MAX_DOCUMENT_SIZE as u64);
        match entry.checksum {
            None if self.repository.is_trusted() => return client.get(address, limit),
            None => return Err(Wrong.at(address, digest::NO_DIGEST)),
            Some(_) => {}
        }
        let get = |address: &Address| {
            let bytes = client.get(address, limit)?;
            digest::check(&bytes, entry).map_err(|cause| match bytes.trim_ascii_start() {
                [b'<', ..] => Wrong.at(address, "it is an HTML page"),
                _ => Wrong.at(address, cause),
            })?;
            Ok(bytes)
        };
        let slot = self.slot(address);
        if let Some(slot) = slot.as_ref().filter(|slot| slot.is_file())
            && let Ok(bytes) = std::fs::read(slot)
            && digest::check(&bytes, entry).is_ok()
        {
            return Ok(bytes);
        }
        let by_hash = release.by_hash(entry).map(|it| get(&self.folder.join(it)));
        let bytes = match by_hash {
            Some(Err(Failure { kind: Absent, .. })) | None => get(address),
            Some(result) => result,
        };
        let bytes = bytes.map_err(|failure| match failure.kind {
            Wrong => Wrong.at(
                failure.place,
                format_args!(
                    "this index does not match its {name}: {}; if the repository is being \
                     updated, try again later",
                    failure.cause
                ),
            ),
            _ => failure,
        })?;
        // A cache that cannot be written costs only time.
        let _ = slot.map(|slot| cache::write(&slot, &[&bytes]));
        Ok(bytes)
    }

    /// Where the cache keeps the latest download from `address`.
    fn slot(&self, address: &Address) -> Option<PathBuf> {
        let folder = self
            .updater
            .cache
            .filter(|_| address.local_path().is_none())?;
        Some(cache::slot(
            folder,
            format!("download {address}").as_bytes(),
        ))
    }
}
