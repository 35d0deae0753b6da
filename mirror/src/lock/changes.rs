//! How one lock differs from an earlier one, and why.

use std::collections::{BTreeMap, BTreeSet};

use gpusolve_archive::{Relation, Version};

use super::options::values;
use super::solution::{Install, Member};
use super::sources::Source;
use super::{Lock, LockedPackage, Solution};

/// Whether the run asked for the best version of the package with a label.
type MayMove<'a> = &'a dyn Fn(&str) -> bool;

/// One line for each difference. An old lock of format 1 is compared only in what that format
/// records: the packages that the plan installs, and the repositories that the run names, which are
/// the first `named` of the new lock's.
pub(super) fn between(old: &Lock, new: &Lock, named: usize, may_move: MayMove) -> Vec<String> {
    let is_full_format = old.format > 1;
    let header = |lock: &Lock, repositories: usize| {
        let sources = lock.sources.repositories.iter().take(repositories);
        let arches = lock
            .solutions
            .iter()
            .flat_map(|it| [&it.arch].into_iter().chain(&it.foreign));
        let mut fields = values(&lock.request);
        fields.retain(|it| is_full_format || !it.0.starts_with("Upgrade"));
        fields.push(("Architectures", arches.cloned().collect()));
        fields.push(("Repositories", sources.map(Source::location).collect()));
        fields.extend(is_full_format.then(|| ("Indexes", lock.sources.indexes.clone())));
        fields
    };
    let list = |items: &[String]| match items {
        [] => "nothing".into(),
        items => items.join(", "),
    };
    let repositories = if is_full_format { usize::MAX } else { named };
    let pairs = header(old, usize::MAX)
        .into_iter()
        .zip(header(new, repositories));
    let mut lines = Vec::from_iter(pairs.filter(|(old, new)| old != new).map(
        |((name, old), (_, new))| format!("{name}: {} in place of {}", list(&new), list(&old)),
    ));
    let others = [
        (
            old.sources.keyrings != new.sources.keyrings,
            "the keys differ",
        ),
        (
            old.sources.preferences != new.sources.preferences,
            "the pins differ",
        ),
        (
            old.sources.facts != new.sources.facts,
            "the facts about GPU stacks differ",
        ),
    ];
    lines.extend(
        others
            .iter()
            .filter(|it| is_full_format && it.0)
            .map(|it| it.1.into()),
    );
    let nothing = Solution::default();
    for new in &new.solutions {
        let old = old.solution(&new.arch).unwrap_or(&nothing);
        lines.extend(packages(old, new, is_full_format, may_move));
        if is_full_format {
            lines.extend(base(old, new));
        }
    }
    if lines.is_empty() && is_full_format && old != new {
        lines.push("the settings of a source, a card or the base differ".into());
    }
    let mut seen = BTreeSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    lines
}

/// One line for each package that is new, changed or gone.
fn packages(
    old: &Solution,
    new: &Solution,
    is_full_format: bool,
    may_move: MayMove,
) -> Vec<String> {
    let title = |it: &LockedPackage| format!("{}:{} {}", it.name, it.arch, it.version);
    let counts = |member: &Member| is_full_format || member.is_planned();
    let mut lines = Vec::new();
    for (label, member) in new.members.iter().filter(|it| counts(it.1)) {
        let (package, before) = (&member.package, old.members.get(label));
        let change = match before.map(|it| (&it.package, it.install)) {
            None => format!("is new, because {}", why_new(label, new)),
            Some((before, _)) if before.version != package.version => {
                let why = match may_move(label) {
                    true => "its upgrade was asked for".into(),
                    false => why_moved(before, new, label),
                };
                format!("replaces {}, because {why}", before.version)
            }
            Some((before, _)) if before.file().checksum != package.file().checksum => {
                "has another digest".into()
            }
            Some((before, _)) if before.file() != package.file() => {
                "has another path or size".into()
            }
            Some(_) if !is_full_format => continue,
            Some((before, _)) if before.repository != package.repository => {
                "has another repository".into()
            }
            Some((before, _)) if before != package => "has other fields in its index".into(),
            Some((_, install)) if install == member.install => continue,
            Some(_) => match member.install {
                Install::Manual => "is now wanted for its own sake".into(),
                Install::Automatic => "is now installed as a dependency".into(),
                Install::IfMissing => "now comes with the base".into(),
            },
        };
        lines.push(format!("{} {change}", title(package)));
    }
    for (label, member) in &old.members {
        if !new.members.get(label).is_some_and(counts) {
            let why = match new.base.packages.contains_key(label) {
                true if member.is_planned() => "the base's version will do",
                _ if old.requested.contains(label) => "it is no longer requested",
                _ => "nothing needs it any more",
            };
            lines.push(format!("{} goes, because {why}", title(&member.package)));
        }
    }
    lines
}

