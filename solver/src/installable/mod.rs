//! Whether builds can be installed at all, by their relations alone, for very many builds at once.
//!
//! Nearly all can, and a greedy selection shows it at little cost. Where that fails, only the packages
//! that the failure involves become a formula, and varisat certifies its contradiction.

mod graph;
mod proof;
mod witness;

pub(crate) use graph::Graph;
pub(crate) use proof::{Proof, Proofs};
pub(crate) use witness::Witness;
