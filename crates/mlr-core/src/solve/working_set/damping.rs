//! A shift of the Hessian's diagonal.

use super::tuning::damping::{ABSOLUTE_DAMPING, LEAST_SCALE, RELATIVE_DAMPING};
use crate::cost::BlockDiagonal;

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
