//! One suite of a mirror on disk: the indexes that it carries, and the files that they list.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use gpusolve_archive::manifest::{Entry, Manifest};
use gpusolve_archive::{Document, Error, MAX_DOCUMENT_SIZE, Result};
use rayon::prelude::*;

use crate::layout::{EXTENSIONS, OWN_NAMES, is_index, stem, without_dots};
use crate::part::place;
use crate::{Part, Release, digest};

/// A release, compared with the files of the folder that it is in.
pub struct Suite {
    folder: PathBuf,
    /// The files to verify: each copy in the folder of a file that the release lists, and each
    /// missing index of the part that the mirror carries.
    pub present: Vec<Carried>,
    /// The files that the release lists and the folder does not have.
    pub left_out: Vec<PathBuf>,
    /// The components and architectures that the release has.
    pub listed: Part,
    /// The components and architectures that the folder has files of, within the stated part.
    pub carried: Part,
    /// The components and architectures of the stated part that the folder has no file of. They may
    /// have been left out on purpose, so a repair does not download them.
    pub lost: Part,
}

/// A file of a release's folder that is to be verified.
pub struct Carried {
    /// Its size and digest from the release, with the path that this copy has.
    pub entry: Entry,
    /// The paths that a repair may download it from. The one by digest comes first, since a newer
    /// release does not replace it.
    pub upstream: Vec<PathBuf>,
    /// The path that the release lists it by.
    listed: PathBuf,
}

/// What the indexes of a [`Suite`] list.
pub struct Contents {
    /// Each file once, by path.
    pub entries: Vec<Entry>,
    /// Why these may not be all the files.
    pub gaps: Vec<Error>,
}

impl Suite {
    /// Looks for the files of `release`, which was read from `path`, that are in the `stated` part.
    pub fn new(release: &Release, path: &Path, stated: &Part) -> Self {
        let mut part = stated.clone();
        // apt asks for the index of `all` beside any other.
        if !release.all_is_merged && part.architectures.iter().any(|it| it != "source") {
            part.architectures.insert("all".into());
        }
        let folder = Path::new(".").join(path).with_file_name("");
        // In apt's own `lists` folder, a suite's files have no subfolders: each name is the
        // release's prefix and then the path, with `_` for `/`.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = OWN_NAMES.iter().find_map(|own| name.strip_suffix(own));
        let flattened = |file: &Path| {
            let file = file.to_string_lossy().replace('_', "%5f").replace('/', "_");
            Some([prefix.filter(|it| !it.is_empty())?, &file].concat().into())
        };
        let carried = |listed: &Path, place: PathBuf| {
            let entry = &release.files[listed];
            Carried {
                entry: Entry {
                    path: place.into(),
                    ..entry.clone()
                },
                upstream: Vec::from_iter(release.by_hash(entry).into_iter().chain([listed.into()])),
                listed: listed.into(),
            }
        };
        let (mut present, mut left_out) = (Vec::new(), Vec::new());
        // apt-ftparchive lists the release itself, as far as it had been written.
        let files = release.files.iter();
        for (listed, entry) in files.filter(|it| !OWN_NAMES.iter().any(|own| it.0 == *own)) {
            let places = [
                Some(listed.clone()),
                release.by_hash(entry),
                flattened(listed),
            ];
            let places = places
                .into_iter()
                .flatten()
                .filter(|it| part.admits(listed) && !is_absent(&folder.join(it)));
            let before = present.len();
            present.extend(places.map(|place| carried(listed, place)));
            if present.len() == before {
                left_out.push(listed.clone());
            }
        }
        let here = Part::of(present.iter().map(|it| &*it.listed));
        let mut expected = here.clone();
        expected.extend(&part);
        let (missing, mut lost): (Vec<_>, Vec<_>) = (absent_indexes(release, &present).into_iter())
            .filter(|index| part.admits(index))
            .partition(|index| place(index).is_none() || expected.names_place_of(index));
        // apt itself fetches only the components and architectures that it is configured for.
        let is_apts_own = |it: &Carried| flattened(&it.listed).as_deref() == Some(&*it.entry.path);
        if present.iter().any(is_apts_own) {
            lost.clear();
        }
        for index in missing {
            left_out.retain(|it| it != index);
            present.push(carried(index, index.into()));
        }
        Self {
            folder,
            present,
            left_out,
            listed: Part::of(release.files.keys().map(PathBuf::as_path)),
            lost: Part::of(lost.into_iter()).without(&expected),
            carried: here,
        }
    }

