//! The Clarabel backend.

use crate::interior_point;
use crate::newton::{self, Answer, Library, TargetChooser};
use crate::program::Program;
use clarabel::solver::{DefaultSettings, DefaultSolution, IPSolver};
use mlr_core::{Monitor, Problem, Result, Settings, Solution, Solver};
use std::time::Duration;

/// The tolerance on each step. A variable whose bound is barely active is off by about its root.
const TOLERANCE: f64 = 1e-8;
/// The shift of the factored matrix. Its square must be well above rounding, since the library does not
/// pivot and the Hessian is singular.
const REGULARISATION: f64 = 1e-7;
/// An interior-point method that converges takes a dozen or two.
const MAX_ITERATIONS: u32 = 50;
/// A program with fewer non-zeros takes milliseconds, and is not worth a thread to interrupt it.
const UNWATCHED_NON_ZEROS: usize = 20_000;

/// Newton's method on a working set, with each step solved by Clarabel's interior-point method.
///
/// It takes any cost that offers a Hessian. Its iterations are Newton steps, and each is feasible.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clarabel;

impl Solver for Clarabel {
    fn name(&self) -> &str {
        "clarabel"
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

impl Library for Clarabel {
    fn minimise(&self, program: &Program, chooser: &mut TargetChooser<'_>, monitor: &Monitor<'_>) -> String {
        match solve_step(program, monitor) {
            Ok(solution) => {
                chooser.offer(Answer { x: &solution.x, multipliers: &solution.z });
                format!("{:?}", solution.status)
            }
            Err(reason) => reason,
        }
    }
}

fn solve_step(program: &Program, monitor: &Monitor<'_>) -> Result<DefaultSolution<f64>, String> {
    let settings = DefaultSettings {
        max_iter: MAX_ITERATIONS,
        // The program is scaled already, and with knowledge that the library lacks.
        equilibrate_enable: false,
        static_regularization_constant: REGULARISATION,
        // A step of zero is feasible and every step is bounded, so no proof to the contrary is true.
        tol_infeas_rel: 0.0,
        reduced_tol_infeas_rel: 0.0,
        // The next step corrects this one anyway.
        iterative_refinement_enable: false,
        ..interior_point::settings(TOLERANCE)
    };
    let exponential_cones = 0;
    let mut solver = interior_point::set_up(program, exponential_cones, settings)?;
    let non_zeros = program.hessian.values.len() + program.constraints.values.len();
    if non_zeros < UNWATCHED_NON_ZEROS {
        solver.solve();
        return Ok(solver.solution);
    }
    interior_point::solve_watched(solver, |_, _| monitor.interruption().is_some())
}
