//! A lock and a machine: what installing it takes, and how the machine has drifted from it.

use std::fmt;
use std::path::Path;

use gpusolve_archive::apt::{State, System};
use gpusolve_archive::{Error, Operator, Pattern, Result};
use gpusolve_solver::{Action, GpuOptions, Plan, Request, Wish};

use super::base::{installed, installed_build, preference};
use super::places::resolve;
use super::request::package;
use super::solution::Install;
use super::{Lock, LockedPackage, Solution, lists};

/// One way in which a system is not as a lock leaves it. Packages go by their name, with the
/// architecture if that is foreign.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Drift {
    /// The lock has no solution for the system's architecture.
    Architecture { own: String, locked: Vec<String> },
    /// A package is not installed.
    Missing { package: String },
    /// A package is at another version than the locked one, or than a wish allows.
    Version {
        package: String,
        installed: String,
        wanted: String,
    },
    /// dpkg has not finished with a package.
    Unfinished { package: String },
    /// A package that the lock removes or keeps out is installed.
    Present { package: String },
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Architecture { own, locked } => {
                write!(f, "the lock is for {}, not for {own}", locked.join(" and "))
            }
            Self::Missing { package } => write!(f, "{package} is locked, but not installed"),
            Self::Version {
                package,
                installed,
                wanted,
            } => write!(f, "{package} is at {installed}, but the lock has {wanted}"),
            Self::Unfinished { package } => write!(f, "dpkg has not finished installing {package}"),
            Self::Present { package } => {
                write!(f, "{package} is installed, but the lock removes it")
            }
        }
    }
}

/// A file for a package that a lock's base supplied, to install on a system that lacks the package.
pub struct Fallback<'a> {
    /// Its name, with the architecture if that is foreign.
    pub label: &'a str,
    /// Its file.
    pub package: &'a LockedPackage,
    /// The URL or folder that the file's path starts from.
    pub repository: Option<String>,
    /// Whether it is there only as a dependency.
    pub automatic: bool,
}

impl Lock {
    fn solution_for(&self, system: &System) -> Result<&Solution, Drift> {
        self.solution(system.native())
            .ok_or_else(|| Drift::Architecture {
                own: system.native().into(),
                locked: self.solutions.iter().map(|it| it.arch.clone()).collect(),
            })
    }

    /// Whether the package with `label` must not be installed.
    fn is_unwanted(&self, solution: &Solution, label: &str) -> bool {
        let (name, arch) = label.split_once(':').unwrap_or((label, &solution.arch));
        let removes = |wish: &Wish| {
            wish.action == Action::Remove
                && wish.arch.as_deref().unwrap_or(&solution.arch) == arch
                && Pattern::glob(&wish.name).matches(name)
        };
        let is_wanted = solution.members.contains_key(label) || solution.requested.contains(label);
        solution.remove.contains(label) || !is_wanted && self.request.wishes.iter().any(removes)
    }

    /// The wish for a requested package that the base supplied: any version that the request allows.
    fn wish_for(&self, label: &str) -> Wish {
        let wish = Wish::new(label, Action::Install);
        let limits = |it: &&Wish| {
            it.name == wish.name && matches!(it.action, Action::Version(..) | Action::Glob(_))
        };
        let limit = self.request.wishes.iter().find(limits);
        Wish::new(label, limit.map_or(Action::Install, |it| it.action.clone()))
    }

    /// Each way in which `system` differs from what installing the lock leaves. A package that the
    /// base supplied as a dependency is not among them: its absence is an unmet relation.
    pub fn drift(&self, system: &System) -> Result<Vec<Drift>> {
        let solution = match self.solution_for(system) {
            Ok(solution) => solution,
            Err(drift) => return Ok(vec![drift]),
        };
        let (installed, mut drifts) = (installed(system)?, Vec::new());
        for wish in self.wishes(solution) {
            let label = package(&wish);
            let Some(own) = installed.get(&label) else {
                drifts.push(Drift::Missing { package: label });
                continue;
            };
            let version = installed_build(own).version;
            if !crate::version::admits(&wish.action, version) {
                let (installed, wanted) = (version.to_string(), wish.to_string());
                drifts.push(Drift::Version {
                    package: label,
                    installed,
                    wanted,
                });
            } else if own.state != State::Configured {
                drifts.push(Drift::Unfinished { package: label });
            }
        }
        let present = installed
            .into_keys()
            .filter(|it| self.is_unwanted(solution, it));
        drifts.extend(present.map(|package| Drift::Present { package }));
        Ok(drifts)
    }

