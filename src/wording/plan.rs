//! What a plan says beside its changes: reasons, warnings and the stack.

use gpusolve_solver::{
    CardNeed, Claim, Fate, Filled, GpuRule, Plan, Preference, Reason, Source, Stack, Via, Warning,
};

use super::{card, claim, gpu, member, short_list};

/// The words that follow "because".
pub fn reason(
    Reason {
        via,
        statement,
        fate,
    }: &Reason,
) -> String {
    // A statement without a subject is about the package whose reason this is.
    let is_own = statement.subject.is_none() && !claim::is_about_the_request(&statement.claim);
    let said = claim::statement(statement);
    let fate = match fate {
        Some(Fate::Has(build)) => format!("; the plan has {}", member(build)),
        Some(Fate::Removes(label)) => format!("; the plan removes {label}"),
        None => String::new(),
    };
    match via {
        None if is_own => format!("it {said}{fate}"),
        None => said,
        Some(Via::Needs(build)) if is_own => format!("it needs {}, which {said}", member(build)),
        Some(Via::Needs(build)) => format!("it needs {}, and {said}", member(build)),
        Some(Via::Removes(label))
            if statement
                .subject
                .as_ref()
                .is_some_and(|own| own.label == *label) =>
        {
            format!(
                "it would remove {label}, which {}",
                claim::predicate(&statement.claim)
            )
        }
        Some(Via::Removes(label)) => format!("it would remove {label}, and {said}"),
    }
}

/// A plan's warning, without the full stop.
pub fn warning(warning: &Warning) -> String {
    let names = |labels: &[String]| short_list(labels, "and");
    match warning {
        Warning::Broken(violation) => gpu::violation(violation),
        Warning::NewerThanToolkit(library, toolkit) => {
            let own = library.stack.map(gpu::series).unwrap_or_default();
            format!(
                "{} is built for {own}, which is newer than this system's CUDA {toolkit}",
                member(library)
            )
        }
        Warning::NewerThanDriver(series, driver) => {
            format!(
                "CUDA {series} is newer than driver {driver}, so features that need its own driver will fail"
            )
        }
        Warning::NotProvenBest => "time ran out, so this plan is valid but not proven best".into(),
        Warning::Reboot => "the GPU driver or its module changes, so a reboot must follow".into(),
        Warning::Stub(stub, driver) => {
            let target =
                driver.map_or("another branch".into(), |driver| format!("driver {driver}"));
            format!(
                "{} is an empty package, which leads to {target}",
                member(stub)
            )
        }
        Warning::CopyOfStatedDriver(labels) => format!(
            "the plan installs {} of the very driver that --driver states; in a container, the runtime mounts the same files, and dpkg cannot unpack over them",
            names(labels)
        ),
        Warning::Unsigned {
            prebuilt,
            secure_boot,
        } => {
            let when = if *secure_boot {
                "this machine uses Secure Boot, so"
            } else {
                "under Secure Boot,"
            };
            let signed = prebuilt
                .as_ref()
                .map(|name| format!("; {name} is signed already: request it too"));
            format!(
                "{when} the module that DKMS builds loads only once its key is enrolled with mokutil{}",
                signed.unwrap_or_default()
            )
        }
        Warning::Unconfigured(labels) => format!(
            "dpkg has not configured {}; 'dpkg --configure -a' does that",
            names(labels)
        ),
        Warning::HalfInstalled(labels) => format!(
            "dpkg left {} half-installed; --fix-broken installs it again",
            names(labels)
        ),
        Warning::Unrecoverable(labels) => format!(
            "dpkg left {} half-installed; no index has that version",
            names(labels)
        ),
        Warning::Mends(labels) => format!(
            "the plan also mends the unmet dependencies of {}",
            names(labels)
        ),
        Warning::Remark(text) => text.clone(),
    }
}

/// The cards and series that a plan is for, such as `CUDA 12.4 (installed)`.
pub fn stack(plan: &Plan) -> Vec<String> {
    let source = |stack, source| match source {
        Source::Stated => "stated",
        Source::Planned if matches!(stack, Stack::Driver(_)) => "planned",
        Source::Planned => "from the request",
        Source::Installed => "installed",
    };
    let series = plan
        .stack
        .iter()
        .map(|&(own, by)| format!("{} ({})", gpu::series(own), source(own, by)));
    series
        .chain(
            plan.request
                .gpu
                .all_cards()
                .iter()
                .map(|card| card::card(card, None)),
        )
        .collect()
}

/// Why a role did not get a newer version: `the newest`, `the last for Volta`.
pub fn role(filled: &Filled) -> String {
    let Some((newer, why)) = &filled.newer else {
        return "the newest".into();
    };
    match &why.statement.claim {
        Claim::Gpu(
            GpuRule::Card(
                card,
                generation,
                CardNeed::LastCuda(..) | CardNeed::LastDriver(..) | CardNeed::DroppedFrom(..),
            ),
            _,
        ) => {
            format!(
                "the last for {}",
                generation.clone().unwrap_or_else(|| card::card(card, None))
            )
        }
        Claim::Gpu(GpuRule::DriverRunsCuda { .. }, _) => "the last that the driver runs".into(),
        Claim::Preference(Preference::ShippedDriver(_), _) => {
            "the last that shipped with the driver or before".into()
        }
        _ => format!("not {newer}, because {}", reason(why)),
    }
}
