//! Finds the face of the model's minimiser from inside the bounds, by a primal–dual barrier method.
//!
//! Classifiers that are nearly copies make the model nearly linear in how they share each cell. An
//! active-set method then fixes about one bound a face, and needs thousands of faces. This takes a few
//! tens of steps, each of which projects the gradient in the metric of the Hessian plus the barrier.

use super::QuadraticModel;
use super::cells::Cells;
use super::conjugate::{self, Preconditioner, Stopping};
use crate::rosen::bounds::longest_step;
use crate::tuning::barrier as tuning;
use crate::vector::difference;
use mlr_core::Monitor;
use mlr_core::working_set::Face;
use mlr_kernels::{axpy, dot};

/// A feasible point near the minimiser, with exact zeros. There is none if the cells are a poor metric here.
///
/// `gap` is the model's at its own point, and `goal` is the one to reach.
pub fn minimise(
    set: &Face,
    model: QuadraticModel<'_>,
    gap: f64,
    goal: f64,
    monitor: &Monitor<'_>,
) -> Option<Vec<f64>> {
    let cells = Cells::new(set, model.hessian);
    if cells.work() > tuning::MAX_SET_UP * (model.hessian.stored() + set.size()) {
        return None;
    }
    let size = set.size() as f64;
    let mut x = set.toward_centre(model.x, tuning::INTERIOR_SHARE);
    let mut gradient = model.gradient.to_vec();
    model.hessian.add_product(&difference(&x, model.x), &mut gradient);
    // The multipliers z of the bounds. The barrier's weight μ is the mean of x × z.
    let mut z: Vec<f64> = x.iter().map(|x| gap.max(tuning::FIRST_GAP) / size / x).collect();
    let mut centring = tuning::FIRST_CENTRING;
    let mut hessian = model.hessian.clone();

    for _ in 0..tuning::MAX_STEPS {
        let weight = centring * dot(&x, &z) / size;
        let diagonal: Vec<f64> = model
            .hessian
            .diagonal()
            .zip(x.iter().zip(&z))
            .map(|(curvature, (x, z))| curvature + z / x)
            .collect();
        hessian.set_diagonal(&diagonal);
        let projector = cells.projector(&diagonal)?;

        // What Ct2 absorbs is taken out of the gradient for good, so that it stays small.
        let mut residual: Vec<f64> = gradient.iter().zip(&x).map(|(slope, x)| slope - weight / x).collect();
        projector.precondition(&mut residual);
        gradient = residual.iter().zip(&x).map(|(slope, x)| slope + weight / x).collect();
        let stopping = Stopping {
            residual_goal: &mut Some(tuning::RESIDUAL_SHARE * weight),
            grace: usize::MAX,
            max_iterations: tuning::MAX_ITERATIONS,
        };
        let system = QuadraticModel { x: &x, gradient: &residual, hessian: &hessian };
        let attempt = conjugate::direction(&projector, system, stopping, || monitor.interruption().is_some());
        let mut step = attempt.is_good_enough.then_some(attempt.direction)?;
        let dual_step: Vec<f64> =
            x.iter().zip(&z).zip(&step).map(|((x, z), step)| (weight - z * step) / x - z).collect();

        if dot(&x, &z) <= tuning::GOAL_SHARE * goal {
            return Some(on_face(set, &x, &step));
        }
        let length = (tuning::TO_BOUND * longest_step(&x, &step)).min(1.0);
        let dual_length = (tuning::TO_BOUND * longest_step(&z, &dual_step)).min(1.0);
        step.iter_mut().for_each(|step| *step *= length);
        axpy(&mut x, 1.0, &step);
        axpy(&mut z, dual_length, &dual_step);
        model.hessian.add_product(&step, &mut gradient);
        centring =
            (1.0 - length.min(dual_length)).powi(2).clamp(tuning::LEAST_CENTRING, tuning::FIRST_CENTRING);
    }
    None
}

/// Tapia's indicator: an entry that falls with the barrier's weight is on its way to zero.
fn on_face(set: &Face, x: &[f64], step: &[f64]) -> Vec<f64> {
    let settle = |(&x, &step): (&f64, &f64)| if step < -tuning::VANISHING_FALL * x { 0.0 } else { x + step };
    let mut settled: Vec<f64> = x.iter().zip(step).map(settle).collect();
    set.clip(&mut settled);
    settled
}
