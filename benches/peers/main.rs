//! gpusolve beside apt, libsolv, rhash and openssl: `cargo bench --bench peers -- --help`.
//!
//! Whole processes take turns with a warm page cache, and each figure is a median. A peer that is
//! not installed is left out.

mod auditing;
mod chart;
mod commands;
mod fetching;
mod hashing;
mod planning;
mod site;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::Parser;

/// Without options, all data is synthetic.
#[derive(Parser)]
struct Options {
    /// Run only the races whose name holds this text
    filter: Option<String>,
    /// An uncompressed amd64 Packages file to plan on and to check
    #[arg(long, requires = "request")]
    index: Option<PathBuf>,
    /// The packages to plan on that index
    #[arg(long)]
    request: Option<String>,
    /// A system to upgrade, as for `gpusolve plan --root`
    #[arg(long)]
    root: Option<PathBuf>,
    /// A file of requests to plan on that system, one to a line
    #[arg(long, requires = "root")]
    requests: Option<PathBuf>,
    /// The command that runs apt-get, with any options
    #[arg(long, default_value = "apt-get")]
    apt: String,
    /// A folder of files to verify; repeatable
    #[arg(long)]
    pool: Vec<PathBuf>,
    /// How many timed rounds to take the median of
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Draw the ratios as an SVG file
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Set by `cargo bench`. Without it, everything runs once and small, as a test
    #[arg(long, hide = true)]
    bench: bool,
}

/// Shell commands that do one job. `$GPUSOLVE` is the program.
struct Race {
    name: String,
    ours: String,
    peers: Vec<Peer>,
    /// The exit statuses that mean an answer.
    statuses: &'static [i32],
    /// `ours`, for an input of ten times the size.
    tenfold: Option<String>,
}

struct Peer {
    name: &'static str,
    /// What must be installed.
    program: &'static str,
    command: String,
}

/// gpusolve's time, and the fastest peer's, in seconds.
struct Outcome {
    race: String,
    ours: f64,
    peer: (&'static str, f64),
}

fn quoted(path: &Path) -> String {
    shlex::try_quote(std::path::absolute(path).unwrap().to_str().unwrap())
        .unwrap()
        .into()
}

/// Runs a command in `scratch`, and returns its time.
fn seconds(command: &str, statuses: &[i32], scratch: &Path) -> f64 {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", command])
        .current_dir(scratch)
        .stdout(Stdio::null());
    shell
        .env("GPUSOLVE", env!("CARGO_BIN_EXE_gpusolve"))
        .env("XDG_CACHE_HOME", scratch.join("cache"));
    let start = Instant::now();
    let output = shell.output().unwrap();
    let answered = output
        .status
        .code()
        .is_some_and(|status| statuses.contains(&status));
    assert!(
        answered,
        "{command}\n{}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    start.elapsed().as_secs_f64()
}

/// The peak resident size of the largest process of a command.
fn kilobytes(command: &str, statuses: &[i32], scratch: &Path) -> u64 {
    let command = shlex::try_quote(command).unwrap();
    seconds(
        &format!("env time -q -f %M -o memory sh -c {command}"),
        statuses,
        scratch,
    );
    let text = std::fs::read_to_string(scratch.join("memory")).unwrap();
    text.trim().parse().unwrap()
}

fn run(mut race: Race, rounds: usize, scratch: &Path) -> Option<Outcome> {
    race.peers
        .retain(|peer| gpusolve_fixtures::has_tool(peer.program));
    let commands: Vec<_> = race
        .peers
        .iter()
        .map(|peer| &peer.command)
        .chain([&race.ours])
        .chain(&race.tenfold)
        .collect();
    // The first round fills the caches.
    let round = |_| {
        Vec::from_iter(
            commands
                .iter()
                .map(|command| seconds(command, race.statuses, scratch)),
        )
    };
    let times: Vec<_> = (0..=rounds).map(round).collect();
    let median = |runner: usize| {
        let mut own: Vec<_> = times[1..].iter().map(|round| round[runner]).collect();
        own.sort_by(f64::total_cmp);
        own[own.len() / 2]
    };
    let peers: Vec<_> = race
        .peers
        .iter()
        .enumerate()
        .map(|(runner, peer)| (peer.name, median(runner)))
        .collect();
    let (ours, peer) = (
        median(peers.len()),
        *peers.iter().min_by(|a, b| a.1.total_cmp(&b.1))?,
    );
    let growth = race.tenfold.as_ref().map(|larger| {
        let [small, large] = [&race.ours, larger].map(|own| kilobytes(own, race.statuses, scratch));
        format!(
            "{:.1}× time, {:.1}× memory",
            median(peers.len() + 1) / ours,
            large as f64 / small as f64
        )
    });
    let peers: Vec<_> = peers
        .iter()
        .map(|(name, time)| format!("{name} {:.0} ms", time * 1e3))
        .collect();
    println!(
        "| {} | {} | {:.0} ms | {:.1} | {} |",
        race.name,
        peers.join(", "),
        ours * 1e3,
        peer.1 / ours,
        growth.unwrap_or_default()
    );
    Some(Outcome {
        race: race.name,
        ours,
        peer,
    })
}

fn main() {
    let options = Options::parse();
    let scratch = tempfile::tempdir().unwrap();
    let mut races = planning::races(&options, scratch.path());
    races.extend(commands::races(&options, scratch.path()));
    races.extend(auditing::races(&options, scratch.path()));
    races.extend(hashing::races(&options, scratch.path()));
    races.extend(fetching::races(&options, scratch.path()));
    races.retain(|race| {
        options
            .filter
            .as_ref()
            .is_none_or(|filter| race.name.contains(filter))
    });
    println!("| Job | Peers | gpusolve | Ratio | At ten times the size |\n|---|---|---|---|---|");
    let rounds = if options.bench {
        options.rounds.max(1)
    } else {
        1
    };
    let outcomes: Vec<_> = races
        .into_iter()
        .filter_map(|race| run(race, rounds, scratch.path()))
        .collect();
    if let Some(path) = options.chart {
        std::fs::write(path, chart::draw(&outcomes)).unwrap();
    }
}
