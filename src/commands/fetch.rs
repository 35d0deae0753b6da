//! `gpusolve fetch`: downloads a lock's packages into a pool.

use std::path::PathBuf;

use anyhow::bail;
use console::Style;
use gpusolve_archive::Document;
use gpusolve_hasher::Hasher;
use gpusolve_mirror::{Downloader, Fetch, Lock, Repaired};
use serde_json::{Value, json};

use super::Answer;
use crate::hashing;
use crate::network::{self, DownloadOptions};
use crate::options::{CacheOptions, Format};
use crate::output;
use crate::render::Page;

const STATUSES: [&str; 3] = ["downloaded", "present", "failed"];

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve fetch gpu.lock --pool debs
  gpusolve fetch gpu.lock --pool debs --from https://mirror.example.com/cuda

apt installs from the pool with the source 'deb [trusted=yes] file:/PATH/debs ./'.")]
pub struct Args {
    /// A lock file from 'gpusolve plan --lock'
    lock: PathBuf,

    /// The folder to fill; it is made if need be
    #[arg(long, value_name = "DIR")]
    pool: PathBuf,

    /// A repository to ask before the lock's own, or the lock's own with credentials; repeatable
    #[arg(long, value_name = "URL")]
    from: Vec<String>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    download: DownloadOptions,

    #[command(flatten)]
    cache: CacheOptions,
}

fn status(answer: &Repaired) -> &'static str {
    match answer {
        Some(Ok(())) => STATUSES[0],
        None => STATUSES[1],
        Some(Err(_)) => STATUSES[2],
    }
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let mirrors = args.from.iter().map(|url| network::address("--from", url));
    let mirrors = mirrors.collect::<anyhow::Result<Vec<_>>>()?;
    let lock = Lock::read(&Document::open(&args.lock)?)?;
    let fetch = Fetch {
        lock: &lock,
        path: &args.lock,
        pool: &args.pool,
        mirrors: &mirrors,
    };
    let hasher = Hasher {
        store: args.cache.store(),
        ..Hasher::default()
    };
    let client = args.download.network.client();
    let answers = hashing::with_bar(|progress| {
        let downloader = Downloader {
            client: &client,
            connections: args.download.connections,
            store: hasher.store.as_ref(),
            progress,
        };
        fetch.run(&hasher, &downloader)
    })??;

    let failures: Vec<_> = answers
        .iter()
        .flatten()
        .filter_map(|it| it.as_ref().err())
        .collect();
    let counts =
        STATUSES.map(|name| (name, answers.iter().filter(|it| status(it) == name).count()));
    match args.format {
        Format::Text => {
            let mut page = Page::new();
            for failure in &failures {
                page.status("failed", Style::new().red(), &failure.to_string());
            }
            page.gap();
            let counts = counts
                .iter()
                .filter(|&&(name, n)| n > 0 || name == STATUSES[0]);
            let counts: Vec<_> = counts.map(|(name, n)| format!("{n} {name}")).collect();
            page.line(
                0,
                &format!(
                    "{}: {}. Received {}.",
                    output::count(answers.len(), "package"),
                    counts.join(", "),
                    output::size(client.received())
                ),
            );
            page.print()?;
        }
        Format::Json => {
            let files = lock
                .packages()
                .iter()
                .zip(&answers)
                .map(|(package, answer)| {
                    let reason = answer
                        .as_ref()
                        .and_then(|it| Some(it.as_ref().err()?.to_string()));
                    json!({"path": package.path(), "status": status(answer), "reason": reason})
                });
            output::print_json(json!({
                "files": Value::from_iter(files),
                "summary": Value::from_iter(counts),
                "received": client.received(),
            }))?;
        }
    }
    for name in fetch.rivals() {
        let path = args.pool.join(name);
        output::notice(format_args!(
            "apt will go by {}, which fetch does not update",
            path.display()
        ));
    }
    if let Some(failure) = failures.iter().find(|it| !it.kind.is_final()) {
        bail!("{failure}\nRun the same command again to go on from here.");
    }
    Ok(failures.is_empty().into())
}
