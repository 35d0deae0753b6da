//! `gpusolve cache`: shows the cache's size, and clears it.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::Context;
use gpusolve_archive::cache;
use gpusolve_hasher::Store;
use serde_json::json;

use super::Answer;
use crate::help::{self, OUTPUT};
use crate::options::{CHECKPOINTS, CacheOptions, Format};
use crate::output;

/// Whether gpusolve gives its files names like this one. `--cache-dir` can be any folder, so
/// nothing else in it is counted or removed.
type IsOurs = fn(&OsStr) -> bool;

const SECTIONS: [(&str, IsOurs); 2] = [(CHECKPOINTS, Store::owns), (cache::FOLDER, cache::owns)];

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Action {
    /// Print the size of each part
    #[default]
    Show,
    /// Remove what gpusolve has written there, and nothing else
    Clear,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve cache
  gpusolve cache clear --cache-dir /var/cache/gpusolve")]
#[command(mut_args(help::hide(&["no-cache"])))]
pub struct Args {
    /// What to do
    #[arg(value_enum, default_value_t)]
    action: Action,

    #[command(flatten)]
    cache: CacheOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let dir = args
        .cache
        .dir()
        .context("there is no cache; name one with --cache-dir, without --no-cache")?;
    let cleared = args.action == Action::Clear;
    let path = dir.to_string_lossy();
    let heading = if cleared {
        "Removed from"
    } else {
        "The cache in"
    };
    let mut text = format!("{heading} {}:\n", output::printable(&path));
    let mut document = json!({"path": path, "cleared": cleared});
    for (section, is_ours) in SECTIONS {
        let folder = dir.join(section);
        let sizes =
            visit(&folder, is_ours, args.action).with_context(|| folder.display().to_string())?;
        let (files, bytes) = (sizes.len(), sizes.iter().sum());
        text += &format!(
            "  {section:<12}{:>10} in {}\n",
            output::size(bytes),
            output::count(files, "file")
        );
        document[section] = json!({"files": files, "bytes": bytes});
    }
    match args.format {
        Format::Text => output::print(&text)?,
        Format::Json => output::print_json(document)?,
    }
    Ok(Answer::Yes)
}

/// Applies `action` to our files in `folder`, and returns their sizes.
fn visit(folder: &Path, is_ours: IsOurs, action: Action) -> io::Result<Vec<u64>> {
    let mut sizes = Vec::new();
    for entry in unless_gone(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        if is_ours(&entry.file_name())
            && let Some(metadata) = unless_gone(entry.metadata())?
            && metadata.is_file()
        {
            if action == Action::Clear {
                unless_gone(fs::remove_file(entry.path()))?;
            }
            sizes.push(metadata.len());
        }
    }
    Ok(sizes)
}

/// `None` in place of a "not found" error. A folder may not have been made yet, and another run
/// may rename a file at any time.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
