//! Reading one manifest: its signature, its pool and the files that it lists.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use gpusolve_archive::apt::ReleaseFile;
use gpusolve_archive::manifest::{Entry, Kind, Layout, Manifest};
use gpusolve_archive::{Document, Error};
use gpusolve_mirror::{Lock, Part, Release, Repaired, Signature, SignatureError, Suite, Trust};

use super::Args;
use crate::hashing::STDIN;
use crate::output;

/// A manifest, and the pool that its paths start from.
pub struct Listing {
    pub name: String,
    pub is_release: bool,
    pub manifest: Manifest,
    pub pool: PathBuf,
    layout: Layout,
    /// Why apt would refuse the pool, however good the listed files are.
    pub faults: Vec<Error>,
    /// The verdict on its signature. If that was rejected, nothing in the manifest was read.
    pub signature: Result<Signature, Error>,
    /// Present if the manifest is a release, whose first entries are then the suite's indexes.
    pub mirror: Option<Mirror>,
    /// What `--repair` did about each of a release's indexes, which it mends before they are read.
    pub repairs: Vec<Repaired>,
}

/// What is known of a mirror whose release is verified.
pub struct Mirror {
    pub suite: Suite,
    /// The release's folder relative to the pool, if it is inside the pool.
    pub within: Option<PathBuf>,
    /// The release's `Valid-Until`, if that has passed.
    pub expired: Option<String>,
    /// The release's `Date`, if that is in the future.
    pub premature: Option<String>,
    /// Whether every index that is there was read.
    pub complete: bool,
}

impl Listing {
    /// The entries of all `listings` in order, each with its listing and its position there.
    pub fn entries(listings: &[Self]) -> impl Iterator<Item = (&Self, usize, &Entry)> {
        listings.iter().flat_map(|listing| {
            let entries = listing.manifest.entries.iter().enumerate();
            entries.map(move |(at, entry)| (listing, at, entry))
        })
    }

    /// Reads the manifest at `path`. Of a release, only the indexes are listed until
    /// [`Self::read_indexes`] is called.
    pub fn read(path: &Path, args: &Args) -> anyhow::Result<Self> {
        let document = match path == STDIN {
            true => Document::from_reader("standard input", std::io::stdin().lock())?,
            false if path.is_dir() => {
                anyhow::bail!("{}: this is a folder; {}", path.display(), advice(path))
            }
            false => Document::open(path)?,
        };
        // The name counts as well as the content. Otherwise somebody could replace a release with a
        // list of sums, which needs no signature.
        let is_release = path.ends_with("InRelease")
            || path.ends_with("Release")
            || ReleaseFile::recognise(&document);
        let mut listing = Self {
            name: document.name().to_owned(),
            is_release,
            manifest: Manifest {
                kind: Kind::Control,
                signed: false,
                entries: Vec::new(),
            },
            pool: PathBuf::new(),
            layout: Layout::Repository,
            faults: Vec::new(),
            signature: Ok(Signature::None),
            mirror: None,
            repairs: Vec::new(),
        };
        let document = match is_release || !args.keyring.is_empty() {
            true => listing.authenticate(document, path, args)?,
            false => Some(document),
        };
        let (mut release, mut lock) = (None, None);
        match document {
            Some(document) if is_release => {
                release = Some(Release::read(&ReleaseFile::new(document))?)
            }
            Some(document) => lock = listing.read_manifest(document)?,
            None => {}
        }
        listing.pool = match &args.pool {
            Some(pool) => pool.clone(),
            None => listing
                .manifest
                .default_pool(path)
                .map_err(Error::at(path))?,
        };
        match (release, lock) {
            (Some(release), _) => listing.list_indexes(&release, path, args)?,
            (_, Some(lock)) if gpusolve_mirror::has_index(&listing.pool) => {
                let packages = lock.packages().iter();
                let here = |path: &Path| !args.ignore_missing || listing.pool.join(path).exists();
                let packages = Vec::from_iter(packages.filter(|it| here(it.path())));
                listing.faults = gpusolve_mirror::disagreements(&listing.pool, &packages);
            }
            _ => listing.layout = listing.manifest.layout(&listing.pool),
        }
        if listing.signature == Ok(Signature::Unchecked) {
            listing.warn("its signature was not checked");
        }
        Ok(listing)
    }

