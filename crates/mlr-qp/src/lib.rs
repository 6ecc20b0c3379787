//! General-purpose solvers as backends of the `mlr` combiner.
//!
//! | backend | feature | the library's method | it is given |
//! | --- | --- | --- | --- |
//! | `Clarabel` | `clarabel` | interior point \[1\] | each Newton step on a working set |
//! | `Osqp` | `osqp` | operator splitting \[2\] | the same |
//! | `ClarabelDirect` | `clarabel` | interior point | the whole problem, as one conic program |
//!
//! # Newton steps on a working set
//!
//! Optima are very sparse, and a general solver factors all that it is given. So the first two
//! backends give it only a small quadratic program at a time:
//!
//! ```text
//! choose a feasible point of finite cost
//! each iteration:                                                       newton
//!     take a full gradient, and stop if its certified gap is small
//!     working set = the support and the entries that price best
//!     state the step that minimises the second-order model there        newton::step_program
//!     let the library solve for it                                      clarabel, osqp
//!     repair its answer into a feasible target                          newton::target
//!     search the segment to that target for a lower cost
//! ```
//!
//! The names on the right are the modules. The other lines are `mlr_core::working_set`, which `mlr-gp`
//! uses too. Every iterate is feasible, and any cost that offers a Hessian will do. No library's status
//! is trusted: it is kept as a detail, and the core's certificate decides.
//!
//! # References
//!
//! 1. Goulart and Chen (2024), *Clarabel: an interior-point solver for conic programs with quadratic
//!    objectives*.
//! 2. Stellato, Banjac, Goulart, Bemporad and Boyd (2020), *OSQP: an operator splitting solver for
//!    quadratic programs*.
#![cfg(any(feature = "clarabel", feature = "osqp"))]
#![forbid(unsafe_code)]

#[cfg(feature = "clarabel")]
mod clarabel;
#[cfg(feature = "clarabel")]
mod direct;
#[cfg(feature = "clarabel")]
mod interior_point;
mod newton;
#[cfg(feature = "osqp")]
mod osqp;
mod program;
mod sparse;
mod variables;

#[cfg(feature = "clarabel")]
pub use crate::clarabel::Clarabel;
#[cfg(feature = "clarabel")]
pub use crate::direct::{ClarabelDirect, Factorisation};
#[cfg(feature = "osqp")]
pub use crate::osqp::Osqp;