    /// A wish for each package that must be installed.
    fn wishes(&self, solution: &Solution) -> Vec<Wish> {
        let exactly = |(label, package): (&String, &LockedPackage)| {
            Wish::new(
                label,
                Action::Version(Operator::Exactly, package.version.clone()),
            )
        };
        let is_supplied = |label: &&String| {
            !solution
                .members
                .get(*label)
                .is_some_and(|it| it.is_planned())
        };
        let supplied = solution.requested.iter().filter(is_supplied);
        (solution.planned().map(exactly))
            .chain(supplied.map(|it| self.wish_for(it)))
            .collect()
    }

    /// Offers the packages of the lock at `path` to `system`, which has no lists, and returns the
    /// request that installs them. Its plan is to be passed to [`adjust`](Self::adjust).
    pub fn offer(&self, path: &Path, system: &mut System) -> Result<Request> {
        let solution = self
            .solution_for(system)
            .map_err(|it| Error::new(path.display(), it))?;
        let packages = solution.members.values().map(|it| &it.package);
        lists::offer(path, packages, &Request::default(), system)?;
        let mut wishes = self.wishes(solution);
        let installed = installed(system)?;
        let unwanted = installed.keys().filter(|it| self.is_unwanted(solution, it));
        wishes.extend(unwanted.map(|label| Wish::new(label, Action::Remove)));
        // A package that the base supplied stays at any version that fits.
        let locked = installed.values().map(preference);
        Ok(Request {
            wishes,
            locked: locked.collect(),
            fix_broken: true,
            purge: self.request.purge,
            no_recommends: self.request.no_recommends || !solution.base.install_recommends,
            no_remove: self.request.no_remove,
            unhold: self.request.unhold.clone(),
            // The GPU rules were applied when the lock was made, and must not change its packages
            // now.
            gpu: GpuOptions {
                no_inference: true,
                ..GpuOptions::default()
            },
            ..Request::default()
        })
    }

    /// Corrects a plan for the request from [`offer`](Self::offer). That request names every locked
    /// package, so the plan would report them all as requested, and mark them all as manual.
    pub fn adjust(&self, plan: &mut Plan, system: &System) {
        let Some(solution) = self.solution(system.native()) else {
            return;
        };
        for install in &mut plan.install {
            let member = solution.members.get(&install.label);
            install.requested = solution.requested.contains(&install.label);
            install.automatic = !install.requested
                && match install.from {
                    Some(_) => install.was_automatic,
                    None => member.is_none_or(|it| it.install != Install::Manual),
                };
        }
        plan.present
            .retain(|it| solution.requested.contains(&it.label));
        plan.passed_over.clear();
        plan.instead = None;
        plan.request.wishes.clone_from(&self.request.wishes);
    }
}

impl Solution {
    /// The system that it was planned for, with nothing on offer. Errors name the lock at `path`.
    pub fn base_system(&self, path: &Path) -> Result<System> {
        let mut system = System::new(&self.arch, &self.foreign);
        self.base.apply(&path.display().to_string(), &mut system)?;
        Ok(system)
    }

    /// The base's packages that the request relies on, and that the lock at `path` has a file for.
    pub fn fallbacks(&self, path: &Path) -> Vec<Fallback<'_>> {
        let members = self.members.iter();
        let supplied =
            members.filter(|it| !it.1.is_planned() && self.base.packages.contains_key(it.0));
        let fallbacks = supplied.map(|(label, member)| Fallback {
            label,
            package: &member.package,
            repository: member
                .package
                .repository
                .as_ref()
                .map(|it| resolve(path, it)),
            automatic: !self.requested.contains(label),
        });
        fallbacks.collect()
    }
}
