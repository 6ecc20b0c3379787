//! The main loop.

use crate::choice::{Choice, Chooser};
use crate::descent::Descent;
use crate::{Metric, tuning};
use mlr_core::working_set::{Certifier, start};
use mlr_core::{
    Certificate, Coefficients, Entry, Error, Monitor, Problem, Result, Settings, Solution, Status,
};

/// Runs rounds until the gap is within the tolerance, a limit is reached or the run stalls.
pub fn solve(problem: &Problem<'_>, settings: &Settings<'_>, metric: Metric) -> Result<Solution> {
    let mut monitor = Monitor::start(problem, &with_iteration_limit(settings, metric))?;
    let mut v = first_point(problem, settings, metric)?;
    let mut certifier = Certifier::new(problem);
    let mut chooser = Chooser::new(problem, settings.tolerance);
    let mut descent = Descent::new(problem, metric);
    let mut iterations = 0;

    loop {
        // 1. Certify: one full gradient bounds the distance from the optimum.
        let certificate = certifier.certify(&mut v, &monitor)?;
        let Certificate { objective, gap } = certificate;
        if let Some(ending) = monitor.report(iterations, objective, Some(gap), Some(&v)) {
            return Ok(monitor.finish(v, certificate, iterations, ending));
        }
        if certifier.has_stalled() {
            return Ok(monitor.finish(v, certificate, iterations, Status::Inexact));
        }

        // 2. Price: the same gradient chooses the working set, and how well to solve it.
        let Choice { entries, goal, is_dense } = chooser.choose(&v, certifier.gradient(), gap, &descent);
        if is_dense {
            descent.expect_dense_optimum();
        }
        if let Err(error) = check_memory(&entries) {
            let solution = monitor.finish(v, certificate, iterations, Status::Inexact);
            return Ok(Solution { detail: Some(error.to_string()), ..solution });
        }

        // 3. Descend: take feasible steps on the working set alone.
        descent.focus(entries, &v, certificate);
        for _ in 0..descent.steps_per_round() {
            let has_moved = descent.step(goal, &monitor);
            if !has_moved {
                break;
            }
            iterations += 1;
            descent.store(&mut v);
            if let Some(ending) = monitor.report(iterations, descent.value(), None, Some(&v)) {
                let certificate = problem.certify(&v)?;
                return Ok(monitor.finish(v, certificate, iterations, ending));
            }
        }
    }
}

fn with_iteration_limit<'a>(settings: &Settings<'a>, metric: Metric) -> Settings<'a> {
    let default = match metric {
        Metric::Hessian => tuning::rounds::NEWTON_ITERATIONS,
        Metric::Euclidean => tuning::rounds::EUCLIDEAN_ITERATIONS,
    };
    Settings { max_iterations: settings.max_iterations.or(Some(default)), ..*settings }
}

/// A start made from the caller's point, or else from a coarse optimum, or else from a pool.
fn first_point(problem: &Problem<'_>, settings: &Settings<'_>, metric: Metric) -> Result<Coefficients> {
    match settings.warm_start {
        Some(guess) => start::from_guess(problem, guess),
        None => match coarse_optimum(problem, settings, metric) {
            Some(guess) => start::from_guess(problem, &guess),
            None => start::from_pool(problem),
        },
    }
}

/// The optimum of a much cheaper version of the problem, if there is one.
fn coarse_optimum(problem: &Problem<'_>, settings: &Settings<'_>, metric: Metric) -> Option<Coefficients> {
    if metric == Metric::Euclidean {
        return None;
    }
    let settings = Settings {
        tolerance: tuning::start::COARSE_TOLERANCE,
        max_iterations: Some(tuning::start::COARSE_ITERATIONS),
        observer: None,
        ..*settings
    };
    let solution = solve(&problem.coarse()?, &settings, metric).ok()?;
    Some(solution.coefficients)
}

/// Fails unless there is room for the few copies of the Hessian that a working set needs.
fn check_memory(entries: &[Entry]) -> Result<()> {
    let blocks = entries.chunk_by(|a, b| a.class == b.class);
    let values: usize = blocks.map(|block| block.len().pow(2)).sum();
    if values < tuning::rounds::UNCHECKED_HESSIAN {
        return Ok(());
    }
    Error::check_memory("the working set's Hessian", tuning::rounds::HESSIAN_COPIES * values)
}
