//! What apt and dpkg know about a system, and apt's policy on it.

mod config;
mod edsp;
mod files;
mod load;
mod package;
mod phasing;
mod preferences;
mod release;
mod sources;
mod status;
mod system;

pub use config::Config;
pub use edsp::Scenario;
pub use load::{Base, Inputs};
pub use package::{Offer, Package};
pub use phasing::Phasing;
pub use preferences::{Pin, Preferences};
pub use release::Origin;
pub use status::State;
pub use system::{List, System};
