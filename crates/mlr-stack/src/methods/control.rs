//! Complexity control (section 6): shrinkage, early stopping and a cap on the classifiers.

use super::fold_statistics::FoldStatistics;
use super::linear;
use crate::recipe::Outcome;
use crate::rule::Rule;
use crate::validation::scores::loss_of;
use crate::{Error, Notice, Recipe, Result, Split, Structure};
use mlr_core::kernels::{add, parallel};
use mlr_core::{
    Coefficients, Dataset, Entry, Mixture, Monitor, Problem, Progress, Scope, Settings, Solution, Solver,
    Status,
};
use std::ops::ControlFlow;
use std::sync::Mutex;

const FOLDS: usize = 5;
/// The points that early stopping tries between two iterates. Newton steps are few and long.
const POINTS_A_STEP: usize = 8;
/// The most iterates that early stopping looks at.
const MAX_STEPS: usize = 40;

/// How strongly `mlr` is pulled toward the pool. See [`Problem::with_shrinkage`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shrinkage {
    /// Not at all.
    #[default]
    None,
    /// With this strength.
    Fixed(f64),
    /// With the strength that does best in five-fold cross-validation.
    Validated,
}

/// Solves the problem at each strength in turn, each from the solution before it.
pub fn shrinkage_path<'a>(
    problem: &'a Problem<'_>,
    strengths: &'a [f64],
    solver: &'a dyn Solver,
    settings: Settings<'a>,
) -> impl Iterator<Item = mlr_core::Result<Solution>> + 'a {
    let mut last = settings.warm_start.cloned();
    strengths.iter().map(move |&strength| {
        let settings = Settings { warm_start: last.as_ref(), ..settings };
        let solution = solver.solve(&problem.clone().with_shrinkage(strength)?, &settings)?;
        last = Some(solution.coefficients.clone());
        Ok(solution)
    })
}

/// Fits `mlr` or `pool` under the recipe's controls.
pub fn fit(recipe: &Recipe<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    let Some(chosen) =
        recipe.max_classifiers.map(|cap| choose_classifiers(recipe, data, cap)).transpose()?.flatten()
    else {
        return fit_all(recipe, data, structure);
    };
    let mut outcome =
        fit_all(recipe, &data.with_predictions(data.predictions().select(&chosen)?)?, structure)?;
    if let (Rule::Linear(mixture), Some(record)) = (&mut outcome.rule, &mut outcome.record) {
        let restore =
            |&(entry, value): &(Entry, f64)| (Entry { classifier: chosen[entry.classifier], ..entry }, value);
        *mixture = Mixture::from_non_zeros(data.shape(), mixture.non_zeros().iter().map(restore).collect())?
            .with_smoothing(mixture.smoothing())?;
        record.scope = Scope::Subset;
    }
    outcome.notices.push(Notice::Subset { classifiers: chosen.len() });
    Ok(outcome)
}

fn fit_all(recipe: &Recipe<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    let (mut recipe, mut notices) = (*recipe, Vec::new());
    let seed = recipe.seed;
    let splits = || structure.splits(data, FOLDS, seed);
    if recipe.shrinkage == Shrinkage::Validated {
        let strength = choose_shrinkage(&recipe, data, &splits()?)?;
        notices.push(Notice::Shrinkage { strength });
        recipe.shrinkage = Shrinkage::Fixed(strength);
    }
    if linear::uses_statistics(&recipe, data) && !recipe.early_stopping {
        return linear::fit_quadratic(&recipe, data)
            .map(|outcome| Outcome { notices: [outcome.notices, notices].concat(), ..outcome });
    }
    let problem = linear::problem(&recipe, data)?;
    let solution = if recipe.early_stopping {
        let point = choose_stop(&recipe, data, &splits()?)?;
        notices.push(Notice::StoppedEarly { iteration: point as f64 / POINTS_A_STEP as f64 });
        let (monitor, steps) = (Monitor::start(&problem, &recipe.settings)?, point.div_ceil(POINTS_A_STEP));
        let v = along(&iterates(&recipe, &problem, steps)?, point);
        let certificate = problem.certify(&v)?;
        monitor.finish(v, certificate, steps, Status::Stopped)
    } else {
        recipe.solver.solve(&problem, &recipe.settings)?
    };
    let mut outcome = linear::outcome(&recipe, &problem, &solution)?;
    outcome.notices.extend(notices);
    Ok(outcome)
}

/// About how many bytes validation takes, when one fit takes `fit`. Each running fold copies its rows.
pub fn validation_memory(recipe: &Recipe<'_>, data: &Dataset<'_>, fit: u64) -> u64 {
    let (rows, folds) = (4 * data.samples() as u64 * data.shape().columns() as u64, FOLDS as u64);
    if !recipe.early_stopping && recipe.shrinkage != Shrinkage::Validated {
        return 0;
    }
    let running = folds.min(parallel::threads() as u64);
    if FoldStatistics::suit(recipe, data) {
        folds * fit + running * rows / folds
    } else {
        running * (fit + rows)
    }
}

