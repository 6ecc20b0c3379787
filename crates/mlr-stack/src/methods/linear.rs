//! The paper's model and the pool, as methods.

use crate::recipe::Outcome;
use crate::rule::Rule;
use crate::{Method, Notice, Recipe, Result, Shrinkage};
use mlr_core::{Dataset, FeasibleSet, FitRecord, Mixture, Problem, Shape, Solution, Statistics};

fn feasible(recipe: &Recipe<'_>, shape: Shape) -> FeasibleSet {
    if recipe.method == Method::Pool { FeasibleSet::pool(shape) } else { FeasibleSet::full(shape) }
}

/// The recipe's problem, with any fixed shrinkage.
pub fn problem<'a>(recipe: &Recipe<'_>, data: &'a Dataset<'a>) -> Result<Problem<'a>> {
    shrunk(recipe, Problem::over(data, recipe.loss, feasible(recipe, data.shape()))?)
}

fn shrunk<'a>(recipe: &Recipe<'_>, problem: Problem<'a>) -> Result<Problem<'a>> {
    Ok(match recipe.shrinkage {
        Shrinkage::Fixed(strength) => problem.with_shrinkage(strength)?,
        Shrinkage::None | Shrinkage::Validated => problem,
    })
}

pub fn from_statistics(recipe: &Recipe<'_>, statistics: Statistics) -> Result<Outcome> {
    let feasible = feasible(recipe, statistics.layout().shape());
    let problem = shrunk(recipe, Problem::from_statistics(statistics, feasible)?)?;
    outcome(recipe, &problem, &recipe.solver.solve(&problem, &recipe.settings)?)
}

/// A solution as a smoothed function.
pub fn mixture(recipe: &Recipe<'_>, problem: &Problem<'_>, v: &mlr_core::Coefficients) -> Result<Mixture> {
    Ok(Mixture::new(v)?.with_smoothing(recipe.smoothing_for(problem.effective_samples()))?)
}

pub fn outcome(recipe: &Recipe<'_>, problem: &Problem<'_>, solution: &Solution) -> Result<Outcome> {
    let rule = Rule::Linear(mixture(recipe, problem, &solution.coefficients)?);
    Ok(Outcome { rule, record: Some(FitRecord::new(problem, solution)), notices: notices(problem) })
}

pub fn notices(problem: &Problem<'_>) -> Vec<Notice> {
    let classes: Vec<String> =
        problem.absent_classes().iter().map(|&class| problem.layout().classes().get(class).into()).collect();
    let absent = (!classes.is_empty()).then_some(Notice::AbsentClasses { classes });
    let omitted =
        Some(problem.omitted_samples()).filter(|&rows| rows > 0).map(|rows| Notice::OmittedRows { rows });
    absent.into_iter().chain(omitted).collect()
}
