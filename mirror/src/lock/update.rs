//! Making a lock, or its next version: what to plan, and from what.

use std::collections::BTreeSet;
use std::path::Path;

use gpusolve_archive::apt::{Base, Inputs, System};
use gpusolve_archive::{Document, Error, Result};
use gpusolve_solver::Request;

use super::fields::normal_text;
use super::places::{path_in, repository_in, resolve};
use super::request::{compose, to_upgrade};
use super::sources::Sources;
use super::{Edits, Lock, Named, Problem, Solution, base};
use crate::Client;

/// A lock file, from before planning until it is written.
pub struct Update<'a> {
    pub(super) path: &'a Path,
    pub(super) old: Option<Lock>,
    pub(super) edits: &'a Edits,
    /// The labels of the packages that `edits` upgrades.
    pub(super) to_upgrade: BTreeSet<String>,
    /// The request to record.
    pub(super) request: Request,
    /// Whether the run states the request, and does not take the lock's.
    pub(super) restates: bool,
    /// Whether every version is chosen afresh.
    pub(super) upgrades: bool,
    pub(super) sources: Sources,
    /// How many of the repositories the run itself names.
    pub(super) named: usize,
}

impl<'a> Update<'a> {
    /// Reads the lock at `path`, if there is one, and works out the request.
    pub fn new(path: &'a Path, given: Request, edits: &'a Edits) -> Result<Self> {
        let mut old = match path.metadata() {
            Ok(file) if file.len() > 0 => Some(Lock::read(&Document::open(path)?)?),
            _ => None,
        };
        if let Some(old) = old.as_mut().filter(|it| it.format == 1) {
            // Format 1 had absolute paths, as `file:` URLs.
            let renamed = |name: &String| repository_in(path, &resolve(path, name));
            for member in old.solutions[0].members.values_mut() {
                member.package.repository = member.package.repository.as_ref().and_then(renamed);
            }
            for source in &mut old.sources.repositories {
                source.repository = renamed(&source.repository).unwrap_or_default();
            }
        }
        let (restates, upgrades) = (!given.wishes.is_empty(), given.upgrade);
        let fault = |cause| Error::new(path.display(), cause);
        let request = compose(given, old.as_ref(), edits).map_err(fault)?;
        let mut labels = BTreeSet::new();
        for name in &edits.upgrade {
            labels.extend(to_upgrade(name, old.as_ref()).map_err(fault)?);
        }
        Ok(Self {
            request,
            to_upgrade: labels,
            sources: Sources::default(),
            named: 0,
            path,
            old,
            edits,
            restates,
            upgrades,
        })
    }

    /// Where the lock is.
    pub fn path(&self) -> &Path {
        self.path
    }

    /// The request to record, without the locked versions to keep.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Whether there is no lock yet.
    pub fn is_first(&self) -> bool {
        self.old.is_none()
    }

    /// The recorded files of facts about GPU stacks, once [`problems`](Self::problems) has run.
    pub fn facts(&self) -> impl Iterator<Item = Result<Document>> {
        let name = format!("the facts in {}", self.path.display());
        (self.sources.facts.iter()).map(move |text| Document::from_bytes(&name, &**text))
    }

