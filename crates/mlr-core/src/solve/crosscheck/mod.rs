//! Solves one problem with several backends, and checks them against the rows and each other.

mod audit;
mod distance;
mod reference;
mod report;

pub use audit::audit;
pub use distance::determined_distance;
pub use report::{CrossCheck, Run, Verdict};

use crate::{Monitor, Problem, Result, Settings, Solution, Solver};
use reference::Reference;
use std::time::Duration;

/// A backend that should take no longer than this is always run.
const PATIENCE: Duration = Duration::from_secs(2);
/// Any other is left out if it should take this many times as long as the two that a verdict needs.
const FAR_LONGER: u32 = 10;

/// Like [`crosscheck_all`], but it leaves out any backend that would take far longer than the rest.
///
/// That is judged by [`Solver::rough_time`], so it does not vary between runs. Two are always kept.
pub fn crosscheck(
    problem: &Problem<'_>,
    solvers: &[&dyn Solver],
    settings: &Settings<'_>,
) -> Result<CrossCheck> {
    let time = |solver: &dyn Solver| solver.accepts(problem).ok().map(|()| solver.rough_time(problem));
    let mut times: Vec<Duration> = solvers.iter().filter_map(|&solver| time(solver)).collect();
    times.sort_unstable();
    let longest =
        times.get(1).map_or(Duration::MAX, |second| second.saturating_mul(FAR_LONGER).max(PATIENCE));
    let (slow, kept): (Vec<&dyn Solver>, Vec<_>) =
        solvers.iter().partition(|&&solver| time(solver).is_some_and(|time| time > longest));
    let left_out = slow.iter().map(|solver| solver.name().to_owned()).collect();
    Ok(CrossCheck { left_out, ..crosscheck_all(problem, &kept, settings)? })
}

/// Solves the problem with each backend that takes it, and compares the results.
///
/// Backends disagree when one fails its [`audit()`], when one's lower bound is above another's
/// objective, or when they are further apart than their gaps allow.
pub fn crosscheck_all(
    problem: &Problem<'_>,
    solvers: &[&dyn Solver],
    settings: &Settings<'_>,
) -> Result<CrossCheck> {
    Monitor::start(problem, settings)?;
    let mut refused = Vec::new();
    let mut disagreements = Vec::new();
    let mut answers = Vec::new();
    for solver in solvers {
        let name = solver.name();
        if let Err(reason) = solver.accepts(problem) {
            refused.push((name.to_owned(), reason.to_string()));
            continue;
        }
        let solve_and_audit = |answers: &mut Vec<_>| {
            let solution = solver.solve(problem, settings).map_err(|error| error.to_string())?;
            let truth = audit::true_certificate(problem, &solution.coefficients)?;
            let outcome = audit::check_claims(problem, &solution, truth, settings.tolerance);
            // A feasible point is shown and compared even if the claims about it are false.
            answers.push((name, solution));
            outcome
        };
        if let Err(fault) = solve_and_audit(&mut answers) {
            disagreements.push(format!("{name}: {fault}"));
        }
    }
    let runs = compare(problem, &answers, &mut disagreements)?;
    Ok(CrossCheck {
        verdict: Verdict::of(&runs, &disagreements),
        runs,
        refused,
        left_out: Vec::new(),
        disagreements,
        audited_from_rows: Reference::of(problem).is_some(),
    })
}

/// Holds each answer against the others, and adds any contradictions to `disagreements`.
fn compare(
    problem: &Problem<'_>,
    answers: &[(&str, Solution)],
    disagreements: &mut Vec<String>,
) -> Result<Vec<Run>> {
    let Some((best_name, best)) = answers.iter().min_by(|a, b| a.1.gap.total_cmp(&b.1.gap)) else {
        return Ok(Vec::new());
    };
    let slack = audit::slack(best.objective);
    let distance_from_optimum = |solution: &Solution| (2.0 * (solution.gap + slack)).sqrt();
    let mut runs = Vec::new();
    for (name, solution) in answers {
        for (other_name, other) in answers {
            if solution.objective - solution.gap > other.objective + slack {
                disagreements.push(format!("{name}'s lower bound is above {other_name}'s objective"));
            }
        }
        let distance = determined_distance(problem, &solution.coefficients, &best.coefficients)?;
        let allowed_distance = distance_from_optimum(solution) + distance_from_optimum(best);
        if distance > allowed_distance {
            disagreements
                .push(format!("{name}'s fitted probabilities are {distance:.1e} from {best_name}'s"));
        }
        runs.push(Run {
            solver: (*name).to_owned(),
            status: solution.status,
            objective: solution.objective,
            gap: solution.gap,
            iterations: solution.iterations,
            seconds: solution.elapsed.as_secs_f64(),
            detail: solution.detail.clone(),
            distance,
            allowed_distance,
        });
    }
    Ok(runs)
}
