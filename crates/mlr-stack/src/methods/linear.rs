//! The paper's model and the pool, as methods.

use super::outcome::Outcome;
use crate::elsewhere::{Members, Wanted};
use crate::error::Result;
use crate::fitting::Fitting;
use crate::method::Method;
use crate::notice::Notice;
use crate::recipe::{Recipe, Shrinkage};
use crate::rule::Rule;
use crate::score::loss_of;
use mlr_core::cost::Quadratic;
use mlr_core::{
    Coefficients, Dataset, FeasibleSet, FitRecord, Loss, Mixture, Problem, Settings, Shape, Solution,
    Statistics, Status,
};
use std::time::{Duration, Instant};

/// The multiplications, and the values, in one chunk of rows. Either takes a fraction of a second,
/// so that a limit is seen in time.
const CHUNK_PRODUCTS: usize = 1 << 34;
const CHUNK_VALUES: usize = 1 << 28;
/// With fewer rows, adding a chunk's Gram matrix to the total would cost as much as forming it.
const LEAST_CHUNK_ROWS: usize = 4_064;
/// Under a limit, a chunk may be this many times shorter. With thousands of columns a whole one takes seconds.
const SHORTENING: usize = 4;
/// The time for a solve after a limit has passed, without which there would be no model.
const LAST_SOLVE: Duration = Duration::from_millis(200);

pub fn feasible(recipe: &Recipe<'_>, shape: Shape) -> FeasibleSet {
    if recipe.method == Method::Pool { FeasibleSet::pool(shape) } else { FeasibleSet::full(shape) }
}

/// The recipe's problem, with any fixed shrinkage.
pub fn problem<'a>(recipe: &Recipe<'_>, data: &'a Dataset<'a>) -> Result<Problem<'a>> {
    shrunk(recipe, Problem::over(data, recipe.loss, feasible(recipe, data.shape()))?)
}

/// The same, unless the work must end before its Gram matrix is whole.
pub fn problem_in_time<'a>(fitting: Fitting<'_>, data: &'a Dataset<'a>) -> Result<Option<Problem<'a>>> {
    if !uses_statistics(&fitting.recipe, data) {
        return problem(&fitting.recipe, data).map(Some);
    }
    if fitting.must_end() {
        return Ok(None);
    }
    match gather_statistics(fitting, data)? {
        (statistics, None) => Ok(Some(problem_of(&fitting.recipe, statistics)?.gathered_from(data)?)),
        (_, Some(_)) => Ok(None),
    }
}

/// Cross-entropy on `data` or, if that is only a sample, on all the rows of which it holds these members.
pub fn entropy_problem<'a>(
    fitting: Fitting<'a>,
    members: Members,
    data: &'a Dataset<'a>,
    feasible: FeasibleSet,
) -> Result<Problem<'a>> {
    match fitting.elsewhere {
        Some(elsewhere) => elsewhere.problem(members, data, feasible),
        None => Ok(Problem::over(data, Loss::CrossEntropy, feasible)?),
    }
}

/// The recipe's problem from the rows' statistics.
pub fn problem_of(recipe: &Recipe<'_>, statistics: Statistics) -> Result<Problem<'static>> {
    let feasible = feasible(recipe, statistics.layout().shape());
    shrunk(recipe, Problem::from_statistics(statistics, feasible)?)
}

fn shrunk<'a>(recipe: &Recipe<'_>, problem: Problem<'a>) -> Result<Problem<'a>> {
    Ok(match recipe.shrinkage {
        Shrinkage::Fixed(strength) => problem.with_shrinkage(strength)?,
        Shrinkage::None | Shrinkage::Validated => problem,
    })
}

/// Whether the recipe's problem on this data is built from [`Statistics`].
pub fn uses_statistics(recipe: &Recipe<'_>, data: &Dataset<'_>) -> bool {
    recipe.loss == Loss::Quadratic && !Quadratic::prefers_rows(data)
}

/// Solves the recipe's problem.
pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>) -> Result<Outcome> {
    let recipe = &fitting.recipe;
    if recipe.loss == Loss::CrossEntropy {
        let problem = entropy_problem(fitting, Members::Classifiers, data, feasible(recipe, data.shape()))?;
        return solve(fitting, &shrunk(recipe, problem)?);
    }
    if let Some(elsewhere) = fitting.elsewhere {
        let size = Statistics::sum_count(data.shape());
        let sums = elsewhere.link.ask(elsewhere.view(Members::Classifiers), Wanted::Statistics, size);
        return from_statistics(
            fitting,
            Statistics::from_sums(data.predictions().layout(), &sums.unwrap_or_default())?,
        );
    }
    if !uses_statistics(&fitting.recipe, data) {
        return solve(fitting, &problem(&fitting.recipe, data)?);
    }
    match gather_statistics(fitting, data)? {
        (statistics, None) => {
            let column_sums = Some(statistics.cross().column_sums());
            Ok(Outcome { column_sums, ..from_statistics(fitting, statistics)? })
        }
        (part, Some(status)) => from_part(&fitting.recipe, data, part, status),
    }
}

