//! A test suite that any [`Solver`] should pass.

use crate::planted::Planted;
use crate::{Case, random_vertex};
use mlr_core::crosscheck::audit;
use mlr_core::{Problem, Progress, Result, Settings, Solution, Solver, Status};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// How close the objective must come to a planted optimum, however loose the accuracy is. It is of
/// second order in the error, where the gap is of first order.
const PLANTED_ERROR: f64 = 1e-6;

/// The suite's settings.
#[derive(Clone, Copy, Debug)]
pub struct Conformance {
    /// How many random cases to run.
    pub cases: u64,
    /// The tolerance that the solver is given, and must reach.
    pub accuracy: f64,
}

impl Default for Conformance {
    fn default() -> Self {
        Self { cases: 60, accuracy: Settings::default().tolerance }
    }
}

/// What the suite found.
#[derive(Clone, Debug, Default)]
pub struct ConformanceReport {
    /// How many solves were checked.
    pub solves: usize,
    /// One line for each broken promise.
    pub failures: Vec<String>,
}

struct Trial<'a> {
    solver: &'a dyn Solver,
    settings: Settings<'static>,
    findings: ConformanceReport,
}

impl Conformance {
    /// Checks that, on every problem that the solver accepts:
    ///
    /// - it converges, from its own start and from a warm start at a vertex;
    /// - its point is feasible, and its objective, gap and status are true, however the run ends;
    /// - it honours the limits, the observer and the interrupt flag;
    /// - any iterate that it shows is feasible;
    /// - it finds optima that were planted, with pins, weights and shrinkage among them.
    pub fn run(self, solver: &dyn Solver) -> Result<ConformanceReport> {
        self.run_where(solver, |_| true)
    }

    /// Like [`run`](Self::run), for a solver that is known to finish only some kinds of case. On the
    /// others it is only cut short, and must still keep every other promise.
    pub fn run_where(
        self,
        solver: &dyn Solver,
        can_finish: impl Fn(&Case) -> bool,
    ) -> Result<ConformanceReport> {
        let settings = Settings { tolerance: self.accuracy, ..Settings::default() };
        let mut trial = Trial { solver, settings, findings: ConformanceReport::default() };
        for seed in 0..self.cases {
            let case = Case::draw(seed)?;
            let data = case.dataset()?;
            let problem = case.problem(&data)?;
            if solver.accepts(&problem).is_err() {
                continue;
            }
            let name = case.to_string();
            trial.cut_short(&name, &problem, seed);
            if can_finish(&case) {
                trial.observed(&name, &problem);
                trial.warm_started(&name, &problem, seed);
            }
        }
        for planted in Planted::all()? {
            trial.planted(&planted)?;
        }
        if trial.findings.solves == 0 {
            trial.findings.failures.push("the solver accepted no problem".into());
        }
        Ok(trial.findings)
    }
}

impl Trial<'_> {
    fn fail(&mut self, name: &str, fault: impl std::fmt::Display) {
        self.findings.failures.push(format!("{name}: {fault}"));
    }

    fn solve(&mut self, name: &str, problem: &Problem<'_>, settings: &Settings<'_>) -> Option<Solution> {
        self.findings.solves += 1;
        let solution = self.solver.solve(problem, settings).map_err(|error| error.to_string());
        let audited =
            solution.and_then(|solution| audit(problem, &solution, settings.tolerance).map(|()| solution));
        audited.map_err(|fault| self.fail(name, fault)).ok()
    }

    fn converge(&mut self, name: &str, problem: &Problem<'_>, settings: &Settings<'_>) -> Option<Solution> {
        let solution = self.solve(name, problem, settings)?;
        if solution.status != Status::Optimal {
            self.fail(
                name,
                format!("it did not converge: {} at a gap of {:.1e}", solution.status, solution.gap),
            );
        }
        Some(solution)
    }

    fn observed(&mut self, name: &str, problem: &Problem<'_>) {
        let faults = Mutex::new(Vec::new());
        let observer = |progress: &Progress<'_>| {
            if let Some(Err(fault)) = progress.iterate.map(|v| problem.feasible().check(v))
                && let Ok(mut faults) = faults.lock()
            {
                faults.push(format!("at iteration {}, {fault}", progress.iteration));
            }
            ControlFlow::Continue(())
        };
        self.converge(name, problem, &Settings { observer: Some(&observer), ..self.settings });
        faults.into_inner().unwrap_or_default().iter().take(1).for_each(|fault| self.fail(name, fault));
    }

    fn warm_started(&mut self, name: &str, problem: &Problem<'_>, seed: u64) {
        let vertex = random_vertex(problem.shape(), seed);
        let settings = Settings { warm_start: Some(&vertex), ..self.settings };
        self.converge(&format!("{name} from a vertex"), problem, &settings);
    }

    /// Each seed tries one of the ways to end a run.
    fn cut_short(&mut self, name: &str, problem: &Problem<'_>, seed: u64) {
        let flag = AtomicBool::new(true);
        let stop = |_: &Progress<'_>| ControlFlow::Break(());
        let plain = self.settings;
        let ways = [
            (
                "a limit of one iteration",
                Settings { max_iterations: Some(1), ..plain },
                Status::IterationLimit,
            ),
            ("no time", Settings { time_limit: Some(Duration::ZERO), ..plain }, Status::TimeLimit),
            ("an observer that stops", Settings { observer: Some(&stop), ..plain }, Status::Stopped),
            ("an interrupt", Settings { interrupt: Some(&flag), ..plain }, Status::Stopped),
        ];
        let (way, settings, ending) = ways[seed as usize % ways.len()];
        let name = format!("{name} with {way}");
        let Some(Solution { status, iterations, .. }) = self.solve(&name, problem, &settings) else { return };
        if iterations > 1 || ![ending, Status::Optimal].contains(&status) {
            self.fail(&name, format!("it ended as {status} after {iterations} iterations"));
        }
    }

    fn planted(&mut self, planted: &Planted) -> Result<()> {
        let problem = planted.problem()?;
        let name = format!("a planted optimum ({})", planted.name);
        let accuracy = self.settings.tolerance;
        let settings = Settings { tolerance: accuracy.min(Settings::default().tolerance), ..self.settings };
        if self.solver.accepts(&problem).is_ok()
            && let Some(Solution { objective, gap, .. }) = self.solve(&name, &problem, &settings)
        {
            let excess = objective - planted.optimum;
            if gap > accuracy || excess.abs() > accuracy.min(PLANTED_ERROR) {
                self.fail(
                    &name,
                    format!("the objective is {excess:.1e} from the optimum, at a gap of {gap:.1e}"),
                );
            }
        }
        Ok(())
    }
}
