//! Rows in the order of one class's probability: the ROC and precision-recall curves, and their areas.

use super::counts::ratio;
use crate::aim::Measure;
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
    /// Its position among the outputs.
    at: u32,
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
    rows: Vec<Ranked>,
    /// From the highest probability down, after a first step with nothing called.
    pub steps: Vec<Step>,
}

impl Ranking {
    /// Takes row-major probabilities for some `rows` of the data.
    pub fn new(outputs: &[f64], data: &Dataset<'_>, rows: &[usize], class: usize) -> Self {
        let column = outputs.iter().skip(class).step_by(data.shape().classes());
        let rank = |(at, (&probability, &row)): (u32, (&f64, &usize))| {
            let weight = data.weight(row);
            Ranked { probability, at, weight, positive: weight * data.target(row).of(class) }
        };
        let mut rows: Vec<Ranked> = (0..).zip(column.zip(rows)).map(rank).collect();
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
        Self { rows, steps }
    }

    fn all(&self) -> Step {
        self.steps[self.steps.len() - 1]
    }

    /// Whether there are rows of the class and of others, without which no area is defined.
    pub fn has_both_sides(&self) -> bool {
        self.all().positives > 0.0 && self.all().negatives > 0.0
    }

    pub fn point(&self, step: &Step) -> OperatingPoint {
        OperatingPoint {
            recall: ratio(step.positives, self.all().positives),
            false_positive_rate: ratio(step.negatives, self.all().negatives),
            precision: step.precision(),
        }
    }

    /// The AUC or the average precision. `influence(at, change)` gets each row's first-order share of its error.
    pub fn area(&self, measure: Measure, mut influence: impl FnMut(usize, f64)) -> f64 {
        let Step { positives, negatives, .. } = self.all();
        // A positive row's own score: the share of the others below it, or the precision at it.
        let own_score = |before: &Step, step: &Step| match measure {
            Measure::Auc => 1.0 - 0.5 * (before.negatives + step.negatives) / negatives,
            _ => step.precision(),
        };
        let gained = |pair: &[Step]| (pair[1].positives - pair[0].positives) / positives;
        let area: f64 = self.steps.windows(2).map(|pair| gained(pair) * own_score(&pair[0], &pair[1])).sum();

        // A row also moves the precision at every positive row at or below it.
        let mut by_positive = 0.0;
        let mut by_negative = 0.0;
        for pair in self.steps.windows(2).rev() {
            let before = &pair[0];
            let step = &pair[1];
            if measure == Measure::Auc {
                by_negative = (0.5 * (before.positives + step.positives) / positives - area) / negatives;
            } else {
                let leverage = ratio(gained(pair), step.positives + step.negatives);
                by_positive += leverage * (1.0 - step.precision());
                by_negative -= leverage * step.precision();
            }
            let as_positive = (own_score(before, step) - area) / positives + by_positive;
            for row in &self.rows[before.rows..step.rows] {
                influence(
                    row.at as usize,
                    row.positive * as_positive + (row.weight - row.positive) * by_negative,
                );
            }
        }
        area
    }
}
