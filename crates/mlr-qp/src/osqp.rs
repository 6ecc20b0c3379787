//! The OSQP backend.

use crate::newton::{self, Answer, Library, TargetChooser};
use crate::program::Program;
use crate::sparse::Compressed;
use mlr_core::{Monitor, Problem, Result, Settings, Solution, Solver};
use osqp::CscMatrix;
use std::time::Duration;

/// The iterations between two looks at the answer and the limits, and two changes of the step size ρ.
/// By default the wall clock decides when ρ changes, and results vary.
const SLICE: u32 = 25;
/// The most slices for one step. A new program, with new scales, gains more than further ones would.
const MAX_SLICES: usize = 40;
/// The library's first tolerance.
const FIRST_TOLERANCE: f64 = 1e-3;
/// The factor on that tolerance each time that it is met and the answer is not yet good enough.
const TIGHTENING: f64 = 0.03;
/// The first ρ. It is the library's own choice for a scaled program.
const FIRST_RHO: f64 = 0.1;
/// The proximal term σ. The library's own, 1e-6, crawls along nearly flat directions.
const SIGMA: f64 = 1e-8;
/// The factor on the cost, and so on ρ and σ. It changes nothing but the library's fixed cap on ρ, which it
/// lowers until σ/ρ stays above rounding. A pivot could otherwise vanish, and the library would abort.
const COST_FACTOR: f64 = 1e3;

/// Newton's method on a working set, with each step solved by OSQP's operator splitting.
///
/// It takes any cost that offers a Hessian. Its iterations are Newton steps, and each is feasible.
#[derive(Clone, Copy, Debug, Default)]
pub struct Osqp;

impl Solver for Osqp {
    fn name(&self) -> &str {
        "osqp"
    }

    fn accepts(&self, problem: &Problem<'_>) -> Result<()> {
        newton::restriction(self.name(), problem).map(drop)
    }

    fn rough_time(&self, problem: &Problem<'_>) -> Duration {
        newton::rough_time(problem)
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> Result<Solution> {
        newton::solve(self.name(), self, problem, settings)
    }
}

impl Library for Osqp {
    fn minimise(&self, program: &Program, chooser: &mut TargetChooser<'_>, monitor: &Monitor<'_>) -> String {
        let mut splitting = match Splitting::new(program) {
            Ok(splitting) => splitting,
            Err(error) => return error.to_string(),
        };
        let mut tolerance = FIRST_TOLERANCE;
        let mut status = "NotStarted";
        for _ in 0..MAX_SLICES {
            let Some(slice) = splitting.advance(tolerance) else { return "Failed".into() };
            status = slice.status;
            if status == SOLVED {
                tolerance *= TIGHTENING;
            }
            let is_enough = chooser.offer(Answer { x: slice.x, multipliers: &slice.multipliers });
            if is_enough {
                // The library's status at the end of a slice would read like a failure.
                return "Accepted".into();
            }
            if monitor.interruption().is_some() {
                break;
            }
        }
        status.into()
    }
}

/// The library's status when its tolerance is met.
const SOLVED: &str = "Solved";

/// The library at work on one program.
struct Splitting {
    solver: osqp::Problem,
    /// The linear term that it was given.
    linear: Vec<f64>,
}

/// Where a slice of iterations ended.
struct Slice<'a> {
    x: &'a [f64],
    multipliers: Vec<f64>,
    status: &'static str,
}

impl Splitting {
    fn new(program: &Program) -> Result<Self, osqp::SetupError> {
        let settings = osqp::Settings::default()
            .verbose(false)
            // The program is scaled already, and with knowledge that the library lacks.
            .scaling(None)
            .rho(COST_FACTOR * FIRST_RHO)
            .sigma(COST_FACTOR * SIGMA)
            // A step of zero is feasible and every step is bounded, so no proof to the contrary is true.
            .eps_prim_inf(f64::MIN_POSITIVE)
            .eps_dual_inf(f64::MIN_POSITIVE)
            .max_iter(SLICE)
            .adaptive_rho_interval(Some(SLICE));
        let magnified = |values: &[f64]| values.iter().map(|value| COST_FACTOR * value).collect::<Vec<_>>();
        let linear = magnified(&program.linear);
        let data = magnified(&program.hessian.values).into();
        let hessian = CscMatrix { data, ..view(&program.hessian, linear.len()) };
        let mut lower = program.bounds.clone();
        lower[program.equalities..].fill(f64::NEG_INFINITY);
        let constraints = view(&program.constraints, lower.len());
        let solver = osqp::Problem::new(hessian, &linear, constraints, &lower, &program.bounds, &settings)?;
        Ok(Self { solver, linear })
    }

    /// Goes on from the last slice. There is no result if the library gave up.
    fn advance(&mut self, tolerance: f64) -> Option<Slice<'_>> {
        self.solver.update_eps_abs(tolerance);
        self.solver.update_eps_rel(tolerance);
        // The library repeats its last status until the data are updated.
        self.solver.update_lin_cost(&self.linear);
        let (solution, status) = match self.solver.solve() {
            osqp::Status::Solved(solution) => (solution, SOLVED),
            osqp::Status::SolvedInaccurate(solution) => (solution, "SolvedInaccurate"),
            osqp::Status::MaxIterationsReached(solution) => (solution, "MaxIterationsReached"),
            _ => return None,
        };
        let multipliers = solution.y().iter().map(|multiplier| multiplier / COST_FACTOR).collect();
        Some(Slice { x: solution.x(), multipliers, status })
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::ConstraintRows;
    use crate::sparse::Triplets;

    #[test]
    fn a_tolerance_that_was_met_does_not_vouch_for_a_tighter_one() {
        // Minimise ½(x² + 0.001 y²) − x − y with x + y = 1 and x, y ≥ 0.
        let mut hessian = Triplets::default();
        hessian.add(0, 0, 1.0);
        hessian.add(1, 1, 1e-3);
        let mut rows = ConstraintRows::default();
        rows.add([(0, 1.0), (1, 1.0)], 1.0);
        rows.add([(0, -1.0)], 0.0);
        rows.add([(1, -1.0)], 0.0);
        let equalities = 1;
        let mut splitting = Splitting::new(&Program::new(hessian, vec![-1.0; 2], rows, equalities)).unwrap();
        assert_eq!(splitting.advance(0.1).unwrap().status, SOLVED);
        assert_eq!(splitting.advance(1e-30).unwrap().status, "MaxIterationsReached");
    }
}
