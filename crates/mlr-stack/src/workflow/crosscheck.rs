//! Solves a recipe's problem with several backends.

use super::memory;
use crate::error::{Error, Result};
use crate::recipe::Recipe;
use mlr_core::crosscheck::{self, CrossCheck};
use mlr_core::{DEFAULT_BACKEND, Dataset, Solver};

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
    let mut fitting = Vec::new();
    let mut too_large = Vec::new();
    for &solver in solvers {
        match memory::check(&Recipe { solver, ..*recipe }, data) {
            Ok(()) => fitting.push(solver),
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
    let mut report = run(&recipe.problem(data)?, &fitting, &recipe.settings)?;
    report.refused.extend(too_large);
    Ok(report)
}
