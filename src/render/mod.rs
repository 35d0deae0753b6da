//! Plans, refusals and findings, in each output format.

pub mod dot;
pub mod findings;
pub mod gaps;
mod installs;
pub mod json;
mod page;
pub mod text;

pub use page::Page;
