//! The `gpusolve` command: it parses arguments, calls the libraries and prints.

mod commands;
mod guards;
mod hashing;
mod help;
mod network;
mod options;
mod output;
mod planning;
mod render;
mod wording;

use clap::{CommandFactory, FromArgMatches};
use gpusolve_archive::mapped;

/// Plans and installs CUDA and ROCm stacks on Debian and Ubuntu, and mirrors their packages.
#[derive(clap::Parser)]
#[command(
    version,
    args_override_self = true,
    after_help = "\
Examples:
  gpusolve install --gpu 'RTX 4090' @driver @toolkit     a stack that works on that card
  gpusolve plan @cudnn --cuda 12.4 --lock gpu.lock       the same files for every build
  gpusolve mirror 'libnccl*' --pool debs                 a repository for an offline cluster
  gpusolve audit --detect                                why the GPU does not work

The exit status is 0 for yes (a plan, every file good), 1 for no, and 2 for no answer.
'gpusolve COMMAND --help' has each command's examples and options."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Print only the result, warnings and errors: no progress and no remarks
    // This is counted, so that apt's -qq is accepted.
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    #[arg(help_heading = help::OUTPUT, display_order = usize::MAX - 1)]
    quiet: u8,
}

/// The whole command line, as it is parsed and as its help and man pages show it.
fn command() -> clap::Command {
    help::lay_out(Cli::command())
}

fn main() {
    let cli = Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    guards::install();
    output::set_quiet(cli.quiet > 0);
    let answer = cli.command.run();
    output::print_pending_notices();
    let status = match answer {
        Ok(commands::Answer::Yes) => 0,
        Ok(commands::Answer::No) => 1,
        Err(error) => {
            // A file that changed while it was read is the true cause of whatever went wrong.
            let error = mapped::check().map_or_else(Into::into, |()| error);
            let advice = error
                .downcast_ref()
                .map(wording::advice)
                .unwrap_or_default();
            output::notice(format_args!("{error:#}{advice}"));
            2
        }
    };
    guards::exit(status)
}
