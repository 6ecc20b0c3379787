//! Scores outputs or calls by a goal.

use super::Scores;
use super::area::area;
use super::counts::Counts;
use super::ranking::Ranking;
use crate::aim::{Aim, Goal, Measure};
use crate::error::Result;
use mlr_core::{Dataset, Layout, Predictions};
use mlr_kernels::memory::{lazy_zeros, prefer_huge_pages};
use mlr_kernels::parallel;

/// A model's row-major probabilities on some of the data's rows.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    /// The rows' positions.
    pub rows: Vec<usize>,
    /// Q values for each.
    pub probabilities: Vec<f64>,
}

impl Outputs {
    /// Room for the probabilities of these rows.
    pub(crate) fn zeros(rows: Vec<usize>, classes: usize) -> Self {
        Self { probabilities: lazy_zeros(rows.len() * classes), rows }
    }

    /// One of the data's own classifiers.
    pub(crate) fn of_classifier(data: &Dataset<'_>, classifier: usize, rows: &[usize]) -> Self {
        let mut probabilities = Vec::with_capacity(rows.len() * data.shape().classes());
        prefer_huge_pages(&mut probabilities);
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
        let mut taken = Self::zeros(positions.iter().map(|&at| self.rows[at]).collect(), classes);
        let work = taken.probabilities.len();
        let stripes = parallel::stripes(positions.len(), work, parallel::MAX_STRIPES);
        let parts =
            parallel::split_mut(&mut taken.probabilities, stripes.iter().map(|own| own.len() * classes));
        parallel::map(stripes.into_iter().zip(parts).collect(), work, |(own, part)| {
            for (row, &at) in part.chunks_mut(classes.max(1)).zip(&positions[own]) {
                row.copy_from_slice(&self.probabilities[at * classes..][..classes]);
            }
        });
        taken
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
            Aim::Metric(measure) if self.aim.is_ranking() => area(outputs, self, measure, data, None).0,
            _ => outputs.counts(self, data, calls).score(self),
        })
    }
}
