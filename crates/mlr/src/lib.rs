#![doc = include_str!("guide.md")]

mod backends;

pub use backends::{BackendError, DEFAULT_BACKEND, backend, backends};
pub use mlr_core::*;
#[cfg(feature = "gp")]
pub use mlr_gp::{GradientProjection, Metric};
#[cfg(feature = "osqp")]
pub use mlr_qp::Osqp;
#[cfg(feature = "clarabel")]
pub use mlr_qp::{Clarabel, ClarabelDirect, Factorisation};
#[cfg(feature = "stack")]
pub use mlr_stack as stack;

/// Fits the paper's model with the default backend, settings and smoothing.
#[cfg(feature = "gp")]
pub fn fit(data: &Dataset<'_>, loss: Loss) -> Result<Combiner> {
    Combiner::fit(&Problem::new(data, loss)?, &GradientProjection::default(), &Settings::default())
}

#[cfg(all(doctest, feature = "gp"))]
#[doc = include_str!("../../../README.md")]
struct Readme;
