//! Solves one problem with several backends, and checks them against the rows and each other.

mod audit;
mod distance;
mod reference;
mod report;

pub use audit::audit;
pub use distance::determined_distance;
pub use report::{CrossCheck, Run, Verdict};

use crate::{Monitor, Problem, Result, Settings, Solution, Solver};
use distance::distance_unless_ended;
use std::time::{Duration, Instant};

/// The time beyond a limit in which answers may still be audited. On a small problem that is all of them.
const GRACE: Duration = Duration::from_millis(300);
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
///
/// The time limit and the interrupt flag cover the whole check. Each backend gets a share of the time
/// that is left, and a run that could not be audited in time is not shown.
pub fn crosscheck_all(
    problem: &Problem<'_>,
    solvers: &[&dyn Solver],
    settings: &Settings<'_>,
) -> Result<CrossCheck> {
    let started = Instant::now();
    let whole =
        Settings { time_limit: settings.time_limit.map(|limit| limit.saturating_add(GRACE)), ..*settings };
    let monitor = Monitor::start(problem, &whole)?;
    let must_end = &|| monitor.interruption().is_some();
    let mut report = CrossCheck { audited_from_rows: problem.rows().is_some(), ..CrossCheck::empty() };
    let mut answers = Vec::new();
    for (done, solver) in solvers.iter().enumerate() {
        let name = solver.name();
        if let Err(reason) = solver.accepts(problem) {
            report.refused.push((name.to_owned(), reason.to_string()));
            continue;
        }
        // The audits take the last share.
        let shares = (solvers.len() - done + 1) as u32;
        let time_limit = settings.time_limit.map(|limit| limit.saturating_sub(started.elapsed()) / shares);
        let mut solve_and_audit = || {
            let solution = solver
                .solve(problem, &Settings { time_limit, ..*settings })
                .map_err(|error| error.to_string())?;
            let truth = audit::true_certificate(problem, &solution.coefficients, must_end)?;
            if must_end() {
                report.unfinished.push(name.to_owned());
                return Ok(());
            }
            let outcome = audit::check_claims(problem, &solution, truth, settings.tolerance);
            // A feasible point is shown and compared even if the claims about it are false.
            answers.push((name, solution));
            outcome
        };
        if must_end() {
            report.unfinished.push(name.to_owned());
        } else if let Err(fault) = solve_and_audit() {
            report.disagreements.push(format!("{name}: {fault}"));
        }
    }
    compare(problem, &answers, must_end, &mut report)?;
    report.verdict = Verdict::of(&report.runs, &report.disagreements);
    Ok(report)
}

/// Holds each answer against the others, and adds its run and any contradictions to the report.
fn compare(
    problem: &Problem<'_>,
    answers: &[(&str, Solution)],
    must_end: &dyn Fn() -> bool,
    report: &mut CrossCheck,
) -> Result<()> {
    let CrossCheck { runs, disagreements, unfinished, .. } = report;
    let Some((best_name, best)) = answers.iter().min_by(|a, b| a.1.gap.total_cmp(&b.1.gap)) else {
        return Ok(());
    };
    let slack = audit::slack(best.objective);
    let distance_from_optimum = |solution: &Solution| (2.0 * (solution.gap + slack)).sqrt();
    for (name, solution) in answers {
        for (other_name, other) in answers {
            if solution.objective - solution.gap > other.objective + slack {
                disagreements.push(format!("{name}'s lower bound is above {other_name}'s objective"));
            }
        }
        let mut distance = 0.0;
        if !std::ptr::eq(solution, best) {
            distance = distance_unless_ended(problem, &solution.coefficients, &best.coefficients, must_end)?;
            if must_end() {
                unfinished.push((*name).to_owned());
                continue;
            }
        }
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
    Ok(())
}
