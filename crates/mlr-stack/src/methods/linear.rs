//! The paper's model and the pool, as methods.

use crate::recipe::Outcome;
use crate::rule::Rule;
use crate::validation::scores::loss_of;
use crate::{Method, Notice, Recipe, Result, Shrinkage};
use mlr_core::cost::Quadratic;
use mlr_core::{
    Dataset, FeasibleSet, FitRecord, Loss, Mixture, Problem, Settings, Shape, Solution, Statistics, Status,
};
use std::time::{Duration, Instant};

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

pub fn problem_of(recipe: &Recipe<'_>, statistics: Statistics) -> Result<Problem<'static>> {
    let feasible = feasible(recipe, statistics.layout().shape());
    shrunk(recipe, Problem::from_statistics(statistics, feasible)?)
}

pub fn from_statistics(recipe: &Recipe<'_>, statistics: Statistics) -> Result<Outcome> {
    let problem = problem_of(recipe, statistics)?;
    outcome(recipe, &problem, &recipe.solver.solve(&problem, &recipe.settings)?)
}

/// Gathers the statistics in chunks, so that the time limit and the interrupt flag cover that too.
pub fn fit_quadratic(recipe: &Recipe<'_>, data: &Dataset<'_>) -> Result<Outcome> {
    let (started, columns) = (Instant::now(), data.shape().columns());
    let height = ((1 << 36) / columns.pow(2)).min((1 << 28) / columns).max(4_064);
    let left = || recipe.settings.time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
    let mut statistics = Statistics::new(data.predictions().layout())?;
    for first in (0..data.samples()).step_by(height) {
        let ending = if recipe.is_interrupted() {
            Some(Status::Stopped)
        } else {
            (left() == Some(Duration::ZERO)).then_some(Status::TimeLimit)
        };
        if let Some(status) = ending.filter(|_| statistics.totals().check().is_ok()) {
            return from_part(recipe, data, statistics, status);
        }
        recipe.row_observer.iter().for_each(|observer| observer(first as f64 / data.samples() as f64));
        statistics.add(&data.slice(first..first + height))?;
    }
    from_statistics(
        &Recipe { settings: Settings { time_limit: left(), ..recipe.settings }, ..*recipe },
        statistics,
    )
}

/// Whether the recipe's problem on this data is built from [`Statistics`].
pub fn uses_statistics(recipe: &Recipe<'_>, data: &Dataset<'_>) -> bool {
    recipe.loss == Loss::Quadratic && !Quadratic::prefers_rows(data)
}

/// A brief fit to the rows seen so far, with its objective over all rows. All that is then known
/// of the optimum is that it is not negative, so the gap is the whole objective.
fn from_part(recipe: &Recipe<'_>, data: &Dataset<'_>, part: Statistics, status: Status) -> Result<Outcome> {
    let problem = problem_of(recipe, part)?;
    let settings = Settings { time_limit: Some(Duration::from_millis(200)), ..Settings::default() };
    let solution = recipe.solver.solve(&problem, &settings)?;
    let bare = Mixture::new(&solution.coefficients)?;
    let penalty: f64 = bare.non_zeros().iter().map(|&(entry, value)| value * problem.penalty(entry)).sum();
    let objective = loss_of(&bare, data, Loss::Quadratic)? + penalty;
    let solution = Solution {
        objective,
        gap: objective,
        status,
        trace: vec![(solution.iterations, objective)],
        ..solution
    };
    Ok(Outcome { notices: Vec::new(), ..outcome(recipe, &problem, &solution)? })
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
