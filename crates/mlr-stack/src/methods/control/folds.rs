//! Chooses among a list of candidates by five-fold cross-validation.

use super::fold_statistics::FoldStatistics;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::methods::linear;
use crate::recipe::{Recipe, Shrinkage};
use crate::score::LinearLoss;
use crate::split::Structure;
use mlr_core::{Coefficients, Dataset, Problem, spread_rows};
use mlr_kernels::parallel;

const FOLDS: usize = 5;
/// Once this many rows have been held out, more folds would hardly change a choice. Two are run all the same.
pub const ENOUGH_ROWS: usize = 20_000;
const LEAST_FOLDS: usize = 2;
/// A fold that holds out this many rows is the only one, and scores no more of them.
const AMPLE_ROWS: usize = 10 * ENOUGH_ROWS;
/// A row's places in the splits, and its weight in a fold.
const BYTES_A_ROW: usize = 64;

/// One fold's problem, and the rows that it did not see.
pub struct Fold<'a> {
    pub problem: &'a Problem<'a>,
    recipe: &'a Recipe<'a>,
    test: LinearLoss<'a>,
    test_weight: f64,
}

impl Fold<'_> {
    /// The total loss of a feasible point on the held-out rows.
    pub fn held_out_loss(&self, v: &Coefficients) -> Result<f64> {
        let mixture = linear::mixture(self.recipe, self.problem, v)?;
        Ok(self.test_weight * self.test.of(&mixture)?)
    }
}

/// The position of the least total loss, when `score` gives each fold's losses for one list of candidates.
///
/// A list that a limit cut short counts as far as it goes, and a fold that was not begun does not count.
pub fn best_candidate(
    fitting: Fitting<'_>,
    data: &Dataset<'_>,
    structure: &Structure,
    score: impl Fn(&Fold<'_>) -> Result<Vec<f64>> + Sync,
) -> Result<usize> {
    let recipe = &fitting.recipe;
    let data = &data.with_unit_free_weights();
    let mut splits = structure.splits(data, FOLDS, recipe.seed)?;
    // In time order, the last splits are the most like the whole.
    let wanted = folds_wanted(splits[0].test.len());
    splits.drain(..splits.len().saturating_sub(wanted));
    let statistics = match FoldStatistics::suit(recipe, data) {
        true => Some(FoldStatistics::new(fitting, data, &splits)?),
        false => None,
    };
    let count = splits.len();
    let losses = parallel::map(splits.into_iter().enumerate().collect(), parallel::ALWAYS, |(at, split)| {
        if fitting.must_end() {
            return Ok(Vec::new());
        }
        fitting.announce("validating", at as f64 / count as f64);
        let train;
        let problem = match &statistics {
            Some(statistics) => statistics.problem(recipe, data.predictions().layout(), at)?,
            None => {
                train = data.only(&split.train)?;
                let Some(problem) = linear::problem_in_time(fitting.silent(), &train)? else {
                    return Ok(Vec::new());
                };
                problem
            }
        };
        let scored = spread_rows(split.test.len(), AMPLE_ROWS).into_iter().map(|at| split.test[at]);
        let test = data.take(&scored.collect::<Vec<_>>())?;
        let test_weight = test.totals().sum;
        score(&Fold { problem: &problem, recipe, test: LinearLoss::new(&test, recipe.loss)?, test_weight })
    });
    let mut losses = losses.into_iter().collect::<Result<Vec<_>>>()?;
    losses.retain(|fold| !fold.is_empty());
    let scored = losses.iter().map(Vec::len).min().unwrap_or(0);
    let total = |candidate: usize| losses.iter().map(|fold| fold[candidate]).sum::<f64>();
    Ok((0..scored).min_by(|&a, &b| total(a).total_cmp(&total(b))).unwrap_or(0))
}

fn folds_wanted(test_rows: usize) -> usize {
    if test_rows >= AMPLE_ROWS { 1 } else { ENOUGH_ROWS.div_ceil(test_rows.max(1)).clamp(LEAST_FOLDS, FOLDS) }
}

/// About how many bytes validation takes, when one fit takes `fit`. Each running fold copies its test rows.
pub fn validation_memory(recipe: &Recipe<'_>, data: &Dataset<'_>, fit: u64) -> u64 {
    if !recipe.early_stopping && recipe.shrinkage != Shrinkage::Validated {
        return 0;
    }
    let test_rows = data.samples() / FOLDS;
    let copy = (size_of::<f32>() * test_rows.min(AMPLE_ROWS) * data.shape().columns()) as u64;
    let folds = folds_wanted(test_rows) as u64;
    let running = folds.min(parallel::threads() as u64);
    let fits = if FoldStatistics::suit(recipe, data) { folds } else { running };
    let path = if recipe.early_stopping { super::early_stopping::memory(data.shape()) } else { 0 };
    fits * fit + running * (copy + path) + (BYTES_A_ROW * data.samples()) as u64
}
