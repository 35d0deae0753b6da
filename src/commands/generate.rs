//! `gpusolve generate`: man pages and completions, from the same definitions as `--help`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::Answer;
use crate::{command, help, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve generate man ~/.local/share/man/man1
  gpusolve generate completions fish >~/.config/fish/completions/gpusolve.fish")]
#[command(mut_subcommands(help::lay_out_command))]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Write a man page for each command into a folder
    #[command(after_help = "Examples:\n  gpusolve generate man ~/.local/share/man/man1")]
    Man {
        /// The folder, which is made if need be
        folder: PathBuf,
    },
    /// Print the completions for a shell
    #[command(after_help = "Examples:\n  source <(gpusolve generate completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    match args.what {
        What::Man { folder } => std::fs::create_dir_all(&folder)
            .and_then(|()| {
                let mut program = command().disable_help_subcommand(true);
                program.build();
                write_man_pages(&program, &folder)
            })
            .with_context(|| folder.display().to_string())?,
        What::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "gpusolve", &mut script);
            output::print_bytes(&script)?;
        }
    }
    Ok(Answer::Yes)
}

/// Writes the page of `command`, and those of its subcommands. clap_mangen's own pages put the
/// examples last, and fill their lines like prose.
fn write_man_pages(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let (man, mut page) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    let opening = command.get_after_help().map(ToString::to_string);
    let opening = opening.unwrap_or_default();
    let (examples, notes) = opening.split_once("\n\n").unwrap_or((&opening, ""));
    let description = format!("{}.\n\n{notes}", command.get_about().unwrap_or_default());
    let mut roff = Roff::new();
    roff.control("SH", ["DESCRIPTION"])
        .text([roman(description.trim_end())]);
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in examples.lines().filter_map(|line| line.strip_prefix("  ")) {
        roff.text([roman(line)]);
    }
    roff.control("fi", []).to_writer(&mut page)?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    std::fs::write(folder.join(man.get_filename()), page)?;
    (command.get_subcommands()).try_for_each(|it| write_man_pages(it, folder))
}
