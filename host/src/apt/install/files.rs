//! Downloading a plan's files into a folder that only root writes to, and checking their digests.

use std::path::Path;
use std::process::Stdio;

use gpusolve_hasher::Hasher;
use gpusolve_mirror::{Address, Downloader, Failure, FailureKind, Wanted};
use gpusolve_solver::Install;

use super::machine::succeeds;
use super::{Error, Job, Machine, space};

/// Where files come from.
pub enum Supply<'a> {
    /// Repositories that the user names, and then each package's own.
    Repositories {
        /// Those that are asked first.
        mirrors: &'a [Address],
        /// The addresses of the packages' own, where they have logins.
        roots: &'a [Address],
    },
    /// These mirrors, each package's own repository, and then, for a file that has left them, its
    /// distribution's snapshot service.
    OrSnapshots(&'a [Address]),
    /// This pool, and nowhere else.
    Pool(&'a Address),
}

/// The name of a package's file among the downloads. apt would misread one with a colon.
pub(super) fn file_name(install: &Install) -> String {
    let build = &install.build;
    format!(
        "{}_{}_{}.deb",
        build.name,
        build.version.as_str().replace(':', "%3a"),
        build.arch
    )
}

fn wanted(install: &Install, supply: &Supply) -> Result<Wanted, Error> {
    let origin = install.list.map(|it| it.origin.clone()).unwrap_or_default();
    let (wanted, own) = (
        Wanted::of_stanza(install.build.stanza)?,
        origin.repository.as_deref(),
    );
    let mut wanted = match *supply {
        Supply::Pool(pool) => wanted.found_in(std::slice::from_ref(pool), None, &[]),
        Supply::Repositories { mirrors, roots } => wanted.found_in(mirrors, own, roots),
        Supply::OrSnapshots(mirrors) => wanted.found_in(mirrors, own, &[]),
    };
    wanted.origin = origin
        .origin
        .filter(|_| matches!(supply, Supply::OrSnapshots(_)));
    wanted.file.path = Path::new(&file_name(install)).into();
    Ok(wanted)
}

/// Downloads what the folder lacks. Returns a failure for each file that is still missing or wrong.
pub(super) fn download(
    machine: &Machine,
    job: &Job,
    supply: &Supply,
    downloader: &Downloader,
    hasher: &Hasher,
) -> Result<Vec<Failure>, Error> {
    let (folder, installs) = (machine.downloads(), &job.plan.install);
    let wanted = installs
        .iter()
        .map(|it| wanted(it, supply))
        .collect::<Result<Vec<_>, _>>()?;
    let missing = wanted
        .iter()
        .filter(|it| !folder.join(&it.file.path).exists());
    space::check_before_download(
        machine,
        job.plan,
        missing.map(Wanted::size).fold(0, u64::saturating_add),
    )?;
    let answers = downloader.fill(&folder, &wanted, hasher)?;
    let mut failures = Vec::new();
    for (mut wanted, answer) in wanted.into_iter().zip(answers) {
        let Some(Err(failure)) = answer else {
            continue;
        };
        // apt may have a way to the file that we lack: a private source, or another transport.
        let is_worth_asking = !matches!(supply, Supply::Pool(_))
            && !matches!(failure.kind, FailureKind::Wrong | FailureKind::Local);
        if is_worth_asking && download_with_apt(machine, &wanted)? {
            // With no source left, this only checks the digest of what apt has downloaded.
            (wanted.sources, wanted.origin) = (Vec::new(), None);
            if let [None] = downloader.fill(&folder, &[wanted], hasher)?[..] {
                continue;
            }
        }
        failures.push(failure);
    }
    Ok(failures)
}

/// Has apt download the version from its own sources, and says whether that worked. apt names the
/// file as [`file_name`] does.
fn download_with_apt(machine: &Machine, wanted: &Wanted) -> Result<bool, Error> {
    let script = r#"cd "$1" && exec apt-get -qq -o APT::Cmd::Pattern-Only=true download "$2""#;
    let package = format!("{}:{}={}", wanted.name, wanted.arch, wanted.version);
    let mut command = machine.command("sh");
    command.args([
        "-c",
        script,
        "sh",
        &machine.inside(&machine.downloads()),
        &package,
    ]);
    Ok(succeeds(
        command.stdout(Stdio::null()).stderr(Stdio::null()),
    )?)
}
