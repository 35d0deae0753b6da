//! What a role such as `@toolkit` stands for: bundles of packages, the best first.

use std::cmp::Reverse;

use gpusolve_archive::{Pattern, Version};

use super::goal::{Bundle, Goal, Lack};
use super::targets;
use crate::error::{Error, Hint};
use crate::facts::{Card, Market, Module, Part, RoleChoice, Vendor, stem_and_variant};
use crate::options::GpuOptions;
use crate::platform::{card_list_name, prebuilt_name, unlisted_cards};
use crate::request::{Action, Wish};
use crate::universe::{BuildId, Span, Universe};

/// From this branch on, NVIDIA's default is the open module.
const OPEN_BY_DEFAULT: u16 = 560;

pub(super) fn resolve(
    universe: &mut Universe,
    options: &GpuOptions,
    origin: usize,
    wish: &Wish,
) -> Result<Goal, Error> {
    let roles = &universe.facts.role;
    let Some(role) = wish.role().and_then(|name| roles.get(name)) else {
        return Err(Error::UnknownName {
            name: wish.name.clone(),
            hint: Hint::Roles(roles.keys().cloned().collect()),
        });
    };
    if wish.action == Action::Remove || wish.arch.is_some() {
        return Err(Error::Request(format!(
            "{wish}: a role is only installed, and for the native architecture"
        )));
    }
    let mut goal = Goal::empty(origin, wish.clone());
    let is_of_another = |vendor| {
        let differs = |card: &Card| card.vendor().is_some_and(|own| own != vendor);
        let is_stated = match vendor {
            Vendor::Nvidia => options.driver.is_some() || options.cuda.is_some(),
            Vendor::Amd => options.rocm.is_some(),
        };
        !is_stated && !options.cards.is_empty() && options.all_cards().iter().all(differs)
    };
    if let Some(vendor) = role.vendor.filter(|&vendor| is_of_another(vendor)) {
        goal.lack = Some(Lack::Card(vendor));
        return Ok(goal);
    }
    let mut bundles = Vec::new();
    for choice in &role.choice {
        let mut leads = Vec::new();
        for name in universe.names(|name| choice.name.matches(name)) {
            leads.extend(
                universe
                    .load_native(name)?
                    .into_iter()
                    .flat_map(|package| universe.all(package).builds()),
            );
        }
        // Other packages than the driver's have `dkms` in their names.
        let is_driver = leads.iter().any(|&build| universe.part(build).is_dkms());
        leads.retain(|&build| !is_driver || universe.part(build).is_dkms());
        if !leads.is_empty() {
            goal.lack.get_or_insert(Lack::Version);
        }
        leads.retain(|&build| admits(universe, wish, build));
        let mut ranked = Vec::new();
        for lead in leads {
            let parts = match is_driver {
                true => driver_parts(universe, options, choice, lead)?,
                false => plain_parts(universe, choice, lead)?,
            };
            ranked.extend(parts.map(|parts| {
                (
                    rank(universe, options, lead, &parts),
                    Bundle { lead, parts },
                )
            }));
        }
        ranked.sort_by(|a, b| b.0.cmp(&a.0));
        bundles.extend(ranked.into_iter().map(|(_, bundle)| bundle));
    }
    goal.lack = match bundles.is_empty() {
        true => goal
            .lack
            .or(Some(Lack::Repository(role.repository.clone()))),
        false => None,
    };
    goal.set_bundles(bundles);
    if !goal.bundles.is_empty() {
        targets::narrow(universe, &options.targets(), &mut goal)?;
    }
    Ok(goal)
}

/// Whether a build has the version that the wish states. A role's packages have revisions and
/// epochs that nobody knows by heart, so `=12.4` also stands for every version that starts so.
fn admits(universe: &Universe, wish: &Wish, build: BuildId) -> bool {
    let version = universe.version(build);
    let starts_with = |start: &str| {
        version
            .upstream()
            .strip_prefix(start)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    match &wish.action {
        Action::Glob(glob) => [version.as_str(), version.upstream()]
            .iter()
            .any(|text| Pattern::glob(glob).matches(text)),
        Action::Version(gpusolve_archive::Operator::Exactly, start) if starts_with(start) => true,
        Action::Release(release) => universe.system.lists().iter().any(|list| {
            list.origin.is_called(release)
                && matches!(list.find(&universe.offer(build).build), Ok(Some(_)))
        }),
        _ => wish
            .constraint()
            .is_none_or(|constraint| constraint.admits(version)),
    }
}

/// Higher is better. All but the version and the priority matter only for a driver.
fn rank<'a>(
    universe: &Universe<'a>,
    options: &GpuOptions,
    lead: BuildId,
    parts: &[Vec<Span>],
) -> impl Ord + use<'a> {
    let (part, variant) = (universe.part(lead), stem_and_variant(universe.name(lead)).1);
    let unlisted = unlisted_cards(universe, options, lead).len();
    let in_data_centre = options
        .cards
        .iter()
        .any(|card| card.market == Some(Market::DataCentre));
    let branch = part.driver().map(|version| version.branch);
    let usual_module = if branch >= Some(OPEN_BY_DEFAULT) {
        Module::Open
    } else {
        Module::Proprietary
    };
    let is_prebuilt = parts[0]
        .first()
        .is_some_and(|span| span.package != universe.owner(lead));
    // The distribution's ROCm has higher version numbers than AMD's, and is the last resort anyway.
    let release = part.rocm().filter(|release| release.vendor);
    (
        (
            Reverse(unlisted),
            universe.offer(lead).priority,
            variant.contains(&"server") == in_data_centre,
        ),
        (
            branch,
            is_prebuilt,
            part.module() == Some(usual_module),
            release,
        ),
        (
            Version::parse(universe.version(lead).upstream()).ok(),
            part.cuda(),
            universe.version(lead),
        ),
    )
}

