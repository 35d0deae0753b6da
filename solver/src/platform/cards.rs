//! What the options that state a stack or a card rule out.

use super::machine::Machine;
use super::rule::{CardNeed, GpuRule};
use crate::facts::{
    Card, CudaKind, Facts, Part, PciId, Release, Series, Stack, Vendor, series_of_version,
    stem_and_variant,
};
use crate::options::GpuOptions;
use crate::universe::{BuildId, Universe};

/// `¬b`, for a build of another CUDA, driver, ROCm release or target than the stated one.
pub(super) fn stated_stack(machine: &mut Machine) {
    let (options, targets) = (machine.options, machine.options.targets());
    let excluded = machine.parts(|part| match part {
        Part::Cuda(series, kind) => {
            let own = if kind == CudaKind::Library {
                series.major_only()
            } else {
                series
            };
            let stated = options.cuda.filter(|stated| !stated.overlaps(own))?;
            Some(GpuRule::Stated(Stack::Cuda(own), Stack::Cuda(stated)))
        }
        Part::Rocm { release, gfx, .. } => match options.rocm {
            Some(series) if !series.overlaps(release.series) => {
                let stated = Release {
                    vendor: true,
                    series,
                    patch: None,
                };
                Some(GpuRule::Stated(
                    Stack::Rocm(Release {
                        patch: None,
                        ..release
                    }),
                    Stack::Rocm(stated),
                ))
            }
            _ => {
                let is_other = |gfx| !targets.iter().any(|target| covers_target(gfx, target));
                (!targets.is_empty() && is_other(gfx?))
                    .then(|| GpuRule::StatedTargets(targets.clone()))
            }
        },
        _ => {
            let (own, stated) = (part.of_driver()?, options.driver?);
            (!stated.covers(own) && !own.covers(stated)).then_some(GpuRule::StatedDriver(stated))
        }
    });
    excluded
        .into_iter()
        .for_each(|(run, rule)| machine.require(run, rule, []));
}

/// Whether `name` is `target`, or a family such as `gfx94x` that holds it.
pub(crate) fn covers_target(name: &str, target: &str) -> bool {
    name == target
        || name.len() == target.len()
            && name
                .strip_suffix('x')
                .is_some_and(|family| target.starts_with(family))
}

/// `¬b`, for a driver, a kind of module or a library that lacks one of the cards.
pub(super) fn each_part_supports_each_card(machine: &mut Machine) {
    let universe = machine.universe;
    for card in machine.cards.clone() {
        let generation = card
            .capability
            .and_then(|own| universe.facts.generation(own));
        let name = generation.and_then(|generation| generation.name.clone());
        let need = |build| {
            (generation_need(universe.facts, &card, universe.part(build)))
                .or_else(|| library_need(universe, &card, build))
                // Ubuntu's lists leave out cards that work, so they decide only where nothing else does.
                .or_else(|| {
                    let is_new = card.vendor() == Some(Vendor::Nvidia) && generation.is_none();
                    let id = card.pci.filter(|_| is_new)?;
                    (lists_card(universe, build, id) == Some(false)).then_some(CardNeed::Listed)
                })
        };
        for (run, need) in machine.runs(need) {
            machine.require(
                run,
                GpuRule::Card(card.clone().into(), name.clone(), need),
                [],
            );
        }
    }
}

