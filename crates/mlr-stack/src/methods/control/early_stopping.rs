//! Stops on the solver's path from the equal pool to the optimum, as section 6 proposes.

use super::folds::best_candidate;
use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::methods::linear;
use crate::methods::outcome::Outcome;
use crate::notice::Notice;
use crate::split::Structure;
use mlr_core::{Coefficients, Dataset, Mixture, Monitor, Problem, Progress, Settings, Shape, Status};
use std::ops::ControlFlow;
use std::sync::Mutex;

/// The points that are tried between two iterates. Newton steps are few and long.
const POINTS_A_STEP: usize = 8;
/// The most iterates that are looked at. Later ones are as good as the optimum.
const MAX_STEPS: usize = 40;

/// The point of the path with the least held-out loss.
pub fn choose(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<usize> {
    let steps = fitting.recipe.settings.max_iterations.map_or(MAX_STEPS, |limit| limit.min(MAX_STEPS));
    best_candidate(fitting, data, structure, |fold| {
        let path = iterates(fitting, fold.problem, steps)?;
        let points = (0..=(path.len() - 1) * POINTS_A_STEP).take_while(|_| !fitting.must_end());
        let mut losses =
            points.map(|point| fold.held_out_loss(&along(&path, point))).collect::<Result<Vec<_>>>()?;
        // A fold that reached its optimum stays there.
        if let Some(&last) = losses.last().filter(|_| !fitting.must_end()) {
            losses.resize(steps * POINTS_A_STEP + 1, last);
        }
        Ok(losses)
    })
}

/// Follows the path on all the rows as far as `point`.
pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>, point: usize) -> Result<Outcome> {
    let Some(problem) = linear::problem_in_time(fitting, data)? else { return linear::fit(fitting, data) };
    let monitor = Monitor::start(&problem, &fitting.settings())?;
    let steps = point.div_ceil(POINTS_A_STEP);
    let v = along(&iterates(fitting, &problem, steps)?, point);
    let certificate = problem.certify(&v)?;
    let solution = monitor.finish(v, certificate, steps, Status::Stopped);
    let outcome = linear::outcome(&fitting.recipe, &problem, &solution)?;
    let notice = Notice::StoppedEarly { iteration: point as f64 / POINTS_A_STEP as f64 };
    // To end short of the optimum is the aim here, so only a limit counts as ending early.
    Ok(Outcome { ending: fitting.ending(), ..outcome }.noting(notice))
}

/// About how many bytes a path takes beyond a plain fit. It starts with every classifier in the working set.
pub fn memory(shape: Shape) -> u64 {
    /// The Hessian's copies, times the square of the entries for each classifier.
    const HESSIANS: usize = 9;
    /// The solver thins a start whose Hessian would have more values.
    const MAX_VALUES: usize = 1 << 22;
    (HESSIANS * (shape.classes() * shape.classifiers().pow(2)).min(MAX_VALUES) * size_of::<f64>()) as u64
}

/// The solver's first iterates, beginning with its starting point.
fn iterates(fitting: Fitting<'_>, problem: &Problem<'_>, steps: usize) -> Result<Vec<Mixture>> {
    let seen = Mutex::new(Vec::new());
    let observer = |progress: &Progress<'_>| {
        let (Some(v), Ok(mut seen)) = (progress.iterate, seen.lock()) else { return ControlFlow::Break(()) };
        if seen.last().is_none_or(|&(iteration, _)| iteration != progress.iteration) {
            seen.push((progress.iteration, Mixture::new(v)));
        }
        if seen.len() > steps { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // A solver's own start may already be near the optimum, which would leave no path to stop on.
    let shape = problem.shape();
    let start = Coefficients::pool(shape, |_| 1.0 / shape.classifiers() as f64);
    let solver = fitting.recipe.solver;
    let settings =
        Settings { observer: Some(&observer), warm_start: Some(&start), ..fitting.inner_settings() };
    let solution = solver.solve(problem, &settings)?;
    let seen = seen.into_inner().unwrap_or_default();
    match seen[..] {
        [] if fitting.must_end() => Ok(vec![Mixture::new(&solution.coefficients)?]),
        [] => Err(Error::NoIterates(solver.name().into())),
        _ => Ok(seen.into_iter().map(|(_, iterate)| iterate).collect::<Result<_, _>>()?),
    }
}

/// A point on the straight lines that join the iterates. It is feasible, since they are.
fn along(path: &[Mixture], point: usize) -> Coefficients {
    let step = point / POINTS_A_STEP;
    let share = (point % POINTS_A_STEP) as f64 / POINTS_A_STEP as f64;
    let mut v = Coefficients::zeros(path[0].shape());
    for (step, share) in [(step, 1.0 - share), (step + 1, share)] {
        for &(entry, value) in path[step.min(path.len() - 1)].non_zeros() {
            v[entry] += share * value;
        }
    }
    v
}
