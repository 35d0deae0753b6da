//! The request of a lock's next version: the old one, what the run gives, and its edits.

use std::collections::BTreeSet;

use gpusolve_archive::{Document, Pattern};
use gpusolve_solver::{Facts, Request, Wish};

use super::Lock;
use super::options::merged;

/// Changes to a lock that leave the rest of it alone.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// Wishes to add. Each takes the place of one for the same package.
    pub add: Vec<Wish>,
    /// The packages whose wishes go.
    pub drop: Vec<String>,
    /// The packages that move to their best version. A glob or a role stands for its locked ones.
    pub upgrade: Vec<String>,
}

/// `name`, or `name:arch` if the wish has one.
pub(super) fn package(wish: &Wish) -> String {
    match &wish.arch {
        Some(arch) => format!("{}:{arch}", wish.name),
        None => wish.name.clone(),
    }
}

/// Whether `name`, as a user gave it, means the package with this label.
pub(super) fn means(name: &str, label: &str) -> bool {
    label == name || label.split(':').next() == Some(name)
}

/// The request to record. If `given` has wishes, it replaces the request of `old`. If it has none,
/// its options only override those of `old`.
pub(super) fn compose(
    given: Request,
    old: Option<&Lock>,
    edits: &Edits,
) -> Result<Request, String> {
    let mut request = match old.map(|lock| &lock.request) {
        None => given,
        // `--upgrade` without wishes moves the lock's own packages. It is not recorded, since a
        // recorded one would upgrade the whole base too.
        Some(old) if given.wishes.is_empty() => merged(
            Request {
                upgrade: false,
                ..given
            },
            old,
        ),
        Some(old) => Request {
            upgrade: given.upgrade || old.upgrade,
            upgrade_packages: old.upgrade_packages.clone(),
            ..given
        },
    };
    for name in &edits.drop {
        let is_meant = |wish: &Wish| means(name, &package(wish)) || wish.to_string() == *name;
        if !request.wishes.iter().any(is_meant) {
            let wishes = Vec::from_iter(request.wishes.iter().map(Wish::to_string)).join(", ");
            return Err(format!(
                "cannot drop {name}, since the request is for {wishes}; to keep a dependency out, \
                 give --add {name}-"
            ));
        }
        request.wishes.retain(|wish| !is_meant(wish));
        request.upgrade_packages.retain(|label| !means(name, label));
    }
    for wish in &edits.add {
        match request
            .wishes
            .iter_mut()
            .find(|it| package(it) == package(wish))
        {
            Some(earlier) => *earlier = wish.clone(),
            None => request.wishes.push(wish.clone()),
        }
    }
    Ok(request)
}

/// The packages of the lock `old` that `name`, the value of `--upgrade-package`, stands for. It may
/// be a package, a glob, or a role of the lock's request.
pub(super) fn to_upgrade(name: &str, old: Option<&Lock>) -> Result<Vec<String>, String> {
    let solutions = || old.iter().flat_map(|lock| &lock.solutions);
    let labels = solutions().flat_map(|it| it.members.keys().chain(it.base.packages.keys()));
    let labels = BTreeSet::from_iter(labels);
    let found: BTreeSet<&String> = match name.strip_prefix('@') {
        Some(role) => {
            let mut facts = Facts::built_in();
            for text in old.iter().flat_map(|lock| &lock.sources.facts) {
                let added =
                    Document::from_bytes("its facts", &**text).and_then(|it| facts.extend(&it));
                added.map_err(|error| error.to_string())?;
            }
            let requested = solutions().flat_map(|it| &it.requested);
            requested.filter(|it| facts.is_in_role(role, it)).collect()
        }
        None => {
            let glob = Pattern::glob(name);
            let is_meant = |label: &&String| means(name, label) || glob.matches(label);
            labels.iter().copied().filter(is_meant).collect()
        }
    };
    if !found.is_empty() {
        return Ok(found.into_iter().cloned().collect());
    }
    let similar = labels.iter().filter(|label| label.contains(name));
    let similar = Vec::from_iter(similar.take(5).map(|label| label.as_str()));
    let hint = match similar[..] {
        [] => String::new(),
        _ => format!(" (it has {})", similar.join(", ")),
    };
    Err(format!(
        "cannot upgrade {name}, which the lock does not have{hint}; to add it, give --add {name}"
    ))
}

/// Catches a run that replaces the request of `old` by mistake, as `plan --lock FILE extra` does
/// where `--add extra` was meant. It counts as one if wishes are left out, and either most of the
/// packages would go or it looks like an upgrade of locked packages.
///
/// Returns the options that seem to have been meant, and those that really make the request
/// `new`'s.
pub(super) fn likely_mistake(
    old: &Lock,
    new: &Lock,
    upgrades: bool,
) -> Option<(Vec<String>, Vec<String>)> {
    let lacking = |a: &'_ Lock, b: &Lock| {
        let is_in = |wish: &Wish| {
            b.request
                .wishes
                .iter()
                .any(|it| package(it) == package(wish))
        };
        Vec::from_iter(a.request.wishes.iter().filter(|it| !is_in(it)).cloned())
    };
    let omitted = lacking(old, new);
    let planned = old
        .solutions
        .iter()
        .flat_map(|it| it.planned().map(|own| (&it.arch, own.0)));
    let stays = |(arch, label): (&String, &String)| {
        new.solution(arch)
            .is_some_and(|it| it.members.contains_key(label))
    };
    let (kept, lost): (Vec<_>, Vec<_>) = planned.map(stays).partition(|&stays| stays);
    let is_locked = |wish: &Wish| old.packages.iter().any(|it| it.name == wish.name);
    let seems_upgrade = upgrades && new.request.wishes.iter().all(is_locked);
    if omitted.is_empty() || !seems_upgrade && lost.len() <= kept.len().max(1) {
        return None;
    }
    let option = |name: &str, value: String| [name.into(), value];
    let add = |wish: &Wish| option("--add", wish.to_string());
    let meant = new
        .request
        .wishes
        .iter()
        .flat_map(|wish| match seems_upgrade {
            true => option("--upgrade-package", package(wish)),
            false => add(wish),
        });
    let dropping = omitted
        .iter()
        .flat_map(|wish| option("--drop", package(wish)));
    let deliberate = dropping
        .chain(lacking(new, old).iter().flat_map(add))
        .collect();
    Some((meant.collect(), deliberate))
}
