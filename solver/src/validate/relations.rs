//! Judges a state by relations, policy and the request, straight from the stanzas.
//!
//! It shares no code with the rules that a search follows, so that it cannot repeat a mistake of theirs.

use foldhash::HashMap;
use gpusolve_archive::apt::{Package, System};
use gpusolve_archive::{
    ArchQualifier, Build, MultiArch, Operator, Pattern, Relation, RelationKind, Result, Version,
};

use crate::request::{Action, Request, Wish};

/// A way in which a state breaks Debian Policy, apt's policy or a request. Each package is given by
/// its name and version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A package, and its dependency that nothing meets.
    Unmet(String, String),
    /// A package, and another that it conflicts with.
    Conflicts(String, String),
    /// A package, and another that it breaks.
    Breaks(String, String),
    /// Two builds of one name that cannot stand side by side.
    Architectures(String, String),
    /// A package that changes, and what forbids that.
    Forbidden(String, Prohibition),
    /// A wish that is not met.
    Request(String),
}

/// What forbids a change to a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Prohibition {
    Hold,
    Removal,
    NegativePin,
    Downgrade,
    NotCandidate,
    NoNew,
}

/// A package, and the position of the version that it ends at, unless it is removed.
pub(crate) type Outcome<'s, 'a> = (&'s Package<'a>, Option<usize>);

/// A build, under its own name or one that it provides.
struct Bearer<'s, 'a> {
    build: &'s Build<'a>,
    arch: &'a str,
    version: Option<Version<'a>>,
    provided_for: Option<ArchQualifier<'a>>,
}

/// The state, by name.
struct Names<'s, 'a> {
    native: &'s str,
    bearers: HashMap<&'a str, Vec<Bearer<'s, 'a>>>,
}

/// Everything that is wrong with `state` as the answer to a request for `wishes`.
pub(crate) fn faults(
    system: &System,
    state: &[Outcome],
    request: &Request,
    wishes: &[&Wish],
) -> Result<Vec<Fault>> {
    let present = || {
        state
            .iter()
            .filter_map(|&(package, at)| Some((package, &package.offers[at?].build)))
    };
    let mut names = Names {
        native: system.native(),
        bearers: HashMap::with_capacity_and_hasher(state.len(), Default::default()),
    };
    for (package, build) in present() {
        let mut add = |name, version, provided_for| {
            let arch = package.arch;
            let bearers = names.bearers.entry(name);
            // Nearly every name has one bearer.
            bearers
                .or_insert_with(|| Vec::with_capacity(1))
                .push(Bearer {
                    build,
                    arch,
                    version,
                    provided_for,
                });
        };
        add(build.name, Some(build.version), None);
        for provided in build.relations(RelationKind::Provides) {
            let Relation {
                name,
                arch,
                constraint,
            } = provided?;
            add(
                name,
                constraint
                    .filter(|c| c.operator == Operator::Exactly)
                    .map(|c| c.version),
                arch,
            );
        }
    }
    let mut faults = Vec::new();
    for (package, build) in present() {
        names.check_relations(build, package.arch, request, &mut faults)?;
    }
    for &(package, at) in state {
        let objection = policy_objection(system, package, at, request, wishes);
        faults.extend(objection.map(|objection| {
            Fault::Forbidden(format!("{}:{}", package.name, package.arch), objection)
        }));
    }
    let unmet = wishes.iter().filter(|wish| !names.grant(wish));
    faults.extend(unmet.map(|wish| Fault::Request(wish.to_string())));
    Ok(faults)
}

impl<'s, 'a> Names<'s, 'a> {
    /// Those that bear the relation's name at a version that it admits, for any architecture.
    fn matching(&self, relation: &Relation) -> impl Iterator<Item = &Bearer<'s, 'a>> {
        self.bearers
            .get(relation.name)
            .into_iter()
            .flatten()
            .filter(|bearer| match relation.constraint {
                Some(constraint) => bearer
                    .version
                    .is_some_and(|version| constraint.admits(version)),
                None => true,
            })
    }

    fn serves(&self, bearer: &Bearer, qualifier: Option<ArchQualifier>, asker: &str) -> bool {
        let (arch, multi_arch) = match bearer.provided_for {
            None => (bearer.arch, bearer.build.multi_arch),
            Some(ArchQualifier::Named(arch)) => (arch, MultiArch::No),
            Some(other) => return qualifier == Some(other),
        };
        match qualifier {
            None => arch == asker || multi_arch == MultiArch::Foreign,
            Some(ArchQualifier::Any) => multi_arch == MultiArch::Allowed,
            Some(ArchQualifier::Native | ArchQualifier::Named("all")) => arch == self.native,
            Some(ArchQualifier::Named(named)) => arch == named,
        }
    }

    fn check_relations(
        &self,
        build: &Build,
        arch: &str,
        request: &Request,
        faults: &mut Vec<Fault>,
    ) -> Result<()> {
        let label = |build: &Build, arch: &str| match arch == self.native {
            true => format!("{} {}", build.name, build.version),
            false => format!("{}:{arch} {}", build.name, build.version),
        };
        for group in build
            .groups(RelationKind::PreDepends)
            .chain(build.groups(RelationKind::Depends))
        {
            let group = group?;
            let mut met = request.assumes(group);
            for relation in group.alternatives() {
                let relation = relation?;
                met = met
                    || self
                        .matching(&relation)
                        .any(|bearer| self.serves(bearer, relation.arch, arch));
            }
            if !met {
                faults.push(Fault::Unmet(label(build, arch), group.to_string()));
            }
        }
        for (kind, fault) in [
            (RelationKind::Conflicts, Fault::Conflicts as fn(_, _) -> _),
            (RelationKind::Breaks, Fault::Breaks),
        ] {
            for relation in build.relations(kind) {
                let relation = relation?;
                let hit = self.matching(&relation).filter(|bearer| {
                    bearer.build.name != build.name
                        && match relation.arch {
                            Some(ArchQualifier::Named(named)) => bearer.arch == named,
                            Some(ArchQualifier::Native) => bearer.arch == self.native,
                            _ => true,
                        }
                });
                faults.extend(
                    hit.map(|other| fault(label(build, arch), label(other.build, other.arch))),
                );
            }
        }
        for twin in &self.bearers[build.name] {
            let side_by_side = twin.build.version == build.version
                && [twin.build, build]
                    .iter()
                    .all(|build| build.multi_arch == MultiArch::Same);
            if twin.build.name == build.name && twin.arch > arch && !side_by_side {
                faults.push(Fault::Architectures(
                    label(build, arch),
                    label(twin.build, twin.arch),
                ));
            }
        }
        Ok(())
    }

