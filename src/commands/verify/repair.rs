//! `--repair`: downloads what verification found bad.

use gpusolve_hasher::{Request, Store, Verdict};
use gpusolve_mirror::{Address, Client, Downloader, Finding, Repaired};

use super::Args;
use super::listing::Listing;
use crate::{hashing, network};

/// Downloads from the repository of `--repair`.
pub struct Repairer<'a> {
    args: &'a Args,
    root: Address,
    pub client: Client,
}

impl<'a> Repairer<'a> {
    /// `None` without `--repair`.
    pub fn new(args: &'a Args) -> anyhow::Result<Option<Self>> {
        let root = args
            .repair
            .as_ref()
            .map(|url| network::address("--repair", url));
        Ok(root.transpose()?.map(|root| Self {
            args,
            root,
            client: args.download.network.client(),
        }))
    }

    /// Gets the checkpoints that the repository publishes for large files that `store` has none for.
    pub fn download_checkpoints(&self, requests: &[Request], store: &Store) {
        let connections = self.args.download.limit.connections.get();
        gpusolve_mirror::download_checkpoints(
            &self.client,
            connections,
            &self.root,
            requests,
            store,
        );
    }

    /// Repairs each entry of `listings` whose verdict is bad, and returns what was done about each.
    pub fn run(
        &self,
        listings: &[Listing],
        requests: &[Request],
        verdicts: &[Verdict],
        store: Option<&Store>,
    ) -> anyhow::Result<Vec<Repaired>> {
        let entries: Vec<_> = Listing::entries(listings).collect();
        let findings = entries.iter().zip(requests).zip(verdicts);
        let findings = findings.map(|((&(.., entry), request), verdict)| Finding {
            pool: request.folder,
            name: request.name,
            entry,
            verdict,
        });
        let sources = |position: usize| {
            let (listing, at, entry) = entries[position];
            let ignored =
                self.args.ignore_missing && matches!(verdicts[position], Verdict::Missing);
            match &listing.mirror {
                _ if ignored || at < listing.repairs.len() => Vec::new(),
                Some(mirror) if at < listing.indexes() => {
                    let paths = &mirror.suite.present[at].upstream;
                    let folder = mirror.within.iter().map(|it| self.root.join(it));
                    (folder.flat_map(|it| paths.iter().map(move |path| it.join(path)))).collect()
                }
                _ => vec![self.root.join(&entry.path)],
            }
        };
        let answers = hashing::with_bar(|progress| {
            let downloader = Downloader {
                client: &self.client,
                connections: self.args.download.limit.connections,
                store,
                progress,
            };
            downloader.repair(&findings.collect::<Vec<_>>(), sources)
        })?;
        // An index that was repaired in the first pass keeps the answer that it got then.
        let earlier = entries
            .iter()
            .map(|(listing, at, _)| listing.repairs.get(*at));
        let answers = answers.into_iter().zip(earlier);
        Ok(answers
            .map(|(new, old)| old.cloned().unwrap_or(new))
            .collect())
    }
}
