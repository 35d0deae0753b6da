//! One plan, made ready to be carried out.

use gpusolve_archive::apt::{Inputs, System};
use gpusolve_solver::{Plan, Request};

use super::journal::key;
use super::{Error, Journal};
use crate::apt::Transaction;

/// A plan, together with whatever an unfinished install before it has left to do.
pub struct Job<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) native: &'a str,
    pub(super) transaction: Transaction,
    pub(super) journal: Journal,
    resumes: bool,
}

impl<'a> Job<'a> {
    /// `plan` was made for `system`, as read from `inputs`. It answers `request`, or
    /// what [`Journal::resume`] made of that for the `earlier` install.
    pub fn new(
        plan: &'a Plan<'a>,
        request: &Request,
        system: &'a System,
        inputs: &Inputs,
        earlier: Option<Journal>,
    ) -> Result<Self, Error> {
        let transaction = Transaction::new(plan, system, inputs)?;
        let installs = plan.install.iter().map(|it| &it.build);
        let mut changes = installs.chain(plan.remove.iter().map(|it| &it.build));
        let mut journal = Journal {
            request: key(request),
            install: plan.install.iter().map(|it| it.label.clone()).collect(),
            marks: transaction.marks.clone(),
            needs_reboot: changes.any(|build| is_kernel_or_module(build.name)),
        };
        let resumes = earlier.is_some();
        if let Some(mut earlier) = earlier {
            if earlier.request == journal.request {
                journal.install.append(&mut earlier.install);
            } else {
                // What the new request names is manual, even if the earlier one only depended on it.
                let requested = plan.install.iter().filter(|it| it.requested);
                let present = plan.present.iter().map(|it| &it.label);
                for label in requested.map(|it| &it.label).chain(present) {
                    earlier.marks.automatic.remove(label);
                }
            }
            journal.marks.inherit(earlier.marks);
            journal.needs_reboot |= earlier.needs_reboot;
        }
        Ok(Self {
            plan,
            native: system.native(),
            transaction,
            journal,
            resumes,
        })
    }

    /// Whether there is nothing to do: no package to change, to configure or to mark.
    pub fn is_empty(&self) -> bool {
        let transaction = &self.transaction;
        !(self.resumes || transaction.changes_packages() || transaction.unfinished)
            && self.journal.marks.commands().next().is_none()
    }
}

/// Whether a package is a kernel image or a GPU's kernel module, which only a reboot puts to use.
fn is_kernel_or_module(name: &str) -> bool {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_module = (name.contains("nvidia") || name.starts_with("amdgpu"))
        && has(&["-dkms", "-kernel-", "linux-modules-"])
        && !has(&["-common", "-source", "-support", "-firmware"]);
    let release = name.strip_prefix("linux-image-");
    let release = release.map(|it| it.trim_start_matches("unsigned-"));
    is_module || release.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
}
