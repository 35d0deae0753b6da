//! Sources that read an archive as it was at some time, from a snapshot server.

use std::path::Path;

use super::source::Source;
use crate::apt::{AptVersion, Config, ReleaseFile};

const OPTION: &str = "Acquire::Snapshots::URI";

/// The snapshot services that are built into apt, each with the end of the name of the option that
/// overrides it.
#[rustfmt::skip]
const SERVICES: [(&str, &str); 4] = [
    ("Origin::Debian", DEBIAN),
    ("Origin::Debian Backports", DEBIAN),
    ("Override::Label::Debian-Security", "https://snapshot.debian.org/archive/debian-security/@SNAPSHOTID@/"),
    ("Origin::Ubuntu", "https://snapshot.ubuntu.com/ubuntu/@SNAPSHOTID@/"),
];
const DEBIAN: &str = "https://snapshot.debian.org/archive/debian/@SNAPSHOTID@/";
const PPA: &str = "https://snapshot.ppa.launchpadcontent.net/@PATH@/@SNAPSHOTID@/";

/// The source whose lists apt reads for `source`: that of its snapshot if it asks for one.
pub(super) fn resolve(
    source: Source,
    config: &Config,
    apt: &AptVersion,
    folder: &Path,
) -> Result<Source, String> {
    let own = source.options.get("snapshot");
    let id = match (own, source.options.flag("snapshot")) {
        (_, Some(false)) => None,
        (Some(id), None) => Some(id),
        _ => config.get("APT::Snapshot"),
    };
    let Some(id) = id else {
        return Ok(source);
    };
    let release_of = |source: &Source| {
        ReleaseFile::find(|file| folder.join(source.list_name(file)))
            .map_err(|error| error.to_string())
    };
    let Some(server) = server(&source, release_of(&source)?.as_ref(), config) else {
        return match own.is_some() && apt.has_snapshots() {
            true => Err(format!(
                "no snapshot server is known for {}",
                source.describe()
            )),
            false => Ok(source),
        };
    };
    let path = source.host_and_path().1.trim_matches('/');
    let uri = server.replace("@SNAPSHOTID@", id).replace("@PATH@", path);
    let snapshot = Source {
        uri: uri.trim_end_matches('/').into(),
        ..source.clone()
    };
    // Ubuntu has added snapshots to releases of apt whose version says that they have none. Such an
    // apt shows itself by having downloaded the snapshot's release.
    match apt.has_snapshots() || release_of(&snapshot)?.is_some() {
        true => Ok(snapshot),
        false => Ok(source),
    }
}

/// The template of the snapshots' address. apt chooses it by the fields of the source's release,
/// and failing that by its host.
fn server(source: &Source, release: Option<&ReleaseFile>, config: &Config) -> Option<String> {
    let option = |name: &str| {
        let built_in = SERVICES
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name));
        config
            .get(&format!("{OPTION}::{name}"))
            .or(built_in.map(|&(_, server)| server))
    };
    let field = |name| release?.get(name);
    let by_release = |scope: &str| {
        let by = |name| option(&format!("{scope}{name}::{}", field(name)?));
        by("Label").or_else(|| by("Origin"))
    };
    let site = source.site();
    let mut domains = [0]
        .into_iter()
        .chain(site.match_indices('.').map(|(at, _)| at));
    let server = by_release("Override::")
        .or(field("Label").or(field("Origin")).and(field("Snapshots")))
        .or_else(|| by_release(""))
        .or_else(|| domains.find_map(|at| option(&format!("Host::{}", &site[at..]))))
        .or_else(|| field("Origin")?.starts_with("LP-PPA-").then_some(PPA));
    server.filter(|&server| server != "no").map(String::from)
}
