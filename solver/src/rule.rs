//! The rules that a plan never breaks. Each is the source of one clause and of one sentence.

use std::ops::Range;

use gpusolve_archive::{Group, Protection};

use crate::gpu::GpuRule;
use crate::selection::Selection;
use crate::universe::{BuildId, PackageId, Span};

/// Why a clause must hold. In the formulas, *b* is the rule's build, *p* any version of its
/// package, and *i* the installed one.
///
/// That a package has one version at a time is no rule: the encoding cannot express two.
#[derive(Clone, Copy)]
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
    /// A rule of the GPU stacks, which has its own formula.
    Gpu(BuildId, GpuRule),
}

impl Rule<'_> {
    /// The builds that the rule is about.
    pub(crate) fn builds(self) -> impl Iterator<Item = BuildId> {
        let run = match self {
            Self::Conflicts(run, ..) => Some(run),
            _ => None,
        };
        self.build()
            .into_iter()
            .chain(run.into_iter().flat_map(|run| run.builds().skip(1)))
    }

    /// The first of [`builds`](Self::builds).
    pub(crate) fn build(self) -> Option<BuildId> {
        match self {
            Self::Conflicts(run, ..) => Some(run.first()),
            Self::Depends(build, _)
            | Self::ConflictsWithAssumed(build, _)
            | Self::Architectures(build, _)
            | Self::NoDowngrade(build, _)
            | Self::Pin(build)
            | Self::NotCandidate(build)
            | Self::Gpu(build, _) => Some(build),
            Self::Request(_) | Self::Hold(_) | Self::Keep(..) | Self::NoNew(_) => None,
        }
    }
}

/// What keeps a package on the system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guard {
    Field(Protection),
    /// apt treats itself as Essential.
    Apt,
    RunningKernel,
    /// The request forbids removals.
    NoRemove,
}

/// "The package is at one of these versions", or the opposite.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub(crate) span: Span,
    pub(crate) within: bool,
}

impl Term {
    pub(crate) fn within(span: Span) -> Self {
        Self { span, within: true }
    }

    pub(crate) fn outside(span: Span) -> Self {
        Self {
            span,
            within: false,
        }
    }

    pub(crate) fn holds(self, selection: &Selection) -> bool {
        selection.within(self.span).is_some() == self.within
    }
}

/// Rules, each with the terms of which one must hold.
#[derive(Default)]
pub(crate) struct Rules<'a> {
    rules: Vec<(Rule<'a>, Range<u32>)>,
    terms: Vec<Term>,
}

impl<'a> Rules<'a> {
    pub(crate) fn add(&mut self, rule: Rule<'a>, terms: impl IntoIterator<Item = Term>) {
        let start = self.terms.len() as u32;
        self.terms.extend(terms);
        self.rules.push((rule, start..self.terms.len() as u32));
    }

    pub(crate) fn len(&self) -> usize {
        self.rules.len()
    }

    pub(crate) fn get(&self, number: usize) -> (Rule<'a>, &[Term]) {
        let (rule, terms) = &self.rules[number];
        (*rule, &self.terms[terms.start as usize..terms.end as usize])
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (Rule<'a>, &[Term])> + Clone {
        (0..self.len()).map(|number| self.get(number))
    }

    /// The rules with these numbers.
    pub(crate) fn subset(&self, numbers: impl IntoIterator<Item = usize>) -> Self {
        let mut subset = Self::default();
        for (rule, terms) in numbers.into_iter().map(|number| self.get(number)) {
            subset.add(rule, terms.iter().copied());
        }
        subset
    }

    pub(crate) fn is_broken(&self, number: usize, selection: &Selection) -> bool {
        !self.get(number).1.iter().any(|term| term.holds(selection))
    }

    /// For each package, the numbers of the rules that speak of it.
    pub(crate) fn by_package(&self, packages: usize) -> Vec<Vec<usize>> {
        let mut index = vec![Vec::new(); packages];
        for (number, (_, terms)) in self.iter().enumerate() {
            for term in terms {
                let numbers = &mut index[term.span.package.index()];
                if numbers.last() != Some(&number) {
                    numbers.push(number);
                }
            }
        }
        index
    }
}