pub fn from_statistics(fitting: Fitting<'_>, statistics: Statistics) -> Result<Outcome> {
    solve(fitting, &problem_of(&fitting.recipe, statistics)?)
}

pub fn solve(fitting: Fitting<'_>, problem: &Problem<'_>) -> Result<Outcome> {
    fitting.announce("solving", 0.0);
    let solution = fitting.recipe.solver.solve(problem, &fitting.settings())?;
    outcome(&fitting.recipe, problem, &solution)
}

/// The statistics of all the rows or, with the reason, of those that there was time for.
pub fn gather_statistics(fitting: Fitting<'_>, data: &Dataset<'_>) -> Result<(Statistics, Option<Status>)> {
    let columns = data.shape().columns();
    let whole = (CHUNK_PRODUCTS / columns.pow(2)).min(CHUNK_VALUES / columns).max(LEAST_CHUNK_ROWS);
    let short = whole / SHORTENING;
    let mut statistics = Statistics::new(data.predictions().layout())?;
    let started = Instant::now();
    let mut done = 0;
    while done < data.samples() {
        let ending = fitting.ending();
        let has_rows = statistics.totals().check().is_ok();
        if ending.is_some() && has_rows {
            return Ok((statistics, ending));
        }
        let height = match fitting.time_left() {
            None if ending.is_none() => whole,
            // The first chunk shows how many rows there is time for.
            Some(left) if done > 0 => {
                let affordable = done as f64 * left.div_duration_f64(started.elapsed());
                (affordable as usize).clamp(short, whole)
            }
            _ => short,
        };
        fitting.announce("reading the rows", done as f64 / data.samples() as f64);
        statistics.add(&data.slice(done..done + height))?;
        done += height;
    }
    Ok((statistics, None))
}

/// A brief fit to the rows seen so far, with its objective over all rows. All that is then known
/// of the optimum is that it is not negative, so the gap is the whole objective.
fn from_part(recipe: &Recipe<'_>, data: &Dataset<'_>, part: Statistics, status: Status) -> Result<Outcome> {
    let problem = problem_of(recipe, part)?;
    let settings = Settings { time_limit: Some(LAST_SOLVE), ..Settings::default() };
    let solution = recipe.solver.solve(&problem, &settings)?;
    let on_part = outcome(recipe, &problem, &solution)?;
    let bare = Mixture::of_solution(&problem, &solution)?;
    let penalty: f64 = bare.non_zeros().iter().map(|&(entry, value)| value * problem.penalty(entry)).sum();
    let objective = loss_of(&bare, data, Loss::Quadratic)? + penalty;
    let trace = vec![(solution.iterations, objective)];
    let on_all = Solution { objective, gap: objective, status, trace, ..solution };
    let record = Some(FitRecord::new(&problem, &on_all));
    Ok(Outcome { record, ending: Some(status), ..Outcome::of(on_part.rule) })
}

/// A feasible point as a smoothed function.
pub fn mixture(recipe: &Recipe<'_>, problem: &Problem<'_>, v: &Coefficients) -> Result<Mixture> {
    Ok(Mixture::new(v)?.with_smoothing(recipe.smoothing_for(problem.effective_samples()))?)
}

pub fn outcome(recipe: &Recipe<'_>, problem: &Problem<'_>, solution: &Solution) -> Result<Outcome> {
    let smoothing = recipe.smoothing_for(problem.effective_samples());
    Ok(Outcome {
        rule: Rule::Linear(Mixture::of_solution(problem, solution)?.with_smoothing(smoothing)?),
        record: Some(FitRecord::new(problem, solution)),
        ending: Some(solution.status).filter(|&status| status != Status::Optimal),
        notices: notices(problem),
        evidence: None,
        column_sums: None,
    })
}

fn notices(problem: &Problem<'_>) -> Vec<Notice> {
    let name = |&class: &usize| problem.layout().classes().get(class).into();
    let classes: Vec<String> = problem.absent_classes().iter().map(name).collect();
    let rows = problem.omitted_samples();
    let absent = (!classes.is_empty()).then_some(Notice::AbsentClasses { classes });
    let omitted = (rows > 0).then_some(Notice::OmittedRows { rows });
    absent.into_iter().chain(omitted).collect()
}
