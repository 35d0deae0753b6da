//! Statements about relations, policy and the request.

use gpusolve_archive::{Protection, RelationKind};
use gpusolve_solver::{
    Action, Claim, Guard, Lack, RelationText, Shortage, Statement, Stock, Supply, Versions, Wish,
};

use super::{gpu, list, short_list};

/// A whole statement, without the full stop.
pub fn statement(
    Statement {
        subject: about,
        claim,
    }: &Statement,
) -> String {
    match about {
        Some(about) => format!("{} {}", subject(about), predicate(claim)),
        None => predicate(claim),
    }
}

/// Whether a claim is a whole statement without a subject.
pub fn is_about_the_request(claim: &Claim) -> bool {
    matches!(
        claim,
        Claim::Requested(..) | Claim::StandsFor(..) | Claim::Unavailable(..)
    )
}

/// Some versions of one package, as the singular subject of a sentence.
fn subject(own: &Versions) -> String {
    let label = &own.label;
    match (own.versions.len(), own.consecutive) {
        (0, _) => label.clone(),
        (1, _) => format!("{label} {}", versions(own)),
        (4.., false) => format!("{label}, in {},", versions(own)),
        _ => format!("each of {label} {}", versions(own)),
    }
}

/// The versions, with a long run folded into a range.
fn versions(own: &Versions) -> String {
    match (&own.versions[..], own.versions.len()) {
        ([first, _, .., last], count) if own.consecutive => {
            format!("{first} to {last} ({count} versions)")
        }
        ([first, _, _, .., last], count) => format!("{count} of the versions {first} to {last}"),
        (few, _) => list(few, "and"),
    }
}

/// `1.0 is installed, and 2.0 is available`.
fn stock(Stock { installed, others }: &Stock) -> String {
    let verb = if others.versions.len() == 1 {
        "is"
    } else {
        "are"
    };
    let available = format!("{} {verb} available", versions(others));
    match installed {
        Some(version) if others.versions.is_empty() => {
            format!("only the installed {version} is available")
        }
        Some(version) => format!("{version} is installed, and {available}"),
        None => format!("only {available}"),
    }
}

/// What a claim says, without its subject.
pub fn predicate(claim: &Claim) -> String {
    let preferences = |place: &Option<String>| place.clone().unwrap_or("apt's preferences".into());
    match claim {
        Claim::Requested(wish, _) if wish.action == Action::Remove => {
            format!(
                "the request rules out {}",
                wish.to_string().trim_end_matches('-')
            )
        }
        Claim::Requested(wish, none) if none.is_empty() => format!("the request asks for {wish}"),
        Claim::Requested(wish, labels) => {
            format!("the request asks for {wish}, which {}", providers(labels))
        }
        Claim::StandsFor(wish, labels, lack) => stands_for(wish, labels, lack.as_ref()),
        Claim::Unavailable(wish, Some(own)) => format!("no version matches {wish}: {}", stock(own)),
        Claim::Unavailable(wish, None) => format!("nothing provides {wish}"),
        Claim::Depends(kind, text, own) => {
            let verb = if *kind == RelationKind::PreDepends {
                "pre-depends on"
            } else {
                "depends on"
            };
            format!("{verb} {}{}", relation(text), supply(own))
        }
        Claim::Conflicts(kind, text, provider) => {
            let verb = if *kind == RelationKind::Breaks {
                "breaks"
            } else {
                "conflicts with"
            };
            let provider = provider
                .as_ref()
                .map(|label| format!(", which {label} provides"));
            format!("{verb} {}{}", relation(text), provider.unwrap_or_default())
        }
        Claim::ConflictsWithAssumed(group) => {
            format!("conflicts with {group}, which is assumed to be provided")
        }
        Claim::NotMultiArch(twin) => {
            format!("cannot stand beside {twin}, since it is not Multi-Arch: same")
        }
        Claim::MultiArchVersion(twin) => {
            format!(
                "can stand beside {} only if both are Multi-Arch: same at one version ({})",
                twin.others.label,
                stock(twin)
            )
        }
        Claim::Native(twin) => format!("is installed, and gives way to {twin} only on request"),
        Claim::Hold(Some(version)) => format!("is on hold at version {version}"),
        Claim::Hold(None) => "is on hold, and so stays uninstalled".into(),
        Claim::Keep(Guard::NoRemove) => "is installed, and removals are forbidden".into(),
        Claim::Keep(own) => format!("is {}, so it is never removed", guard(*own)),
        Claim::NoDowngrade(installed, own) => format!(
            "is older than the installed {installed}, which is {}",
            guard(*own)
        ),
        Claim::Pin(priority, place) => {
            format!("has pin priority {priority}, from {}", preferences(place))
        }
        Claim::NotCandidate(Some(candidate)) => {
            format!("is not apt's candidate, {candidate}, and pinning is strict")
        }
        Claim::NotCandidate(None) => "is not apt's candidate, and pinning is strict".into(),
        Claim::NoNew => "is not installed, and new packages are forbidden".into(),
        Claim::Gpu(rule, others) => gpu::rule(rule, others),
        Claim::Preference(preference, others) => gpu::preference(preference, others),
        Claim::Manual => "was installed manually, and nothing takes its place".into(),
        Claim::Older => "would be a downgrade".into(),
        Claim::Phased => "is a phased update that has not reached this machine yet".into(),
        Claim::Broken => "cannot be installed".into(),
        Claim::NotLocked => "is not the version in the lock file".into(),
        Claim::PinnedOver(place) => format!("is pinned by {}", preferences(place)),
        Claim::AlsoChanges(labels) => format!("would also change {}", short_list(labels, "and")),
        Claim::Unneeded => "was installed automatically, and nothing needs it".into(),
        Claim::Outranked => "fits the rest of the plan less well than another version".into(),
    }
}

