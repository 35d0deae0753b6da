//! The platform as variables: which driver a state has, which kernel boots, which toolkits are in
//! use. A package implies values, and a stated option fixes them.

use std::collections::BTreeMap;

use super::rule::GpuRule;
use crate::facts::{Card, DriverVersion, Part};
use crate::options::GpuOptions;
use crate::universe::{BuildId, Selection, Span, Term, Universe, Variables};

/// One clause, with its reason.
pub(crate) struct Requirement<R = GpuRule> {
    /// The builds that it is about.
    pub(crate) subject: Span,
    pub(crate) reason: R,
    /// One of these must hold.
    pub(crate) terms: Vec<Term>,
}

/// The values that some builds give to one property, such as the driver's version.
pub(super) struct Values<K> {
    /// In order: each value, "a build has it", "one has a lower", and "one has a higher".
    entries: Vec<(K, [Term; 3])>,
}

impl<K: Ord + Copy> Values<K> {
    pub(super) fn keys(&self) -> Vec<K> {
        self.entries.iter().map(|&(key, _)| key).collect()
    }

    pub(super) fn is(&self, key: K) -> Term {
        let found = self.entries.binary_search_by_key(&key, |&(own, _)| own);
        found.map_or(Term::FALSE, |at| self.entries[at].1[0])
    }

    pub(super) fn above(&self, key: K) -> Term {
        let at = self.entries.partition_point(|&(own, _)| own <= key);
        at.checked_sub(1)
            .map_or(Term::FALSE, |at| self.entries[at].1[2])
    }

    /// "A build has a value that `wanted` accepts."
    pub(super) fn any(&self, variables: &mut Variables, wanted: impl Fn(K) -> bool) -> Term {
        let entries = self.entries.iter().filter(|&&(key, _)| wanted(key));
        variables.any(entries.map(|(_, terms)| terms[0]))
    }

    /// "A build has another value than `key`."
    pub(super) fn other_than(&self, variables: &mut Variables, key: K) -> Term {
        match self.entries.binary_search_by_key(&key, |&(own, _)| own) {
            Ok(at) => variables.any([self.entries[at].1[1], self.entries[at].1[2]]),
            Err(_) => self.any(variables, |_| true),
        }
    }
}

/// The rules for some builds, as they are being written.
pub(crate) struct Machine<'m, 'a> {
    pub(super) universe: &'m Universe<'a>,
    pub(super) options: &'m GpuOptions,
    pub(super) cards: Vec<Card>,
    /// The state that changes are measured from, and whose majority decides what is out of step.
    pub(super) reference: &'m Selection,
    /// The builds that can be in a state and have a part, in order.
    pub(super) builds: Vec<BuildId>,
    pub(super) variables: &'m mut Variables,
    /// The driver's version. What the reference state has of another than its own does not count.
    pub(super) driver: Values<DriverVersion>,
    pub(super) reference_driver: Option<DriverVersion>,
    pub(crate) requirements: Vec<Requirement>,
}

impl<'m, 'a> Machine<'m, 'a> {
    pub(crate) fn new(
        universe: &'m Universe<'a>,
        options: &'m GpuOptions,
        reference: &'m Selection,
        builds: impl Iterator<Item = BuildId>,
        variables: &'m mut Variables,
    ) -> Self {
        let mut builds: Vec<_> = builds
            .filter(|&build| universe.part(build) != Part::None)
            .collect();
        builds.sort_unstable();
        builds.dedup();
        let mut machine = Self {
            universe,
            options,
            cards: options.all_cards(),
            reference,
            builds,
            variables,
            driver: Values {
                entries: Vec::new(),
            },
            reference_driver: driver_of(universe, reference)
                .and_then(|own| universe.part(own).driver()),
            requirements: Vec::new(),
        };
        machine.driver = machine.values_around(machine.reference_driver, Part::driver);
        machine
    }

    pub(super) fn is_in_reference(&self, span: Span) -> bool {
        self.reference.within(span).is_some()
    }

    /// The builds for which `key` gives something, joined into runs that have one key. A build of the
    /// reference state stands alone, since its rules may be broken already.
    pub(super) fn runs<K: PartialEq>(&self, key: impl Fn(BuildId) -> Option<K>) -> Vec<(Span, K)> {
        let universe = self.universe;
        let mut runs: Vec<(Span, K)> = Vec::new();
        for (build, key) in self
            .builds
            .iter()
            .filter_map(|&build| Some((build, key(build)?)))
        {
            let joined = runs.last().filter(|(run, own)| {
                *own == key && !self.is_in_reference(*run) && !self.reference.has(universe, build)
            });
            match joined.and_then(|(run, _)| run.followed_by(universe.only(build))) {
                Some(run) => *runs.last_mut().expect("it was just found") = (run, key),
                None => runs.push((universe.only(build), key)),
            }
        }
        runs
    }

