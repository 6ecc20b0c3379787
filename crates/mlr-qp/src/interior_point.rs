//! Runs the Clarabel library on a program, and lets the caller stop it.

use crate::program::Program;
use crate::sparse::Compressed;
use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultInfo, DefaultSettings, DefaultSolution, DefaultSolver, IPSolver, SupportedConeT,
};
use std::sync::{Mutex, mpsc};

/// The rows of one exponential cone.
const CONE_ROWS: usize = 3;

/// Quiet settings that give the same bits on every run, whichever features are on.
pub fn settings(tolerance: f64) -> DefaultSettings<f64> {
    DefaultSettings {
        verbose: false,
        direct_solve_method: "qdldl".into(),
        // Threads inside the factorisation could change its rounding.
        max_threads: 1,
        tol_gap_abs: tolerance,
        tol_gap_rel: tolerance,
        tol_feas: tolerance,
        ..DefaultSettings::default()
    }
}

/// The program's last rows are those of `exponential_cones` cones.
pub fn set_up(
    program: &Program,
    exponential_cones: usize,
    settings: DefaultSettings<f64>,
) -> Result<DefaultSolver<f64>, String> {
    let variables = program.linear.len();
    let rows = program.bounds.len();
    let copy = |matrix: &Compressed, height| {
        CscMatrix::new(height, variables, matrix.starts.clone(), matrix.rows.clone(), matrix.values.clone())
    };
    let mut cones = vec![
        SupportedConeT::ZeroConeT(program.equalities),
        SupportedConeT::NonnegativeConeT(rows - program.equalities - CONE_ROWS * exponential_cones),
    ];
    cones.resize(cones.len() + exponential_cones, SupportedConeT::ExponentialConeT());
    let hessian = copy(&program.hessian, variables);
    let constraints = copy(&program.constraints, rows);
    DefaultSolver::new(&hessian, &program.linear, &constraints, &program.bounds, &cones, settings)
        .map_err(|error| error.to_string())
}

/// Solves, and asks `must_stop(iteration, objective)` before each iteration.
///
/// The library's callback cannot borrow, so it runs on another thread and asks this one.
pub fn solve_watched(
    mut solver: DefaultSolver<f64>,
    mut must_stop: impl FnMut(usize, f64) -> bool,
) -> Result<DefaultSolution<f64>, String> {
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
    std::thread::scope(|scope| {
        let run = std::thread::Builder::new().spawn_scoped(scope, move || {
            solver.solve();
            solver.solution
        });
        let run = run.map_err(|error| error.to_string())?;
        // Dropped here if `must_stop` panics, so that the library's thread does not wait for ever.
        let answer = answer;
        for (iteration, objective) in questions {
            answer.send(must_stop(iteration, objective)).ok();
        }
        run.join().map_err(|_| "it panicked".into())
    })
}