    /// The path of each entry's file, relative to the pool.
    pub fn names(&self) -> Vec<Cow<'_, Path>> {
        self.manifest.locate(&self.pool, self.layout)
    }

    fn warn(&self, what: impl std::fmt::Display) {
        output::notice(format_args!("{}: {what}", self.name));
    }

    /// The signed part of `document`, unless its signature is rejected.
    fn authenticate(
        &mut self,
        document: Document,
        path: &Path,
        args: &Args,
    ) -> anyhow::Result<Option<Document>> {
        let trust = match args.trusted {
            true => Trust::Anyone,
            false => Trust::of(&args.keyring),
        };
        let detached = Some(path.with_added_extension("gpg")).filter(|it| it.is_file());
        let detached = detached.map(|it| Document::open(&it)).transpose()?;
        let (document, signature) = match trust.open(document, detached.as_ref()) {
            Ok((document, signature)) => (Some(document), Ok(signature)),
            Err(SignatureError::Rejected(error)) => (None, Err(error)),
            Err(SignatureError::Unknown(error)) => return Err(error.into()),
        };
        self.signature = signature;
        Ok(document)
    }

    /// Takes the document's entries, and returns it if it is a lock.
    fn read_manifest(&mut self, document: Document) -> anyhow::Result<Option<Lock>> {
        let lock = Lock::recognise(&document).then(|| Lock::read(&document));
        let lock = lock.transpose()?;
        if let Some(lock) = &lock {
            let files = lock.packages().iter().map(|it| it.file().clone());
            self.manifest.entries = files.collect();
        } else {
            self.manifest = Manifest::read(document)?;
        }
        match self.manifest.kind {
            Kind::Flattened => self.warn("read as an index that was flattened onto one line"),
            Kind::BuildinfoPage => self.warn("read as the text of a buildinfo web page"),
            Kind::Control | Kind::Sums => {}
        }
        if self.manifest.signed {
            self.signature = Ok(Signature::Unchecked);
        }
        if self.manifest.entries.is_empty() {
            self.warn("it lists no files");
        }
        Ok(lock)
    }

    fn list_indexes(&mut self, release: &Release, path: &Path, args: &Args) -> anyhow::Result<()> {
        let suite = Suite::new(release, path, &args.part());
        let within = suite.within(&self.pool);
        let folder = match &within {
            Some(relative) => relative.clone(),
            None => std::path::absolute(suite.folder())?,
        };
        let indexes = suite.present.iter().map(|index| Entry {
            path: folder.join(&index.entry.path).into(),
            ..index.entry.clone()
        });
        self.manifest.entries = indexes.collect();
        let (expired, premature) = (release.expired(), release.premature());
        let ended = expired
            .iter()
            .map(|it| format!("it expired on {it} (Valid-Until)"));
        let early = premature
            .iter()
            .map(|it| format!("it is dated {it}, which has yet to come"));
        for cause in ended.chain(early).filter(|_| !args.snapshot) {
            let cause = format_args!("{cause}, so apt will refuse it; --snapshot accepts that");
            self.faults.push(Error::new(&self.name, cause));
        }
        self.faults
            .extend(gpusolve_mirror::conflicting_in_release(release, path));
        self.mirror = Some(Mirror {
            suite,
            within,
            expired,
            premature,
            complete: false,
        });
        Ok(())
    }

    /// Adds what a release's indexes list.
    pub fn read_indexes(&mut self) -> anyhow::Result<()> {
        if let Some(mirror) = &mut self.mirror {
            let contents = mirror.suite.contents()?;
            contents.gaps.iter().for_each(output::notice);
            mirror.complete = contents.gaps.is_empty();
            self.manifest.entries.extend(contents.entries);
        }
        Ok(())
    }

    /// How many of its entries are a suite's indexes.
    pub fn indexes(&self) -> usize {
        self.mirror.as_ref().map_or(0, |it| it.suite.present.len())
    }

    /// Whether the manifest and all of its indexes were read, so that no file is left unlisted.
    pub fn is_complete(&self) -> bool {
        self.signature.is_ok() && self.mirror.as_ref().is_none_or(|it| it.complete)
    }

    /// Whether it passes if all of its files do.
    pub fn is_sound(&self) -> bool {
        let whole = (self.mirror.as_ref()).is_none_or(|it| it.suite.lost.is_empty());
        self.is_complete() && whole && self.faults.is_empty()
    }
}

/// Refuses a `--component` or an `--arch` that no release has, since a typing mistake would
/// otherwise leave files unchecked.
pub fn check_part(stated: &Part, listings: &[Listing]) -> anyhow::Result<()> {
    let mut listed = Part::default();
    let mirrors = listings.iter().flat_map(|it| &it.mirror);
    mirrors.for_each(|mirror| listed.extend(&mirror.suite.listed));
    let unknown = stated.without(&listed);
    if unknown.is_empty() || listings.iter().any(|it| it.signature.is_err()) {
        return Ok(());
    }
    anyhow::ensure!(
        !listed.is_empty(),
        "--component and --arch are for a release under dists/"
    );
    let (unknown, listed) = (unknown.names().join(" or "), listed.names().join(", "));
    anyhow::bail!("no release has {unknown}; the components and architectures are {listed}")
}

/// Advice for a user who named a folder. No manifest is chosen for them, since a folder may have
/// several, or one that an attacker put there.
fn advice(folder: &Path) -> String {
    let suites = folder.join("dists").read_dir().into_iter().flatten();
    let mut places = Vec::from_iter(suites.flatten().map(|suite| suite.path()));
    places.sort();
    places.insert(0, folder.into());
    let manifest = |place: PathBuf| {
        let names = ["InRelease", "Release", "Packages", "SHA256SUMS"];
        let paths = names.map(|name| place.join(name));
        paths.into_iter().find(|path| path.is_file())
    };
    match places.into_iter().find_map(manifest) {
        Some(path) => format!("name a manifest in it, such as {}", path.display()),
        None => "name a manifest that lists its files, and give the folder as --pool".into(),
    }
}
