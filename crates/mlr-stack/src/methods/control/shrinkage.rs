//! Chooses the pull toward the pool.

use super::folds::best_candidate;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::split::Structure;
use mlr_core::{Dataset, Problem, Settings, Solution, Solver};
use std::time::Instant;

/// The path begins at a strength that leaves nearly every optimum a pool.
const STRONGEST: f64 = 8.0;
/// It is halved this often, which takes it to where it no longer moves the optimum, and then ends at zero.
const HALVINGS: i32 = 12;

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
    let halved = (0..=HALVINGS).map(|step| STRONGEST * 0.5f64.powi(step));
    let strengths: Vec<f64> = halved.chain([0.0]).collect();
    let best = best_candidate(fitting, data, structure, |fold| {
        shrinkage_path(fold.problem, &strengths, fitting.recipe.solver, fitting.inner_settings())
            .take_while(|_| !fitting.must_end())
            .map(|solution| fold.held_out_loss(&solution?.coefficients))
            .collect()
    })?;
    Ok(strengths[best])
}
