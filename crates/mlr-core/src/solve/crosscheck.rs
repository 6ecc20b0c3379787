//! Solves one problem with several backends, and checks them against each other.

use crate::cost::Form;
use crate::{Coefficients, Problem, Settings, Solution, Solver, Status};
use mlr_kernels::dot;
use serde::Serialize;

/// What rounding may add to an objective or a gap, relative to the objective or to one.
const ROUNDING: f64 = 1e-11;
/// The share by which rounding may move a gap, which can be far larger than the objective.
const GAP_ROUNDING: f64 = 1e-9;

/// The result of [`crosscheck`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct CrossCheck {
    /// The backends that returned a feasible point.
    pub runs: Vec<Run>,
    /// The name and reason of each backend that does not take the problem.
    pub refused: Vec<(String, String)>,
    /// Empty when the backends agree. Ending short of the tolerance is no disagreement.
    pub disagreements: Vec<String>,
}

/// One backend's result.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// The backend's name.
    pub solver: String,
    /// How it ended.
    pub status: Status,
    /// Its objective.
    pub objective: f64,
    /// Its gap.
    pub gap: f64,
    /// Its iterations.
    pub iterations: usize,
    /// Its time.
    pub seconds: f64,
    /// Its own account of how it ended.
    pub detail: Option<String>,
    /// Its [`determined_distance`] from the run with the least gap.
    pub distance: f64,
    /// The largest such distance that the two gaps allow.
    pub allowed_distance: f64,
}

/// Checks a solution's feasibility, objective, gap and status against the problem itself.
pub fn audit(problem: &Problem<'_>, solution: &Solution, tolerance: f64) -> Result<(), String> {
    let truth = problem.certify(&solution.coefficients).map_err(|error| error.to_string())?;
    let slack = ROUNDING * truth.objective.abs().max(1.0);
    // Two infinite objectives are equal, but have no difference.
    let is_same =
        solution.objective == truth.objective || (solution.objective - truth.objective).abs() <= slack;
    if !is_same {
        return Err(format!(
            "it reports the objective {}, which is really {}",
            solution.objective, truth.objective
        ));
    }
    if solution.gap.is_nan() || solution.gap + slack < truth.gap * (1.0 - GAP_ROUNDING) {
        return Err(format!("it reports a gap of {:.1e}, which is really {:.1e}", solution.gap, truth.gap));
    }
    if solution.status == Status::Optimal && truth.gap > tolerance {
        return Err(format!("it claims optimality at a gap of {:.1e}", truth.gap));
    }
    Ok(())
}

/// The root mean square difference between two points in what the optimum determines.
///
/// That is every training output for the quadratic cost, and the outputs with a target above zero
/// for cross-entropy. Both costs have a curvature of at least one in these, so a point with gap ε
/// is within √(2ε) of the optimum. Nothing is known for other costs, and the result is zero.
pub fn determined_distance(problem: &Problem<'_>, a: &Coefficients, b: &Coefficients) -> crate::Result<f64> {
    let shape = problem.shape();
    shape.check_same(a.shape()).and(shape.check_same(b.shape()))?;
    let difference = Coefficients::from_fn(shape, |entry| a[entry] - b[entry]);
    let mut square = 0.0;
    match problem.form() {
        Form::Quadratic(cost) => {
            let mut product = Coefficients::zeros(shape);
            cost.multiply(&difference, &mut product);
            square = dot(product.as_slice(), difference.as_slice());
        }
        Form::CrossEntropy(cost) => {
            let rows: Vec<&[f64]> = difference.rows().collect();
            let mut features = vec![0.0; shape.columns()];
            cost.for_each_term(|sample, class, weight| {
                cost.predictions().features(sample, &mut features);
                square += weight * dot(rows[class], &features).powi(2);
            });
        }
        Form::Other => {}
    }
    Ok(square.max(0.0).sqrt())
}

/// Solves the problem with each backend that takes it, and compares the results.
///
/// Backends disagree when one fails its [`audit`], when one's certified lower bound is above
/// another's objective, or when they are further apart than their gaps allow.
pub fn crosscheck(
    problem: &Problem<'_>,
    solvers: &[&dyn Solver],
    settings: &Settings<'_>,
) -> crate::Result<CrossCheck> {
    crate::Monitor::start(problem, settings)?;
    let mut report = CrossCheck::default();
    let mut solutions = Vec::new();
    for solver in solvers {
        let name = solver.name();
        if let Err(reason) = solver.accepts(problem) {
            report.refused.push((name.to_owned(), reason.to_string()));
            continue;
        }
        let solution = solver.solve(problem, settings).map_err(|error| error.to_string());
        match solution.and_then(|solution| audit(problem, &solution, settings.tolerance).map(|()| solution)) {
            Ok(solution) => solutions.push((name, solution)),
            Err(fault) => report.disagreements.push(format!("{name}: {fault}")),
        }
    }
    let Some((best_name, best)) = solutions.iter().min_by(|a, b| a.1.gap.total_cmp(&b.1.gap)) else {
        return Ok(report);
    };
    let slack = ROUNDING * best.objective.abs().max(1.0);
    for (name, solution) in &solutions {
        for (other_name, other) in &solutions {
            if solution.objective - solution.gap > other.objective + slack {
                report.disagreements.push(format!("{name}'s lower bound is above {other_name}'s objective"));
            }
        }
        let distance = determined_distance(problem, &solution.coefficients, &best.coefficients)?;
        let allowed_distance = [solution.gap, best.gap].map(|gap| (2.0 * (gap + slack)).sqrt()).iter().sum();
        if distance > allowed_distance {
            report
                .disagreements
                .push(format!("{name}'s fitted probabilities are {distance:.1e} from {best_name}'s"));
        }
        let Solution { status, objective, gap, iterations, .. } = *solution;
        let solver = (*name).to_owned();
        let seconds = solution.elapsed.as_secs_f64();
        let detail = solution.detail.clone();
        report.runs.push(Run {
            solver,
            status,
            objective,
            gap,
            iterations,
            seconds,
            detail,
            distance,
            allowed_distance,
        });
    }
    Ok(report)
}
