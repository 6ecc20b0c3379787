//! Chooses how to find the Newton direction on a face.

use super::conjugate::{self, Stopping};
use super::{QuadraticModel, cholesky};
use crate::rosen::Projector;
use crate::tuning::conjugate::{FIRST_GRACE, MAX_GRACE, MAX_ITERATIONS};
use crate::tuning::newton as tuning;
use mlr_core::Monitor;
use mlr_core::cost::BlockDiagonal;
use mlr_core::working_set::Face;

pub struct DirectionFinder {
    /// How many of the coming faces to factor at once, because conjugate gradients just failed.
    faces_to_factor: usize,
    /// See [`Stopping::grace`].
    grace: usize,
}

impl DirectionFinder {
    pub fn new() -> Self {
        Self { faces_to_factor: 0, grace: FIRST_GRACE }
    }

    /// Lets conjugate gradients run further past a bound from now on. Along a nearly flat
    /// direction, short runs only crawl.
    pub fn extend_grace(&mut self) {
        self.grace = (2 * self.grace).min(MAX_GRACE);
    }

    /// The Newton direction. Conjugate gradients get as long as a factorisation would take.
    pub fn find(
        &mut self,
        face: &Face,
        model: QuadraticModel<'_>,
        residual_goal: &mut Option<f64>,
        monitor: &Monitor<'_>,
    ) -> Vec<f64> {
        let projector = Projector::new(face, model.hessian.diagonal().map(f64::recip).collect());
        let grace = self.grace;
        let mut iterate = |max_iterations| {
            let stopping = Stopping { residual_goal: &mut *residual_goal, grace, max_iterations };
            conjugate::direction(&projector, model, stopping, || monitor.interruption().is_some())
        };
        if face.dimension() <= tuning::MAX_FACTORED {
            let budget = iterations_per_factorisation(face, model.hessian);
            if self.faces_to_factor > 0 {
                self.faces_to_factor -= 1;
            } else if budget >= tuning::LEAST_ITERATIONS {
                let attempt = iterate(budget);
                if attempt.is_good_enough {
                    return attempt.direction;
                }
                self.faces_to_factor = tuning::FACTORED_AFTER_FAILURE;
            }
            if let Some(direction) = cholesky::direction(&projector, model.hessian, model.gradient) {
                return direction;
            }
        }
        iterate(MAX_ITERATIONS).direction
    }
}

/// About how many iterations of conjugate gradients take as long as one factorisation.
fn iterations_per_factorisation(face: &Face, hessian: &BlockDiagonal) -> usize {
    let dimension = face.dimension();
    let factoring = dimension.pow(3) / tuning::CUBE_PER_CYCLE;
    // Forming ZᵀHZ: its columns for the entries, and those for the classifiers' weights.
    let entry_columns = tuning::CYCLES_PER_REDUCED_VALUE * dimension.pow(2);
    let classifier_columns = face.classifiers * hessian.stored() / face.classes;
    let iteration = hessian.stored() / tuning::PRODUCT_VALUES_PER_CYCLE
        + tuning::CYCLES_PER_ENTRY * face.size()
        + tuning::CYCLES_PER_ITERATION;
    (factoring + entry_columns + classifier_columns) / iteration
}
