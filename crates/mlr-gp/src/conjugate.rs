//! The Newton direction on a large face, by conjugate gradients.
//!
//! The preconditioner is Rosen's projection in the metric of the Hessian's diagonal, so every
//! iterate keeps Ct2, and an iteration costs one block-diagonal product.

use crate::projection::Projector;
use mlr_core::cost::BlockDiagonal;
use mlr_core::kernels::{axpy, dot, vectorised};

/// The factor by which the squared residual must fall.
const REDUCTION: f64 = 3e-3;

/// Approximately minimises `⟨gradient, d⟩ + ½ dᵀHd` over the face, and says whether that will do.
///
/// `goal` is the squared residual at which to stop. If it is unset, it is set from the first one.
/// After `patience` iterations, a direction that has crossed a bound is followed no further. The face
/// is about to change, and its far-off minimiser would be of no use.
pub fn direction(
    projector: &Projector<'_>,
    hessian: &BlockDiagonal,
    (x, gradient): (&[f64], &[f64]),
    goal: &mut Option<f64>,
    patience: usize,
    mut may_continue: impl FnMut(usize) -> bool,
) -> (Vec<f64>, bool) {
    let mut residual = gradient.to_vec();
    let [mut total, mut search, mut product] = [(); 3].map(|()| vec![0.0; gradient.len()]);
    let inertia: Vec<f64> = projector.mobility.iter().map(|w| w.recip()).collect();
    let mut last_size = f64::INFINITY;
    for iteration in 0.. {
        let mut descent = projector.descend(&residual);
        // Dropping the part of the residual that the constraints absorb keeps the products accurate.
        vectorised(
            #[inline(always)]
            || {
                residual
                    .iter_mut()
                    .zip(&descent)
                    .zip(&inertia)
                    .for_each(|((slope, step), m)| *slope = -step * m)
            },
        );
        let size = -dot(&residual, &descent);
        if size <= *goal.get_or_insert(REDUCTION * size) || !size.is_finite() {
            break;
        }
        if iteration >= patience && iteration % 2 == 0 && x.iter().zip(&total).any(|(x, step)| x + step < 0.0)
        {
            break;
        }
        if !may_continue(iteration) {
            return (total, false);
        }
        axpy(&mut descent, size / last_size, &search);
        search = descent;
        product.fill(0.0);
        hessian.add_product(&search, &mut product);
        let curvature = dot(&search, &product);
        if curvature <= 0.0 {
            return (total, false);
        }
        axpy(&mut total, size / curvature, &search);
        axpy(&mut residual, size / curvature, &product);
        last_size = size;
    }
    (total, true)
}
