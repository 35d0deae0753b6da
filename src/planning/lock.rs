//! `--lock` and `--locked`: from a lock to a request, and from a plan to a lock.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Parser;
use gpusolve_archive::Document;
use gpusolve_archive::apt::System;
use gpusolve_mirror::{Lock, LockedPackage, Repository, repository_in};
use gpusolve_solver::{Install, Locked, Plan, Refusal, Request, Wish};

use super::{RequestOptions, SystemOptions};
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Lock files")]
pub struct LockOptions {
    /// Record the plan in FILE. Its versions stay where they still fit, unless --upgrade is given;
    /// with no REQUEST, so does its request
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    /// Write nothing, and exit with 1 if the lock would change
    #[arg(long, requires = "lock")]
    locked: bool,
}

/// A lock file as it was before planning.
pub struct Locking<'a> {
    path: &'a Path,
    frozen: bool,
    /// Whether the request is the lock's own.
    replayed: bool,
    old: Option<Lock>,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Recorded {
    wishes: Vec<Wish>,
    #[command(flatten)]
    options: RequestOptions,
}

impl LockOptions {
    /// Reads the lock, if one is named, and lets it bear on `request`.
    pub fn open(
        &self,
        request: &mut Request,
        sources: &SystemOptions,
    ) -> anyhow::Result<Option<Locking<'_>>> {
        let Some(path) = &self.lock else {
            return Ok(None);
        };
        let old = match path.metadata() {
            Ok(file) if file.len() > 0 => Some(Lock::read(&Document::open(path)?)?),
            _ => None,
        };
        let replayed = request.wishes.is_empty();
        if let Some(old) = &old {
            if replayed {
                ensure!(
                    old.repositories.is_empty() || !sources.repositories.is_empty(),
                    "{}: name its repositories again, as in --repo '{}'",
                    path.display(),
                    old.repositories.join("' --repo '")
                );
                replay(old, request).with_context(|| path.display().to_string())?;
            }
            let packages = old.packages().iter().filter(|_| !request.upgrade);
            let version = |package: &LockedPackage| Locked {
                name: package.name.clone(),
                arch: package.arch.clone(),
                version: package.version.clone(),
            };
            request.locked = packages.map(version).collect();
        }
        let frozen = self.locked;
        Ok(Some(Locking {
            path,
            frozen,
            replayed,
            old,
        }))
    }
}

/// Takes the lock's wishes, and its options unless `request` has its own.
fn replay(lock: &Lock, request: &mut Request) -> anyhow::Result<()> {
    let words = [&lock.options[..], &["--".into()], &lock.request].concat();
    let Recorded {
        wishes,
        options: recorded,
    } = Recorded::try_parse_from(words).map_err(|error| {
        let error = error.to_string();
        let cause = error
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        anyhow::anyhow!("Request or Options: {cause}")
    })?;
    if options(request).is_empty() {
        *request = Request {
            upgrade: request.upgrade,
            ..recorded.request(&[], None)
        };
    }
    request.wishes = wishes;
    Ok(())
}

/// `--upgrade` is left out: it says how to treat the lock, not what the lock is for.
fn options(request: &Request) -> Vec<String> {
    let request = Request {
        wishes: Vec::new(),
        upgrade: false,
        ..request.clone()
    };
    let words = super::request::arguments(&request);
    let options = words.chunk_by(|_, next| !next.starts_with("--"));
    options.map(|option| option.join("=")).collect()
}

impl Locking<'_> {
    /// Brings the file up to date with `plan`; or under `--locked`, says why that is needed.
    pub fn record(
        &self,
        request: &Request,
        plan: &Plan,
        system: &System,
        sources: &SystemOptions,
    ) -> anyhow::Result<Option<Refusal>> {
        let mut lock = Lock::default();
        lock.request = request.wishes.iter().map(ToString::to_string).collect();
        lock.options = options(request);
        lock.architectures = system.architectures().into();
        let repositories = sources.repositories.repositories()?;
        lock.repositories = repositories.iter().map(Repository::location).collect();
        for install in &plan.install {
            lock.insert(self.package(install)?);
        }
        // Carrying a plan out takes its packages out of the next plan, but not out of the lock.
        for package in self.old.iter().flat_map(Lock::packages) {
            if stays_installed(package, plan, system)? {
                lock.insert(package.clone());
            }
        }

        let path = self.path.display();
        let changes = match &self.old {
            Some(old) if *old == lock => return Ok(None),
            Some(old) => lock.changes_from(old),
            None => vec!["it has yet to be written".into()],
        };
        if self.frozen {
            let headline = format!("--locked forbids changing {path}.");
            return Ok(Some(super::refusal(headline, changes)));
        }
        if let Some(old) = self.old.as_ref().filter(|_| self.replayed) {
            ensure!(
                old.architectures.first() == lock.architectures.first(),
                "{path}: its request is for {}; give that --arch, or name the packages again",
                old.architectures.join(" and ")
            );
        }
        if let Some(old) = self.old.as_ref().filter(|_| !request.upgrade)
            && let swapped @ [_, ..] = &lock.republished(old)[..]
        {
            let names = swapped
                .iter()
                .map(|it| format!("{} {}", it.name, it.version));
            bail!(
                "{path}: the repository now has other bytes than were locked for {}; to accept \
                 them, delete those stanzas from the lock or plan with --upgrade",
                names.collect::<Vec<_>>().join(", ")
            );
        }
        lock.save(self.path)?;
        let count = output::count(lock.packages().len(), "package");
        let changes = changes.iter().filter(|_| self.old.is_some());
        let changes: String = changes.map(|line| format!("\n  {line}")).collect();
        output::notice(format_args!("locked {count} in {path}{changes}"));
        Ok(None)
    }

    fn package(&self, install: &Install) -> anyhow::Result<LockedPackage> {
        let unlisted = || format!("cannot lock {}: no index lists its version", install.label);
        let list = install.list.with_context(unlisted)?;
        let listed = list.find(&install.build)?.with_context(unlisted)?;
        let repository = list.origin.repository.as_ref();
        let repository = repository.and_then(|it| repository_in(self.path, it));
        Ok(LockedPackage::new(listed.stanza, repository)?)
    }
}

fn stays_installed(locked: &LockedPackage, plan: &Plan, system: &System) -> anyhow::Result<bool> {
    let same_package = |build: &gpusolve_archive::Build| {
        build.name == locked.name && system.own_arch(build.arch) == system.own_arch(&locked.arch)
    };
    let mut changed = (plan.install.iter().map(|install| &install.build))
        .chain(plan.remove.iter().map(|removal| &removal.build));
    let packages = system.packages(&locked.name)?;
    let mut installed = packages
        .iter()
        .filter_map(|it| Some(&it.offers[it.installed?].build));
    Ok(!changed.any(same_package)
        && installed.any(|build| same_package(build) && build.version.as_str() == locked.version))
}
