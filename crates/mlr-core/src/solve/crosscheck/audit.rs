//! Checks what one backend says of its answer.

use super::reference::Reference;
use crate::{Certificate, Coefficients, Problem, Solution, Status};

/// What rounding may add to an objective or a gap, relative to the objective or to one.
const ROUNDING: f64 = 1e-11;
/// The share by which rounding may move a gap, which can be far larger than the objective.
const GAP_ROUNDING: f64 = 1e-9;

/// How far rounding may move an objective of this size, or the gap beside it.
pub(super) fn slack(objective: f64) -> f64 {
    if objective.is_finite() { ROUNDING * objective.abs().max(1.0) } else { 0.0 }
}

/// Checks a solution's feasibility, objective, gap and status, and the problem's own certificate too.
///
/// The truth is computed from the raw rows by code that shares nothing with the costs. For a caller's
/// own cost, and for a problem that was made from statistics, it is [`Problem::certify`].
pub fn audit(problem: &Problem<'_>, solution: &Solution, tolerance: f64) -> Result<(), String> {
    let truth = true_certificate(problem, &solution.coefficients, &|| false)?;
    check_claims(problem, solution, truth, tolerance)
}

/// Fails unless `v` is feasible. The result means nothing if the work had to end.
pub(super) fn true_certificate(
    problem: &Problem<'_>,
    v: &Coefficients,
    must_end: &dyn Fn() -> bool,
) -> Result<Certificate, String> {
    problem.shape().check_same(v.shape()).map_err(|error| error.to_string())?;
    let Some(reference) = Reference::of(problem, must_end) else {
        return problem.certify(v).map_err(|error| error.to_string());
    };
    reference.check_feasible(v.as_slice()).map_err(|fault| format!("its point is not feasible: {fault}"))?;
    Ok(reference.certify(v.as_slice()))
}

pub(super) fn check_claims(
    problem: &Problem<'_>,
    solution: &Solution,
    truth: Certificate,
    tolerance: f64,
) -> Result<(), String> {
    let slack = slack(truth.objective);
    let bounds = |upper: f64, gap: f64| upper + slack >= gap * (1.0 - GAP_ROUNDING);
    let Solution { objective, gap, status, .. } = *solution;

    // Two infinite objectives are equal, but have no difference.
    let is_same = objective == truth.objective || (objective - truth.objective).abs() <= slack;
    if !is_same {
        return Err(format!("it reports the objective {objective}, which is really {}", truth.objective));
    }
    if !bounds(gap, truth.gap) {
        return Err(format!("it reports a gap of {gap:.1e}, which is really {:.1e}", truth.gap));
    }
    if status == Status::Optimal && !bounds(tolerance, truth.gap) {
        return Err(format!("it claims optimality at a gap of {:.1e}", truth.gap));
    }
    // A backend may overstate its gap, but if the problem does, its gradient or its prices are wrong.
    let certified = problem.certify(&solution.coefficients).map_err(|error| error.to_string())?.gap;
    if !bounds(truth.gap, certified) {
        return Err(format!(
            "the problem certifies a gap of {certified:.1e}, which is really {:.1e}",
            truth.gap
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dataset, Layout, Loss, Monitor, Predictions, Settings};

    #[test]
    fn a_cost_that_overstates_the_gap_fails_the_audit() {
        let predictions =
            Predictions::from_blocks(&Layout::new(1, 2).unwrap(), [&[0.9, 0.1, 0.8, 0.2]]).unwrap();
        let data = Dataset::new(predictions, &[0, 1]).unwrap();
        let problem = Problem::new(&data, Loss::Quadratic).unwrap();
        let monitor = Monitor::start(&problem, &Settings::default()).unwrap();
        let pool = Coefficients::pool(data.shape(), |_| 1.0);
        let solution = monitor.repair_and_finish(&problem, pool, 0, Status::Inexact).unwrap();
        assert_eq!(audit(&problem, &solution, 1e-9), Ok(()));

        let narrower = Certificate { gap: 0.999 * solution.gap, ..solution.certificate() };
        let fault = check_claims(&problem, &solution, narrower, 1e-9).unwrap_err();
        assert!(fault.starts_with("the problem certifies a gap"), "{fault}");
    }
}
