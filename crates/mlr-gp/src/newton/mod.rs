//! The second-order model of the cost on a working set, and its minimisation within the bounds.
//!
//! - [`model`] changes faces until the model's minimiser on one of them is feasible.
//! - [`direction`] finds the minimiser on one face, by [`cholesky`] or by [`conjugate`] gradients.
//! - [`barrier`] finds the right face from inside the bounds, if that takes [`model`] too long. It projects by [`cells`].
//! - [`bfgs`] estimates the Hessian of a cost that offers none.

mod barrier;
mod bfgs;
mod cells;
mod cholesky;
mod conjugate;
mod direction;
mod model;

pub use bfgs::Bfgs;
pub use model::ModelSolver;

use mlr_core::cost::BlockDiagonal;

/// The change in the cost over a step d from `x`, taken as `⟨gradient, d⟩ + ½ dᵀ hessian d`.
#[derive(Clone, Copy)]
pub struct QuadraticModel<'a> {
    pub x: &'a [f64],
    pub gradient: &'a [f64],
    pub hessian: &'a BlockDiagonal,
}
