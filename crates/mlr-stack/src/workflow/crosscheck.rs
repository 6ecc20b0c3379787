//! Solves a recipe's problem with several backends.

use super::memory;
use crate::error::{Error, Result};
use crate::recipe::Recipe;
use mlr_core::crosscheck::CrossCheck;
use mlr_core::{DEFAULT_BACKEND, Dataset, Solver};

/// Cross-checks the recipe's problem. Settings that are not part of that problem are refused.
pub fn crosscheck(recipe: &Recipe<'_>, data: &Dataset<'_>, solvers: &[&dyn Solver]) -> Result<CrossCheck> {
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
    Ok(mlr_core::crosscheck::crosscheck(&recipe.problem(data)?, solvers, &recipe.settings)?)
}
