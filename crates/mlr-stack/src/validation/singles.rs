//! The held-out predictions of single classifiers, with whatever is fitted for them on the training rows.

use super::card::Predicted;
use crate::aim::Goal;
use crate::diagnosis::surveyed_rows;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::methods::calibration;
use crate::methods::decision::{self, Evidence};
use crate::rule::Decision;
use crate::score::{Outputs, classifier_scores};
use crate::split::weighted_rows;
use mlr_core::{Dataset, likeliest, spread_rows};
use mlr_kernels::parallel;

/// How many classifiers, the best by Brier score, are tried for recalibration. That score hardly minds exact zeros.
const RECALIBRATED: usize = 8;
/// The most of a classifier's probabilities that its rule or calibration is fitted on.
const MAX_VALUES: usize = 1 << 18;

fn fitted_rows(train: &Dataset<'_>) -> Vec<usize> {
    let rows = weighted_rows(train);
    spread_rows(rows.len(), MAX_VALUES.div_ceil(train.shape().classes()))
        .into_iter()
        .map(|at| rows[at])
        .collect()
}

/// Each classifier's own decision rule on one fold's training rows. There are none unless the goal judges calls.
pub fn decisions(fitting: Fitting<'_>, goal: &Goal, train: &Dataset<'_>) -> Result<Vec<Decision>> {
    let count = if goal.aim.judges_calls() { train.shape().classifiers() } else { 0 };
    let rows = fitted_rows(train);
    let fitted = parallel::map((0..count).collect(), parallel::ALWAYS, |classifier| {
        let outputs = Outputs::of_classifier(train, classifier, &rows);
        Ok(decision::fit(fitting, goal, &Evidence { outputs, unseen: 0, is_calibrated: false }, train)?.0)
    });
    fitted.into_iter().collect()
}

/// A classifier on each fold's test rows, under that fold's rule for it if there is one.
pub fn as_given(
    data: &Dataset<'_>,
    classifier: usize,
    tests: &[Vec<usize>],
    rules: &[Vec<Decision>],
) -> Predicted {
    let mut predicted = Predicted::default();
    for (test, rules) in tests.iter().zip(rules) {
        let outputs = Outputs::of_classifier(data, classifier, test);
        let calls = match rules.get(classifier) {
            Some(decision) => decision.calls(&outputs.probabilities, None),
            None => outputs.probabilities.chunks(data.shape().classes()).map(likeliest).collect(),
        };
        predicted.extend(outputs, calls);
    }
    predicted
}

/// The test rows under the classifier that is best on the training rows once it is recalibrated.
pub fn recalibrated(
    fitting: Fitting<'_>,
    train: &Dataset<'_>,
    data: &Dataset<'_>,
    test: &[usize],
) -> Result<Outputs> {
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
    let (classifier, best) = &fitted[0];
    let mut outputs = Outputs::of_classifier(data, *classifier, test);
    best.calibration.apply(&mut outputs.probabilities);
    Ok(outputs)
}
