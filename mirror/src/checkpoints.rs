//! The checkpoints that a pool publishes. They need no signature, since wrong ones can neither pass
//! a bad file nor fail a good one.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use gpusolve_hasher::{Checkpoints, Digest, Request, Store};

use crate::layout::CHECKPOINTS;
use crate::{Address, Client, threads};

/// The most lists of checkpoints to download. With more files than this, a hasher keeps all its
/// lanes busy without splitting any file.
const MAX_DOWNLOADS: usize = 64;

/// The path in a pool of the list for a digest.
pub(crate) fn path(digest: &[u8; 32]) -> PathBuf {
    Path::new(CHECKPOINTS).join(Store::file_name(digest))
}

/// Downloads a file's checkpoints from the pool at `root`. It does not retry, since they only save
/// time.
pub(crate) fn download(
    client: &Client,
    root: &Address,
    digest: &[u8; 32],
    size: u64,
) -> Option<Checkpoints> {
    let (address, limit) = (root.join(path(digest)), Checkpoints::encoded_size(size));
    let bytes = Store::suits(size).then(|| client.get_once(&address, limit as u64))?;
    Checkpoints::decode(&bytes.ok()?, digest, size)
}

/// Downloads into `store` the checkpoints that the pool at `root` has for the largest of the files
/// that are about to be verified. If it has none for the very largest, it is not asked for the
/// others.
pub fn download_checkpoints(
    client: &Client,
    connections: usize,
    root: &Address,
    requests: &[Request],
    store: &Store,
) {
    let lacks_list = |request: &Request<'_>| {
        let Some(Digest::Sha256(&digest)) = request.digest else {
            return None;
        };
        let is_small = request.size.is_some_and(|size| !Store::suits(size));
        let size = (!is_small).then(|| request.path().metadata())?.ok()?.len();
        let fits = request.size.is_none_or(|listed| listed == size) && Store::suits(size);
        (fits && !store.holds(&digest, size)).then_some((Reverse(size), digest))
    };
    let mut files: Vec<_> = requests.iter().filter_map(lacks_list).collect();
    files.sort_unstable();
    files.dedup();
    files.truncate(MAX_DOWNLOADS);
    let fetch = |(Reverse(size), digest): &(Reverse<u64>, [u8; 32])| {
        download(client, root, digest, *size).is_some_and(|list| store.save(&list).is_ok())
    };
    if let Some((largest, others)) = files.split_first()
        && fetch(largest)
    {
        threads::for_each(others, connections, |file| _ = fetch(file));
    }
}
