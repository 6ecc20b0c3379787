//! The Clarabel backend.

use crate::program::{self, Program};
use crate::sparse::Compressed;
use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SupportedConeT};
use mlr_core::{Error, Loss, Monitor, Problem, Result, Settings, Solution, Solver, Status};
use std::sync::{Mutex, mpsc};

/// With more entries for each class than this, the quadratic program's dense blocks favour faer.
const LARGE_QUADRATIC: usize = 40;
/// The same for cross-entropy, whose program has many small cones besides.
const LARGE_ENTROPY: usize = 100;
/// Our gap is of first order in the error, so the library aims at this share of our tolerance.
const TOLERANCE_SHARE: f64 = 0.01;
/// The library cannot meet a tighter tolerance in double precision.
const TIGHTEST: f64 = 1e-14;
/// With a looser one, its answer is too far from feasible to repair well.
const LOOSEST: f64 = 1e-3;
/// An interior-point method that converges takes tens of iterations.
const MAX_ITERATIONS: u32 = 500;

/// How Clarabel factors its linear systems.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Factorisation {
    /// Whichever is usually faster at the problem's size.
    #[default]
    Automatic,
    /// A simple sparse factorisation, with little overhead.
    Qdldl,
    /// A supernodal factorisation, which is much faster on large dense blocks.
    Faer,
}

/// Clarabel's interior-point method (Goulart and Chen). It takes both of the paper's costs.
///
/// It has no warm start, and its iterates are not feasible, so an observer sees none. Limits are
/// checked between iterations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clarabel {
    /// The linear solver.
    pub factorisation: Factorisation,
}

impl Clarabel {
    fn settings(self, problem: &Problem<'_>, tolerance: f64) -> DefaultSettings<f64> {
        let per_class = problem.feasible().entry_count() / problem.shape().classes();
        let is_quadratic = problem.form().loss() == Some(Loss::Quadratic);
        let is_large = per_class > if is_quadratic { LARGE_QUADRATIC } else { LARGE_ENTROPY };
        let method = match self.factorisation {
            Factorisation::Faer => "faer",
            Factorisation::Automatic if is_large => "faer",
            _ => "qdldl",
        };
        let tolerance = (TOLERANCE_SHARE * tolerance).clamp(TIGHTEST, LOOSEST);
        DefaultSettings {
            verbose: false,
            direct_solve_method: method.into(),
            // Threads inside the factorisation could change its rounding.
            max_threads: 1,
            max_iter: MAX_ITERATIONS,
            tol_gap_abs: tolerance,
            tol_gap_rel: tolerance,
            tol_feas: tolerance,
            ..DefaultSettings::default()
        }
    }
}

impl Solver for Clarabel {
    fn name(&self) -> &str {
        "clarabel"
    }

    fn accepts(&self, problem: &Problem<'_>) -> Result<()> {
        program::check(self.name(), problem)
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> Result<Solution> {
        self.accepts(problem)?;
        let mut monitor = Monitor::start(problem, settings)?;
        let mut program = Program::new(problem);
        let mut solver = set_up(&mut program, self.settings(problem, settings.tolerance))?;

        // The library's callback cannot borrow, so it runs on a thread and asks this one.
        let (ask, questions) = mpsc::channel();
        let (answer, answers) = mpsc::channel();
        let answers = Mutex::new(answers);
        solver.set_termination_callback(move |info: &DefaultInfo<f64>| {
            let ask_whether_to_stop = || {
                ask.send((info.iterations as usize, info.cost_primal)).ok()?;
                answers.lock().ok()?.recv().ok()
            };
            // With no answer, the asking side is gone.
            ask_whether_to_stop().is_none_or(|must_stop| must_stop)
        });
        let mut ending = None;
        let outcome = std::thread::scope(|scope| {
            let run = scope.spawn(move || {
                solver.solve();
                solver.solution
            });
            // Dropped here if the observer panics, so that the library's thread does not wait for ever.
            let answer = answer;
            for (iteration, value) in questions {
                ending = monitor.report(iteration, program.offset + value, None, None);
                answer.send(ending.is_some()).ok();
            }
            run.join()
        });
        let outcome = outcome.map_err(|_| failure("it panicked"))?;
        let v = program.coefficients(problem, &outcome.x);
        let solution = monitor.repair_and_finish(
            problem,
            v,
            outcome.iterations as usize,
            ending.unwrap_or(Status::Inexact),
        )?;
        Ok(Solution { detail: Some(format!("{:?}", outcome.status)), ..solution })
    }
}

fn failure(reason: impl ToString) -> Error {
    Error::Unsupported { solver: "clarabel".into(), reason: format!("{}; use gp", reason.to_string()) }
}

fn set_up(program: &mut Program, settings: DefaultSettings<f64>) -> Result<DefaultSolver<f64>> {
    let variables = program.linear.len();
    let rows = program.bounds.len();
    let take = |matrix: &mut Compressed, rows| {
        use std::mem::take;
        CscMatrix::new(
            rows,
            variables,
            take(&mut matrix.starts),
            take(&mut matrix.rows),
            take(&mut matrix.values),
        )
    };
    let mut cones = vec![
        SupportedConeT::ZeroConeT(program.equalities),
        SupportedConeT::NonnegativeConeT(program.non_negatives),
    ];
    let logarithms = variables - program.non_negatives;
    cones.resize(cones.len() + logarithms, SupportedConeT::ExponentialConeT());
    let hessian = take(&mut program.hessian, variables);
    let constraints = take(&mut program.constraints, rows);
    DefaultSolver::new(&hessian, &program.linear, &constraints, &program.bounds, &cones, settings)
        .map_err(failure)
}
