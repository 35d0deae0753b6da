//! Statements about a state of the system, and the variables that stand for compound ones.

use std::ops::Not;

use super::ids::{BuildId, Span};
use super::selection::Selection;

/// Something that is true or false of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Atom {
    /// A package is at one of these versions.
    Builds(Span),
    /// One of the terms that define this variable holds.
    Variable(u32),
}

/// An atom, or its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub(crate) atom: Atom,
    pub(crate) positive: bool,
}

impl Term {
    pub(crate) const FALSE: Self = Self {
        atom: Atom::Variable(0),
        positive: true,
    };
    pub(crate) const TRUE: Self = Self {
        positive: false,
        ..Self::FALSE
    };

    pub(crate) fn within(span: Span) -> Self {
        Self {
            atom: Atom::Builds(span),
            positive: true,
        }
    }

    pub(crate) fn outside(span: Span) -> Self {
        !Self::within(span)
    }

    pub(crate) fn span(self) -> Option<Span> {
        match self.atom {
            Atom::Builds(span) => Some(span),
            Atom::Variable(_) => None,
        }
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            positive: !self.positive,
            ..self
        }
    }
}

/// The definition of each variable. Every state gives every variable a value, so one formula serves
/// both the search and the judging of a finished state.
#[derive(Clone)]
pub(crate) struct Variables(Vec<Box<[Term]>>);

impl Default for Variables {
    /// Only the variable of [`Term::FALSE`].
    fn default() -> Self {
        Self(vec![Box::default()])
    }
}

impl Variables {
    /// A term that holds if one of `terms` does. A search tries them in this order.
    pub(crate) fn any(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let terms: Box<[_]> = terms
            .into_iter()
            .filter(|&term| term != Term::FALSE)
            .collect();
        match *terms {
            [] => Term::FALSE,
            [only] => only,
            _ if terms.contains(&Term::TRUE) => Term::TRUE,
            _ => {
                self.0.push(terms);
                Term {
                    atom: Atom::Variable(self.0.len() as u32 - 1),
                    positive: true,
                }
            }
        }
    }

    /// A term that holds if all of `terms` do.
    pub(crate) fn all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        !self.any(terms.into_iter().map(Term::not))
    }

    /// A term that holds if a build in one of `spans` is installed.
    pub(crate) fn one_of(&mut self, spans: impl IntoIterator<Item = Span>) -> Term {
        self.any(spans.into_iter().map(Term::within))
    }

    pub(crate) fn definition(&self, variable: u32) -> &[Term] {
        &self.0[variable as usize]
    }

    pub(crate) fn holds(&self, term: Term, state: &Selection) -> bool {
        term.positive
            == match term.atom {
                Atom::Builds(span) => state.within(span).is_some(),
                Atom::Variable(variable) => self.any_holds(self.definition(variable), state),
            }
    }

    pub(crate) fn any_holds(&self, terms: &[Term], state: &Selection) -> bool {
        terms.iter().any(|&term| self.holds(term, state))
    }

    /// Calls `visit` with each run of builds that `term` speaks of, and whether it asks for them.
    pub(crate) fn visit(&self, term: Term, visit: &mut impl FnMut(Span, bool)) {
        match term.atom {
            Atom::Builds(span) => visit(span, term.positive),
            Atom::Variable(variable) => {
                for &inner in self.definition(variable) {
                    self.visit(if term.positive { inner } else { !inner }, visit);
                }
            }
        }
    }

    /// The builds of `state` that some term of a clause would rather be without.
    pub(crate) fn offenders(&self, terms: &[Term], state: &Selection) -> Vec<BuildId> {
        let mut found = Vec::new();
        for &term in terms {
            self.visit(term, &mut |span, wanted| {
                found.extend(state.within(span).filter(|_| !wanted))
            });
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
