//! The machine that gpusolve runs on: its GPUs and loaded driver, and having apt carry out a plan.
//!
//! - [`cards`] finds a GPU by its name or its PCI id.
//! - [`detect`] finds a machine's GPUs and its loaded driver.
//! - [`apt`] turns a plan into a shell command, or installs it.
//!
//! This plans for a card, and spells the plan as a command for apt:
//!
//! ```
//! use gpusolve_archive::apt::{Inputs, List, Origin, System};
//! use gpusolve_archive::{Document, Index};
//! use gpusolve_host::{apt::Script, cards};
//! use gpusolve_solver::{Facts, Outcome, Planner, Request};
//!
//! let index = "\
//! Package: cuda-toolkit-12-9\nVersion: 12.9.1-1\nArchitecture: amd64\n\n\
//! Package: cuda-toolkit-13-0\nVersion: 13.0.0-1\nArchitecture: amd64\n";
//! let index = Index::new(Document::from_bytes("Packages", index)?)?;
//! let mut system = System::new("amd64", &[]);
//! system.add_list(List::new(index, Origin::default()));
//!
//! // CUDA 13 has dropped the V100.
//! let mut request = Request::parse(["@toolkit"])?;
//! request.gpu.cards.push(cards::find("Tesla V100-SXM2-16GB")?);
//! let facts = Facts::built_in();
//! let Outcome::Plan(plan) = Planner::new(&system, &facts)?.plan(&request)? else {
//!     panic!("there is a plan");
//! };
//!
//! let script = Script::new(&plan, &system, &Inputs::default())?;
//! let command = Script::command(&[("amd64", script)]);
//! assert!(command.starts_with("apt-get install"));
//! assert!(command.ends_with("cuda-toolkit-12-9=12.9.1-1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod apt;
pub mod cards;
pub mod detect;