/// One line if the base's packages differ, and one for each change in what is removed from it.
fn base(old: &Solution, new: &Solution) -> Vec<String> {
    let (before, after) = (&old.base.packages, &new.base.packages);
    let labels = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let differing = Vec::from_iter(
        labels
            .into_iter()
            .filter(|it| before.get(*it) != after.get(*it)),
    );
    let base = differing.first().map(|first| match differing.len() - 1 {
        0 => format!("the base for {} differs in {first}", new.arch),
        more => format!(
            "the base for {} differs in {first} and {more} more",
            new.arch
        ),
    });
    let removed = new
        .remove
        .difference(&old.remove)
        .map(|it| format!("{it} is now removed from the base"));
    let kept = old
        .remove
        .difference(&new.remove)
        .map(|it| format!("{it} is no longer removed from the base"));
    base.into_iter().chain(removed).chain(kept).collect()
}

/// The fields that bring a package in, each with the verb for a message. The first two are binding.
const NEEDS: [(&str, &str); 3] = [
    ("Pre-Depends", "needs"),
    ("Depends", "needs"),
    ("Recommends", "recommends"),
];

fn relations<'a>(
    package: &'a LockedPackage,
    field: &str,
) -> impl Iterator<Item = Relation<'a>> + use<'a> {
    package
        .field(field)
        .split([',', '|'])
        .flat_map(Relation::parse)
}

/// The first relation, in one of `fields` of a solution's packages, that `is_cause` accepts.
fn cause(
    solution: &Solution,
    fields: &[(&str, &str)],
    is_cause: impl Fn(&Relation) -> bool,
) -> Option<String> {
    fields.iter().find_map(|(field, verb)| {
        solution.members.iter().find_map(|(label, it)| {
            let relation = relations(&it.package, field).find(&is_cause)?;
            Some(format!("{label} {} {verb} {relation}", it.package.version))
        })
    })
}

/// Why the package with `label` is in the solution.
fn why_new(label: &str, new: &Solution) -> String {
    let package = &new.members[label].package;
    let names = Vec::from_iter(
        relations(package, "Provides")
            .map(|it| it.name)
            .chain([&*package.name]),
    );
    match new.requested.contains(label) {
        true => "it is requested".into(),
        false => cause(new, &NEEDS, |it| names.contains(&it.name))
            .unwrap_or("the plan installs it".into()),
    }
}

/// Why the version `before` could not stay: a relation of the new solution that rules it out, if
/// one is found.
fn why_moved(before: &LockedPackage, new: &Solution, label: &str) -> String {
    let admits = |relation: &Relation, package: &LockedPackage| {
        let versions = relation
            .constraint
            .zip(Version::parse(&package.version).ok());
        let admits = versions.is_none_or(|(constraint, version)| constraint.admits(version));
        (relation.name == package.name).then_some(admits)
    };
    let after = &new.members[label].package;
    let prefers =
        |it: &Relation, old, new| admits(it, before) == Some(old) && admits(it, after) == Some(new);
    let by_name = BTreeMap::from_iter(
        new.members
            .values()
            .map(|it| (&*it.package.name, &it.package)),
    );
    let unmet = || {
        let mut needs = NEEDS[..2].iter().flat_map(|it| relations(before, it.0));
        let unmet = needs.find(|it| {
            by_name
                .get(it.name)
                .is_some_and(|other| admits(it, other) == Some(false))
        })?;
        Some(format!("that version needs {unmet}"))
    };
    let against = [("Breaks", "breaks"), ("Conflicts", "conflicts with")];
    (cause(new, &NEEDS[..2], |it| prefers(it, false, true)))
        .or_else(|| cause(new, &against, |it| prefers(it, true, false)))
        .or_else(unmet)
        .unwrap_or("that version no longer fits the request, the sources or the base".into())
}

/// The packages that one repository offers in the version that `old` has, but as another file.
pub(super) fn republished(old: &Lock, new: &Lock, may_move: MayMove) -> Vec<String> {
    let mut swapped = BTreeSet::new();
    for new in &new.solutions {
        let members = old
            .solution(&new.arch)
            .into_iter()
            .flat_map(|it| &it.members);
        for (label, Member { package: old, .. }) in members.filter(|it| !may_move(it.0)) {
            if let Some(Member { package: new, .. }) = new.members.get(label)
                && (&old.version, &old.repository) == (&new.version, &new.repository)
                && old.file().contradicts(new.file())
            {
                swapped.insert(format!("{} {}", new.name, new.version));
            }
        }
    }
    Vec::from_iter(swapped)
}
