//! What is installed in a container image: an archive from `docker save`, or an OCI archive or folder.
//!
//! An archive is read once, from start to end, so it may come through a pipe. Nothing is unpacked,
//! and memory does not grow with the image.

mod layer;
mod manifest;
mod store;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rayon::prelude::*;

use crate::{Document, Error, Installed, Result};
use layer::{Effect, WANTED};
use manifest::Manifest;
use store::{Blob, Store};

/// One image for one platform.
pub struct Image {
    /// Its name and tag, if the archive has them.
    pub tag: Option<String>,
    /// What its layers leave installed.
    pub installed: Result<Installed>,
}

/// The images in an archive or a folder. There is at least one.
pub fn open(path: &Path) -> Result<Vec<Image>> {
    let name = path.display().to_string();
    match path.is_dir() {
        true => images(
            &name,
            &Store::of_folder(path.into()).map_err(Error::at(path))?,
        ),
        false => read(&name, File::open(path).map_err(Error::at(path))?),
    }
}

/// The images in an archive, which may be compressed. Errors use `name`.
pub fn read(name: &str, archive: impl Read) -> Result<Vec<Image>> {
    let store = Store::of_archive(archive).map_err(|cause| {
        Error::new(
            name,
            format_args!(
                "the archive is cut off, damaged or no image's ({})",
                brief(&cause)
            ),
        )
    })?;
    images(name, &store)
}

/// `cause` in a few words. The tar crate quotes the bytes of a bad header, which may be long and
/// are of no use.
fn brief(cause: &io::Error) -> String {
    let text = cause.to_string();
    match text.starts_with("numeric field") || text.contains("checksum mismatch") {
        true => "a tar header is not valid".into(),
        false => text.chars().take(200).collect(),
    }
}

fn images(name: &str, store: &Store) -> Result<Vec<Image>> {
    let manifests = manifest::manifests(store).map_err(|cause| Error::new(name, cause))?;
    if manifests.is_empty() {
        return Err(Error::new(name, "it holds no image"));
    }
    let paths: BTreeSet<_> = manifests
        .iter()
        .flat_map(|manifest| &manifest.layers)
        .collect();
    let layer = |path: &String| match store.get(path).map_err(|cause| cause.to_string())? {
        Some(Blob::Layer(effects)) => Ok(effects),
        Some(Blob::Unreadable(cause)) => Err(cause),
        Some(_) => Err("it is no tar archive".to_owned()),
        None => Err("it is missing".to_owned()),
    };
    // Each decompressor may take much memory, so at most four layers are read at a time.
    let paths: Vec<_> = paths.into_iter().collect();
    let shares = paths
        .par_iter()
        .with_min_len(paths.len().div_ceil(4).max(1));
    let layers: HashMap<_, _> = shares.map(|&path| (path, layer(path))).collect();
    let image = |manifest: &Manifest| Image {
        tag: manifest.tag.clone(),
        installed: installed(name, manifest, &layers, store),
    };
    Ok(manifests.iter().map(image).collect())
}

/// Applies the layers of `manifest` in order, and reads the status and the marks that they leave.
fn installed(
    name: &str,
    manifest: &Manifest,
    layers: &HashMap<&String, Result<[Effect; 2], String>>,
    store: &Store,
) -> Result<Installed> {
    let mut state = <[Effect; 2]>::default();
    for path in &manifest.layers {
        let effects = layers[path]
            .as_ref()
            .map_err(|cause| Error::new(name, format_args!("the layer {path}: {cause}")))?;
        for (own, effect) in state
            .iter_mut()
            .zip(effects)
            .filter(|(_, effect)| **effect != Effect::Unchanged)
        {
            own.clone_from(effect);
        }
    }
    let [status, marks] = [0, 1].map(|at| match &state[at] {
        Effect::Written(range) => {
            let content = store
                .spool
                .get(range)
                .map_err(|cause| Error::new(name, cause))?;
            Document::from_bytes(format!("{name}: /{}", WANTED[at]), content).map(Some)
        }
        _ => Ok(None),
    });
    let cause = match &state[0] {
        Effect::Linked(link) => {
            format!("/{link} is a link, which is not followed; unpack the image and give --root")
        }
        _ => format!(
            "it has no /{}, so it is not built on Debian or Ubuntu",
            WANTED[0]
        ),
    };
    Installed::from_status(status?.ok_or_else(|| Error::new(name, cause))?, marks?)
}
