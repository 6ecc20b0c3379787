//! What every backend shares: the interface, the limits and final certificate, and the cross-check.

pub mod crosscheck;
mod monitor;
mod solver;
pub mod working_set;

pub use monitor::Monitor;
pub use solver::{Observer, Progress, Settings, Solution, Solver, Status};
