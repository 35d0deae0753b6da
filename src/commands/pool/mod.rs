//! What `fetch` and `mirror` share: the options for a pool, and filling it.

mod report;

use std::path::PathBuf;

use gpusolve_hasher::Hasher;
use gpusolve_mirror::{Address, CHECKPOINTS, Client, Downloader, Fetch, Wanted};

use crate::network::{self, ConnectionOptions, ScratchStore};
use crate::{hashing, output};
use report::Report;

#[derive(clap::Args)]
#[command(next_help_heading = "Pool")]
pub struct PoolOptions {
    /// The folder to fill; it is made if need be
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    pool: Option<PathBuf>,

    /// A repository to try before each package's own, such as a mirror; repeatable
    #[arg(long, value_name = "URL")]
    from: Vec<String>,

    /// Have gpg sign the pool's release with this key
    #[arg(long, value_name = "KEY")]
    sign: Option<String>,

    /// Delete the packages that gpusolve put in the pool and that this run does not need
    #[arg(long, requires = "pool")]
    pub prune: bool,

    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    connections: ConnectionOptions,
}

impl PoolOptions {
    /// The repositories of `--from`.
    pub fn mirrors(&self) -> anyhow::Result<Vec<Address>> {
        network::mirrors(&self.from)
    }

    /// Fills the pool under a progress bar.
    pub fn fill<'a>(
        &self,
        wanted: &'a [Wanted],
        client: &Client,
        cache: Option<PathBuf>,
    ) -> anyhow::Result<Report<'a>> {
        let mut report = Report {
            dry_run: self.dry_run,
            prune: self.prune,
            wanted,
            answers: vec![Some(Ok(())); wanted.len()],
            pruned: Vec::new(),
            published: None,
            lost_signature: false,
            received: 0,
        };
        let Some(pool) = &self.pool else {
            return Ok(report);
        };
        let (sign, prune) = (self.sign.as_deref(), self.prune);
        let fetch = Fetch {
            wanted,
            pool,
            sign,
            prune,
        };
        if self.dry_run {
            let preview = fetch.preview()?;
            let answer = |present: bool| (!present).then_some(Ok(()));
            report.answers = preview.present.into_iter().map(answer).collect();
            report.pruned = preview.pruned;
            return Ok(report);
        }
        gpusolve_archive::mapped::check()?;
        let scratch = ScratchStore::new(cache)?;
        let hasher = Hasher {
            store: Some(scratch.store.clone().with_published(pool.join(CHECKPOINTS))),
            ..Hasher::default()
        };
        let waiting = || {
            output::remark(format_args!(
                "waiting for another run to finish with {}",
                pool.display()
            ))
        };
        let fetched = hashing::with_bar(|progress| {
            let downloader = Downloader {
                client,
                connections: self.connections.connections,
                store: hasher.store.as_ref(),
                progress,
            };
            fetch.run(&hasher, &downloader, &waiting)
        })??;
        report
            .pruned
            .extend(fetched.published.iter().flat_map(|it| it.pruned.clone()));
        (report.answers, report.published) = (fetched.answers, fetched.published);
        for path in &fetched.restored {
            let path = path.display();
            output::notice(format_args!(
                "{path}: its entry in the index had changed, and is again as in the last release"
            ));
        }
        report.lost_signature = fetched.lost_signature;
        report.received = client.received();
        Ok(report)
    }
}
