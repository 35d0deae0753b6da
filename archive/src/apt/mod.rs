//! What apt and dpkg know about a system, and apt's policy on it.

mod config;
mod edsp;
mod files;
mod journal;
mod list;
mod listing;
mod load;
mod options;
mod origin;
mod package;
mod phasing;
mod preferences;
mod records;
mod release;
mod settings;
mod sources;
mod status;
mod system;
mod variants;
mod version;
mod words;

pub use config::Config;
pub use edsp::Scenario;
pub use list::List;
pub use load::{Base, Inputs};
pub use options::{Filter, SourceOptions};
pub use origin::Origin;
pub use package::{Offer, Package};
pub use phasing::{MachineIdentity, Phasing};
pub use preferences::{Pin, Preferences};
pub use release::ReleaseFile;
pub use sources::{Source, SourceLine};
pub use status::State;
pub use system::{Gaps, System};
use version::AptVersion;
