//! The questions that the solver answers.

mod alternatives;
mod audit;
mod check;
mod edsp;
mod fixes;
mod matrix;
mod planner;
mod siblings;
mod solve;
mod unneeded;
mod upgrade;
mod why;

pub use check::{Broken, Checked, check, check_and_leak};
pub use edsp::request_of;
pub use matrix::{Fit, Matrix, matrix};
pub use planner::{Outcome, Planner};
pub use why::{Root, Why, WhyStep};
