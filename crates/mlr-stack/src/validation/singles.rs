//! What is fitted for single classifiers on a fold's training rows.

use crate::aim::Goal;
use crate::diagnosis::surveyed_rows;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::methods::calibration;
use crate::methods::decision::{self, Evidence};
use crate::rule::{Calibration, Decision};
use crate::score::{Outputs, classifier_scores};
use crate::split::spread_weighted_rows;
use mlr_core::Dataset;
use mlr_kernels::parallel;

/// How many classifiers, the best by Brier score, are tried for recalibration. That score hardly minds exact zeros.
const RECALIBRATED: usize = 8;
/// The most of a classifier's probabilities that its rule or calibration is fitted on.
const MAX_VALUES: usize = 1 << 18;

fn fitted_rows(train: &Dataset<'_>) -> Vec<usize> {
    spread_weighted_rows(train, MAX_VALUES.div_ceil(train.shape().classes()))
}

/// A classifier's own decision rule on one fold's training rows.
pub fn decision(
    fitting: Fitting<'_>,
    goal: &Goal,
    train: &Dataset<'_>,
    classifier: usize,
) -> Result<Decision> {
    let outputs = Outputs::of_classifier(train, classifier, &fitted_rows(train));
    Ok(decision::fit(fitting, goal, &Evidence { outputs, unseen: 0, is_calibrated: false }, train)?.0)
}

/// Writes a classifier's probabilities on some rows.
pub fn copy_rows(data: &Dataset<'_>, classifier: usize, rows: &[usize], mut probabilities: &mut [f64]) {
    data.predictions().for_each_row(classifier, rows, |_, row| {
        probabilities.split_off_mut(..row.len()).unwrap_or_default().copy_from_slice(row);
    });
}

/// The classifier that is best on the training rows once it is recalibrated, and its calibration.
pub fn recalibrated(fitting: Fitting<'_>, train: &Dataset<'_>) -> Result<(usize, Calibration)> {
    let scores = classifier_scores(&train.take(&surveyed_rows(train))?)?;
    let mut tried: Vec<usize> = (0..scores.len()).collect();
    tried.sort_by(|&a, &b| scores[a].brier.total_cmp(&scores[b].brier));
    tried.truncate(RECALIBRATED);
    let rows = fitted_rows(train);
    let fitted = parallel::map(tried, parallel::ALWAYS, |classifier| {
        Ok((classifier, calibration::fit(fitting, &Outputs::of_classifier(train, classifier, &rows), train)?))
    });
    let mut fitted = fitted.into_iter().collect::<Result<Vec<_>>>()?;
    fitted.sort_by(|a, b| a.1.loss.total_cmp(&b.1.loss));
    let (classifier, best) = fitted.swap_remove(0);
    Ok((classifier, best.calibration))
}
