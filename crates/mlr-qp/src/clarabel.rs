//! The Clarabel backend.

use crate::program::{self, Program};
use crate::sparse::Compressed;
use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SupportedConeT};
use mlr_core::{Error, Loss, Monitor, Problem, Result, Settings, Solution, Solver, Status};
use std::sync::{Mutex, mpsc};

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
        let is_large = per_class > if problem.form().loss() == Some(Loss::Quadratic) { 40 } else { 100 };
        let method = match self.factorisation {
            Factorisation::Faer => "faer",
            Factorisation::Automatic if is_large => "faer",
            _ => "qdldl",
        };
        // Our gap is of first order in the error, so the library must aim lower than we do.
        let tolerance = (0.01 * tolerance).clamp(1e-14, 1e-3);
        DefaultSettings {
            verbose: false,
            direct_solve_method: method.into(),
            // Threads inside the factorisation could change its rounding.
            max_threads: 1,
            max_iter: 500,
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
        let ((ask, questions), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        let answers = Mutex::new(answers);
        solver.set_termination_callback(move |info: &DefaultInfo<f64>| {
            ask.send((info.iterations as usize, info.cost_primal)).is_err()
                || answers.lock().map_or(true, |answers| answers.recv().unwrap_or(true))
        });
        let mut ending = None;
        let outcome = std::thread::scope(|scope| {
            let run = scope.spawn(move || {
                solver.solve();
                solver.solution
            });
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
    let (variables, rows) = (program.linear.len(), program.bounds.len());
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
    cones.resize(2 + variables - program.non_negatives, SupportedConeT::ExponentialConeT());
    let (hessian, constraints) =
        (take(&mut program.hessian, variables), take(&mut program.constraints, rows));
    DefaultSolver::new(&hessian, &program.linear, &constraints, &program.bounds, &cones, settings)
        .map_err(failure)
}
