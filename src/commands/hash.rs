//! `gpusolve hash`: prints what `sha256sum` prints.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use gpusolve_archive::manifest::sums::{self, Style};
use gpusolve_hasher::Hashed;
use serde_json::json;

use super::Answer;
use crate::hashing::{self, Account, HashingOptions, STDIN};
use crate::help::{self, OUTPUT};
use crate::options::{CacheOptions, Format};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve hash *.deb > SHA256SUMS
  curl -sS https://example.com/driver.deb | gpusolve hash")]
#[command(mut_args(help::hide(&["cache-dir", "no-cache"])))]
pub struct Args {
    /// The files to hash; - is standard input
    #[arg(value_name = "FILE", default_value = STDIN)]
    files: Vec<PathBuf>,

    /// Mark each name with *
    #[arg(short, long, overrides_with = "text")]
    binary: bool,

    /// Leave names unmarked, which is the default
    #[arg(short, long)]
    text: bool,

    /// Print lines as SHA256 (NAME) = DIGEST
    #[arg(long)]
    tag: bool,

    /// End lines with NUL, and escape no names
    #[arg(short, long)]
    zero: bool,

    #[command(flatten)]
    hashing: HashingOptions,

    // Every command takes these. Checkpoints are found by digest, which is what `hash` lacks.
    #[command(flatten)]
    _cache: CacheOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let hasher = args.hashing.hasher()?;
    let paths: Vec<&Path> = args
        .files
        .iter()
        .map(PathBuf::as_path)
        .filter(|it| *it != STDIN)
        .collect();
    let (mut digests, mut work) = hashing::with_progress(|step| hasher.hash(&paths, step))?;
    for (at, _) in args
        .files
        .iter()
        .enumerate()
        .filter(|(_, path)| *path == STDIN)
    {
        digests.insert(at, work.hash_stream(io::stdin().lock()));
    }

    for (path, digest) in args.files.iter().zip(&digests) {
        if let Err(fault) = digest {
            output::notice(format_args!(
                "{}: {fault}",
                output::printable(&path.to_string_lossy())
            ));
        }
    }
    match args.format {
        Format::Text => output::print_bytes(&lines(&args, &digests))?,
        Format::Json => output::print_json(document(&args, &digests, Account::of(&work)))?,
    }
    Ok(digests.iter().all(Result::is_ok).into())
}

fn lines(args: &Args, digests: &[Hashed]) -> Vec<u8> {
    let style = match args {
        Args { tag: true, .. } => Style::Tag,
        Args { binary: true, .. } => Style::Binary,
        _ => Style::Text,
    };
    let on_terminal = io::stdout().is_terminal();
    let mut lines = Vec::new();
    for (path, digest) in args.files.iter().zip(digests) {
        let Ok(digest) = digest else { continue };
        let line = sums::line(path, digest, style, !args.zero);
        // A file or a pipe gets names byte for byte, so that they can be checked later.
        match on_terminal {
            true => lines.extend(output::printable(&String::from_utf8_lossy(&line)).bytes()),
            false => lines.extend(line),
        }
        lines.push(if args.zero { 0 } else { b'\n' });
    }
    lines
}

fn document(args: &Args, digests: &[Hashed], account: Account<'_>) -> serde_json::Value {
    let files = args
        .files
        .iter()
        .zip(digests)
        .map(|(path, digest)| match digest {
            Ok(digest) => json!({"path": path.to_string_lossy(), "sha256": hex::encode(digest)}),
            Err(fault) => json!({"path": path.to_string_lossy(), "error": fault.to_string()}),
        });
    let mut document = json!(account);
    document["files"] = files.collect();
    document
}