    /// As [`runs`](Self::runs), by the builds' parts.
    pub(super) fn parts<K: PartialEq>(
        &self,
        key: impl Fn(Part<'a>) -> Option<K>,
    ) -> Vec<(Span, K)> {
        self.runs(|build| key(self.universe.part(build)))
    }

    /// "A build that `wanted` accepts is installed."
    pub(super) fn has(&mut self, wanted: impl Fn(Part<'a>) -> bool) -> Term {
        let runs = self.parts(|part| wanted(part).then_some(()));
        self.variables.one_of(runs.into_iter().map(|(run, ())| run))
    }

    /// "The native package of this name is installed."
    pub(super) fn has_package(&self, name: &str) -> Term {
        let package = self.universe.native(name);
        package.map_or(Term::FALSE, |package| {
            Term::within(self.universe.all(package))
        })
    }

    pub(super) fn values<K: Ord + Copy>(
        &mut self,
        key: impl Fn(Part<'a>) -> Option<K>,
    ) -> Values<K> {
        self.values_around(None, key)
    }

    /// As [`values`](Self::values), without the packages of the reference state that keep another value
    /// than `own`. A rule then blames those packages alone, and not the majority that they differ from.
    pub(super) fn values_around<K: Ord + Copy>(
        &mut self,
        own: Option<K>,
        key: impl Fn(Part<'a>) -> Option<K>,
    ) -> Values<K> {
        let mut spans = BTreeMap::<_, Vec<_>>::new();
        for (run, value) in self.parts(&key) {
            let before = self
                .reference
                .get(run.package)
                .and_then(|old| key(self.universe.part(old)));
            if own.is_none_or(|own| own == value) || before != Some(value) {
                spans.entry(value).or_default().push(run);
            }
        }
        let entry = |(key, spans)| {
            (
                key,
                [self.variables.one_of(spans), Term::FALSE, Term::FALSE],
            )
        };
        let mut entries: Vec<_> = spans.into_iter().map(entry).collect();
        for at in 1..entries.len() {
            let [is, lower, _] = entries[at - 1].1;
            entries[at].1[1] = self.variables.any([is, lower]);
            let from_end = entries.len() - at;
            let [is, _, higher] = entries[from_end].1;
            entries[from_end - 1].1[2] = self.variables.any([is, higher]);
        }
        Values { entries }
    }

    /// Adds the rule that `subject` is absent, or one of `terms` holds.
    pub(super) fn require(
        &mut self,
        subject: Span,
        reason: GpuRule,
        terms: impl IntoIterator<Item = Term>,
    ) {
        let terms = [Term::outside(subject)].into_iter().chain(terms);
        self.requirements
            .extend(Requirement::new(subject, reason, terms));
    }

    /// Adds the rule that all builds for which `key` gives something have one value between them.
    pub(super) fn require_one<K: Ord + Copy>(
        &mut self,
        key: impl Fn(Part<'a>) -> Option<K>,
        reason: impl Fn(Part) -> Option<GpuRule>,
    ) {
        let own = majority(
            self.reference
                .builds()
                .filter_map(|build| key(self.universe.part(build))),
        );
        let values = self.values_around(own, &key);
        for (run, key) in self.parts(key) {
            let other = values.other_than(self.variables, key);
            if let Some(reason) = reason(self.universe.part(run.first())) {
                self.require(run, reason, [!other]);
            }
        }
    }
}

impl<R> Requirement<R> {
    /// The clause of `terms`, unless it always holds.
    pub(super) fn new(
        subject: Span,
        reason: R,
        terms: impl IntoIterator<Item = Term>,
    ) -> Option<Self> {
        let terms: Vec<_> = terms
            .into_iter()
            .filter(|&term| term != Term::FALSE)
            .collect();
        (!terms.contains(&Term::TRUE)).then_some(Self {
            subject,
            reason,
            terms,
        })
    }
}

/// The most frequent value, and of several the highest.
fn majority<K: Ord>(values: impl Iterator<Item = K>) -> Option<K> {
    let mut counts = BTreeMap::<_, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    Some(counts.into_iter().max_by_key(|&(_, count)| count)?.0)
}

/// The build that says which driver a state has: its module, else one of the version that most parts have.
pub(crate) fn driver_of(universe: &Universe, state: &Selection) -> Option<BuildId> {
    let version = |build| universe.part(build).driver();
    let usual = majority(state.builds().filter_map(version))?;
    state
        .builds()
        .filter(|&build| version(build).is_some())
        .max_by_key(|&build| {
            let part = universe.part(build);
            let is_library = matches!(part, Part::Driver(_, crate::facts::DriverKind::CudaLibrary));
            (
                part.is_dkms(),
                part.is_kernel_side(),
                version(build) == Some(usual),
                version(build),
                is_library,
            )
        })
}
