//! One entrant's held-out outputs, and the scores that follow from them.

use super::interval::{Estimate, Units};
use crate::aim::{Aim, Goal, Measure};
use crate::error::Result;
use crate::score::counts::Counts;
use crate::score::{Outputs, Scores, Sums, Tally, area};
use mlr_core::Dataset;
use mlr_kernels::{add, parallel};
use std::ops::Range;

/// Beside reading a row's outputs, scoring it takes about as long as reading this many values.
const SCORING_WORK_A_ROW: usize = 20;

/// Probabilities for rows that their model had not seen, and the class that it called for each.
#[derive(Clone, Debug, Default)]
pub struct Predicted {
    /// The probabilities.
    pub outputs: Outputs,
    /// The classes' positions.
    pub calls: Vec<usize>,
}

impl Predicted {
    /// Calls `fill(fold, rows, probabilities)` for each fold in turn, which returns its calls, or none to give up.
    pub(crate) fn by_folds(
        tests: &[Vec<usize>],
        classes: usize,
        mut fill: impl FnMut(usize, &[usize], &mut [f64]) -> Result<Option<Vec<usize>>>,
    ) -> Result<Option<Self>> {
        let mut outputs = Outputs::zeros(tests.concat(), classes);
        let mut calls = Vec::with_capacity(outputs.rows.len());
        let parts =
            parallel::split_mut(&mut outputs.probabilities, tests.iter().map(|test| test.len() * classes));
        for (fold, (test, probabilities)) in tests.iter().zip(parts).enumerate() {
            let Some(own) = fill(fold, test, probabilities)? else { return Ok(None) };
            calls.extend(own);
        }
        Ok(Some(Self { outputs, calls }))
    }

    /// The same in the order of the rows.
    pub(crate) fn sorted(&self) -> Self {
        let mut order: Vec<usize> = (0..self.calls.len()).collect();
        order.sort_by_key(|&at| self.outputs.rows[at]);
        Self { outputs: self.outputs.take(&order), calls: order.iter().map(|&at| self.calls[at]).collect() }
    }
}

#[derive(Clone)]
pub struct Card {
    pub name: String,
    pub scores: Scores,
    pub log_loss: Estimate,
    pub accuracy: Estimate,
    pub brier: Estimate,
    /// With two classes.
    pub auc: Option<f64>,
    /// The goal's own.
    pub score: Estimate,
    pub fit_seconds: Option<f64>,
}

/// Scores entrants on the held-out rows.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub goal: &'a Goal,
    pub data: &'a Dataset<'a>,
    pub units: &'a Units,
}

/// The sums over all the rows, and over each unit's.
struct Totals {
    tally: Tally,
    of_units: Vec<Sums>,
}

impl Totals {
    fn weight(&self) -> f64 {
        self.of_units.iter().map(|unit| unit[0]).sum()
    }

    /// A score with its units' first-order influences. Without a unit, the rest weigh more.
    fn jackknifed(&self, value: f64, influences: impl Iterator<Item = f64>) -> Estimate {
        let total = self.weight();
        let deviation = |(influence, unit): (f64, &Sums)| influence * total / (total - unit[0]);
        Estimate { value, deviations: influences.zip(&self.of_units).map(deviation).collect() }
    }

    /// The mean of the score at one position of the [`Sums`].
    fn mean(&self, score: usize) -> Estimate {
        let total = self.weight();
        let mean = self.of_units.iter().map(|unit| unit[score]).sum::<f64>() / total;
        self.jackknifed(mean, self.of_units.iter().map(|unit| (unit[score] - mean * unit[0]) / total))
    }
}

