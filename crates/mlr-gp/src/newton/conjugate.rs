//! The Newton direction on a large face, by projected conjugate gradients.
//!
//! The preconditioner is Rosen's projection in the metric of the Hessian's diagonal, so every
//! iterate keeps Ct2, and an iteration costs one block-diagonal product.

use super::QuadraticModel;
use crate::rosen::Projector;
use crate::tuning::conjugate::{BOUND_TEST_PERIOD, REDUCTION};
use mlr_kernels::{axpy, dot, vectorised};

/// A projection onto the directions that keep Ct2, in a metric that is like the Hessian.
pub trait Preconditioner {
    /// The direction of steepest descent. It also drops the part of the residual that the constraints
    /// absorb, which keeps the products accurate. That is Gould, Hribar and Nocedal's residual update.
    fn precondition(&self, residual: &mut [f64]) -> Vec<f64>;
}

impl Preconditioner for Projector<'_> {
    fn precondition(&self, residual: &mut [f64]) -> Vec<f64> {
        let descent = self.descend(residual);
        vectorised(
            #[inline(always)]
            || {
                for ((slope, step), mobility) in residual.iter_mut().zip(&descent).zip(&self.mobility) {
                    *slope = -step / mobility;
                }
            },
        );
        descent
    }
}

/// When to stop iterating.
pub struct Stopping<'a> {
    /// The squared residual that is small enough. If it is unset, it is set from the first one.
    pub residual_goal: &'a mut Option<f64>,
    /// After this many iterations, a direction that has crossed a bound is followed no further. The
    /// face is about to change, and its far-off minimiser would be of no use.
    pub grace: usize,
    pub max_iterations: usize,
}

/// The last iterate, which leads down even if it is not good enough.
pub struct Attempt {
    pub direction: Vec<f64>,
    pub is_good_enough: bool,
}

/// Approximately minimises the model over the projector's face.
pub fn direction(
    projector: &impl Preconditioner,
    model: QuadraticModel<'_>,
    stopping: Stopping<'_>,
    is_interrupted: impl Fn() -> bool,
) -> Attempt {
    let mut residual = model.gradient.to_vec();
    let mut direction = vec![0.0; residual.len()];
    let mut search = vec![0.0; residual.len()];
    let mut product = vec![0.0; residual.len()];
    let mut last_squared_residual = f64::INFINITY;
    for iteration in 0.. {
        let mut descent = projector.precondition(&mut residual);
        let squared_residual = -dot(&residual, &descent);
        let goal = *stopping.residual_goal.get_or_insert(REDUCTION * squared_residual);
        if squared_residual <= goal || !squared_residual.is_finite() {
            break;
        }
        let tests_bounds = iteration >= stopping.grace && iteration % BOUND_TEST_PERIOD == 0;
        if tests_bounds && model.x.iter().zip(&direction).any(|(value, step)| value + step < 0.0) {
            break;
        }
        if iteration >= stopping.max_iterations || is_interrupted() {
            return Attempt { direction, is_good_enough: false };
        }

        // The first iteration divides by infinity, and so follows the projected gradient alone.
        axpy(&mut descent, squared_residual / last_squared_residual, &search);
        search = descent;
        product.fill(0.0);
        model.hessian.add_product(&search, &mut product);
        let curvature = dot(&search, &product);
        if curvature <= 0.0 {
            return Attempt { direction, is_good_enough: false };
        }
        let length = squared_residual / curvature;
        axpy(&mut direction, length, &search);
        axpy(&mut residual, length, &product);
        last_squared_residual = squared_residual;
    }
    Attempt { direction, is_good_enough: true }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, newton_system, whole_face};

    fn attempt(x: f64, grace: usize, max_iterations: usize) -> Attempt {
        let (hessian, gradient, _) = newton_system();
        let face = whole_face(2);
        let projector = Projector::new(&face, hessian.diagonal().map(f64::recip).collect());
        let model = QuadraticModel { x: &[x; 8], gradient: &gradient, hessian: &hessian };
        direction(
            &projector,
            model,
            Stopping { residual_goal: &mut Some(1e-26), grace, max_iterations },
            || false,
        )
    }

    #[test]
    fn a_face_of_five_dimensions_takes_five_iterations() {
        let (.., expected) = newton_system();
        let solved = attempt(100.0, 0, 5);
        assert!(solved.is_good_enough);
        assert_close(&solved.direction, &expected);
        assert!(!attempt(100.0, 0, 4).is_good_enough);
    }

    #[test]
    fn a_crossed_bound_ends_the_solve_once_the_grace_is_over() {
        let stopped = attempt(0.01, 2, 5);
        assert!(stopped.is_good_enough);
        assert_eq!(stopped.direction, attempt(100.0, 0, 2).direction);
    }
}
