//! General-purpose solvers as backends of the `mlr` combiner.
//!
//! | feature | solver | costs |
//! | --- | --- | --- |
//! | `clarabel` | interior point | quadratic, and cross-entropy through exponential cones |
//! | `osqp` | operator splitting | quadratic |
//!
//! Both solve the same sparse program. Their answers are only nearly feasible, so `mlr-core`
//! repairs and certifies each one. A library's own status is kept as a detail, and never trusted.
#![cfg(any(feature = "clarabel", feature = "osqp"))]

#[cfg(feature = "clarabel")]
mod clarabel;
#[cfg(feature = "osqp")]
mod osqp;
mod program;
mod sparse;

#[cfg(feature = "clarabel")]
pub use crate::clarabel::{Clarabel, Factorisation};
#[cfg(feature = "osqp")]
pub use crate::osqp::Osqp;
