//! Rows in the order of one class's probability: the ROC and precision-recall curves.

use super::counts::ratio;
use mlr_core::Dataset;
use serde::Serialize;

/// What is called positive at one threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct OperatingPoint {
    /// The share of the positive rows that are called positive.
    pub recall: f64,
    /// The share of the other rows that are.
    pub false_positive_rate: f64,
    /// The share of those calls that are right.
    pub precision: f64,
}

#[derive(Clone, Copy)]
struct Ranked {
    probability: f64,
    weight: f64,
    /// The part of its weight that is of the class.
    positive: f64,
}

/// The rows that share one probability, with the weights of them and of all above them.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub probability: f64,
    /// How many rows are at or above it.
    pub rows: usize,
    pub positives: f64,
    pub negatives: f64,
}

impl Step {
    fn precision(&self) -> f64 {
        ratio(self.positives, self.positives + self.negatives)
    }
}

pub struct Ranking {
    /// From the highest probability down, after a first step with nothing called.
    pub steps: Vec<Step>,
}

impl Ranking {
    /// Takes row-major probabilities for some `rows` of the data.
    pub fn new(outputs: &[f64], data: &Dataset<'_>, rows: &[usize], class: usize) -> Self {
        let column = outputs.iter().skip(class).step_by(data.shape().classes());
        let rank = |(&probability, &row): (&f64, &usize)| {
            let weight = data.weight(row);
            Ranked { probability, weight, positive: weight * data.target(row).of(class) }
        };
        let mut rows: Vec<Ranked> = column.zip(rows).map(rank).collect();
        // The bits of numbers that are not negative are in the same order as they are.
        rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.probability.abs().to_bits()));
        let mut steps = vec![Step { probability: f64::INFINITY, ..Step::default() }];
        let mut step = Step::default();
        for tied in rows.chunk_by(|a, b| a.probability == b.probability) {
            step.probability = tied[0].probability;
            step.rows += tied.len();
            step.positives += tied.iter().map(|row| row.positive).sum::<f64>();
            step.negatives += tied.iter().map(|row| row.weight - row.positive).sum::<f64>();
            steps.push(step);
        }
        Self { steps }
    }

    fn all(&self) -> Step {
        self.steps[self.steps.len() - 1]
    }

    pub fn point(&self, step: &Step) -> OperatingPoint {
        OperatingPoint {
            recall: ratio(step.positives, self.all().positives),
            false_positive_rate: ratio(step.negatives, self.all().negatives),
            precision: step.precision(),
        }
    }
}