/// The position of the least total loss, when each split scores the same list of candidates.
fn best_candidate(
    recipe: &Recipe<'_>,
    data: &Dataset<'_>,
    splits: &[Split],
    score: impl Fn(&Problem<'_>, &dyn Fn(&Coefficients) -> Result<f64>) -> Result<Vec<f64>> + Sync,
) -> Result<usize> {
    let statistics =
        FoldStatistics::suit(recipe, data).then(|| FoldStatistics::new(recipe, data, splits)).transpose()?;
    let losses = parallel::map(splits.iter().enumerate().collect(), usize::MAX, |(at, split)| {
        let train;
        let test = data.take(&split.test)?;
        let problem = match &statistics {
            Some(statistics) => statistics.problem(recipe, data.predictions().layout(), at)?,
            None => {
                train = data.take(&split.train)?;
                linear::problem(recipe, &train)?
            }
        };
        let held_out = |v: &Coefficients| {
            Ok(test.totals().sum * loss_of(&linear::mixture(recipe, &problem, v)?, &test, recipe.loss)?)
        };
        score(&problem, &held_out)
    });
    recipe.check_interrupt()?;
    let mut totals = Vec::new();
    for losses in losses {
        let losses = losses?;
        totals.resize(losses.len(), 0.0);
        add(&mut totals, &losses);
    }
    Ok((0..totals.len()).min_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or(0))
}

fn choose_shrinkage(recipe: &Recipe<'_>, data: &Dataset<'_>, splits: &[Split]) -> Result<f64> {
    let strengths: Vec<f64> = (0..13).map(|step| 8.0 * 0.5f64.powi(step)).chain([0.0]).collect();
    let best = best_candidate(recipe, data, splits, |problem, held_out| {
        let path = shrinkage_path(problem, &strengths, recipe.solver, recipe.inner_settings());
        path.map(|solution| held_out(&solution?.coefficients)).collect()
    })?;
    Ok(strengths[best])
}

/// The solver's first iterates, beginning with its starting point.
fn iterates(recipe: &Recipe<'_>, problem: &Problem<'_>, steps: usize) -> Result<Vec<Mixture>> {
    let seen = Mutex::new((None, Vec::new()));
    let observer = |progress: &Progress<'_>| {
        let (Some(v), Ok(mut seen)) = (progress.iterate, seen.lock()) else { return ControlFlow::Break(()) };
        if seen.0.replace(progress.iteration) != Some(progress.iteration) {
            seen.1.push(Mixture::new(v));
        }
        if seen.1.len() > steps { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // A solver's own start may already be near the optimum, which would leave no path to stop on.
    let shape = problem.shape();
    let start = Coefficients::pool(shape, |_| 1.0 / shape.classifiers() as f64);
    recipe.solver.solve(
        problem,
        &Settings { observer: Some(&observer), warm_start: Some(&start), ..recipe.inner_settings() },
    )?;
    let path =
        seen.into_inner().map_or(Vec::new(), |(_, path)| path).into_iter().collect::<Result<Vec<_>, _>>()?;
    if path.is_empty() { Err(Error::NoIterates(recipe.solver.name().into())) } else { Ok(path) }
}

/// A point on the straight lines that join the iterates. It is feasible, since they are.
fn along(path: &[Mixture], point: usize) -> Coefficients {
    let (step, share) = (point / POINTS_A_STEP, (point % POINTS_A_STEP) as f64 / POINTS_A_STEP as f64);
    let mut v = Coefficients::zeros(path[0].shape());
    for (step, share) in [(step, 1.0 - share), (step + 1, share)] {
        path[step.min(path.len() - 1)]
            .non_zeros()
            .iter()
            .for_each(|&(entry, value)| v[entry] += share * value);
    }
    v
}

fn choose_stop(recipe: &Recipe<'_>, data: &Dataset<'_>, splits: &[Split]) -> Result<usize> {
    best_candidate(recipe, data, splits, |problem, held_out| {
        let path = iterates(recipe, problem, MAX_STEPS)?;
        let points = 0..=(path.len() - 1) * POINTS_A_STEP;
        let mut losses = points.map(|point| held_out(&along(&path, point))).collect::<Result<Vec<_>>>()?;
        losses.resize(MAX_STEPS * POINTS_A_STEP + 1, losses[losses.len() - 1]);
        Ok(losses)
    })
}

/// The training loss over all rows, and the classifiers in use by falling weight, when only `allowed` may be used.
pub fn solve_subset(recipe: &Recipe<'_>, data: &Dataset<'_>, allowed: &[usize]) -> Result<(f64, Vec<usize>)> {
    recipe.check_interrupt()?;
    let subset = data.with_predictions(data.predictions().select(allowed)?)?;
    let problem = match linear::problem(recipe, &subset) {
        Err(Error::Core(mlr_core::Error::NothingReachable)) => return Ok((f64::INFINITY, allowed.to_vec())),
        problem => problem?,
    };
    let mixture = linear::mixture(
        recipe,
        &problem,
        &recipe.solver.solve(&problem, &recipe.inner_settings())?.coefficients,
    )?;
    let (mut used, weights) = (mixture.needed(), mixture.weights());
    used.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    Ok((loss_of(&mixture, &subset, recipe.loss)?, used.iter().map(|&at| allowed[at]).collect()))
}

/// Backward elimination from the optimum. Returns `None` if the cap cannot bind.
fn choose_classifiers(recipe: &Recipe<'_>, data: &Dataset<'_>, cap: usize) -> Result<Option<Vec<usize>>> {
    /// How many of the lightest classifiers are each tried for removal.
    const TRIED: usize = 8;
    if cap >= data.shape().classifiers() {
        return Ok(None);
    }
    let (_, mut used) = solve_subset(recipe, data, &(0..data.shape().classifiers()).collect::<Vec<_>>())?;
    while used.len() > cap {
        let candidates: Vec<Vec<usize>> = match used.len() - cap {
            excess if excess > TRIED => vec![used[..used.len() - excess / 2].to_vec()],
            _ => (used.len().saturating_sub(TRIED)..used.len())
                .map(|at| [&used[..at], &used[at + 1..]].concat())
                .collect(),
        };
        let results = parallel::map(candidates, usize::MAX, |allowed| solve_subset(recipe, data, &allowed));
        let results = results.into_iter().collect::<Result<Vec<_>>>()?;
        used = results.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Vec::new(), |(_, used)| used);
    }
    used.sort_unstable();
    Ok(Some(used))
}
