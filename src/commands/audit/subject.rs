//! The systems that `--status` and `--image` name.

use std::io::stdin;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use gpusolve_archive::image::{self, Image};
use gpusolve_archive::{Document, Installed, Result};
use rayon::prelude::*;

/// The name of the system that is read from standard input.
const STANDARD_INPUT: &str = "standard input";

/// Where Ansible's `fetch` puts a host's status, under a folder with the host's name.
const FETCHED: &str = "var/lib/dpkg/status";

/// One system to audit. An error in reading it is kept here, so that the others are still audited.
pub(super) struct Subject {
    pub(super) name: String,
    /// Its file, if `plan --status` can read that.
    pub(super) status: Option<PathBuf>,
    pub(super) installed: Result<Installed>,
}

/// Where one system, or an archive of several, is read from.
pub(super) enum Source {
    /// A status file or a pasted list, with the system's name.
    List(String, PathBuf),
    Images(PathBuf),
}

/// The sources that the options name, with each folder of lists replaced by its files.
pub(super) fn sources(statuses: &[PathBuf], images: &[PathBuf]) -> anyhow::Result<Vec<Source>> {
    let piped = (statuses.iter().chain(images)).filter(|path| is_standard_input(path));
    ensure!(piped.count() <= 1, "standard input can be read only once");
    let mut files = Vec::new();
    for path in statuses {
        match path.is_dir() {
            true => files.extend(files_in(path).with_context(|| path.display().to_string())?),
            false => files.push((name_of(path), path.clone())),
        }
    }
    let lists = files
        .into_iter()
        .map(|(name, path)| Source::List(name, path));
    Ok(lists
        .chain(images.iter().cloned().map(Source::Images))
        .collect())
}

/// Reads the systems, in order. If an archive has images for several platforms, `arch` picks one.
pub(super) fn read(sources: &[Source], arch: Option<&String>) -> Vec<Subject> {
    let read = |source: &Source| match source {
        Source::List(name, path) => vec![of_file(name, path)],
        Source::Images(path) => of_images(path, arch),
    };
    match sources {
        // One source is not worth starting threads for.
        [only] => read(only),
        _ => sources.par_iter().flat_map_iter(read).collect(),
    }
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

fn name_of(path: &Path) -> String {
    match is_standard_input(path) {
        true => STANDARD_INPUT.into(),
        false => path.display().to_string(),
    }
}

/// The name and the file of each system in a folder.
fn files_in(folder: &Path) -> anyhow::Result<Vec<(String, PathBuf)>> {
    if folder.join(FETCHED).exists() {
        bail!("this folder is one system's root; give it with --root");
    }
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if !name.starts_with('.') {
            files.push((
                name,
                if path.is_dir() {
                    path.join(FETCHED)
                } else {
                    path
                },
            ));
        }
    }
    if files.is_empty() {
        bail!("the folder is empty");
    }
    files.sort();
    Ok(files)
}

fn of_file(name: &str, path: &Path) -> Subject {
    let installed = match is_standard_input(path) {
        true => Document::from_reader(STANDARD_INPUT, stdin()).and_then(Installed::read),
        false => Installed::open(path),
    };
    let is_status = installed
        .as_ref()
        .is_ok_and(|it| it.inventory.has_relations());
    Subject {
        name: name.into(),
        status: (is_status && path.is_file()).then(|| path.into()),
        installed,
    }
}

fn of_images(path: &Path, arch: Option<&String>) -> Vec<Subject> {
    let images = match is_standard_input(path) {
        true => image::read(STANDARD_INPUT, stdin()),
        false => image::open(path),
    };
    let mut images = images.unwrap_or_else(|error| {
        vec![Image {
            tag: None,
            installed: Err(error),
        }]
    });
    let arch_of = |image: &Image| image.installed.as_ref().ok()?.arch.clone();
    if arch.is_some() && images.iter().any(|image| arch_of(image).as_ref() == arch) {
        images.retain(|image| arch_of(image).is_none_or(|own| Some(&own) == arch));
    }
    let has_several = images.len() > 1;
    let subject = |(number, image): (usize, Image)| {
        let details = [
            Some(image.tag.clone().unwrap_or(format!("image {number}"))),
            arch_of(&image),
        ];
        let name = match has_several {
            true => format!(
                "{} ({})",
                name_of(path),
                Vec::from_iter(details.into_iter().flatten()).join(", ")
            ),
            false => name_of(path),
        };
        Subject {
            name,
            status: None,
            installed: image.installed,
        }
    };
    (1..).zip(images).map(subject).collect()
}