    /// What to solve, for each architecture. `load` reads a system with the named repositories, and
    /// the lock supplies whatever is not named. The notices of each system are yet to be shown.
    pub fn problems<E: From<Error>>(
        &mut self,
        named: &Named,
        client: &Client,
        load: impl Fn(&Inputs) -> Result<System, E>,
    ) -> Result<Vec<Problem>, E> {
        self.require_repositories(named)?;
        // Format 1 has no sources or base to plan from.
        let recorded = self.old.clone().filter(|it| it.format > 1);
        let recorded = recorded.as_ref();
        let mut seen = BTreeSet::new();
        let arches = match (named.arches, recorded) {
            ([], None) => vec![None],
            ([], Some(recorded)) => recorded.solutions.iter().map(|it| Some(&it.arch)).collect(),
            (arches, _) => arches
                .iter()
                .filter(|&it| seen.insert(it))
                .map(Some)
                .collect(),
        };
        // The base may be for another architecture than a solution, if there are several, or if
        // they come from the lock. That solution then starts with nothing installed.
        let may_differ = arches.len() > 1 || recorded.is_some() && named.arches.is_empty();
        let keeps_sources = recorded.is_some() && !named.has_sources();
        let mut problems = Vec::new();
        for arch in arches {
            let old = recorded
                .zip(arch)
                .and_then(|(recorded, arch)| recorded.solution(arch));
            let mut inputs = self.inputs(named, recorded, old);
            inputs.arch = arch.cloned();
            let mut system = load(&inputs)?;
            if problems.is_empty() {
                self.take_sources(named, recorded, &system)?;
            }
            let is_foreign = may_differ && !base::is_native(&system)?;
            if is_foreign {
                (inputs.base, inputs.status, inputs.target_release) = (Base::Empty, None, None);
                system = load(&inputs)?;
            }
            system.notices.clear();
            if keeps_sources || is_foreign {
                let network = (client, inputs.cache.as_deref());
                (self.sources).add_lists((self.path, self.named), network, &mut system)?;
            }
            if is_foreign || recorded.is_some() && !named.has_pins() {
                self.sources.set_pins(self.path, &mut system)?;
            }
            let has_new_base = !is_foreign && (recorded.is_none() || named.has_base());
            if let Some(old) = old.filter(|_| !has_new_base) {
                old.base
                    .apply(&self.path.display().to_string(), &mut system)?;
            } else if is_foreign {
                let arch = system.native();
                let notice =
                    format!("the base is not for {arch}, so nothing counts as installed there");
                system.notices.push(notice);
            }
            problems.push(self.problem(system, inputs, has_new_base, !keeps_sources)?);
        }
        Ok(problems)
    }

    /// Fails if the lock has format 1 and the run does not name its repositories again. That format
    /// has no keys to read them with, and planning without them would drop packages unnoticed.
    fn require_repositories(&self, named: &Named) -> Result<()> {
        let old = self
            .old
            .iter()
            .filter(|it| it.format == 1 && !self.restates);
        let lines = Vec::from_iter(
            old.flat_map(|it| &it.sources.repositories)
                .map(|it| it.location()),
        );
        if lines.is_empty() || !named.repositories.is_empty() {
            return Ok(());
        }
        let lines = lines.join("' --repo '");
        let cause =
            format_args!("it has format 1, so name its repositories again, as in --repo '{lines}'");
        Err(Error::new(self.path.display(), cause))
    }

    /// The files to read a system from: those that the run names, and for the rest, those that the
    /// lock `recorded` records.
    fn inputs(&self, named: &Named, recorded: Option<&Lock>, old: Option<&Solution>) -> Inputs {
        let mut inputs = named.inputs.clone();
        let Some(recorded) = recorded.filter(|_| !named.has_root()) else {
            return inputs;
        };
        inputs.base = Base::Empty;
        if !named.has_sources() {
            inputs.indexes = recorded
                .sources
                .indexes
                .iter()
                .map(|it| path_in(self.path, it))
                .collect();
            if recorded.sources.incomplete {
                inputs.base = Base::Machine;
                inputs.status.get_or_insert("/dev/null".into());
            }
        }
        if let Some(old) = old.filter(|_| inputs.foreign_arches.is_empty()) {
            inputs.foreign_arches.clone_from(&old.foreign);
        }
        inputs
    }

    /// Chooses the sources, pins and facts to record: for each, the run's if it names any, and else
    /// those of the lock `recorded`.
    fn take_sources(
        &mut self,
        named: &Named,
        recorded: Option<&Lock>,
        system: &System,
    ) -> Result<()> {
        (self.sources, self.named) = match recorded.filter(|_| !named.has_sources()) {
            Some(recorded) => (recorded.sources.clone(), 0),
            None => named.sources(self.path, system)?,
        };
        self.sources.preferences = match recorded.filter(|_| !named.has_pins()) {
            Some(recorded) => recorded.sources.preferences.clone(),
            None => normal_text(&system.preferences_text()),
        };
        self.sources.facts = match recorded.filter(|_| named.facts.is_empty()) {
            Some(recorded) => recorded.sources.facts.clone(),
            None => named.fact_texts()?,
        };
        Ok(())
    }
}
