//! Which images a store has, and the order of their layers.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::store::{Blob, Store};

/// The most manifests and indexes in one archive.
const MAX_MANIFESTS: usize = 1000;

/// One image for one platform.
pub(super) struct Manifest {
    pub(super) tag: Option<String>,
    /// The paths of its layers, the lowest first.
    pub(super) layers: Vec<String>,
}

/// An item of the `manifest.json` that `docker save` writes.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

/// An OCI index, which has manifests, or an OCI manifest, which has layers.
#[derive(Deserialize)]
struct Oci {
    manifests: Option<Vec<Descriptor>>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    digest: String,
    #[serde(default)]
    media_type: String,
    annotations: Option<BTreeMap<String, String>>,
}

impl Descriptor {
    fn path(&self) -> String {
        format!("blobs/{}", self.digest.replacen(':', "/", 1))
    }

    fn tag(&self) -> Option<String> {
        let names = [
            "io.containerd.image.name",
            "org.opencontainers.image.ref.name",
        ];
        names
            .into_iter()
            .find_map(|name| self.annotations.as_ref()?.get(name))
            .cloned()
    }
}

/// The images of a store. Recent releases of Docker write both `index.json` and `manifest.json`;
/// the first is preferred, since only it lists every platform.
pub(super) fn manifests(store: &Store) -> Result<Vec<Manifest>, String> {
    if let Some(index) = json(store, "index.json")? {
        return of_index(store, index);
    }
    let saved: Vec<Saved> = json(store, "manifest.json")?.ok_or(
        "it has neither manifest.json nor index.json, so it is cut off or is not from 'docker save'; \
         for the output of 'docker export', unpack it and give --root",
    )?;
    let manifest = |saved: Saved| Manifest {
        tag: saved.repo_tags.into_iter().flatten().next(),
        layers: saved.layers,
    };
    within_limit(saved.len()).map(|()| saved.into_iter().map(manifest).collect())
}

fn of_index(store: &Store, index: Oci) -> Result<Vec<Manifest>, String> {
    let (mut pending, mut seen) = (vec![(None, index)], BTreeSet::new());
    let (mut manifests, mut absent) = (Vec::new(), None);
    while let Some((tag, document)) = pending.pop() {
        // Signatures and attestations are manifests too. They are told from images by their layers,
        // which are no tar archives.
        let is_archive =
            |layer: &Descriptor| layer.media_type.is_empty() || layer.media_type.contains("tar");
        if let Some(layers) = document
            .layers
            .filter(|layers| layers.iter().all(is_archive))
        {
            manifests.push(Manifest {
                tag: Option::clone(&tag),
                layers: layers.iter().map(Descriptor::path).collect(),
            });
        }
        let mut items = document.manifests.unwrap_or_default();
        items.retain(|item| seen.insert(item.digest.clone()));
        within_limit(seen.len())?;
        for item in items.iter().rev() {
            match json(store, &item.path())? {
                Some(document) => pending.push((tag.clone().or(item.tag()), document)),
                // An index also lists the platforms that were not saved.
                None => absent = Some(item.path()),
            }
        }
    }
    match absent.filter(|_| manifests.is_empty()) {
        Some(path) => Err(format!("it lacks the manifest {path}")),
        None => Ok(manifests),
    }
}

fn within_limit(manifests: usize) -> Result<(), String> {
    match manifests {
        ..=MAX_MANIFESTS => Ok(()),
        _ => Err(format!(
            "it has over the limit of {MAX_MANIFESTS} manifests"
        )),
    }
}

fn json<T: DeserializeOwned>(store: &Store, path: &str) -> Result<Option<T>, String> {
    let parse = || match store.get(path).map_err(|cause| cause.to_string())? {
        None => Ok(None),
        Some(Blob::Json(range)) if range.end - range.start > 4 << 20 => {
            Err("it is over the limit of 4 MiB".into())
        }
        Some(Blob::Json(range)) => {
            let text = store.spool.get(&range).map_err(|cause| cause.to_string())?;
            serde_json::from_slice(&text).map_err(|cause| cause.to_string())
        }
        Some(Blob::Unreadable(cause)) => Err(format!("it is damaged or not JSON ({cause})")),
        Some(_) => Err("it is not JSON".into()),
    };
    parse().map_err(|cause: String| format!("{path}: {cause}"))
}