    /// The folder that the release's paths start from.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The path from `pool` to that folder, if it is inside.
    pub fn within(&self, pool: &Path) -> Option<PathBuf> {
        let by = |resolve: fn(&Path) -> std::io::Result<PathBuf>| {
            let (folder, pool) = (resolve(&self.folder).ok()?, resolve(pool).ok()?);
            let way = folder.strip_prefix(pool).ok()?;
            way.iter().all(|part| part != "..").then(|| way.to_owned())
        };
        by(|path| std::path::absolute(path)).or_else(|| by(Path::canonicalize))
    }

    /// Reads every index that matches the release, in every compression, since those of a vendor
    /// can list different packages.
    pub fn contents(&self) -> Result<Contents> {
        let mut indexes: BTreeMap<&Path, Vec<&Entry>> = BTreeMap::new();
        for copy in self.present.iter().filter(|it| is_index(&it.listed)) {
            indexes.entry(&copy.listed).or_default().push(&copy.entry);
        }
        let mut gaps = Vec::new();
        if indexes.is_empty() {
            let cause = "it has none of the Packages and Sources indexes that its release lists";
            gaps.push(Error::new(self.folder.display(), cause));
        }
        let read = |(listed, copies): (&Path, Vec<&Entry>)| {
            let name = without_dots(&self.folder.join(listed));
            let entries = copies.iter().find_map(|copy| self.load(copy)).map(|bytes| {
                let document = Document::from_bytes(name.display().to_string(), bytes)?;
                Manifest::read(document).map(|manifest| manifest.entries)
            });
            entries.transpose().map(|entries| (name, entries))
        };
        let indexes: Vec<Result<_>> = indexes.into_par_iter().map(read).collect();
        let mut entries = Vec::new();
        for index in indexes {
            match index? {
                (_, Some(listed)) => entries.extend(listed),
                (name, None) => gaps.push(Error::new(
                    name.display(),
                    "this index is missing or does not match its release, so it was not read",
                )),
            }
        }
        entries.par_sort_by(|a, b| a.path.cmp(&b.path));
        entries.dedup_by(|a, b| (&a.path, a.size, &a.checksum) == (&b.path, b.size, &b.checksum));
        Ok(Contents { entries, gaps })
    }

    /// The content of an index, if it matches `entry`. It is read once, so the bytes that are
    /// parsed are the ones that were hashed.
    fn load(&self, entry: &Entry) -> Option<Vec<u8>> {
        let path = self.folder.join(&entry.path);
        let size = path.metadata().ok().filter(|it| it.is_file())?.len();
        let fits = entry.size == Some(size) && size <= MAX_DOCUMENT_SIZE as u64;
        let bytes = fits.then(|| fs::read(path))?.ok()?;
        digest::check(&bytes, entry).is_ok().then_some(bytes)
    }
}

/// For each index that is there in no compression, the form that a repository most likely has.
/// apt does not ask for an index that is empty.
fn absent_indexes<'a>(release: &'a Release, present: &[Carried]) -> Vec<&'a Path> {
    let here = BTreeSet::from_iter(present.iter().map(|it| stem(&it.listed)));
    let indexes = release.files.keys().filter(|it| is_index(it));
    let stems = BTreeSet::from_iter(indexes.map(|it| stem(it)));
    let likeliest = |stem: &PathBuf| {
        let form = |extension: &str| stem.with_extension(extension.trim_start_matches('.'));
        let entry = EXTENSIONS
            .iter()
            .find_map(|it| release.files.get(&form(it)))?;
        let is_empty = (release.files.get(stem)).is_some_and(|it| it.size == Some(0));
        Some(&*entry.path).filter(|_| !is_empty)
    };
    stems.difference(&here).filter_map(likeliest).collect()
}

/// Whether nothing is at `path`. A broken link or an unreadable file counts as present, so that
/// verification reports it.
fn is_absent(path: &Path) -> bool {
    (path.symlink_metadata()).is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}
