//! One entrant's held-out outputs, and the scores that follow from them.

use super::interval::{Estimate, Units};
use crate::aim::{Aim, Goal, Measure};
use crate::error::Result;
use crate::score::counts::Counts;
use crate::score::{Outputs, Scores, Sums, Tally};
use mlr_core::Dataset;
use mlr_kernels::add;

/// Probabilities for rows that their model had not seen, and the class that it called for each.
#[derive(Clone, Debug, Default)]
pub struct Predicted {
    /// The probabilities.
    pub outputs: Outputs,
    /// The classes' positions.
    pub calls: Vec<usize>,
}

impl Predicted {
    pub(crate) fn extend(&mut self, outputs: Outputs, calls: Vec<usize>) {
        self.outputs.extend(outputs);
        self.calls.extend(calls);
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

impl Card {
    pub fn new(
        name: &str,
        predicted: &Predicted,
        goal: &Goal,
        data: &Dataset<'_>,
        units: &Units,
    ) -> Result<Self> {
        let Predicted { outputs, calls } = predicted;
        let mut tally = Tally::default();
        let mut sums = vec![Sums::default(); units.count];
        let credit = |row: usize, own: Sums| add(&mut sums[units.of(row)], &own);
        tally.add_outputs(&outputs.probabilities, data, outputs.rows.iter().copied(), credit)?;
        let total: f64 = sums.iter().map(|unit| unit[0]).sum();
        // Without a unit, the rest weigh more.
        let jackknifed = |value: f64, influences: Vec<f64>| {
            let deviations =
                influences.iter().zip(&sums).map(|(influence, unit)| influence * total / (total - unit[0]));
            Estimate { value, deviations: deviations.collect() }
        };
        let [log_loss, accuracy, brier] = [1, 2, 3].map(|score| {
            let mean = sums.iter().map(|unit| unit[score]).sum::<f64>() / total;
            jackknifed(mean, sums.iter().map(|unit| (unit[score] - mean * unit[0]) / total).collect())
        });
        let area = |measure| {
            let (value, influences) = outputs.area(goal, measure, data, units.count, |row| units.of(row));
            jackknifed(value, influences)
        };
        let score = match goal.aim {
            Aim::Metric(Measure::LogLoss) => log_loss.clone(),
            Aim::Metric(Measure::Brier) => brier.clone(),
            Aim::Metric(measure) if goal.aim.is_ranking() => area(measure),
            _ => score_calls(outputs, calls, goal, data, units),
        };
        let auc = goal.positive().map(|_| match goal.aim {
            Aim::Metric(Measure::Auc) => score.value,
            _ => area(Measure::Auc).value,
        });
        let mut scores = tally.scores();
        if goal.positive() == Some(0) {
            for bin in &mut scores.reliability {
                bin.confidence = 1.0 - bin.confidence;
                bin.accuracy = 1.0 - bin.accuracy;
            }
        }
        Ok(Self { name: name.into(), scores, log_loss, accuracy, brier, auc, score, fit_seconds: None })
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
