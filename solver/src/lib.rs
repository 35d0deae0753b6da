//! A planner for Debian packages that finds a plan whenever one exists, knows the rules that CUDA
//! and ROCm packages leave out, and explains a refusal. It does no I/O.
//!
//! ```
//! use gpusolve_archive::apt::{List, Origin, System};
//! use gpusolve_archive::{Document, Index};
//! use gpusolve_solver::{Facts, Outcome, Planner, Request};
//!
//! let index = "\
//! Package: cuda-cudart-12-4\nVersion: 12.4.127-1\nArchitecture: amd64\n\n\
//! Package: libnccl2\nVersion: 2.23.4-1+cuda12.4\nArchitecture: amd64\n\n\
//! Package: libnccl2\nVersion: 2.31.2-1+cuda13.3\nArchitecture: amd64\n";
//! let mut system = System::new("amd64", &[]);
//! system.add_list(List::new(Index::new(Document::from_bytes("Packages", index)?)?, Origin::default()));
//!
//! let facts = Facts::built_in();
//! let request = Request::parse(["cuda-cudart-12-4", "libnccl2"])?;
//! let Outcome::Plan(plan) = Planner::new(&system, &facts)?.plan(&request)? else {
//!     panic!("there is a plan");
//! };
//! assert_eq!(plan.install[1].build.version.as_str(), "2.23.4-1+cuda12.4");
//! # Ok::<(), gpusolve_solver::Error>(())
//! ```
//!
//! The problem is NP-complete. [`Planner::set_deadline`] bounds the time that a hard index can take.

mod error;
mod facts;
mod installable;
mod ops;
mod options;
mod platform;
#[cfg(test)]
mod properties;
mod report;
mod request;
mod rules;
mod sat;
mod search;
mod universe;
mod validate;

pub use error::{Error, Hint};
pub use facts::{
    Card, DriverVersion, Facts, Market, Module, PciId, Release, Series, Stack, Vendor,
};
pub use ops::{
    Broken, Checked, Fit, Matrix, Outcome, Planner, Root, Why, WhyStep, check, check_and_leak,
    matrix, request_of,
};
pub use options::GpuOptions;
pub use platform::{CardNeed, GpuRule, Preference};
pub use report::{
    Amendment, Change, Claim, Edge, Fate, Filled, Finding, FindingKind, Fix, Install, Link, Member,
    PassedOver, PinRecord, Plan, Present, Reason, Refusal, RelationText, Remedy, Removal, Shortage,
    Source, Statement, Step, Stock, Supply, Trouble, Versions, Via, Violation, Warning,
};
pub use request::{Action, Assumption, Locked, Request, Wish};
pub use rules::{Guard, Lack};
pub use validate::{Fault, Prohibition};
