//! Single statements about packages. A *label* is a name, with the architecture if it is foreign.

use gpusolve_archive::RelationKind;

use crate::facts::Stack;
use crate::platform::{GpuRule, Preference};
use crate::request::Wish;
use crate::rules::{Guard, Lack};

/// One version of one package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The package.
    pub label: String,
    /// The version.
    pub version: String,
    /// Its place among the package's versions, from 0 for the lowest.
    pub position: usize,
    /// The series that it belongs to.
    pub stack: Option<Stack>,
}

/// Some versions of one package.
#[derive(Clone, Debug, PartialEq)]
pub struct Versions {
    /// The package.
    pub label: String,
    /// The versions, lowest first. With none, the package itself is meant.
    pub versions: Vec<String>,
    /// Whether no other version lies between two of them.
    pub consecutive: bool,
}

/// Which versions of a package there are.
#[derive(Clone, Debug, PartialEq)]
pub struct Stock {
    /// The installed one.
    pub installed: Option<String>,
    /// All others.
    pub others: Versions,
}

/// What one rule says, or several that differ only in versions.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// Whom it is about. A request is about nobody.
    pub subject: Option<Versions>,
    /// What it says.
    pub claim: Claim,
}

/// What a [`Statement`] says of its subject.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// The request has this wish, which these packages provide if it names no real one.
    Requested(Wish, Vec<String>),
    /// The wish is a role or a metapackage, and stands for one of these.
    StandsFor(Wish, Vec<String>, Option<Lack>),
    /// Nothing meets the wish. Where it names a real package, that has these versions.
    Unavailable(Wish, Option<Stock>),
    /// It has this dependency.
    Depends(RelationKind, RelationText, Supply),
    /// It conflicts with or breaks this, which that package provides.
    Conflicts(RelationKind, RelationText, Option<String>),
    /// It conflicts with this, which is assumed to be provided.
    ConflictsWithAssumed(String),
    /// It is not `Multi-Arch: same`, and so cannot stand beside this twin.
    NotMultiArch(String),
    /// It can stand beside its twin, which has these versions, only at one version.
    MultiArchVersion(Stock),
    /// It is native, and does not give way to this twin.
    Native(String),
    /// It is on hold, at this version if it is installed.
    Hold(Option<String>),
    /// It is never removed.
    Keep(Guard),
    /// It is older than this installed version, which is never downgraded.
    NoDowngrade(String, Guard),
    /// It has this pin priority, from the record at this place.
    Pin(i32, Option<String>),
    /// It is not apt's candidate, which is this.
    NotCandidate(Option<String>),
    /// It is not installed, and nothing may be added.
    NoNew,
    /// It is bound by a GPU rule, which it breaks beside these packages if any are known.
    Gpu(GpuRule, Vec<Member>),
    /// A preference speaks against it, beside these packages.
    Preference(Preference, Vec<Member>),
    /// It was installed manually, and nothing takes its place.
    Manual,
    /// It is older than the installed version.
    Older,
    /// It is a phased update that has not reached this machine.
    Phased,
    /// It cannot be installed, for a reason that is told elsewhere.
    Broken,
    /// It is not the version in the lock.
    NotLocked,
    /// It gives way to the version that the record at this place pins.
    PinnedOver(Option<String>),
    /// It would change these packages too.
    AlsoChanges(Vec<String>),
    /// It is automatic, and nothing needs it.
    Unneeded,
    /// Another version ranks higher for this request.
    Outranked,
}

/// A relation that several versions have.
#[derive(Clone, Debug, PartialEq)]
pub enum RelationText {
    /// It is the same in all.
    Same(String),
    /// It names each one's own version: the first's relation, and the first's version.
    OwnVersion(String, String),
    /// It differs: the first's, and the last's.
    Rising(String, String),
}

/// What there is to meet a dependency with, where the relation itself does not say.
#[derive(Clone, Debug, PartialEq)]
pub enum Supply {
    /// These packages provide it.
    Providers(Vec<String>),
    /// Of this many alternatives, these cannot be met.
    Short(usize, Vec<Shortage>),
}

/// Why one alternative of a dependency cannot be met.
#[derive(Clone, Debug, PartialEq)]
pub enum Shortage {
    /// No index has this name.
    Absent(String),
    /// Nothing provides this relation for this architecture.
    NoProvider(String, String),
    /// The package has only these versions.
    Versions(Stock),
    /// The `Multi-Arch` field of this `name:arch` does not let it serve.
    MultiArch(String),
}

/// Why a package goes, is downgraded, or does not get some version.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// The other change that the statement is about, if it is not about the package itself.
    pub via: Option<Via>,
    /// The rule. Where its subject is left out, it is the package of `via`, or else the package itself.
    pub statement: Statement,
    /// What the plan does with the dependency that the statement names.
    pub fate: Option<Fate>,
}

/// A change that another would take.
#[derive(Clone, Debug, PartialEq)]
pub enum Via {
    /// Installing this.
    Needs(Member),
    /// Removing this package.
    Removes(String),
}

/// What a plan does with an installed package.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// It ends at this version.
    Has(Member),
    /// It goes.
    Removes(String),
}

/// A rule of a working machine that a state breaks.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The rule.
    pub rule: GpuRule,
    /// Its subjects.
    pub culprits: Vec<Member>,
    /// What they are out of step with, the most telling first.
    pub others: Vec<Member>,
}
