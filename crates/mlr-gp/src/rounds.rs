//! The main loop.

use crate::descent::Descent;
use crate::tuning::{self, ROUNDING};
use crate::{Metric, start, working_set};
use mlr_core::{
    Certificate, Coefficients, Entry, Error, Monitor, Problem, Result, Settings, Solution, Status,
};

pub fn solve(problem: &Problem<'_>, settings: &Settings<'_>, metric: Metric) -> Result<Solution> {
    let mut monitor = Monitor::start(problem, &with_iteration_limit(settings, metric))?;
    let mut v = first_point(problem, settings, metric)?;
    let mut gradient = Coefficients::zeros(problem.shape());
    let mut descent = Descent::new(problem, metric);
    let mut stall = StallDetector::default();
    let mut iterations = 0;

    loop {
        // 1. Certify: one full gradient bounds the distance from the optimum.
        let certificate = problem.evaluate(&v, &mut gradient)?;
        let Certificate { objective, gap } = certificate;
        if let Some(ending) = monitor.report(iterations, objective, Some(gap), Some(&v)) {
            return Ok(monitor.finish(v, certificate, iterations, ending));
        }
        if stall.has_stalled(certificate) {
            return Ok(monitor.finish(v, certificate, iterations, Status::Inexact));
        }

        // 2. Price: the same gradient chooses the working set, and how well to solve it.
        let final_goal = tuning::rounds::TOLERANCE_SHARE * settings.tolerance;
        let (entries, goal) = if working_set::is_everything(problem) {
            (problem.feasible().entries().collect(), final_goal)
        } else {
            (working_set::choose(problem.feasible(), &v, &gradient), forcing_goal(gap).max(final_goal))
        };
        if let Err(error) = check_memory(&entries) {
            let solution = monitor.finish(v, certificate, iterations, Status::Inexact);
            return Ok(Solution { detail: Some(error.to_string()), ..solution });
        }

        // 3. Descend: take feasible steps on the working set alone.
        descent.focus(entries, &v);
        for _ in 0..descent.steps_per_round() {
            let has_moved = descent.step(goal, &monitor);
            if !has_moved {
                break;
            }
            iterations += 1;
            descent.store(&mut v);
            if let Some(ending) = monitor.report(iterations, descent.value(), None, Some(&v)) {
                let certificate = problem.evaluate(&v, &mut gradient)?;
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

/// There is no use in solving a working set much better than it stands for the whole.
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

/// The best objective and gap so far, and the rounds since either improved.
#[derive(Default)]
struct StallDetector {
    best: Option<Certificate>,
    idle_rounds: usize,
}

impl StallDetector {
    fn has_stalled(&mut self, now: Certificate) -> bool {
        let best = self.best.get_or_insert(now);
        let gap_fell = now.gap < tuning::rounds::GAP_PROGRESS * best.gap;
        let objective_fell = now.objective < best.objective - ROUNDING * best.objective.abs();
        best.objective = best.objective.min(now.objective);
        best.gap = best.gap.min(now.gap);
        self.idle_rounds = if gap_fell || objective_fell { 0 } else { self.idle_rounds + 1 };
        self.idle_rounds > tuning::rounds::IDLE_ROUNDS || !now.gap.is_finite()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_stall(certificate: impl Fn(f64) -> Certificate) -> Option<u32> {
        let mut detector = StallDetector::default();
        (0..100).find(|&round| detector.has_stalled(certificate(round.into())))
    }

    #[test]
    fn a_run_stalls_only_when_neither_the_gap_nor_the_objective_falls() {
        assert_eq!(first_stall(|round| Certificate { objective: 1.0, gap: 0.5f64.powf(round) }), None);
        assert_eq!(first_stall(|round| Certificate { objective: 1.0 - 1e-9 * round, gap: 1.0 }), None);
        assert_eq!(first_stall(|round| Certificate { objective: 1.0, gap: 1.0 + round % 2.0 }), Some(5));
        assert_eq!(first_stall(|_| Certificate { objective: 1.0, gap: f64::INFINITY }), Some(0));
    }
}
