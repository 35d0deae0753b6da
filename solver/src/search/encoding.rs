//! Turns rules into clauses.
//!
//! A package with *n* versions gets *n* ladder variables, "installed at version *k* or higher",
//! each implying the one below. That makes one version at a time a given, and any run of versions
//! a single literal, so clauses grow linearly with the number of versions.

use std::ops::Range;

use foldhash::HashMap;

use crate::rules::Rules;
use crate::sat::{Engine, Lit};
use crate::universe::{Atom, BuildId, PackageId, Paged, Span, Term, Universe, Variables};

/// The literals that stand for builds and runs of builds.
#[derive(Default)]
pub(crate) struct Encoding {
    /// By build: "this version or higher", and "exactly this version".
    builds: Paged<[Lit; 2]>,
    variables: HashMap<u32, Lit>,
    /// Runs of several versions that end below the highest.
    runs: HashMap<Span, Lit>,
    /// Room for the clause that is being made.
    clause: Vec<Lit>,
}

impl Encoding {
    /// Adds the clauses of some rules. With a selector, they hold only where that does.
    pub(crate) fn add(
        &mut self,
        universe: &Universe,
        rules: &Rules,
        numbers: Range<usize>,
        selector: Option<Lit>,
        engine: &mut Engine,
    ) {
        let mut clause = std::mem::take(&mut self.clause);
        for number in numbers {
            clause.clear();
            clause.extend(
                rules
                    .terms(number)
                    .iter()
                    .map(|&term| self.term(universe, &rules.variables, term, engine)),
            );
            clause.extend(selector.map(|lit| !lit));
            engine.add(&clause);
        }
        self.clause = clause;
    }

    /// Gives a package its variables, unless it has them.
    pub(crate) fn declare(&mut self, universe: &Universe, package: PackageId, engine: &mut Engine) {
        let all = universe.all(package);
        if self.builds.get(all.first().index()).is_some() {
            return;
        }
        let mut higher = None;
        for build in all.builds().rev() {
            let at_least = engine.new_lit();
            let exactly = higher.map_or(at_least, |higher: Lit| {
                engine.add(&[!higher, at_least]);
                between(at_least, higher, engine)
            });
            self.builds.set(build.index(), Some([at_least, exactly]));
            higher = Some(at_least);
        }
    }

    /// The literal of a term, made if need be.
    fn term(
        &mut self,
        universe: &Universe,
        variables: &Variables,
        term: Term,
        engine: &mut Engine,
    ) -> Lit {
        let lit = match term.atom {
            Atom::Builds(span) => self.run(universe, span, engine),
            Atom::Variable(variable) => {
                self.variables.get(&variable).copied().unwrap_or_else(|| {
                    let inner = variables.definition(variable).iter();
                    let mut clause: Vec<_> = inner
                        .map(|&term| self.term(universe, variables, term, engine))
                        .collect();
                    let lit = engine.new_lit();
                    clause.iter().for_each(|&inner| engine.add(&[!inner, lit]));
                    clause.push(!lit);
                    engine.add(&clause);
                    *self.variables.entry(variable).or_insert(lit)
                })
            }
        };
        lit ^ !term.positive
    }

    /// The literal of a term of a rule that has been added.
    pub(crate) fn get(&self, universe: &Universe, term: Term) -> Lit {
        let lit = match term.atom {
            Atom::Builds(span) => self
                .find(universe, span)
                .expect("the term has been encoded"),
            Atom::Variable(variable) => self.variables[&variable],
        };
        lit ^ !term.positive
    }

    fn run(&mut self, universe: &Universe, span: Span, engine: &mut Engine) -> Lit {
        self.declare(universe, span.package, engine);
        self.find(universe, span).unwrap_or_else(|| {
            let above = universe
                .all(span.package)
                .builds()
                .nth(universe.position(span.last()) + 1);
            let lit = between(
                self.lits(span.first())[0],
                self.lits(above.unwrap_or(span.last()))[0],
                engine,
            );
            *self.runs.entry(span).or_insert(lit)
        })
    }

    /// The literal of a run of a declared package, if it has one.
    #[inline]
    fn find(&self, universe: &Universe, span: Span) -> Option<Lit> {
        let [at_least, exactly] = self.lits(span.first());
        if span.first() == span.last() {
            Some(exactly)
        } else if span.last() == universe.all(span.package).last() {
            Some(at_least)
        } else {
            self.runs.get(&span).copied()
        }
    }

    #[inline]
    fn lits(&self, build: BuildId) -> [Lit; 2] {
        self.builds
            .get(build.index())
            .expect("a package in scope is declared")
    }

    /// "This build is installed."
    #[inline]
    pub(crate) fn build(&self, build: BuildId) -> Lit {
        self.lits(build)[1]
    }

    /// "Some version of this package is installed."
    #[inline]
    pub(crate) fn present(&self, universe: &Universe, package: PackageId) -> Lit {
        self.lits(universe.all(package).first())[0]
    }
}

/// A new literal equal to `from ∧ ¬to`.
fn between(from: Lit, to: Lit, engine: &mut Engine) -> Lit {
    let lit = engine.new_lit();
    engine.add(&[!lit, from]);
    engine.add(&[!lit, !to]);
    engine.add(&[lit, !from, to]);
    lit
}
