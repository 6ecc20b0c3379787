//! A test suite that any [`Solver`] should pass.

use crate::{Case, Family, random_vertex};
use mlr_core::crosscheck::audit;
use mlr_core::{
    Coefficients, Dataset, Loss, Mixture, Problem, Progress, Result, Settings, Solution, Solver, Status,
};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The suite's settings.
#[derive(Clone, Copy, Debug)]
pub struct Conformance {
    /// How many random cases to run.
    pub cases: u64,
    /// How close the objective must come to an optimum that is known in closed form.
    pub accuracy: f64,
}

impl Default for Conformance {
    fn default() -> Self {
        Self { cases: 60, accuracy: 1e-6 }
    }
}

/// What the suite found.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// How many solves were checked.
    pub solves: usize,
    /// One line for each broken promise.
    pub failures: Vec<String>,
}

struct Trial<'a> {
    solver: &'a dyn Solver,
    findings: Findings,
}

impl Conformance {
    /// Checks that, on every problem that the solver accepts:
    ///
    /// - its point is feasible, and its objective, gap and status are true, however the run ends;
    /// - it honours the limits, the observer and the interrupt flag, and takes any warm start;
    /// - any iterate that it shows is feasible;
    /// - it finds an optimum that was planted.
    pub fn run(self, solver: &dyn Solver) -> Result<Findings> {
        let mut trial = Trial { solver, findings: Findings::default() };
        for seed in 0..self.cases {
            let case = Case::draw(seed)?;
            let data = case.dataset()?;
            let problem = case.problem(&data)?;
            if solver.accepts(&problem).is_ok() {
                trial.observed(&case.to_string(), &problem);
                trial.cut_short(&case.to_string(), &problem, seed);
            }
        }
        for (seed, &family) in
            (0..).zip(&[Family::Strong, Family::Weak, Family::Confused, Family::Duplicated])
        {
            for &loss in Loss::ALL {
                trial.planted(family, loss, seed, self.accuracy)?;
            }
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

    fn observed(&mut self, name: &str, problem: &Problem<'_>) {
        let faults = Mutex::new(Vec::new());
        let observer = |progress: &Progress<'_>| {
            if let (Some(Err(fault)), Ok(mut faults)) =
                (progress.iterate.map(|v| problem.feasible().check(v)), faults.lock())
            {
                faults.push(format!("at iteration {}, {fault}", progress.iteration));
            }
            ControlFlow::Continue(())
        };
        self.solve(name, problem, &Settings { observer: Some(&observer), ..Settings::default() });
        faults.into_inner().unwrap_or_default().iter().take(1).for_each(|fault| self.fail(name, fault));
    }

    fn cut_short(&mut self, name: &str, problem: &Problem<'_>, seed: u64) {
        let (vertex, flag) = (random_vertex(problem.shape(), seed), AtomicBool::new(true));
        let (stop, plain) = (|_: &Progress<'_>| ControlFlow::Break(()), Settings::default());
        let (what, settings, ending) = match seed % 5 {
            0 => (
                "a limit of one iteration",
                Settings { max_iterations: Some(1), ..plain },
                Some(Status::IterationLimit),
            ),
            1 => ("no time", Settings { time_limit: Some(Duration::ZERO), ..plain }, Some(Status::TimeLimit)),
            2 => {
                ("an observer that stops", Settings { observer: Some(&stop), ..plain }, Some(Status::Stopped))
            }
            3 => ("an interrupt", Settings { interrupt: Some(&flag), ..plain }, Some(Status::Stopped)),
            _ => ("a warm start at a vertex", Settings { warm_start: Some(&vertex), ..plain }, None),
        };
        let name = format!("{name} with {what}");
        let (Some(solution), Some(ending)) = (self.solve(&name, problem, &settings), ending) else { return };
        if solution.iterations > 1 || ![ending, Status::Optimal].contains(&solution.status) {
            self.fail(
                &name,
                format!("it ended as {} after {} iterations", solution.status, solution.iterations),
            );
        }
    }

    /// The targets are a feasible combiner's own outputs, so the optimum is zero or their entropy.
    fn planted(&mut self, family: Family, loss: Loss, seed: u64, accuracy: f64) -> Result<()> {
        const SAMPLES: usize = 80;
        let arrays = family.generate(SAMPLES, 3, 3, seed)?;
        let (shape, predictions) = (arrays.layout.shape(), arrays.dataset()?.predictions().clone());
        let (pool, vertex) = (Coefficients::pool(shape, |l| [0.7, 0.3, 0.0][l]), random_vertex(shape, seed));
        let mut targets = vec![0.0; SAMPLES * shape.classes()];
        Mixture::new(&Coefficients::from_fn(shape, |entry| 0.75 * pool[entry] + 0.25 * vertex[entry]))?
            .predict_into(&predictions, &mut targets)?;
        let entropy = targets.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum::<f64>() / SAMPLES as f64;
        let optimum = if loss == Loss::Quadratic { 0.0 } else { entropy };

        let data = Dataset::with_soft_targets(predictions, &targets)?;
        let (problem, name) = (Problem::new(&data, loss)?, format!("a planted optimum ({family}, {loss})"));
        let solution = self
            .solver
            .accepts(&problem)
            .ok()
            .and_then(|()| self.solve(&name, &problem, &Settings::default()));
        if let Some(excess) =
            solution.map(|solution| solution.objective - optimum).filter(|excess| excess.abs() > accuracy)
        {
            self.fail(&name, format!("the objective is {excess:.1e} from the optimum"));
        }
        Ok(())
    }
}
