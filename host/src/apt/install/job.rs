//! One plan, made ready to be carried out.

use gpusolve_archive::apt::{Inputs, System};
use gpusolve_solver::{Facts, Plan, Request, Warning};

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
    /// `plan` was made for `system`, as read from `inputs`, with `facts`. It answers `request`, or
    /// what [`Journal::resume`] made of that for the `earlier` install.
    pub fn new(
        plan: &'a Plan<'a>,
        request: &Request,
        system: &'a System,
        inputs: &Inputs,
        facts: &Facts,
        earlier: Option<Journal>,
    ) -> Result<Self, Error> {
        let transaction = Transaction::new(plan, system, inputs)?;
        let brings_kernel_code =
            (plan.install.iter()).any(|it| facts.is_kernel_or_module(&it.build));
        let changes_driver = (plan.warnings.iter()).any(|it| matches!(it, Warning::Reboot));
        let mut journal = Journal {
            request: key(request),
            install: plan.install.iter().map(|it| it.label.clone()).collect(),
            marks: transaction.marks.clone(),
            needs_reboot: brings_kernel_code || changes_driver,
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
