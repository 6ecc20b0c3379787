//! The second-order model of the cost on a working set, and its minimisation within the bounds.
//!
//! - [`model`] changes faces until the model's minimiser on one of them is feasible.
//! - [`direction`] finds the minimiser on one face, by [`cholesky`] or by [`conjugate`] gradients.
//! - [`bfgs`] estimates the Hessian of a cost that offers none.

mod bfgs;
mod cholesky;
mod conjugate;
mod direction;
mod model;

pub use bfgs::Bfgs;
pub use model::ModelSolver;

use crate::tuning::newton::{ABSOLUTE_DAMPING, LEAST_SCALE, RELATIVE_DAMPING};
use mlr_core::cost::BlockDiagonal;

/// The change in the cost over a step d from `x`, taken as `⟨gradient, d⟩ + ½ dᵀ hessian d`.
#[derive(Clone, Copy)]
pub struct QuadraticModel<'a> {
    pub x: &'a [f64],
    pub gradient: &'a [f64],
    pub hessian: &'a BlockDiagonal,
}

/// Makes the Hessian definite, as Levenberg and Marquardt do. The paper's equation 7 shows that it
/// is singular whenever P ≥ 2.
///
/// The shift is so small that a slope along a flat direction still carries a step to the bound.
pub fn damp(hessian: &mut BlockDiagonal, gradient: &[f64], x: &[f64]) {
    let first_order: f64 = gradient.iter().zip(x).map(|(slope, x)| (slope * x).abs()).sum();
    let second_order: f64 = hessian.diagonal().zip(x).map(|(curvature, x)| curvature * x * x).sum();
    let floor = ABSOLUTE_DAMPING * first_order.max(second_order).max(LEAST_SCALE);
    for (rows, block) in hessian.blocks_mut() {
        for value in block.iter_mut().step_by(rows.len() + 1) {
            *value += RELATIVE_DAMPING * *value + floor;
        }
    }
}