fn plain_parts(
    universe: &mut Universe,
    choice: &RoleChoice,
    lead: BuildId,
) -> Result<Option<Vec<Vec<Span>>>, Error> {
    let mut parts = vec![vec![universe.only(lead)]];
    for names in &choice.with {
        let packages = names
            .iter()
            .filter_map(|name| universe.load_native(name).transpose());
        let found = packages.collect::<Result<Vec<_>, _>>()?;
        parts.extend(found.first().map(|&package| vec![universe.all(package)]));
    }
    Ok(Some(parts))
}

/// A whole driver around the DKMS package `lead`: a module, and each other part of its version.
fn driver_parts(
    universe: &mut Universe,
    options: &GpuOptions,
    choice: &RoleChoice,
    lead: BuildId,
) -> Result<Option<Vec<Vec<Span>>>, Error> {
    let (name, part) = (universe.name(lead), universe.part(lead));
    universe.load_native(&card_list_name(name))?;
    let mut kernels: Vec<_> = (universe.installed_builds())
        .filter_map(|build| match universe.part(build) {
            Part::KernelMeta(flavour) => Some((true, None, universe.facts.module_flavour(flavour))),
            Part::Kernel(release) => Some((false, Version::parse(release).ok(), release.into())),
            _ => None,
        })
        .collect();
    kernels.sort();
    let mut module = Vec::new();
    if let (Some((.., kernel)), Some(kind)) = (kernels.last(), part.module()) {
        let prebuilt = universe.load_native(&prebuilt_name(name, kind, kernel))?;
        let builds = prebuilt
            .into_iter()
            .flat_map(|package| universe.all(package).builds());
        module = universe.runs(builds.filter(|&build| universe.part(build).module() == Some(kind)));
    }
    module.push(universe.only(lead));

    let is_installed = |name: &String| {
        universe
            .loaded(name)
            .any(|package| universe.installed_build(package).is_some())
    };
    let graphics = choice
        .with_desktop
        .iter()
        .filter(|_| choice.desktop.iter().any(is_installed));
    let groups: Vec<_> = choice
        .with
        .iter()
        .chain(graphics)
        .map(|stems| (stems, false))
        .collect();
    let needed = choice
        .with_nvswitch
        .iter()
        .filter(|_| options.nvswitch)
        .map(|stems| (stems, true));
    let mut parts = vec![module];
    for (stems, is_needed) in groups.into_iter().chain(needed) {
        match same_driver(universe, lead, stems)? {
            Some(spans) => parts.push(spans),
            None if is_needed => return Ok(None),
            None => {}
        }
    }
    // A module alone, as from an index that lacks the libraries, is no driver.
    Ok((parts.len() > 1).then_some(parts))
}

/// The package with the first of `stems` that has the version and, as far as may be, the flavour and
/// kind of module of `lead`.
fn same_driver(
    universe: &mut Universe,
    lead: BuildId,
    stems: &[String],
) -> Result<Option<Vec<Span>>, Error> {
    let (version, variant) = (
        universe.part(lead).driver(),
        stem_and_variant(universe.name(lead)).1,
    );
    let without = |words: &[&str]| {
        Vec::from_iter(variant.iter().copied().filter(|word| !words.contains(word))).join("-")
    };
    for stem in stems {
        let (first, rest) = stem.split_once('-').unwrap_or((stem, ""));
        for variant in [
            without(&[]),
            without(&["open"]),
            without(&["open", "server"]),
            String::new(),
        ] {
            // Ubuntu and NVIDIA put the variant last, and Debian after the first word.
            for words in [[first, rest, &variant], [first, &variant, rest]] {
                let name =
                    Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join("-");
                let builds = universe
                    .load_native(&name)?
                    .into_iter()
                    .flat_map(|package| universe.all(package).builds());
                let spans = universe
                    .runs(builds.filter(|&build| universe.part(build).of_driver() == version));
                if !spans.is_empty() {
                    return Ok(Some(spans));
                }
            }
        }
    }
    Ok(None)
}
