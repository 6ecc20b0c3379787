//! The OSQP backend.

use crate::program::{self, Program};
use crate::sparse::Compressed;
use mlr_core::{Coefficients, Error, Loss, Monitor, Problem, Result, Settings, Solution, Solver, Status};
use osqp::CscMatrix;

/// Iterations between two looks at the certificate, the limits and the observer.
const SLICE: usize = 200;
/// The default limit. A first-order method that has not converged by then hardly moves.
const DEFAULT_ITERATIONS: usize = 50_000;
/// The library's first tolerance, as a multiple of ours. Its polishing often gains the rest.
const FIRST_ACCURACY: f64 = 1e3;
/// The factor on its tolerance each time that it is met and ours is not.
const TIGHTENING: f64 = 0.05;
/// The library cannot meet a tighter tolerance in double precision.
const TIGHTEST: f64 = 1e-13;
/// With a looser one, its answer is too far from feasible to repair well.
const LOOSEST: f64 = 1e-3;
/// Iterations between two changes of the step size. By default the wall clock decides, and results vary.
const STEP_SIZE_INTERVAL: u32 = 50;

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
        let mut accuracy = (FIRST_ACCURACY * settings.tolerance).clamp(TIGHTEST, LOOSEST);
        let mut solver = set_up(&program)?;
        let mut best = settings.warm_start.cloned().unwrap_or_else(|| Coefficients::zeros(problem.shape()));
        problem.feasible().repair(&mut best)?;
        solver.warm_start_x(&program.point(&best));

        let mut certificate = problem.certify(&best)?;
        let mut iterations = 0;
        let mut detail = "NotStarted";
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
                    accuracy *= TIGHTENING;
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
                best = v;
                certificate = reached;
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
    let settings =
        osqp::Settings::default().verbose(false).polish(true).adaptive_rho_interval(Some(STEP_SIZE_INTERVAL));
    let hessian = view(&program.hessian, program.linear.len());
    let constraints = view(&program.constraints, lower.len());
    osqp::Problem::new(hessian, &program.linear, constraints, &lower, &program.bounds, &settings)
        .map_err(|error| failure(format!("{error}; use gp")))
}
