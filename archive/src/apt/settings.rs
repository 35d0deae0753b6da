//! What apt's preferences and options say about a system's plans.

use std::fs;
use std::path::PathBuf;

use super::{Config, Phasing, Preferences, System};
use crate::{Document, Error, Result};

/// Gives `system` the pins of `files` and then those of `config`. The release `target`, or else
/// the default one, comes before them all.
pub(super) fn read_preferences(
    files: &[PathBuf],
    target: Option<&str>,
    config: Option<&Config>,
    system: &mut System,
) -> Result<()> {
    let mut files = files.to_vec();
    if let Some(config) = config {
        let own = config.files(
            "Dir::Etc::preferences",
            "Dir::Etc::preferencesparts",
            &["", "pref"],
        )?;
        // An empty file changes no plan, so it does not matter who may read it.
        let is_empty = |path: &PathBuf| {
            path.metadata()
                .is_ok_and(|it| it.is_file() && it.len() == 0)
        };
        files.extend(own.into_iter().filter(|path| !is_empty(path)));
    }
    let mut preferences = Preferences::new(system.apt.clone());
    for file in files {
        let notices = preferences.read(&Document::open(&file)?)?;
        system.notices.extend(notices);
    }
    let default = config.and_then(|config| config.get("APT::Default-Release"));
    let (place, release) = match target {
        Some(release) => ("--target-release", release),
        None => ("APT::Default-Release", default.unwrap_or_default()),
    };
    if !release.is_empty() {
        let fault = |cause| Error::new(place, cause);
        let origins = system.all_lists().map(|list| &list.origin);
        let is_known = preferences
            .set_default_release(place, release, origins)
            .map_err(fault)?;
        // If there are no lists at all, the release is not at fault, and the system's gaps already
        // say what is missing.
        if !is_known && !system.lists().is_empty() {
            return Err(fault(format!("no source has the release '{release}'")));
        }
    }
    system.set_preferences(preferences);
    Ok(())
}

/// Gives `system` the options of `config` that affect a plan.
pub(super) fn read_options(config: &Config, system: &mut System) {
    system.install_recommends = config.flag("APT::Install-Recommends").unwrap_or(true);
    let machine_id = fs::read_to_string(config.path("Dir::Etc::machine-id")).ok();
    system.phasing = Phasing::new(
        config,
        config.get("APT::Machine-ID").or(machine_id.as_deref()),
    );
    system.running_kernel = running_kernel(config);
}

/// The release of the running kernel, if the system has a `/proc`.
pub(super) fn running_kernel(config: &Config) -> Option<String> {
    let release = fs::read_to_string(config.path("Dir").join("proc/sys/kernel/osrelease"));
    Some(release.ok()?.trim().into())
}
