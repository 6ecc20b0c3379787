//! Scores outputs or calls by a goal.

use super::Scores;
use super::counts::Counts;
use super::ranking::Ranking;
use crate::aim::{Aim, Goal, Measure};
use crate::error::Result;
use mlr_core::{Dataset, Layout, Predictions};
use mlr_kernels::{axpy, parallel};

/// Sorting a value takes about as long as reading this many.
const SORTING_WORK: usize = 100;

/// A model's row-major probabilities on some of the data's rows.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    /// The rows' positions.
    pub rows: Vec<usize>,
    /// Q values for each.
    pub probabilities: Vec<f64>,
}

impl Outputs {
    /// One of the data's own classifiers.
    pub(crate) fn of_classifier(data: &Dataset<'_>, classifier: usize, rows: &[usize]) -> Self {
        let mut probabilities = Vec::with_capacity(rows.len() * data.shape().classes());
        data.predictions().for_each_row(classifier, rows, |_, row| probabilities.extend_from_slice(row));
        Self { rows: rows.to_vec(), probabilities }
    }

    pub(crate) fn extend(&mut self, more: Self) {
        self.rows.extend(more.rows);
        self.probabilities.extend(more.probabilities);
    }

    /// Those at some positions among them.
    pub(crate) fn take(&self, positions: &[usize]) -> Self {
        let classes = self.probabilities.len() / self.rows.len().max(1);
        let row = |&at: &usize| &self.probabilities[at * classes..][..classes];
        Self {
            rows: positions.iter().map(|&at| self.rows[at]).collect(),
            probabilities: positions.iter().flat_map(row).copied().collect(),
        }
    }

    /// Themselves as the one classifier of a data set.
    pub(crate) fn as_dataset(&self, data: &Dataset<'_>) -> mlr_core::Result<Dataset<'_>> {
        let predictions =
            Predictions::from_matrix(&Layout::new(1, data.shape().classes())?, &self.probabilities)?;
        data.take_with(predictions, &self.rows)
    }

    pub(crate) fn ranking(&self, data: &Dataset<'_>, class: usize) -> Ranking {
        Ranking::new(&self.probabilities, data, &self.rows, class)
    }

    /// The AUC or the average precision, and the rows' influences on it, summed by `unit_of` them.
    ///
    /// It is that of the positive class, or the mean over the classes that have one. It is NaN if none has.
    pub(crate) fn area(
        &self,
        goal: &Goal,
        measure: Measure,
        data: &Dataset<'_>,
        units: usize,
        unit_of: impl Fn(usize) -> usize + Sync,
    ) -> (f64, Vec<f64>) {
        let classes =
            goal.positive().map_or_else(|| (0..goal.ranks.len()).collect(), |positive| vec![positive]);
        let areas = parallel::map(classes, SORTING_WORK * self.probabilities.len(), |class| {
            let ranking = Some(self.ranking(data, class)).filter(Ranking::has_both_sides)?;
            let mut influences = vec![0.0; units];
            let area = ranking.area(measure, |at, change| influences[unit_of(self.rows[at])] += change);
            Some((area, influences))
        });
        let count = areas.iter().flatten().count() as f64;
        let mut mean_influences = vec![0.0; units];
        areas
            .iter()
            .flatten()
            .for_each(|(_, influences)| axpy(&mut mean_influences, count.recip(), influences));
        (areas.iter().flatten().map(|(area, _)| area).sum::<f64>() / count, mean_influences)
    }

    pub(crate) fn counts(&self, goal: &Goal, data: &Dataset<'_>, calls: &[usize]) -> Counts {
        let mut counts = Counts::new(goal.ranks.len());
        for (&row, &call) in self.rows.iter().zip(calls) {
            counts.add_row(goal, data.target(row), call, data.weight(row));
        }
        counts
    }
}

impl Goal {
    /// The score of outputs on some of the data's rows, with a class called for each.
    pub fn score(&self, outputs: &Outputs, calls: &[usize], data: &Dataset<'_>) -> Result<f64> {
        let classes = data.shape().classes();
        self.check(classes)?;
        let own = outputs.as_dataset(data)?;
        mlr_core::Error::check_length("calls", own.samples(), calls.len())?;
        if let Some(&call) = calls.iter().find(|&&call| call >= classes) {
            return Err(mlr_core::Error::TooMany {
                what: "class position",
                limit: classes - 1,
                found: call as u128,
            }
            .into());
        }
        Ok(match self.aim {
            Aim::Metric(Measure::LogLoss) => Scores::of(&outputs.probabilities, &own)?.log_loss,
            Aim::Metric(Measure::Brier) => Scores::of(&outputs.probabilities, &own)?.brier,
            Aim::Metric(measure) if self.aim.is_ranking() => outputs.area(self, measure, data, 1, |_| 0).0,
            _ => outputs.counts(self, data, calls).score(self),
        })
    }
}
