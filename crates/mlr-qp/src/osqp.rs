//! The OSQP backend.

use crate::program::{self, Program};
use crate::sparse::Compressed;
use mlr_core::{Coefficients, Error, Loss, Monitor, Problem, Result, Settings, Solution, Solver, Status};
use osqp::CscMatrix;

/// Iterations between two looks at the certificate, the limits and the observer.
const SLICE: usize = 200;
const DEFAULT_ITERATIONS: usize = 50_000;
const TIGHTEST: f64 = 1e-13;

/// OSQP's operator splitting (Stellato, Banjac, Goulart, Bemporad and Boyd), for the quadratic cost.
///
/// It runs in slices of 200 iterations. After each, the iterate is repaired and certified, and the
/// library's tolerances are tightened until ours is met.
#[derive(Clone, Copy, Debug, Default)]
pub struct Osqp;

impl Solver for Osqp {
    fn name(&self) -> &str {
        "osqp"
    }

    fn accepts(&self, problem: &Problem<'_>) -> Result<()> {
        if problem.form().loss() == Some(Loss::CrossEntropy) {
            return Err(failure("it takes only the quadratic cost; use gp or clarabel"));
        }
        program::check(self.name(), problem)
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> Result<Solution> {
        self.accepts(problem)?;
        let limit = settings.max_iterations.unwrap_or(DEFAULT_ITERATIONS);
        let mut monitor = Monitor::start(problem, &Settings { max_iterations: Some(limit), ..*settings })?;
        let program = Program::new(problem);
        let mut accuracy = (1e3 * settings.tolerance).clamp(TIGHTEST, 1e-3);
        let mut solver = set_up(&program)?;
        let mut best = settings.warm_start.cloned().unwrap_or_else(|| Coefficients::zeros(problem.shape()));
        problem.feasible().repair(&mut best)?;
        solver.warm_start_x(&program.point(&best));

        let (mut certificate, mut iterations, mut detail) = (problem.certify(&best)?, 0, "NotStarted");
        let ending = loop {
            if let Some(ending) =
                monitor.report(iterations, certificate.objective, Some(certificate.gap), Some(&best))
            {
                break ending;
            }
            if accuracy < TIGHTEST {
                break Status::Inexact;
            }
            solver.update_eps_abs(accuracy);
            solver.update_eps_rel(accuracy);
            solver.update_max_iter(SLICE.min(limit - iterations) as u32);
            let status = solver.solve();
            iterations += (status.iter() as usize).max(1);
            let x;
            (x, detail) = match &status {
                osqp::Status::Solved(solution) => {
                    accuracy *= 0.05;
                    (solution.x(), "Solved")
                }
                osqp::Status::SolvedInaccurate(solution) => (solution.x(), "SolvedInaccurate"),
                osqp::Status::MaxIterationsReached(solution) => (solution.x(), "MaxIterationsReached"),
                _ => {
                    detail = "Failed";
                    break Status::Inexact;
                }
            };
            let mut v = program.coefficients(problem, x);
            problem.feasible().repair(&mut v)?;
            let reached = problem.certify(&v)?;
            if reached.gap < certificate.gap {
                (best, certificate) = (v, reached);
            }
        };
        Ok(Solution {
            detail: Some(detail.into()),
            ..monitor.repair_and_finish(problem, best, iterations, ending)?
        })
    }
}

fn failure(reason: impl ToString) -> Error {
    Error::Unsupported { solver: "osqp".into(), reason: reason.to_string() }
}

fn set_up(program: &Program) -> Result<osqp::Problem> {
    fn view(matrix: &Compressed, nrows: usize) -> CscMatrix<'_> {
        let Compressed { starts, rows, values } = matrix;
        CscMatrix {
            nrows,
            ncols: starts.len() - 1,
            indptr: starts.into(),
            indices: rows.into(),
            data: values.into(),
        }
    }
    let mut lower = program.bounds.clone();
    lower[program.equalities..].fill(f64::NEG_INFINITY);
    // Without a fixed interval, the step size adapts by the wall clock and results vary.
    let settings = osqp::Settings::default().verbose(false).polish(true).adaptive_rho_interval(Some(50));
    let (hessian, constraints) =
        (view(&program.hessian, program.linear.len()), view(&program.constraints, lower.len()));
    osqp::Problem::new(hessian, &program.linear, constraints, &lower, &program.bounds, &settings)
        .map_err(|error| failure(format!("{error}; use gp")))
}
