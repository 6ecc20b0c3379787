//! The result of a comparison.

use super::card::Predicted;
use super::interval::Interval;
use crate::aim::Goal;
use crate::notice::Notice;
use crate::score::{OperatingPoint, Scores};
use mlr_core::{Dataset, Status};
use serde::Serialize;
use std::time::Duration;

/// Enough points for a smooth curve.
const CURVE_POINTS: usize = 400;

/// One entrant's scores minus another's, on the same rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// Below zero is better.
    pub log_loss: Interval,
    /// Above zero is better.
    pub accuracy: Interval,
    /// Below zero is better.
    pub brier: Interval,
    /// In the comparison's own metric.
    pub score: Interval,
    /// `better`, `worse` or `noise`, by that metric.
    pub verdict: &'static str,
}

/// A method or a single classifier in a [`Comparison`].
#[derive(Clone, Debug, Serialize)]
pub struct Entrant {
    /// Its name.
    pub name: String,
    /// Its held-out score in the comparison's metric.
    pub score: f64,
    /// Its other held-out scores.
    #[serde(flatten)]
    pub scores: Scores,
    /// Its AUC, with two classes.
    pub auc: Option<f64>,
    /// Its own scores with their intervals: the difference from nothing.
    pub intervals: Difference,
    /// Against the best method.
    pub vs_best: Difference,
    /// Against the single classifier that each fold's training rows choose.
    pub vs_best_classifier: Difference,
    /// Against the method `prior`, if that took part.
    pub vs_prior: Option<Difference>,
    /// The median time of one fit. A classifier has none.
    pub fit_seconds: Option<f64>,
}

/// The result of [`compare`](crate::compare).
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// What to use, in a few plain sentences.
    pub advice: String,
    /// The name of the score that ranks the entrants.
    pub metric: &'static str,
    /// The methods, best first.
    pub methods: Vec<Entrant>,
    /// The classifiers, best first. The first is the best in hindsight, which flatters it.
    pub classifiers: Vec<Entrant>,
    /// The single classifier that each fold's training rows choose.
    pub baseline: Entrant,
    /// The same when each classifier is recalibrated first. Only log-loss and Brier have it, if time allows.
    pub recalibrated: Option<Entrant>,
    /// The number of splits.
    pub folds: usize,
    /// The number of rows that were predicted.
    pub rows: usize,
    /// What the intervals leave out in turn: rows, groups or stretches of time.
    pub resampled: &'static str,
    /// Why it ended before every method had finished, if it did.
    pub ending: Option<Status>,
    /// What the user should know.
    #[serde(serialize_with = "crate::notice::with_messages")]
    pub notices: Vec<Notice>,
    /// The aim, and the order of the classes.
    #[serde(skip)]
    pub goal: Goal,
    /// The best method's held-out predictions.
    #[serde(skip)]
    pub winner: Winner,
    /// The time that it took.
    #[serde(skip)]
    pub elapsed: Duration,
}

/// The name of a column of a table of scores, and how it shows an entrant.
pub type ScoreColumn = (&'static str, fn(&Entrant) -> String);

impl Comparison {
    /// The columns that a table of it has: its own metric first, and AUC with two classes.
    pub fn columns(&self) -> Vec<ScoreColumn> {
        let mut columns: Vec<ScoreColumn> = vec![
            ("log-loss", |entrant| format!("{:.4}", entrant.scores.log_loss)),
            ("accuracy", |entrant| format!("{:.2}%", 100.0 * entrant.scores.accuracy)),
            ("AUC", |entrant| format!("{:.4}", entrant.auc.unwrap_or(f64::NAN))),
            ("Brier", |entrant| format!("{:.4}", entrant.scores.brier)),
            ("calibration", |entrant| format!("{:.4}", entrant.scores.calibration_error)),
        ];
        columns.retain(|&(name, _)| name != "AUC" || self.baseline.auc.is_some());
        let own = match columns.iter().position(|(name, _)| name.eq_ignore_ascii_case(self.metric)) {
            Some(at) => columns.remove(at),
            None => (self.metric, (|entrant| format!("{:.4}", entrant.score)) as fn(&Entrant) -> String),
        };
        columns.insert(0, own);
        columns
    }
}

/// The best method's held-out predictions, and what charts draw of them.
#[derive(Clone, Debug, Default)]
pub struct Winner {
    /// The predictions, in the order of the rows.
    pub predicted: Predicted,
    /// With two classes: points of the ROC and precision-recall curves, by falling threshold.
    pub curve: Vec<OperatingPoint>,
    /// Where its calls are on them.
    pub point: Option<OperatingPoint>,
    /// For each true class and call that occur together, the share of that class's rows.
    pub confusion: Vec<(usize, usize, f64)>,
}

impl Winner {
    pub(crate) fn new(predicted: &Predicted, goal: &Goal, data: &Dataset<'_>) -> Self {
        let outputs = &predicted.outputs;
        let counts = outputs.counts(goal, data, &predicted.calls);
        let mut cells = std::collections::BTreeMap::new();
        for (&row, &call) in outputs.rows.iter().zip(&predicted.calls) {
            data.target(row).for_each(|class, share| {
                *cells.entry((class, call)).or_insert(0.0) += share * data.weight(row)
            });
        }
        let share =
            |((class, call), weight): ((usize, usize), f64)| (class, call, weight / counts.truths[class]);
        let mut winner = Self {
            predicted: predicted.sorted(),
            confusion: cells.into_iter().map(share).collect(),
            ..Self::default()
        };
        if let Some(positive) = goal.positive() {
            let ranking = outputs.ranking(data, positive);
            let steps = &ranking.steps[1..];
            // Even steps along the ROC curve also resolve a rare class, whose rows all come early.
            let stretch = |point: &OperatingPoint| {
                (point.recall.midpoint(point.false_positive_rate) * CURVE_POINTS as f64) as usize
            };
            winner.curve = steps.iter().map(|step| ranking.point(step)).collect();
            winner.curve.dedup_by_key(|point| stretch(point));
            winner.curve.shrink_to_fit();
            let hits = counts.hits[positive];
            let called = crate::score::ranking::Step {
                positives: hits,
                negatives: counts.calls[positive] - hits,
                ..steps[0]
            };
            winner.point = Some(ranking.point(&called));
        }
        winner
    }
}