fn stands_for(wish: &Wish, labels: &[String], lack: Option<&Lack>) -> String {
    let lack = lack.map(|lack| match lack {
        Lack::Repository(repository) => {
            let role = &wish.name;
            format!("no index has a package for {role}, which comes from {repository}")
        }
        Lack::Card(vendor) => {
            format!("{wish} is for {vendor}'s cards, so name one of those with --gpu")
        }
        Lack::Version => format!("no version matches {wish}"),
        Lack::Target {
            package,
            target,
            offered,
        } => format!(
            "{package} has nothing for {target}. Its targets are {}",
            list(offered, "and")
        ),
        Lack::Part { package, part } => {
            format!("{package} depends on {part}, which is in no index")
        }
    });
    let what = if wish.role().is_some() {
        ""
    } else {
        "the parts for these GPUs of "
    };
    match (labels, lack) {
        ([], Some(lack)) => lack,
        (_, lack) => {
            let lack = lack.map(|lack| format!("; {lack}")).unwrap_or_default();
            format!(
                "the request asks for {wish}, which stands for {what}{}{lack}",
                short_list(labels, "or")
            )
        }
    }
}

fn providers(labels: &[String]) -> String {
    format!(
        "{} provide{}",
        short_list(labels, "and"),
        if labels.len() == 1 { "s" } else { "" }
    )
}

fn relation(text: &RelationText) -> String {
    match text {
        RelationText::Same(text) => text.clone(),
        RelationText::OwnVersion(text, version) => {
            text.replace(&format!(" {version})"), " its own version)")
        }
        RelationText::Rising(first, last) => format!("{first}, rising to {last}"),
    }
}

fn supply(supply: &Supply) -> String {
    let (count, shortages) = match supply {
        Supply::Providers(labels) => return format!(", which {}", providers(labels)),
        Supply::Short(count, shortages) => (*count, shortages),
    };
    let (mut absent, mut remarks) = (Vec::new(), Vec::new());
    for shortage in shortages {
        match shortage {
            Shortage::Absent(name) => absent.push(name),
            Shortage::NoProvider(relation, arch) => {
                remarks.push(format!("nothing provides {relation} for {arch}"))
            }
            Shortage::Versions(own) if count == 1 => remarks.push(stock(own)),
            Shortage::Versions(own) => {
                remarks.push(format!("of {}, {}", own.others.label, stock(own)))
            }
            Shortage::MultiArch(package) => remarks.push(format!(
                "the Multi-Arch field of {package} does not let it serve"
            )),
        }
    }
    match absent.len() {
        1 if count == 1 => return ", which is in no index".into(),
        all if all == count => return ", none of which is in any index".into(),
        0 if remarks.is_empty() => return String::new(),
        0 => {}
        _ => remarks.insert(0, format!("no index has {}", list(&absent, "or"))),
    }
    format!(", but {}", remarks.join("; "))
}

fn guard(guard: Guard) -> &'static str {
    match guard {
        Guard::Field(Protection::Essential) => "Essential",
        Guard::Field(Protection::Protected) => "Protected",
        Guard::Apt => "essential to apt itself",
        Guard::RunningKernel => "the running kernel",
        Guard::NoRemove => "installed",
    }
}
