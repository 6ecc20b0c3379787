//! Closes a gap that only the poles of logarithms hold open.
//!
//! A term of weight 1e-15 has an optimal output of about that size. An output a millionth too low
//! opens a gap of a millionth, yet moves the cost by 1e-27, which no line search can see. An output
//! that is too high is harmless, though. Cross-entropy's gap is
//!
//! ```text
//! max over vertices u of   Σ_i w_i g_i(u) / g_i(v) − 1,
//! ```
//!
//! and a step of length t toward any feasible point leaves each `g_i(v)` at least `1 − t` of what it
//! was. So it widens the gap by about t at most, while it lifts tiny outputs far clear of their poles.

use super::pricing::best_vertex;
use super::tuning::lift as tuning;
use crate::{Coefficients, Monitor, Problem, Result};

/// Takes Frank–Wolfe steps of a fixed, tiny length from `start`, for as long as each meets a pole.
/// Returns the point with the narrowest gap, unless that is `start`.
pub fn lift(
    problem: &Problem<'_>,
    start: &Coefficients,
    monitor: &Monitor<'_>,
) -> Result<Option<Coefficients>> {
    let length = tuning::TOLERANCE_SHARE * monitor.tolerance();
    let mut v = start.clone();
    let mut gradient = Coefficients::zeros(problem.shape());
    let mut gap = problem.evaluate(&v, &mut gradient)?.gap;
    let mut least_gap = gap;
    let mut best = None;
    for _ in 0..tuning::MAX_STEPS {
        let vertex = best_vertex(problem.feasible(), &gradient);
        for value in v.as_mut_slice() {
            *value *= 1.0 - length;
        }
        for &entry in &vertex {
            v[entry] += length;
        }
        // The gap is the rate at which the cost falls toward the best vertex.
        let slope_before = gap;
        gap = problem.evaluate(&v, &mut gradient)?.gap;
        if gap <= monitor.tolerance() {
            return Ok(Some(v));
        }
        let current_price = mlr_kernels::dot(gradient.as_slice(), v.as_slice());
        let slope_after = current_price - vertex.iter().map(|&entry| gradient[entry]).sum::<f64>();
        let met_pole = slope_after < tuning::SLOPE_LEFT * slope_before;
        if !met_pole || monitor.interruption().is_some() {
            break;
        }
        if gap < least_gap {
            least_gap = gap;
            best = Some(v.clone());
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dataset, Layout, Loss, Predictions, Settings};

    /// One voter whose two votes have these targets, so that they are the optimum's columns too.
    fn lifted(targets: [f64; 4], start: [f64; 4]) -> Option<f64> {
        let votes = Predictions::from_blocks(&Layout::new(1, 2).unwrap(), [&[1.0, 0.0, 0.0, 1.0]]).unwrap();
        let data = Dataset::with_soft_targets(votes, &targets).unwrap();
        let problem = Problem::new(&data, Loss::CrossEntropy).unwrap();
        let start = Coefficients::from_vec(data.shape(), start.into()).unwrap();
        assert!(problem.certify(&start).unwrap().gap > 0.1);
        let monitor = Monitor::start(&problem, &Settings::default()).unwrap();
        lift(&problem, &start, &monitor).unwrap().map(|v| problem.certify(&v).unwrap().gap)
    }

    #[test]
    fn an_output_far_below_a_tiny_target_is_lifted() {
        let gap = lifted([1.0, 1e-15, 0.0, 1.0], [1.0, 0.0, 1e-20, 1.0]).unwrap();
        assert!(gap < 1e-11, "{gap}");
    }

    #[test]
    fn a_gap_that_no_pole_holds_open_is_left_alone() {
        assert_eq!(lifted([0.5, 0.5, 0.0, 1.0], [0.9, 0.0, 0.1, 1.0]), None);
    }
}
