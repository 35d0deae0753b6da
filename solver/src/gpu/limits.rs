//! What the options that state a stack or a card rule out.

use std::collections::BTreeMap;

use super::facts::Card;
use super::{CudaPart, DriverPart, DriverVersion, Facts, GpuOptions, Module, Role, Series};
use crate::goal::Goal;
use crate::universe::{BuildId, Universe};

/// What an option sets.
#[derive(Clone, Copy)]
pub(crate) enum Limit {
    Cuda(Series),
    Driver(DriverVersion),
    /// The stated driver, and the oldest that the build's CUDA runs on.
    DriverTooOld(DriverVersion, DriverVersion),
    /// A compute capability, and what it needs.
    Card(Series, CardNeed),
    Rocm(Series),
    Gfx,
}

#[derive(Clone, Copy)]
pub(crate) enum CardNeed {
    FirstCuda(Series),
    LastCuda(Series),
    FirstDriver(DriverVersion),
    LastDriver(DriverVersion),
    Module(Module),
}

/// The installed builds that the options exclude, grouped by the reason.
pub(crate) fn against_options(
    universe: &Universe,
    options: &GpuOptions,
) -> Vec<(String, Vec<BuildId>)> {
    let compat = newest_compat(universe, &[]);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for build in universe.installed_builds() {
        if let Some(limit) = limit(universe.facts, options, compat, universe.role(build)) {
            groups
                .entry(limit.predicate(options, universe.role(build)))
                .or_default()
                .push(build);
        }
    }
    let describe = |(predicate, builds): (String, Vec<BuildId>)| {
        let labels: Vec<_> = builds
            .iter()
            .map(|&build| universe.label(universe.owner(build)))
            .collect();
        let each = if builds.len() > 1 { "each of " } else { "" };
        (
            format!("{each}{} {predicate}", crate::words::short_list(&labels)),
            builds,
        )
    };
    groups.into_iter().map(describe).collect()
}

/// The highest CUDA major for which `cuda-compat` is installed or requested.
pub(super) fn newest_compat(universe: &Universe, goals: &[Goal]) -> Option<u16> {
    let requested = goals
        .iter()
        .filter(|goal| goal.installs())
        .filter_map(|goal| goal.spans.first());
    (requested
        .map(|span| span.last())
        .chain(universe.installed_builds()))
    .filter(|&build| !goals.iter().any(|goal| goal.rules_out(build)))
    .filter_map(|build| universe.role(build).compat())
    .max()
}

/// What rules out a build in this role, if anything does.
pub(super) fn limit(
    facts: &Facts,
    options: &GpuOptions,
    compat: Option<u16>,
    role: Role,
) -> Option<Limit> {
    let card = |need: &dyn Fn(Card) -> Option<CardNeed>| {
        (options.capabilities.iter())
            .find_map(|&capability| Some(Limit::Card(capability, need(facts.card(capability)?)?)))
    };
    match role {
        Role::None
        | Role::Driver {
            part: DriverPart::Tool,
            ..
        } => None,
        Role::Cuda { series, part, .. } => {
            let own = if part == CudaPart::Toolkit {
                series
            } else {
                series.major_only()
            };
            let too_old = |driver: DriverVersion| {
                let oldest = facts
                    .oldest_driver(series)
                    .filter(|&oldest| !driver.reaches(oldest))?;
                (compat < Some(series.major)).then_some(Limit::DriverTooOld(driver, oldest))
            };
            (options
                .cuda
                .filter(|stated| !stated.overlaps(own))
                .map(Limit::Cuda))
            .or_else(|| options.driver.and_then(too_old))
            .or_else(|| {
                card(&|card| match card.last_cuda {
                    Some(last) if series > last && !series.overlaps(last) => {
                        Some(CardNeed::LastCuda(last))
                    }
                    _ => (series < card.first_cuda && !series.overlaps(card.first_cuda))
                        .then_some(CardNeed::FirstCuda(card.first_cuda)),
                })
            })
        }
        Role::Driver { version, part } => (options
            .driver
            .filter(|stated| !stated.covers(version))
            .map(Limit::Driver))
        .or_else(|| {
            card(&|card| {
                let last = card.last_driver.filter(|last| !last.reaches(version));
                let first = facts
                    .shipped_driver(card.first_cuda)
                    .filter(|first| version.branch < first.branch);
                let module = card
                    .module
                    .filter(|&m| matches!(part, DriverPart::Module(own) if own != m));
                (last.map(CardNeed::LastDriver))
                    .or(first.map(CardNeed::FirstDriver))
                    .or(module.map(CardNeed::Module))
            })
        }),
        Role::Rocm { release, gfx, .. } => {
            let other_target = gfx.is_some_and(|gfx| {
                !options.gfx.is_empty() && !options.gfx.iter().any(|t| t == gfx)
            });
            (options
                .rocm
                .filter(|stated| !stated.overlaps(release.series))
                .map(Limit::Rocm))
            .or(other_target.then_some(Limit::Gfx))
        }
    }
}

impl Limit {
    /// What it says of a build in this role, without the subject.
    pub(super) fn predicate(self, options: &GpuOptions, role: Role) -> String {
        let is = match role {
            Role::Cuda {
                part: CudaPart::Toolkit,
                ..
            }
            | Role::Rocm { .. } => format!("is part of {role}"),
            Role::Cuda { series, .. } => format!("is built for CUDA {}", series.major),
            Role::Driver { version, .. } => format!("is from driver branch {}", version.branch),
            Role::None => String::new(),
        };
        match self {
            Limit::Cuda(series) => format!("{is}, and --cuda asks for CUDA {series}"),
            Limit::Driver(driver) => format!("is for another driver than --driver {driver}"),
            Limit::DriverTooOld(driver, oldest) => {
                format!("{is}, which needs driver {oldest} or newer, and --driver is {driver}")
            }
            Limit::Card(capability, need) => {
                let card = format!("compute capability {capability}");
                match need {
                    CardNeed::FirstCuda(first) => {
                        format!("is for {role}, and {card} needs CUDA {first} or newer")
                    }
                    CardNeed::LastCuda(last) => {
                        format!("{is}, and the last CUDA for {card} is {last}")
                    }
                    CardNeed::FirstDriver(first) => {
                        format!("{is}, and {card} needs branch {} or newer", first.branch)
                    }
                    CardNeed::LastDriver(last) => {
                        format!("{is}, and the last branch for {card} is {last}")
                    }
                    CardNeed::Module(Module::Open) => {
                        format!("is the proprietary kernel module, and {card} needs the open one")
                    }
                    CardNeed::Module(Module::Proprietary) => {
                        format!("is the open kernel module, and {card} needs the proprietary one")
                    }
                }
            }
            Limit::Rocm(series) => format!("{is}, and --rocm asks for ROCm {series}"),
            Limit::Gfx => format!("is for another GPU than --gfx {}", options.gfx.join(", ")),
        }
    }
}
