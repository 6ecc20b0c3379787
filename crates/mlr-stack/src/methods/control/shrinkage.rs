//! Chooses the pull toward the pool.

use super::folds::{ENOUGH_ROWS, best_candidate};
use crate::error::Result;
use crate::fitting::Fitting;
use crate::split::Structure;
use mlr_core::{Dataset, Loss, Problem, Settings, Solution, Solver};
use std::time::Instant;

/// The path begins at a strength that leaves nearly every optimum a pool.
const STRONGEST: f64 = 8.0;
/// It is halved this often, which takes it to where it no longer moves the optimum, and then ends at zero.
const HALVINGS: i32 = 12;
/// A fold ends its path once its held-out loss is this many nats above its least, which is far beyond chance.
const CLEAR_RISE: f64 = 20.0;
/// The gap to which cross-entropy is solved on the path. It is well below the weakest strength, and the objective is far closer.
const PATH_GAP: f64 = 3e-4;

/// Solves the problem at each strength in turn, each from the solution before it.
///
/// A time limit covers the whole path.
pub fn shrinkage_path<'a>(
    problem: &'a Problem<'_>,
    strengths: &'a [f64],
    solver: &'a dyn Solver,
    settings: Settings<'a>,
) -> impl Iterator<Item = mlr_core::Result<Solution>> + 'a {
    let started = Instant::now();
    let mut last = settings.warm_start.cloned();
    strengths.iter().map(move |&strength| {
        let time_limit = settings.time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
        let settings = Settings { warm_start: last.as_ref(), time_limit, ..settings };
        let solution = solver.solve(&problem.clone().with_shrinkage(strength)?, &settings)?;
        last = Some(solution.coefficients.clone());
        Ok(solution)
    })
}

/// The strength with the least held-out loss.
pub fn choose(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<f64> {
    // With many rows the loss is flat near its least, so every second strength is enough.
    let stride = if data.samples() >= ENOUGH_ROWS { 2 } else { 1 };
    let halved = (0..=HALVINGS).step_by(stride).map(|step| STRONGEST * 0.5f64.powi(step));
    let strengths: Vec<f64> = halved.chain([0.0]).collect();
    let best = best_candidate(fitting, data, structure, |fold| {
        let mut settings = fitting.inner_settings();
        if fitting.recipe.loss == Loss::CrossEntropy {
            settings.tolerance = settings.tolerance.max(PATH_GAP);
        }
        let path = shrinkage_path(fold.problem, &strengths, fitting.recipe.solver, settings);
        let mut losses = Vec::new();
        for solution in path.take_while(|_| !fitting.must_end()) {
            let loss = fold.held_out_loss(&solution?.coefficients)?;
            let has_risen = losses.iter().any(|earlier| loss > earlier + CLEAR_RISE);
            losses.push(loss);
            if has_risen {
                losses.resize(strengths.len(), loss);
                break;
            }
        }
        Ok(losses)
    })?;
    Ok(strengths[best])
}
