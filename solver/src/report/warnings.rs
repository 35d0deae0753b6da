//! What a plan must say about the state that it leaves.

use std::collections::BTreeSet;

use foldhash::HashSet;
use gpusolve_archive::apt::State;

use super::describe::{member, violation};
use super::plan::Warning;
use crate::facts::Part;
use crate::platform::{GpuRule, driver_of, prebuilt_name};
use crate::request::Request;
use crate::rules::Problem;
use crate::universe::{BuildId, Selection, Universe};
use crate::validate::{self, Breach, new_breaches};

fn labels(universe: &Universe, builds: impl Iterator<Item = BuildId>) -> Vec<String> {
    builds
        .map(|build| universe.label(universe.owner(build)))
        .collect()
}

fn is_module(part: Part) -> bool {
    part.is_dkms() || matches!(part, Part::Prebuilt(..) | Part::Amdgpu(_))
}

fn in_state(
    universe: &Universe,
    selection: &Selection,
    state: State,
) -> impl Iterator<Item = BuildId> {
    selection.builds().filter(move |&own| {
        universe.is_installed(own) && universe.package(universe.owner(own)).state == state
    })
}

/// The half-installed builds that a plan installs again.
pub(super) fn reinstalls(
    universe: &Universe,
    request: &Request,
    selection: &Selection,
) -> Vec<BuildId> {
    let torn = in_state(universe, selection, State::HalfInstalled);
    torn.filter(|&build| request.fix_broken && universe.offer(build).list.is_some())
        .collect()
}

pub(super) fn of_plan(
    universe: &Universe,
    problem: &Problem,
    selection: &Selection,
    requested: &HashSet<BuildId>,
) -> Vec<Warning> {
    let request = &problem.request;
    let has_part = |build| universe.part(build) != Part::None;
    let mut warnings = Vec::new();
    if selection.changes(universe).any(has_part) || selection.removals(universe).next().is_some() {
        let is_asked = |&build: &BuildId| problem.goals.iter().any(|goal| goal.rules_out(build));
        let removes_part = universe
            .installed_builds()
            .any(|own| universe.part(own).of_driver().is_some() && is_asked(&own));
        let mut breaches = new_breaches(universe, &request.gpu, selection);
        breaches.retain(|breach| !(breach.rule == GpuRule::KeepsPart && removes_part));
        // A new module is of no use to a kernel that had none before and still has none.
        let lacks_module = |breach: &Breach| matches!(breach.rule, GpuRule::Module { .. });
        let mut new = selection.changes(universe);
        if new.any(|own| is_module(universe.part(own))) && !breaches.iter().any(lacks_module) {
            let all = validate::breaches(universe, &request.gpu, selection);
            breaches.extend(all.into_iter().filter(lacks_module));
        }
        warnings.extend(
            breaches
                .iter()
                .map(|breach| Warning::Broken(violation(universe, breach))),
        );
        about_cuda(universe, request, selection, &mut warnings);
        about_the_driver(universe, request, selection, requested, &mut warnings);
    }
    // A role promises packages that work on the cards, also where they are installed already. No
    // plan adds a package that lacks a card, so none of these is among the new breaches.
    let has_role = problem.goals.iter().any(|goal| goal.wish.role().is_some());
    if has_role && !universe.installed.is_empty() && !request.gpu.all_cards().is_empty() {
        let breaches = validate::breaches(universe, &request.gpu, selection);
        let of_cards = (breaches.iter()).filter(|breach| matches!(breach.rule, GpuRule::Card(..)));
        warnings.extend(of_cards.map(|breach| Warning::Broken(violation(universe, breach))));
    }
    let again = reinstalls(universe, request, selection);
    let torn =
        in_state(universe, selection, State::HalfInstalled).filter(|build| !again.contains(build));
    let unmet = universe.installed_builds().filter(|&build| {
        !request.fix_broken
            && !problem
                .dependencies(universe, build)
                .all(|need| universe.is_met_now(&need.spans))
    });
    let lists: [(fn(_) -> _, _); 3] = [
        (
            Warning::Unconfigured,
            labels(universe, in_state(universe, selection, State::Unconfigured)),
        ),
        (
            if request.fix_broken {
                Warning::Unrecoverable
            } else {
                Warning::HalfInstalled
            },
            labels(universe, torn),
        ),
        (Warning::Mends, labels(universe, unmet)),
    ];
    warnings.extend(
        lists
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(warning, names)| warning(names)),
    );
    warnings
}

