//! The main loop of the backends that give each Newton step to a library.

mod coordinates;
mod marquardt;
mod ordering;
mod scales;
mod step_program;
mod target;

pub use target::{Answer, TargetChooser};

use crate::program::{self, Program};
use marquardt::Marquardt;
use mlr_core::cost::{BlockDiagonal, Curvature, Restriction};
use mlr_core::working_set::line_search::{self, Iterate};
use mlr_core::working_set::{Certifier, Face, FaceMultipliers, damp, pricing, start};
use mlr_core::{Certificate, Coefficients, Entry, Monitor, Problem, Result, Settings, Solution, Status};
use std::time::Duration;
use step_program::StepProgram;

/// The default limit on Newton steps. Fits take tens, so this only ends a run that has gone wrong.
const DEFAULT_ITERATIONS: usize = 1_000;
/// A working set has about this many classifiers, if there are as many.
const TYPICAL_CLASSIFIERS: usize = 10;
/// The measured time of a fit, over the cube of the number of equations in its programs.
const SECONDS_PER_CUBE: f64 = 3e-9;

/// A solver of quadratic programs.
pub trait Library: Sync {
    /// Offers its answers to `chooser`, and returns its own account of how it ended.
    fn minimise(&self, program: &Program, chooser: &mut TargetChooser<'_>, monitor: &Monitor<'_>) -> String;
}

/// The change in the cost over a step d from `x`, taken as `⟨gradient, d⟩ + ½ dᵀ hessian d`.
#[derive(Clone, Copy)]
struct StepModel<'a> {
    set: &'a Face,
    x: &'a [f64],
    /// The reduced gradient, which vanishes on the support of an optimum.
    gradient: &'a [f64],
    hessian: &'a BlockDiagonal,
}

/// The problem's cost on a working set, unless it has no Hessian.
pub fn restriction<'a>(solver: &str, problem: &'a Problem<'_>) -> Result<Box<dyn Restriction + 'a>> {
    problem.restriction().ok_or_else(|| program::refusal(solver, "it needs a cost that offers a Hessian"))
}

/// See [`Solver::rough_time`](mlr_core::Solver::rough_time). The equations of Ct2 fill in the factor.
pub fn rough_time(problem: &Problem<'_>) -> Duration {
    let shape = problem.shape();
    let has_equations = !problem.feasible().is_pool();
    let equations =
        usize::from(has_equations) * shape.classifiers().min(TYPICAL_CLASSIFIERS) * shape.classes();
    Duration::from_secs_f64(SECONDS_PER_CUBE * (equations as f64).powi(3))
}

pub fn solve(
    solver: &str,
    library: &dyn Library,
    problem: &Problem<'_>,
    settings: &Settings<'_>,
) -> Result<Solution> {
    mlr_kernels::parallel::enter(problem.work(), || {
        let cost = restriction(solver, problem)?;
        Newton { library, cost, marquardt: Marquardt::default(), detail: None }.run(problem, settings)
    })
}

struct Newton<'a> {
    library: &'a dyn Library,
    cost: Box<dyn Restriction + 'a>,
    marquardt: Marquardt,
    /// How the last program ended.
    detail: Option<String>,
}

impl Newton<'_> {
    fn run(mut self, problem: &Problem<'_>, settings: &Settings<'_>) -> Result<Solution> {
        let max_iterations = settings.max_iterations.or(Some(DEFAULT_ITERATIONS));
        let mut monitor = Monitor::start(problem, &Settings { max_iterations, ..*settings })?;
        let mut v = match settings.warm_start {
            Some(guess) => start::from_guess(problem, guess)?,
            None => start::from_pool(problem)?,
        };
        let mut certifier = Certifier::new(problem);
        let mut iterations = 0;

        let (certificate, ending) = loop {
            // 1. Certify: one full gradient bounds the distance from the optimum.
            let certificate = certifier.certify(&mut v, &monitor)?;
            let Certificate { objective, gap } = certificate;
            if let Some(ending) = monitor.report(iterations, objective, Some(gap), Some(&v)) {
                break (certificate, ending);
            }
            if certifier.has_stalled() {
                break (certificate, Status::Inexact);
            }

            // 2. Price. A program costs more than a gradient, so each working set gets only one step.
            let entries = pricing::choose(problem.feasible(), &v, certifier.gradient());
            if let Err(error) = program::check_size(hessian_triangle(&entries)) {
                self.detail = Some(error.to_string());
                break (certificate, Status::Inexact);
            }

            // 3. Descend.
            let length = self.step(&entries, &mut v, &monitor).unwrap_or(0.0);
            self.marquardt.adapt(length);
            iterations += 1;
        };
        Ok(Solution { detail: self.detail, ..monitor.finish(v, certificate, iterations, ending) })
    }

    /// Takes one Newton step on the entries, and returns its length. There is none if it does not lead down.
    fn step(&mut self, entries: &[Entry], v: &mut Coefficients, monitor: &Monitor<'_>) -> Option<f64> {
        let set = Face::new(entries, v.shape().classes());
        let x: Vec<f64> = entries.iter().map(|&entry| v[entry]).collect();
        let mut hessian = BlockDiagonal::by_class(entries, set.classes);
        self.cost.focus(entries);
        let here = self.evaluate(x.clone(), Some(Curvature { previous: &x, hessian: &mut hessian }));
        damp(&mut hessian, &here.gradient, &x);
        self.marquardt.damp(&mut hessian);
        let multipliers = FaceMultipliers::at(&set, &x, &here.gradient);
        let gradient = multipliers.reduce(&set, &here.gradient);
        let model = StepModel { set: &set, x: &x, gradient: &gradient, hessian: &hessian };

        let step = StepProgram::new(model)?;
        let mut chooser = TargetChooser::new(model, &step, multipliers.gap(), monitor.tolerance());
        self.detail = Some(self.library.minimise(&step.program, &mut chooser, monitor));
        let target = chooser.into_best()?;

        let (length, next) =
            line_search::toward(&target, &here, &set, &multipliers, |x| self.evaluate(x, None))?;
        for (&entry, value) in entries.iter().zip(next.x) {
            v[entry] = value;
        }
        Some(length)
    }

    fn evaluate(&mut self, x: Vec<f64>, curvature: Option<Curvature<'_>>) -> Iterate {
        let mut gradient = vec![0.0; x.len()];
        let value = self.cost.evaluate(&x, &mut gradient, curvature);
        Iterate { x, value, gradient }
    }
}

/// The number of values in one triangle of the Hessian on sorted entries.
fn hessian_triangle(entries: &[Entry]) -> usize {
    entries.chunk_by(|a, b| a.class == b.class).map(|block| block.len() * (block.len() + 1) / 2).sum()
}