    fn grant(&self, wish: &Wish) -> bool {
        let relation = Relation {
            name: &wish.name,
            arch: None,
            constraint: wish.constraint(),
        };
        let arch = wish.arch.as_deref().map(|arch| match arch {
            "all" | "any" | "native" => self.native,
            named => named,
        });
        let right_arch = |bearer: &&Bearer| {
            arch.is_none_or(|arch| self.serves(bearer, Some(ArchQualifier::Named(arch)), arch))
        };
        let mut bearers = self.matching(&relation).filter(right_arch);
        match &wish.action {
            Action::Remove => {
                !bearers.any(|b| b.build.name == wish.name && b.arch == arch.unwrap_or(self.native))
            }
            Action::Glob(glob) => {
                bearers.any(|b| Pattern::glob(glob).matches(b.build.version.as_str()))
            }
            _ => bearers.next().is_some(),
        }
    }
}

fn policy_objection(
    system: &System,
    package: &Package,
    at: Option<usize>,
    request: &Request,
    wishes: &[&Wish],
) -> Option<Prohibition> {
    if at == package.installed {
        return None;
    }
    let old = package
        .installed
        .map(|position| &package.offers[position].build);
    let kernel = system
        .running_kernel
        .as_ref()
        .map(|release| format!("linux-image-{release}"));
    let vital =
        old.is_some_and(|old| old.protection.is_some() || kernel.as_deref() == Some(old.name));
    let released = request
        .unhold
        .iter()
        .any(|name| name.split(':').next() == Some(package.name));
    let stated = wishes.iter().any(|wish| wish.states_version());
    match at.map(|position| (position, &package.offers[position])) {
        _ if package.hold && !released => Some(Prohibition::Hold),
        None if vital || request.no_remove => Some(Prohibition::Removal),
        Some((_, new)) if new.priority < 0 => Some(Prohibition::NegativePin),
        Some((at, _)) if vital && package.is_downgrade(at) && !stated => {
            Some(Prohibition::Downgrade)
        }
        Some((at, _)) if request.only_candidates && package.candidate != Some(at) => {
            Some(Prohibition::NotCandidate)
        }
        Some(_) if request.no_new && old.is_none() => Some(Prohibition::NoNew),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The faults of installing every package of `index` at its highest version.
    fn faults_of(index: &str, wish: &str) -> Vec<Fault> {
        let system = gpusolve_fixtures::system(index);
        let packages: Vec<_> = system
            .names(|_| true)
            .iter()
            .flat_map(|name| system.packages(name).unwrap())
            .collect();
        let state: Vec<_> = (packages.iter())
            .map(|package| {
                (
                    package,
                    Some(package.offers.len() - 1).filter(|_| package.name != "gone"),
                )
            })
            .collect();
        faults(
            &system,
            &state,
            &Request::default(),
            &[&wish.parse().unwrap()],
        )
        .unwrap()
    }

    #[test]
    fn each_kind_of_wrong_plan_is_caught() {
        for (index, wish, fault) in [
            (
                "a 1; Depends: b (>= 2) \n b 1",
                "a",
                r#"Unmet("a 1", "b (>= 2)")"#,
            ),
            (
                "a 1; Depends: v (>= 1) \n b 1; Provides: v",
                "a",
                r#"Unmet("a 1", "v (>= 1)")"#,
            ),
            ("a 1; Depends: b \n b:i386 1", "a", r#"Unmet("a 1", "b")"#),
            (
                "a 1; Depends: b:any \n b 1",
                "a",
                r#"Unmet("a 1", "b:any")"#,
            ),
            (
                "a 1; Conflicts: v \n b:i386 1; Provides: v",
                "a",
                r#"Conflicts("a 1", "b:i386 1")"#,
            ),
            (
                "a 1; Breaks: b (<< 2) \n b 1",
                "a",
                r#"Breaks("a 1", "b 1")"#,
            ),
            (
                "a 1; Multi-Arch: same \n a:i386 2; Multi-Arch: same",
                "a",
                r#"Architectures("a 1", "a:i386 2")"#,
            ),
            ("a 1 2", "a=1", r#"Request("a=1")"#),
            ("a 1", "a-", r#"Request("a-")"#),
            (
                "a 1 2 \n installed a=1 hold",
                "a",
                r#"Forbidden("a:amd64", Hold)"#,
            ),
            (
                "a 1 \n gone 1; Essential: yes \n installed gone=1",
                "a",
                r#"Forbidden("gone:amd64", Removal)"#,
            ),
            (
                "a 1 \n pin a; version *; -1",
                "a",
                r#"Forbidden("a:amd64", NegativePin)"#,
            ),
        ] {
            assert_eq!(
                format!("{:?}", faults_of(index, wish)),
                format!("[{fault}]")
            );
        }
    }
}
