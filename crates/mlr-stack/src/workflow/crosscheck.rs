//! Solves a recipe's problem with several backends.

use super::memory;
use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::methods::linear;
use crate::recipe::Recipe;
use mlr_core::crosscheck::{self, CrossCheck};
use mlr_core::{DEFAULT_BACKEND, Dataset, Problem, Settings, Solution, Solver};
use std::time::Duration;

/// The share of the work that a Gram matrix is taken to be.
const READING: f64 = 0.2;

/// Which of the given backends a cross-check runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lineup {
    /// All but those that would take far longer than the rest.
    #[default]
    WithoutSlow,
    /// All that take the problem.
    All,
}

/// Cross-checks the recipe's problem. Settings that are not part of that problem are refused.
pub fn crosscheck(
    recipe: &Recipe<'_>,
    data: &Dataset<'_>,
    solvers: &[&dyn Solver],
    lineup: Lineup,
) -> Result<CrossCheck> {
    let refuse = |option| Err(Error::NotApplicable { option, target: "a cross-check".into() });
    if !recipe.is_one_problem() {
        return Err(Error::NeedsOneProblem("a cross-check"));
    }
    if recipe.smoothing.is_some_and(|smoothing| smoothing != 0.0) {
        return refuse("smoothing");
    }
    if recipe.solver.name() != DEFAULT_BACKEND {
        return refuse("the choice of one solver");
    }
    memory::check(recipe, data)?;
    let fitting = Fitting::start(*recipe);
    let mut affordable = Vec::new();
    let mut too_large = Vec::new();
    for &solver in solvers {
        match memory::check(&Recipe { solver, ..*recipe }, data) {
            Ok(()) => affordable.push(solver),
            Err(error) => {
                let name = solver.name().to_owned();
                let refusal =
                    mlr_core::Error::Unsupported { solver: name.clone(), reason: error.to_string() };
                too_large.push((name, refusal.to_string()));
            }
        }
    }
    let run = match lineup {
        Lineup::WithoutSlow => crosscheck::crosscheck,
        Lineup::All => crosscheck::crosscheck_all,
    };
    let Some(problem) = linear::problem_in_time(fitting.stage(0.0..READING), data)? else {
        let unfinished = affordable.iter().map(|solver| solver.name().to_owned()).collect();
        return Ok(CrossCheck { unfinished, refused: too_large, ..CrossCheck::empty() });
    };
    let solving = fitting.stage(READING..1.0);
    let announced =
        |(at, &solver)| Announced { solver, fitting: solving, done: at as f64 / affordable.len() as f64 };
    let announced: Vec<Announced<'_>> = affordable.iter().enumerate().map(announced).collect();
    let solvers: Vec<&dyn Solver> = announced.iter().map(|solver| solver as _).collect();
    let mut report = run(&problem, &solvers, &fitting.settings())?;
    report.refused.extend(too_large);
    Ok(report)
}

/// A backend that tells the user when it begins.
struct Announced<'a> {
    solver: &'a dyn Solver,
    fitting: Fitting<'a>,
    done: f64,
}

impl Solver for Announced<'_> {
    fn name(&self) -> &str {
        self.solver.name()
    }

    fn accepts(&self, problem: &Problem<'_>) -> mlr_core::Result<()> {
        self.solver.accepts(problem)
    }

    fn rough_time(&self, problem: &Problem<'_>) -> Duration {
        self.solver.rough_time(problem)
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> mlr_core::Result<Solution> {
        self.fitting.announce(self.name(), self.done);
        self.solver.solve(problem, settings)
    }
}
