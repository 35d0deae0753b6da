//! A rule is a clause with its reason. Each is the source of one sentence too.

use std::ops::Range;
use std::sync::Arc;

use gpusolve_archive::{Group, Protection};

use crate::platform::{GpuRule, Preference};
use crate::universe::{BuildId, Need, PackageId, Selection, Span, Term, Universe, Variables};

/// Why a clause must hold, or should. In the formulas, *b* is the rule's build, *p* any version of
/// its package, and *i* the installed one.
///
/// That a package has one version at a time is no rule: the encoding cannot express two.
#[derive(Clone)]
pub(crate) enum Rule<'a> {
    /// The goal at this position: `s₁ ∨ s₂ ∨ …` to install, `¬s` for each span to remove.
    Request(usize),
    /// Depends or Pre-Depends: `¬b ∨ s₁ ∨ s₂ ∨ …`
    Depends(BuildId, Group<'a>),
    /// Conflicts or Breaks, that a run of versions *r* has with another *s*: `¬r ∨ ¬s`
    Conflicts(Span, Group<'a>, Span),
    /// Conflicts or Breaks, with an assumed name: `¬b`
    ConflictsWithAssumed(BuildId, Group<'a>),
    /// The package *q* of the same name for another architecture is absent, or both are
    /// `Multi-Arch: same` at one version *t*: `¬b ∨ ¬q ∨ t`
    Architectures(BuildId, PackageId),
    /// A native package does not give way to its foreign twin *q*: `p ∨ ¬q`
    Native(PackageId, PackageId),
    /// `i`, or `¬p` for a package that is not installed.
    Hold(PackageId),
    /// `p`
    Keep(PackageId, Guard),
    /// `¬b`, for an older version of a package that the system needs.
    NoDowngrade(BuildId, Guard),
    /// `¬b`, for a negative priority.
    Pin(BuildId),
    /// `¬b`, under apt's strict pinning.
    NotCandidate(BuildId),
    /// `¬p`, where nothing may be added.
    NoNew(PackageId),
    /// A rule of the GPU stacks about a run of versions, which has its own formula.
    Gpu(Span, Arc<GpuRule>),
    /// A preference about a run of versions, likewise.
    Preference(Span, Arc<Preference>),
    /// A manually installed package stays, or a successor or counterpart *s* takes its place:
    /// `p ∨ s₁ ∨ s₂ ∨ …`
    Manual(PackageId),
    /// `¬r`, for a run of older versions than the installed one.
    Older(Span),
    /// `¬b`, for a phased update that has not reached this machine.
    Phased(BuildId),
    /// `¬r`, for a run of versions that has been shown not to be installable.
    Broken(Span),
}

impl Rule<'_> {
    /// The builds that the rule is about, unless it is about a request or a whole package.
    pub(crate) fn builds(&self) -> impl Iterator<Item = BuildId> + use<> {
        let (run, build) = match *self {
            Self::Conflicts(run, ..)
            | Self::Gpu(run, _)
            | Self::Preference(run, _)
            | Self::Older(run)
            | Self::Broken(run) => (Some(run), None),
            Self::Depends(build, _)
            | Self::ConflictsWithAssumed(build, _)
            | Self::Architectures(build, _)
            | Self::NoDowngrade(build, _)
            | Self::Pin(build)
            | Self::NotCandidate(build)
            | Self::Phased(build) => (None, Some(build)),
            _ => (None, None),
        };
        run.into_iter().flat_map(Span::builds).chain(build)
    }

    /// The first of [`builds`](Self::builds).
    pub(crate) fn build(&self) -> Option<BuildId> {
        self.builds().next()
    }

    /// The package that the rule is about, if it is about all its versions.
    pub(crate) fn whole_package(&self) -> Option<PackageId> {
        match *self {
            Self::Hold(package)
            | Self::Keep(package, _)
            | Self::NoNew(package)
            | Self::Manual(package)
            | Self::Native(package, _) => Some(package),
            _ => None,
        }
    }
}

/// What keeps a package on the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// Its stanza says that it is Essential or Protected.
    Field(Protection),
    /// apt treats itself as Essential.
    Apt,
    /// It is the running kernel.
    RunningKernel,
    /// The request forbids removals.
    NoRemove,
}

/// Numbered rules, each with the terms of which one must hold.
#[derive(Default)]
pub(crate) struct Rules<'a> {
    rules: Vec<(Rule<'a>, Range<u32>)>,
    terms: Vec<Term>,
    pub(crate) variables: Variables,
}

impl<'a> Rules<'a> {
    /// Makes room for `count` more rules of a usual length. Room that stays unused is never paged
    /// in, while each step of growth is.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.rules.reserve(count);
        self.terms.reserve(3 * count);
    }

    pub(crate) fn add(&mut self, rule: Rule<'a>, terms: impl IntoIterator<Item = Term>) {
        let start = self.terms.len() as u32;
        self.terms.extend(terms);
        self.rules.push((rule, start..self.terms.len() as u32));
    }

    /// Adds the rule that `build` is absent, or one of the builds that meet `need` is there.
    pub(crate) fn add_need(&mut self, universe: &Universe, build: BuildId, need: &Need<'a>) {
        let absent = Term::outside(universe.only(build));
        let alternatives = need.spans.iter().copied().map(Term::within);
        self.add(
            Rule::Depends(build, need.group),
            [absent].into_iter().chain(alternatives),
        );
    }

    /// Adds a rule of `other` that has no variable.
    pub(crate) fn copy(&mut self, other: &Self, number: usize) {
        self.add(
            other.rule(number).clone(),
            other.terms(number).iter().copied(),
        );
    }

    /// Adds all rules of `other`, which has no variables.
    pub(crate) fn append(&mut self, other: Self) {
        let shift = self.terms.len() as u32;
        let shifted =
            |(rule, terms): (_, Range<u32>)| (rule, terms.start + shift..terms.end + shift);
        self.rules.extend(other.rules.into_iter().map(shifted));
        self.terms.extend(other.terms);
    }

    pub(crate) fn len(&self) -> usize {
        self.rules.len()
    }

    pub(crate) fn rule(&self, number: usize) -> &Rule<'a> {
        &self.rules[number].0
    }

    pub(crate) fn terms(&self, number: usize) -> &[Term] {
        let terms = &self.rules[number].1;
        &self.terms[terms.start as usize..terms.end as usize]
    }

    pub(crate) fn is_broken(&self, number: usize, state: &Selection) -> bool {
        !self.variables.any_holds(self.terms(number), state)
    }

    /// Every run of builds that a rule speaks of, and whether it asks for them.
    pub(crate) fn spans(&self, number: usize) -> Vec<(Span, bool)> {
        let mut spans = Vec::new();
        for &term in self.terms(number) {
            self.variables
                .visit(term, &mut |span, wanted| spans.push((span, wanted)));
        }
        spans
    }
}