fn about_cuda(
    universe: &Universe,
    request: &Request,
    selection: &Selection,
    warnings: &mut Vec<Warning>,
) {
    let toolkits = selection
        .builds()
        .filter_map(|build| universe.part(build).toolkit());
    let toolkits: BTreeSet<_> = toolkits
        .chain(request.gpu.cuda.filter(|series| series.minor.is_some()))
        .collect();
    let mut new: Vec<_> = selection
        .changes(universe)
        .filter_map(|own| Some((universe.part(own).cuda()?, own)))
        .collect();
    new.retain(|(series, _)| series.minor.is_some());
    new.sort_by_key(|&(series, build)| {
        (series, universe.part(build).toolkit(), universe.name(build))
    });
    new.dedup_by_key(|&mut (series, build)| (series, universe.part(build).toolkit()));
    let driver = request
        .gpu
        .driver
        .or_else(|| universe.part(driver_of(universe, selection)?).driver());
    for (series, build) in new {
        let nearest = toolkits
            .iter()
            .rfind(|toolkit| toolkit.major == series.major);
        warnings.extend(
            nearest
                .filter(|&&own| own < series)
                .map(|&own| Warning::NewerThanToolkit(member(universe, build), own)),
        );
        let [oldest, shipped] = [
            universe.facts.oldest_driver(series),
            universe.facts.shipped_driver(series),
        ];
        if let Some(driver) = driver.filter(|_| universe.part(build).toolkit().is_some())
            && oldest.is_some_and(|oldest| driver.reaches(oldest))
            && shipped.is_some_and(|shipped| !driver.reaches(shipped))
        {
            warnings.push(Warning::NewerThanDriver(series, driver));
        }
    }
}

fn about_the_driver(
    universe: &Universe,
    request: &Request,
    selection: &Selection,
    requested: &HashSet<BuildId>,
    warnings: &mut Vec<Warning>,
) {
    let new = || selection.changes(universe);
    let version = driver_of(universe, selection).and_then(|own| universe.part(own).driver());
    let stubs =
        new().filter(|build| requested.contains(build) && universe.part(*build) == Part::Stub);
    warnings.extend(stubs.map(|stub| Warning::Stub(member(universe, stub), version)));
    let copies = labels(
        universe,
        new().filter(|&own| request.gpu.driver.is_some() && universe.part(own).driver().is_some()),
    );
    warnings.extend((!copies.is_empty()).then_some(Warning::CopyOfStatedDriver(copies)));

    if let Some(dkms) =
        new().find(|&own| universe.part(own).is_dkms() && universe.replaced(own).is_none())
    {
        let signed = |build| {
            let (Part::KernelMeta(own) | Part::Kernel(own)) = universe.part(build) else {
                return None;
            };
            let name = prebuilt_name(
                universe.name(dkms),
                universe.part(dkms).module()?,
                &universe.facts.module_flavour(own),
            );
            let package = universe
                .native(&name)
                .filter(|&own| selection.get(own).is_none())?;
            universe
                .part(universe.all(package).last())
                .module()
                .map(|_| (matches!(universe.part(build), Part::KernelMeta(_)), name))
        };
        let (prebuilt, secure_boot) = (
            selection
                .builds()
                .filter_map(signed)
                .max()
                .map(|(_, name)| name),
            request.gpu.secure_boot,
        );
        warnings.extend(
            (prebuilt.is_some() || secure_boot).then_some(Warning::Unsigned {
                prebuilt,
                secure_boot,
            }),
        );
    }
    if request.gpu.driver.is_none()
        && (changes_driver(universe, selection) || new().any(|own| is_module(universe.part(own))))
    {
        warnings.push(Warning::Reboot);
    }
}

/// Whether a plan replaces or removes a part of the installed driver. Dropping what an older driver
/// left behind changes nothing.
pub(crate) fn changes_driver(universe: &Universe, selection: &Selection) -> bool {
    let version = |build| universe.part(build).driver();
    let driver = driver_of(universe, &Selection::installed(universe)).and_then(version);
    let stays = |build| selection.get(universe.owner(build)).and_then(version) == driver;
    universe
        .installed_builds()
        .any(|build| driver.is_some() && version(build) == driver && !stays(build))
}
