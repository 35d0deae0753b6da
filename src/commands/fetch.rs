//! `gpusolve fetch`: downloads the packages of locks into a pool.

use std::path::PathBuf;

use gpusolve_archive::Document;
use gpusolve_mirror::{Lock, Wanted};

use super::Answer;
use super::pool::PoolOptions;
use crate::help::OUTPUT;
use crate::network::NetworkOptions;
use crate::options::{CacheOptions, Format, VerboseOption};
use crate::output;
use crate::render::Page;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve fetch gpu.lock --pool debs
  gpusolve fetch old.lock new.lock --pool debs --sign ops@example.com --prune
  gpusolve fetch gpu.lock --pool debs --from https://mirror.example.com/cuda

apt installs from the pool with the source 'deb [signed-by=KEYRING] file:/PATH/debs ./', or with
[trusted=yes] if it is not signed.")]
pub struct Args {
    /// Lock files from 'gpusolve plan --lock'
    #[arg(value_name = "LOCK", required = true)]
    locks: Vec<PathBuf>,

    #[command(flatten)]
    pool: PoolOptions,

    #[command(flatten)]
    network: NetworkOptions,

    #[command(flatten)]
    cache: CacheOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,

    #[command(flatten)]
    detail: VerboseOption,
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let (mirrors, mut wanted) = (args.pool.mirrors()?, Vec::new());
    for path in &args.locks {
        let lock = Lock::read(&Document::open(path)?)?;
        wanted.extend(Wanted::of_lock(&lock, path, &mirrors)?);
    }
    let wanted = gpusolve_mirror::distinct(wanted)?;
    let report = (args.pool).fill(&wanted, &args.network.client(), args.cache.dir())?;
    match args.format {
        Format::Text => {
            let mut page = Page::new();
            report.write_files(&mut page, args.detail.verbose);
            page.gap();
            report.write_summary(&mut page);
            page.print()?;
        }
        Format::Json => output::print_json(report.json())?,
    }
    Ok(report.conclude()?.into())
}
