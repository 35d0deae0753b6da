//! apt's sources, and the lists that it keeps for them.

mod line;
mod snapshot;
mod source;
mod syntax;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::files::{index_file, index_stem, is_denied};
use super::{Config, Filter, Origin, ReleaseFile, System, release};
use crate::{Document, Error, Result};
pub use line::SourceLine;
pub use source::Source;

/// The file of an index, and what its source says about it.
pub(super) struct Found {
    pub(super) path: PathBuf,
    pub(super) origin: Origin,
    pub(super) filter: Filter,
}

impl Found {
    pub(super) fn new(path: PathBuf, origin: Origin) -> Self {
        Self {
            path,
            origin,
            filter: Filter::default(),
        }
    }
}

/// The lists of the enabled sources, in apt's order. Those that are missing go to the system's gaps.
pub(super) fn enabled_lists(config: &Config, system: &mut System) -> Result<Vec<Found>> {
    let files = config.files(
        "Dir::Etc::sourcelist",
        "Dir::Etc::sourceparts",
        &["list", "sources"],
    )?;
    let (denied, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_denied(file));
    let folder = config.path("Dir::State::lists");
    // apt reads all the lists of a release at the place of the first source that names it, and that
    // order breaks ties between equal versions.
    let mut releases: Vec<(String, Vec<Found>)> = Vec::new();
    let native = system.native().to_owned();
    for file in files {
        let document = Document::open(&file)?;
        let private = file
            .metadata()
            .is_ok_and(|it| it.permissions().mode() & 0o004 == 0);
        for source in syntax::read(&document, &native, &mut system.notices)? {
            let source =
                snapshot::resolve(Source { private, ..source }, config, &system.apt, &folder)
                    .map_err(|cause| Error::new(document.name(), cause))?;
            let (name, lists) = (source.list_name(""), lists(&source, &folder, system)?);
            match releases.iter_mut().find(|(other, _)| *other == name) {
                Some((_, earlier)) => earlier.extend(lists),
                None => releases.push((name, lists)),
            }
            system.sources.push(source);
        }
    }
    let lists: Vec<_> = releases.into_iter().flat_map(|(_, lists)| lists).collect();
    if let Some(file) = denied.first()
        && let Some(list) = unclaimed_list(&folder, &lists).map_err(Error::at(&folder))?
    {
        let cause = format!(
            "you may not read it, and it may be the source of {}, which could change the answer",
            list.display()
        );
        return Err(Error::new(file.display(), cause));
    }
    system.gaps.unread_files.extend(denied);
    Ok(lists)
}

/// An index in `folder` that is not among `lists`, and so may belong to a source that we could not
/// read. If there is no such index, that source offers no package and does not matter.
fn unclaimed_list(folder: &Path, lists: &[Found]) -> std::io::Result<Option<PathBuf>> {
    let entries = folder.exists().then(|| folder.read_dir()).transpose()?;
    for entry in entries.into_iter().flatten() {
        let path = entry?.path();
        let name = path.to_string_lossy();
        if let Some(stem) = index_stem(&name).filter(|stem| stem.ends_with("_Packages"))
            && !lists
                .iter()
                .any(|list| list.path.to_string_lossy().starts_with(stem))
        {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Those of a source's lists that are in `folder`. The ones that should be there, and are not, go
/// to the system's gaps.
fn lists(source: &Source, folder: &Path, system: &mut System) -> Result<Vec<Found>> {
    if !source
        .options
        .items("target", &["Packages".into()])
        .iter()
        .any(|it| it == "Packages")
    {
        return Ok(Vec::new());
    }
    let locate = |file: &str| folder.join(source.list_name(file));
    let release = ReleaseFile::find(locate)?;
    let origin = Origin {
        site: Some(source.site().into()),
        repository: source.repository(),
        ..release::origin_of(release.as_ref())?
    };
    let filter = match system.apt.filters_sources() {
        true => source.options.filter(),
        false => Filter::default(),
    };
    let found = |file: &str, component: &str, arch: Option<&String>| {
        Some(Found {
            path: index_file(&locate(file))?,
            origin: Origin {
                component: Some(component.into()),
                arch: arch.cloned(),
                ..origin.clone()
            },
            filter: filter.clone(),
        })
    };
    let is_listed = |file: &str| release.as_ref()?.has_index(file);
    let (mut lists, mut missing) = (Vec::new(), Vec::new());
    if source.components.is_empty() {
        lists.extend(found("Packages", "", None));
        missing
            .extend((lists.is_empty() && is_listed("Packages") != Some(false)).then(String::new));
    }
    let architectures = source.architectures(&[system.architectures(), &system.variants].concat());
    for component in &source.components {
        let file = |arch: &String| format!("{component}/binary-{arch}/Packages");
        let own: Vec<_> = (architectures.iter())
            .filter_map(|arch| found(&file(arch), component, Some(arch)))
            .collect();
        // The list of a variant takes the place of that of its architecture.
        let has = |arch: &str| {
            own.iter().any(|list| {
                list.origin
                    .arch
                    .as_ref()
                    .is_some_and(|own| own.starts_with(arch))
            })
        };
        let is_missing = |arch: &&String| {
            system.architectures().contains(arch)
                && !has(arch)
                && is_listed(&file(arch)).unwrap_or(own.is_empty())
        };
        missing.extend(
            architectures
                .iter()
                .filter(is_missing)
                .map(|arch| format!(" {component} {arch}")),
        );
        lists.extend(own);
    }
    // If the source has no list at all, name only the source, and not each component and
    // architecture.
    if lists.is_empty() && !missing.is_empty() {
        missing = vec![String::new()];
    }
    for part in missing {
        let name = source.describe() + &part;
        if !system.gaps.missing_lists.contains(&name) {
            system.gaps.missing_lists.push(name);
        }
    }
    Ok(lists)
}
