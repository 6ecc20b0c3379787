//! Fits on rows that are in partitions elsewhere, such as Dask's.
//!
//! The caller gathers the [`sample_rows`] and passes them to [`train_partitioned`], with [`Partitions`]
//! that run [`answer`] on each partition. No other row leaves its place.

use super::fit::{Trained, train_with};
use super::{Job, check_settings, memory};
use crate::elsewhere::{Elsewhere, Link, Members, Partitions, Question, View, Wanted};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::methods::auto;
use crate::recipe::{Recipe, Shrinkage};
use mlr_core::{Census, Dataset, Loss, Statistics, spread_rows};

/// Enough rows to settle how the columns are read, and to find the usual mistakes.
const LEAST_SAMPLE: usize = 4_096;
/// The values in a sample that starts a solve, or is held out. More would seldom spare a round or change a choice.
const SAMPLE_VALUES: usize = 1 << 21;
/// Such a sample is at most one row in this many.
const ROWS_A_SAMPLED: usize = 8;

/// Fails unless the recipe can be fitted on partitions.
pub fn check_partitioned(recipe: &Recipe<'_>) -> Result<()> {
    check_settings(recipe, &[recipe.method])?;
    let needs_rows = if !recipe.method.uses_solver() {
        format!("the method {}", recipe.method)
    } else if recipe.early_stopping || recipe.shrinkage == Shrinkage::Validated {
        "cross-validation".into()
    } else if recipe.max_classifiers.is_some() && recipe.method != Method::Auto {
        format!("a cap on the classifiers of {}", recipe.method)
    } else {
        return Ok(());
    };
    Err(Error::NeedsRows(needs_rows))
}

/// The positions of the sample among all the rows, which have about this many columns.
///
/// In time order it is the last rows, since it is held out. Where rows are too few to spare a sample
/// from, a fit that validates takes them all.
pub fn sample_rows(
    recipe: &Recipe<'_>,
    rows: usize,
    columns: usize,
    classes: usize,
    ordered: bool,
) -> Vec<usize> {
    let columns = columns.max(1);
    let usual = (SAMPLE_VALUES / columns).min(rows / ROWS_A_SAMPLED).max(LEAST_SAMPLE);
    let size = if recipe.is_one_problem() {
        if recipe.loss == Loss::Quadratic { LEAST_SAMPLE } else { usual }
    } else {
        let held_out = usual.max(auto::least_held_out_rows(columns, classes.max(1)));
        if rows < ROWS_A_SAMPLED * held_out { rows } else { held_out }
    };
    match ordered && !recipe.is_one_problem() {
        true => (rows.saturating_sub(size)..rows).collect(),
        false => spread_rows(rows, size),
    }
}

/// Like [`train`](super::train) on all the partitions' rows, of which `sample` holds some. Also returns the
/// number of rounds, in each of which every partition is read once.
pub fn train_partitioned(
    recipe: &Recipe<'_>,
    sample: Job<'_>,
    partitions: &dyn Partitions,
) -> Result<(Trained, usize)> {
    check_partitioned(recipe)?;
    if sample.structure.groups.is_some() && !recipe.is_one_problem() {
        return Err(Error::NeedsRows("validation by groups".into()));
    }
    memory::check(recipe, sample.data)?;
    let link = Link::new(partitions);
    let train = || {
        let census = &link.census(View::default(), sample.data)?;
        let elsewhere =
            Elsewhere { link: &link, census, sample: sample.data, skips_sample: false, classifiers: None };
        train_with(recipe, sample, Some(elsewhere))
    };
    link.conclude(train())
}

/// One partition's sums. `sampled` are the positions in it of the sample's rows.
pub fn answer(question: &str, data: &Dataset<'_>, sampled: &[usize]) -> Result<Vec<f64>> {
    let Question { view, wanted } =
        serde_json::from_str(question).map_err(|error| Error::Partitions(error.into()))?;
    let all: Vec<usize> = (0..data.shape().classifiers()).collect();
    let classifiers = data.predictions().select(view.classifiers.as_deref().unwrap_or(&all))?;
    let rows = data.without(if view.skips_sample { sampled } else { &[] })?;
    let chosen = rows.with_predictions(classifiers)?;
    let derived;
    let members = match &view.members {
        Members::Classifiers => chosen.predictions().slice(0..data.samples()),
        Members::Stack(stack) => auto::partition::stack_member(stack, &chosen)?,
        Members::ClassifiersAndStack(stack) => {
            derived = auto::partition::stack_member(stack, &chosen)?;
            chosen.predictions().join(&derived)?
        }
    };
    let data = &chosen.with_predictions(members)?;
    Ok(match wanted {
        Wanted::Census => Census::sums(data),
        Wanted::Statistics => Statistics::of(data)?.to_sums(),
        Wanted::Entropy(question) => question.answer(data)?,
        Wanted::Softmax { sum, parameters, scale } => {
            auto::partition::softmax_sum(&sum, &parameters, scale, data)?
        }
    })
}
