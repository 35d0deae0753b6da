//! `gpusolve verify`: checks the files of a pool against the digests in their manifests.

mod listing;
mod notes;
mod repair;
mod report;
mod row;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::ensure;
use gpusolve_archive::manifest::Kind;
use gpusolve_hasher::{Request, Verdict};
use gpusolve_mirror::{CHECKPOINTS, Part};

use super::Answer;
use crate::hashing::{self, Account, HashingOptions, STDIN};
use crate::help::OUTPUT;
use crate::network::{DownloadOptions, ScratchStore};
use crate::options::{CacheOptions, Format, VerboseOption};
use crate::output;
use listing::Listing;
use repair::Repairer;
use report::Report;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve verify debs/InRelease --keyring ops.asc --orphans
  gpusolve verify debs/InRelease --keyring ops.asc --repair https://example.com/cuda
  gpusolve verify mirror/dists/stable/InRelease --component main --arch amd64,source
  gpusolve verify gpu.lock --pool debs
  gpusolve verify Packages --pool /var/cache/apt/archives --ignore-missing
  gpusolve verify SHA256SUMS --format json

It reads every byte of every listed file. Without --repair, it writes nothing to the pool.")]
pub struct Args {
    /// An InRelease or Release, a Packages or Sources index, a .buildinfo, .changes or .dsc, a lock
    /// file, or the output of sha256sum; - is standard input
    #[arg(value_name = "MANIFEST", required = true)]
    manifests: Vec<PathBuf>,

    /// Where the files are [default: the manifest's folder, or the repository's root for a
    /// manifest under dists/]
    #[arg(long, value_name = "DIR")]
    pool: Option<PathBuf>,

    /// Let files be missing, as long as at least one is there
    #[arg(long)]
    ignore_missing: bool,

    /// Require each manifest to be signed by a key in FILE, binary or armoured; repeatable
    /// [default: apt's keyrings, for a release only]
    #[arg(long, value_name = "FILE")]
    keyring: Vec<PathBuf>,

    /// Do not check a release's signature
    #[arg(long, conflicts_with = "keyring")]
    trusted: bool,

    /// The mirror carries only these components of its release; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    component: Vec<String>,

    /// The mirror carries only these architectures, of which 'source' is one; repeatable
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<String>,

    /// Accept a release that has expired or is dated in the future
    #[arg(long)]
    snapshot: bool,

    /// List the pool's files that nothing refers to
    #[arg(long)]
    orphans: bool,

    /// Download what is missing or damaged from the repository at URL
    #[arg(long, value_name = "URL")]
    repair: Option<String>,

    #[command(flatten)]
    hashing: HashingOptions,

    #[command(flatten)]
    download: DownloadOptions,

    #[command(flatten)]
    cache: CacheOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,

    #[command(flatten)]
    detail: VerboseOption,
}

impl Args {
    fn part(&self) -> Part {
        Part {
            components: self.component.iter().cloned().collect(),
            architectures: self.arch.iter().cloned().collect(),
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    if let Some(pool) = &args.pool {
        ensure!(
            pool.is_dir(),
            "{}: the pool is not a folder",
            pool.display()
        );
    }
    let repairer = Repairer::new(&args)?;
    let listings = args.manifests.iter().map(|path| Listing::read(path, &args));
    // The process ends sooner than a large manifest is freed.
    let listings = listings.collect::<anyhow::Result<Vec<_>>>()?.leak();
    listing::check_part(&args.part(), listings)?;
    let mut hasher = args.hashing.hasher()?;
    let scratch = (repairer.as_ref()).map(|_| ScratchStore::new(args.cache.dir()));
    let scratch = scratch.transpose()?;
    let own = (scratch.as_ref().map(|it| it.store.clone())).or_else(|| args.cache.store());
    // A pool may publish its files' checkpoints, which then serve beside those in the cache.
    let published = listings.iter().map(|it| it.pool.join(CHECKPOINTS));
    let published = BTreeSet::from_iter(published.filter(|it| it.is_dir()));
    hasher.store = (published.into_iter()).fold(own, |store, folder| {
        Some(store.unwrap_or_default().with_published(folder))
    });
    let store = hasher.store.as_ref();

    // Only a good index can be read, so a suite's indexes are repaired first.
    if let Some(repairer) = &repairer {
        for listing in listings.iter_mut().filter(|it| it.mirror.is_some()) {
            let names = listing.names();
            let requests: Vec<_> = requests(listing, &names).collect();
            let (verdicts, _) = hashing::with_progress(|step| hasher.verify(&requests, step))?;
            let alone = std::slice::from_ref(&*listing);
            listing.repairs = repairer.run(alone, &requests, &verdicts, store)?;
        }
    }
    listings.iter_mut().try_for_each(Listing::read_indexes)?;
    let listings = &*listings;

    let names: Vec<_> = listings.iter().map(Listing::names).collect();
    let pairs = listings.iter().zip(&names);
    let mut requests: Vec<_> = pairs.flat_map(|(it, names)| requests(it, names)).collect();
    // As for `sha256sum -c`, a file called `-` is standard input, unless a manifest came from it.
    let stdin_is_free = args.manifests.iter().all(|path| path != STDIN);
    let piped = (Listing::entries(listings))
        .position(|(it, _, entry)| it.manifest.kind == Kind::Sums && *entry.path == *STDIN)
        .filter(|_| stdin_is_free)
        .and_then(|at| Some((at, requests[at].digest.take()?)));
    if let Some((repairer, store)) = repairer.as_ref().zip(store) {
        repairer.download_checkpoints(&requests, store);
    }
    let began = Instant::now();
    let (mut verdicts, mut work) = hashing::with_progress(|step| hasher.verify(&requests, step))?;
    if let Some((at, digest)) = piped {
        verdicts[at] = work.verify_stream(std::io::stdin().lock(), digest);
    }

    let elapsed = began.elapsed();
    let mut repairs = Vec::new();
    if let Some(repairer) = &repairer {
        ensure!(piped.is_none(), "standard input cannot be repaired");
        repairs = repairer.run(listings, &requests, &verdicts, store)?;
    }
    for (verdict, repair) in verdicts.iter_mut().zip(&repairs) {
        if let Some(Ok(())) = repair {
            *verdict = Verdict::Ok;
        }
    }
    let orphans = match args.orphans {
        true => notes::orphans(&args.manifests, listings, &requests)?,
        false => None,
    };

    let report = Report {
        listings,
        requests: &requests,
        verdicts: &verdicts,
        repairs: &repairs,
        received: repairer.map(|it| it.client.received()),
        orphans: orphans.as_deref(),
        ignore_missing: args.ignore_missing,
    };
    let account = Account::of(&work);
    match args.format {
        Format::Text => report
            .text(args.detail.verbose, account.sentence(elapsed))
            .print()?,
        Format::Json => output::print_json(report.json(account))?,
    }
    if report.found_nothing() {
        output::notice("no file was verified");
    } else if args.repair.is_none() && args.format == Format::Text && report.has_damage() {
        output::remark("--repair URL downloads what is missing or damaged");
    }
    Ok(report.passed().into())
}

fn requests<'a>(listing: &'a Listing, names: &'a [Cow<Path>]) -> impl Iterator<Item = Request<'a>> {
    let entries = listing.manifest.entries.iter().zip(names);
    entries.map(|(entry, name)| gpusolve_mirror::request(&listing.pool, name, entry))
}
