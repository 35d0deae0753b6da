//! The record of what an install has to do, written before apt starts and deleted once all is done.
//!
//! dpkg's state is not enough to resume from. A package that was unpacked is no longer new, so a
//! second plan would leave out its Recommends, and would not know to mark it automatic or held.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use gpusolve_archive::apt::System;
use gpusolve_archive::{Document, Error, Result};
use gpusolve_solver::{Action, Request, Wish};

use super::Machine;
use crate::apt::{Marks, label};

const FIELDS: [&str; 5] = ["Request", "Install", "Automatic", "Manual", "Hold"];
const REBOOT: &str = "Reboot";

/// The record of an install that has begun.
#[derive(Default)]
pub struct Journal {
    /// The request's [`key`].
    pub(super) request: String,
    /// The packages to install.
    pub(super) install: BTreeSet<String>,
    pub(super) marks: Marks,
    /// Whether it installs a kernel or a GPU's kernel module, or changes the driver.
    pub(super) needs_reboot: bool,
}

/// A text that is the same for a request and for a later run of the same command.
pub(super) fn key(request: &Request) -> String {
    // A lock asks to remove only what is still installed, so removals may differ between runs.
    let wishes = request
        .wishes
        .iter()
        .filter(|it| it.action != Action::Remove);
    let upgrade = request.upgrade.then(|| "upgrade".into());
    Vec::from_iter(wishes.map(Wish::to_string).chain(upgrade)).join(", ")
}

fn path(machine: &Machine) -> PathBuf {
    machine.state().join("gpusolve-unfinished")
}

impl Journal {
    /// The record of an earlier install on `machine`, if one did not finish.
    pub fn read(machine: &Machine) -> Result<Option<Self>> {
        let path = path(machine);
        if !path.exists() {
            return Ok(None);
        }
        let document = Document::open(&path)?;
        let stanza = document.only_stanza("the record of an install")?;
        let [request, lists @ ..] =
            FIELDS.map(|name| stanza.get(name).map(Option::unwrap_or_default));
        let [install, automatic, manual, hold] =
            lists.map(|text| text.map(|text| text.split_whitespace().map(String::from).collect()));
        Ok(Some(Self {
            request: request?.into(),
            install: install?,
            marks: Marks {
                automatic: automatic?,
                manual: manual?,
                hold: hold?,
            },
            needs_reboot: stanza.get(REBOOT)? == Some("yes"),
        }))
    }

    /// `request`, extended so that it mends what this install left broken. If it is this install's
    /// own request again, it also asks for each package that was still to be installed.
    pub fn resume(&self, request: &Request, system: &System) -> Result<Request> {
        let mut resumed = Request {
            fix_broken: true,
            ..request.clone()
        };
        for pending in self.install.iter().filter(|_| self.request == key(request)) {
            let wish = Wish::new(pending, Action::Install);
            let packages = system.packages(&wish.name)?;
            let mut own = packages
                .iter()
                .filter(|it| label(it.name, it.arch, system.native()) == *pending);
            let is_named = request
                .wishes
                .iter()
                .any(|it| (&it.name, &it.arch) == (&wish.name, &wish.arch));
            if !is_named && own.any(|it| it.installed.is_none() && it.candidate.is_some()) {
                resumed.wishes.push(wish);
            }
        }
        Ok(resumed)
    }

    pub(super) fn write(&self, machine: &Machine) -> Result<()> {
        let Marks {
            automatic,
            manual,
            hold,
        } = &self.marks;
        let mut text = format!("{}: {}\n", FIELDS[0], self.request);
        for (name, labels) in FIELDS[1..]
            .iter()
            .zip([&self.install, automatic, manual, hold])
        {
            text += &format!(
                "{name}:{}\n",
                String::from_iter(labels.iter().map(|it| format!("\n {it}")))
            );
        }
        if self.needs_reboot {
            text += &format!("{REBOOT}: yes\n");
        }
        let path = path(machine);
        // The draft has a fixed name, so that one left by a killed run is overwritten by the next.
        let draft = path.with_extension("new");
        let write = || -> io::Result<()> {
            let mut file = std::fs::File::create(&draft)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            std::fs::rename(&draft, &path)
        };
        write().map_err(Error::at(&path))
    }

    pub(super) fn delete(machine: &Machine) -> Result<()> {
        let path = path(machine);
        std::fs::remove_file(&path).map_err(Error::at(&path))
    }
}
