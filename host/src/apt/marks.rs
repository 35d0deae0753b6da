//! The automatic marks and holds that must be set after a plan is carried out.

use std::collections::BTreeSet;

use gpusolve_archive::apt::{Base, Config, System};
use gpusolve_archive::{Build, Pattern, RelationKind, Result};
use gpusolve_solver::{Action, Install, Plan, Removal};

use super::label;

/// What Debian's and Ubuntu's apt ship as `APT::Never-MarkAuto-Sections`.
const METAPACKAGE_SECTIONS: [&str; 2] = ["metapackages", "tasks"];

/// What `apt-mark` is told once the packages are in place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Marks {
    /// apt counts each package that it is given as installed manually, and these are not.
    pub automatic: BTreeSet<String>,
    /// These were automatic, and are now wanted for their own sake.
    pub manual: BTreeSet<String>,
    /// dpkg ends the hold of a package that it installs, so these are held again.
    pub hold: BTreeSet<String>,
}

impl Marks {
    /// The marks for `plan`. `base` says where apt's configuration is.
    pub(super) fn after(plan: &Plan, system: &System, base: &Base) -> Result<Self> {
        let installs = |is_meant: fn(&Install) -> bool| {
            let installs = plan.install.iter().filter(|install| is_meant(install));
            BTreeSet::from_iter(installs.map(|install| install.label.clone()))
        };
        let mut marks = Self {
            automatic: installs(|it| it.automatic),
            manual: installs(|it| it.was_automatic && !it.automatic),
            hold: installs(|it| it.held),
        };
        let present = plan.present.iter().filter(|it| it.automatic);
        marks.manual.extend(present.map(|it| it.label.clone()));
        for label in parts_of_lost_metapackages(plan, system, base)? {
            marks.automatic.remove(&label);
            marks.manual.insert(label);
        }
        Ok(marks)
    }

    /// Adds the marks that an unfinished install still has to set. They take precedence, since this
    /// plan saw the packages of that install with the wrong marks.
    pub(super) fn inherit(&mut self, mut earlier: Self) {
        self.manual.retain(|it| !earlier.automatic.contains(it));
        self.automatic.retain(|it| !earlier.manual.contains(it));
        self.automatic.append(&mut earlier.automatic);
        self.manual.append(&mut earlier.manual);
        self.hold.append(&mut earlier.hold);
    }

    /// The subcommands of `apt-mark` to run, each with its packages.
    pub(super) fn commands(&self) -> impl Iterator<Item = (&'static str, &BTreeSet<String>)> {
        let all = [
            ("auto", &self.automatic),
            ("manual", &self.manual),
            ("hold", &self.hold),
        ];
        all.into_iter().filter(|(_, labels)| !labels.is_empty())
    }
}

/// The packages to mark as manual because the plan removes their metapackage unasked. Otherwise the
/// next `autoremove` could take a whole desktop. apt does this when its own resolver removes a
/// metapackage, but not when it is told to, and it is told of every removal in a plan.
fn parts_of_lost_metapackages(plan: &Plan, system: &System, base: &Base) -> Result<Vec<String>> {
    let is_asked = |removal: &Removal| {
        let mut wishes = plan.request.wishes.iter();
        wishes.any(|wish| {
            wish.action == Action::Remove && Pattern::glob(&wish.name).matches(removal.build.name)
        })
    };
    let mut parts = Vec::new();
    let mut lost = plan.remove.iter().filter(|it| !is_asked(it)).peekable();
    let config = match base {
        _ if lost.peek().is_none() => return Ok(parts),
        Base::Empty => None,
        Base::Machine => Some(Config::of_machine()?),
        Base::Root(root) => Some(Config::load(root, None)?),
    };
    let sections = config
        .as_ref()
        .map(|it| it.list("APT::Never-MarkAuto-Sections"));
    let sections = sections.filter(|sections| !sections.is_empty());
    let sections = sections.unwrap_or(METAPACKAGE_SECTIONS.into());
    for Removal { build, .. } in lost {
        let section = build.stanza.get("Section")?.unwrap_or_default();
        let without_component = section.rsplit('/').next().unwrap_or_default();
        if sections.contains(&section) || sections.contains(&without_component) {
            parts.extend(automatic_parts(build, plan, system)?);
        }
    }
    Ok(parts)
}

/// The automatic packages that `metapackage` depends on or recommends, and that the plan keeps.
fn automatic_parts(metapackage: &Build, plan: &Plan, system: &System) -> Result<Vec<String>> {
    use RelationKind::{Depends, PreDepends, Provides, Recommends};
    let kinds = [PreDepends, Depends].into_iter();
    let kinds = kinds.chain(system.install_recommends.then_some(Recommends));
    let mut parts = Vec::new();
    for relation in kinds.flat_map(|kind| metapackage.relations(kind)) {
        let wanted = relation?.name;
        for name in system.providers(wanted).into_iter().chain([wanted]) {
            for package in system.packages(name)?.iter().filter(|it| it.automatic) {
                let installed = package.installed.map(|at| &package.offers[at].build);
                let provides = |build: &Build| {
                    (build.relations(Provides).flatten()).any(|it| it.name == wanted)
                };
                let label = label(name, package.arch, system.native());
                let stays = plan.remove.iter().all(|it| it.label != label);
                if stays && (name == wanted || installed.is_some_and(provides)) {
                    parts.push(label);
                }
            }
        }
    }
    Ok(parts)
}
