//! Tools for testing and timing solvers of the `mlr` combiner, yours included.
//!
//! - [`Family`] generates seeded classifiers of any size, and [`Case`] small random problems.
//! - [`Conformance`] checks one solver against the promises of [`mlr_core::Solver`].
//! - [`differential`] checks several solvers against each other.
//!
//! With `default-features = false`, the library needs only the core and the kernels. The default feature
//! builds the `mlr-bench` command, which adds the backends and the paper's experiments.

mod case;
mod conformance;
mod differential;
mod generate;
mod planted;

pub use case::{Case, random_vertex};
pub use conformance::{Conformance, ConformanceReport};
pub use differential::{Differential, SolverTally, differential};
pub use generate::{Family, Generated};