fn generation_need(facts: &Facts, card: &Card, part: Part) -> Option<CardNeed> {
    let capability = card.capability?;
    let generation = facts.generation(capability)?;
    if let Part::Cuda(own, kind) = part {
        // Code for the first card of a major runs on all of them. Only a compiler must know the card.
        let first = match kind {
            CudaKind::Compiler => generation.first_cuda,
            _ => facts.generation(capability.major_only())?.first_cuda,
        };
        return match generation.last_cuda {
            Some(last) if own > last && !own.overlaps(last) => {
                Some(CardNeed::LastCuda(own.major, last))
            }
            _ => (own < first && !own.overlaps(first)).then_some(CardNeed::FirstCuda(own, first)),
        };
    }
    let branch = part.of_driver()?.branch;
    let first = facts
        .shipped_driver(generation.first_cuda)
        .filter(|first| branch < first.branch);
    let last = generation.last_driver.filter(|last| branch > last.branch);
    let module = generation
        .module
        .filter(|&needed| part.module().is_some_and(|own| own != needed));
    (last.map(|last| CardNeed::LastDriver(branch, last.branch)))
        .or(first.map(|first| CardNeed::FirstDriver(branch, first.branch)))
        .or(module.map(CardNeed::Module))
}

fn library_need(universe: &Universe, card: &Card, build: BuildId) -> Option<CardNeed> {
    let version: Series = match universe.part(build) {
        Part::Cuda(..) => series_of_version(&universe.offer(build).build)?,
        part => part.rocm()?.series,
    };
    limit_of_version(universe.facts, card, universe.name(build), version)
}

fn limit_of_version(facts: &Facts, card: &Card, name: &str, version: Series) -> Option<CardNeed> {
    let library = facts
        .library
        .iter()
        .filter(|library| library.name.matches(name));
    let mut limits =
        library.flat_map(|library| library.limits.iter().map(|limit| (&library.title, limit)));
    limits.find_map(|(title, limit)| {
        let lacks = card
            .gfx
            .as_ref()
            .is_some_and(|gfx| limit.lacks.contains(gfx))
            || card.capability.is_some_and(|own| {
                limit.lacks_below.is_some_and(|first| own < first)
                    || limit.lacks_from.is_some_and(|first| own >= first)
            });
        match (limit.from, limit.before) {
            (Some(from), _) if lacks && version >= from => {
                Some(CardNeed::DroppedFrom(title.clone(), from))
            }
            (_, Some(before)) if lacks && version < before => {
                Some(CardNeed::AddedIn(title.clone(), before))
            }
            _ => None,
        }
    })
}

/// The metapackage in which Ubuntu lists the cards of the module or metapackage `name`.
pub(crate) fn card_list_name(name: &str) -> String {
    [vec!["nvidia-driver"], stem_and_variant(name).1]
        .concat()
        .join("-")
}

/// Whether the driver of a module or a metapackage lists a card in `Modaliases`, if it has a list.
fn lists_card(universe: &Universe, build: BuildId, id: PciId) -> Option<bool> {
    let (name, part) = (universe.name(build), universe.part(build));
    let version = part.driver()?;
    let meta = card_list_name(name);
    let meta = universe
        .native(&meta)
        .filter(|_| part.module().is_some() || meta == name)?;
    let mut builds = universe
        .all(meta)
        .builds()
        .filter(|&own| universe.part(own).driver() == Some(version));
    let aliases =
        builds.find_map(|own| universe.offer(own).build.stanza.get("Modaliases").ok()?)?;
    Some(aliases.contains(&format!("v{:08X}d{:08X}", id.vendor, id.device)))
}

/// The cards that the driver of a module leaves out of its list.
pub(crate) fn unlisted_cards<'o>(
    universe: &Universe,
    options: &'o GpuOptions,
    build: BuildId,
) -> Vec<&'o Card> {
    let is_unlisted =
        |card: &&Card| card.pci.and_then(|id| lists_card(universe, build, id)) == Some(false);
    options.cards.iter().filter(is_unlisted).collect()
}

/// Whether a later version of a library is known to drop one of the cards.
pub(crate) fn lacks_card_later(universe: &Universe, options: &GpuOptions, build: BuildId) -> bool {
    let last = Series {
        major: u16::MAX,
        minor: None,
    };
    options
        .all_cards()
        .iter()
        .any(|card| limit_of_version(universe.facts, card, universe.name(build), last).is_some())
}
