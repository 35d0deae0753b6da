//! Reads format 1: a header with options as command-line text, and what one system lacked.

use gpusolve_archive::{Field, Relation, Result, Stanza};
use gpusolve_solver::{Action, Request};

use super::fields::{exactly, lines};
use super::options::{Setting, settings};
use super::solution::{Install, Member};
use super::sources::{Source, Sources};
use super::{Lock, LockedPackage, MARK, Solution};

const HEADER: [&str; 5] = [MARK, "Request", "Options", "Architectures", "Repositories"];

pub(super) fn read(header: Stanza, body: &[Stanza]) -> Result<Lock> {
    let [_, wishes, options, architectures, repositories] = exactly(header, HEADER)?;
    let mut request = Request::default();
    if let Some(field) = wishes {
        (request.wishes.set(&lines(wishes)?)).map_err(|cause| field.error(cause))?;
    }
    if let Some(field) = options {
        read_options(field, &mut request)?;
    }
    // Format 1 did not record `--upgrade`. A request with no wishes and no `--fix-broken` can only
    // have been that.
    request.upgrade = request.wishes.is_empty() && !request.fix_broken;
    let mut architectures = lines(architectures)?.into_iter();
    let mut solution = Solution {
        arch: architectures.next().unwrap_or_default(),
        foreign: architectures.collect(),
        ..Solution::default()
    };
    for &stanza in body {
        let package = LockedPackage::read(stanza, &[])?;
        let install = match is_requested(&package, &request, &solution.arch) {
            true => Install::Manual,
            false => Install::Automatic,
        };
        solution.insert(stanza, Member { package, install })?;
    }
    let manual = solution
        .members
        .iter()
        .filter(|it| it.1.install == Install::Manual);
    solution.requested = manual.map(|it| it.0.clone()).collect();
    let sources = Sources {
        repositories: lines(repositories)?.iter().map(|it| source(it)).collect(),
        ..Sources::default()
    };
    Ok(Lock::new(1, request, sources, vec![solution]))
}

/// Format 1 has a repository as `URL SUITE COMPONENT...`, with neither options nor quoting.
fn source(location: &str) -> Source {
    let mut words = location.split_whitespace();
    let [repository, suite] = [words.next(), words.next()].map(Option::unwrap_or_default);
    Source::new(repository, suite, &Vec::from_iter(words.map(String::from)))
}

fn read_options(field: Field, request: &mut Request) -> Result<()> {
    let mut settings = settings(request);
    for option in lines(Some(field))? {
        let (name, value) = option.split_once('=').unwrap_or((&option, "yes"));
        let name = name.trim_start_matches("--");
        let known = settings
            .iter_mut()
            .find(|it| it.0.eq_ignore_ascii_case(name));
        let (_, setting) = known.ok_or_else(|| field.error(format_args!("unknown {option}")))?;
        let items = [setting.items(), vec![value.into()]].concat();
        setting.set(&items).map_err(|cause| field.error(cause))?;
    }
    Ok(())
}

/// Whether a wish of `request` names `package`, or a name that it provides. Format 1 does not
/// record which packages were asked for.
fn is_requested(package: &LockedPackage, request: &Request, native: &str) -> bool {
    let provided = package
        .field("Provides")
        .split(',')
        .flat_map(Relation::parse);
    let names = Vec::from_iter(provided.map(|it| it.name).chain([&*package.name]));
    request.wishes.iter().any(|wish| {
        let arch = wish.arch.as_deref().unwrap_or(native);
        wish.action != Action::Remove
            && names.contains(&&*wish.name)
            && ["all", arch].contains(&&*package.arch)
    })
}