impl Judge<'_> {
    /// Whether every score is a mean over the rows, so that no outputs need to be kept.
    pub fn takes_only_means(&self) -> bool {
        matches!(self.goal.aim, Aim::Metric(Measure::LogLoss | Measure::Brier))
            && self.goal.positive().is_none()
    }

    /// The card of a classifier, read in place. It is whole if the judge [takes only means](Self::takes_only_means).
    pub fn card_of_classifier(&self, name: &str, classifier: usize, rows: &[usize]) -> Result<Card> {
        let totals = self.totals(rows.len(), |own, tally, credit| {
            tally.add_classifier(classifier, self.data, rows[own].iter().copied(), credit);
            Ok(())
        })?;
        Ok(self.card_of_means(name, &totals))
    }

    pub fn card(&self, name: &str, predicted: &Predicted) -> Result<Card> {
        let Self { goal, data, units } = *self;
        let Predicted { outputs, calls } = predicted;
        let classes = data.shape().classes();
        let totals = self.totals(outputs.rows.len(), |own, tally, credit| {
            let probabilities = &outputs.probabilities[own.start * classes..own.end * classes];
            tally.add_outputs(probabilities, data, outputs.rows[own].iter().copied(), credit)
        })?;
        let card = self.card_of_means(name, &totals);
        let area = |measure| {
            let (value, influences) = area::area(outputs, goal, measure, data, Some(units.parts()));
            totals.jackknifed(value, influences.into_iter())
        };
        let score = match goal.aim {
            Aim::Metric(Measure::LogLoss | Measure::Brier) => card.score,
            Aim::Metric(measure) if goal.aim.is_ranking() => area(measure),
            _ => score_calls(outputs, calls, goal, data, units),
        };
        let auc = goal.positive().map(|_| match goal.aim {
            Aim::Metric(Measure::Auc) => score.value,
            _ => area(Measure::Auc).value,
        });
        Ok(Card { score, auc, ..card })
    }

    fn card_of_means(&self, name: &str, totals: &Totals) -> Card {
        let [log_loss, accuracy, brier] = [1, 2, 3].map(|score| totals.mean(score));
        let score = if self.goal.aim == Aim::Metric(Measure::Brier) { &brier } else { &log_loss }.clone();
        let mut scores = totals.tally.scores();
        if self.goal.positive() == Some(0) {
            for bin in &mut scores.reliability {
                bin.confidence = 1.0 - bin.confidence;
                bin.accuracy = 1.0 - bin.accuracy;
            }
        }
        Card { name: name.into(), scores, log_loss, accuracy, brier, auc: None, score, fit_seconds: None }
    }

    /// Adds up stripes of `count` outputs. `tally` counts one stripe, and credits each row's sums to it.
    fn totals(
        &self,
        count: usize,
        tally: impl Fn(Range<usize>, &mut Tally, &mut dyn FnMut(usize, Sums)) -> mlr_core::Result<()> + Sync,
    ) -> Result<Totals> {
        let empty = || Totals { tally: Tally::default(), of_units: vec![Sums::default(); self.units.count] };
        let work = count * (SCORING_WORK_A_ROW + self.data.shape().classes());
        let parts = parallel::map(parallel::stripes(count, work, parallel::MAX_STRIPES), work, |own| {
            let mut part = empty();
            let mut credit = |row, sums: Sums| add(&mut part.of_units[self.units.of(row)], &sums);
            tally(own, &mut part.tally, &mut credit).map(|()| part)
        });
        let mut totals = empty();
        for part in parts {
            let part = part?;
            totals.tally.merge(&part.tally);
            add(totals.of_units.as_flattened_mut(), part.of_units.as_flattened());
        }
        Ok(totals)
    }
}

fn score_calls(
    outputs: &Outputs,
    calls: &[usize],
    goal: &Goal,
    data: &Dataset<'_>,
    units: &Units,
) -> Estimate {
    let mut whole = Counts::new(goal.ranks.len());
    let mut parts = vec![whole.clone(); units.count];
    for (&row, &call) in outputs.rows.iter().zip(calls) {
        parts[units.of(row)].add_row(goal, data.target(row), call, data.weight(row));
    }
    parts.iter().for_each(|part| whole.add(1.0, part));
    let value = whole.score(goal);
    let deviation = |part: &Counts| {
        let mut rest = whole.clone();
        rest.add(-1.0, part);
        value - rest.score(goal)
    };
    Estimate { value, deviations: parts.iter().map(deviation).collect() }
}
