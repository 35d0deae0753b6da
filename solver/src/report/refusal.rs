//! Why a request has no plan, and what to ask for in its place.

use super::statement::{Member, Statement};
use crate::request::{Request, Wish};

/// A proof that a request has no plan, from which nothing can be left out.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The wishes that cannot be met together. With none, the system itself cannot be mended.
    pub wishes: Vec<Wish>,
    /// The reasoning, from the request to the cause.
    pub steps: Vec<Step>,
    /// The causes alone, put alike for every request that fails on them.
    pub causes: Vec<Step>,
    /// The reasoning as a graph.
    pub edges: Vec<Edge>,
    /// The proofs for other wishes of the request, which fail whatever becomes of these.
    pub also: Vec<Refusal>,
    /// Up to three requests that do have a plan.
    pub fixes: Vec<Fix>,
    /// Whether time ran out, so that the proof may be longer than it need be, and fixes may be missing.
    pub is_cut_short: bool,
}

/// One step of a [`Refusal`].
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Each of these depends on the next.
    Chain(Vec<String>),
    /// A rule.
    Statement(Statement),
    /// Two versions of this package are called for.
    OneVersion(String),
    /// This package is called for in two architectures.
    OneArchitecture(String),
    /// Nothing meets this dependency, for this foreign architecture.
    NothingMeets(String, Option<String>),
    /// The Essential packages are a part of the contradiction.
    Essential,
}

/// A request near a refused one, which has been solved.
#[derive(Clone, Debug)]
pub struct Fix {
    /// How it differs.
    pub amendments: Vec<Amendment>,
    /// The packages that its plan removes.
    pub removes: Vec<String>,
    /// Those that it downgrades.
    pub downgrades: Vec<String>,
    /// The request.
    pub request: Request,
}

/// One change to a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Amendment {
    /// A wish takes another version: this one, or any where it names no real package.
    OtherVersion(Wish, Option<Member>),
    /// A wish gives way to this package, which is like the one that it names.
    Sibling(Wish, String),
    /// Versions that are not apt's candidates are allowed.
    AnyVersion,
    /// The hold on this package is released.
    Unhold(String),
    /// This `cuda-compat` package is added.
    Compat(String),
    /// This version of a package that is never downgraded unasked is asked for.
    Downgrade(Member),
    /// This foreign package is asked for, in place of the native one.
    Foreign(String),
    /// Removals are allowed.
    AllowRemovals,
    /// A wish is left out.
    Drop(Wish),
    /// This name counts as provided from outside.
    Assume(String),
}

/// One statement of a [`Refusal`], as an edge from its subject or from the request.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The statement.
    pub statement: Statement,
    /// Where it leads.
    pub link: Link,
}

/// The kinds of [`Edge`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// To a package that is needed, and whether that says it all: any version of it will do.
    Needs(String, bool),
    /// To a package that cannot stand beside the subject.
    Excludes(String),
    /// To no package: a hold, a pin, something missing or a GPU rule.
    Fact,
}
