//! The main loop.

use crate::descent::Descent;
use crate::{Metric, tuning};
use mlr_core::working_set::{Certifier, pricing, start};
use mlr_core::{
    Certificate, Coefficients, Entry, Error, Loss, Monitor, Problem, Result, Settings, Solution, Status,
};
use std::collections::BTreeSet;

/// Runs rounds until the gap is within the tolerance, a limit is reached or the run stalls.
pub fn solve(problem: &Problem<'_>, settings: &Settings<'_>, metric: Metric) -> Result<Solution> {
    let mut monitor = Monitor::start(problem, &with_iteration_limit(settings, metric))?;
    let mut v = first_point(problem, settings, metric)?;
    let mut certifier = Certifier::new(problem);
    let mut descent = Descent::new(problem, metric);
    let mut iterations = 0;
    let mut last_gap = f64::INFINITY;
    let mut is_cycling = false;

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
        let final_goal = tuning::rounds::TOLERANCE_SHARE * settings.tolerance;
        let priced =
            (!is_small(problem)).then(|| pricing::choose(problem.feasible(), &v, certifier.gradient()));
        let is_dense =
            iterations > 0 && priced.as_ref().is_some_and(|own| shows_dense_optimum(problem, &v, own));
        if is_dense {
            descent.expect_dense_optimum();
        }
        is_cycling |= last_gap < gap && gap < tuning::rounds::CYCLING_GAP;
        last_gap = gap;
        let kept = if is_cycling { descent.entries() } else { &[] };
        let (entries, goal) = match priced.filter(|_| !is_dense) {
            Some(entries) => (joined(entries, kept), forcing_goal(gap).max(final_goal)),
            None => (problem.feasible().entries().collect(), final_goal),
        };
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

/// Whether the problem is so small that every entry should be in the working set.
fn is_small(problem: &Problem<'_>) -> bool {
    let columns = match problem.loss() {
        Some(Loss::CrossEntropy) => tuning::rounds::SMALL_ENTROPY_COLUMNS,
        _ => tuning::rounds::SMALL_COLUMNS,
    };
    // A free column has one entry for each class.
    problem.feasible().entry_count() <= columns * problem.shape().classes()
}

/// Whether the entries that were priced at `v`, which some steps have led to, show that most will be needed.
fn shows_dense_optimum(problem: &Problem<'_>, v: &Coefficients, priced: &[Entry]) -> bool {
    let all = problem.feasible().entry_count() as f64;
    let priced = priced.len() as f64;
    problem.loss() == Some(Loss::CrossEntropy)
        && problem.effective_samples() >= tuning::rounds::DENSE_ROWS * all
        && priced >= tuning::rounds::DENSE_SHARE * all
        && priced >= tuning::rounds::DENSE_GROWTH * v.non_zeros().len() as f64
}

/// Sorted entries, with those of the `earlier` ones that belong to the same classifiers.
fn joined(mut entries: Vec<Entry>, earlier: &[Entry]) -> Vec<Entry> {
    if earlier.is_empty() {
        return entries;
    }
    let classifiers: BTreeSet<usize> = entries.iter().map(|entry| entry.classifier).collect();
    entries.extend(earlier.iter().filter(|entry| classifiers.contains(&entry.classifier)));
    entries.sort_unstable();
    entries.dedup();
    entries
}

/// The gap to reach on a working set, given the full gap: the forcing term of an inexact Newton method.
fn forcing_goal(gap: f64) -> f64 {
    gap * gap.min(tuning::rounds::FORCING_CAP) * tuning::rounds::FORCING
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A classifier that has left would come back with empty columns.
    #[test]
    fn earlier_entries_stay_only_with_their_classifier() {
        let entry = |(class, classifier, output)| Entry { class, classifier, output };
        let priced = [(0, 1, 0), (1, 1, 1)].map(entry);
        let earlier = [(0, 0, 0), (0, 1, 0), (0, 1, 1)].map(entry);
        assert_eq!(joined(priced.into(), &earlier), [(0, 1, 0), (0, 1, 1), (1, 1, 1)].map(entry));
    }
}
