//! The sums of a confusion matrix from which every metric of calls follows.

use crate::aim::{Aim, Goal, Measure};
use mlr_core::Target;
use mlr_kernels::{axpy, dot};

/// Weighted sums over rows. They add up, so a part can be taken out again.
#[derive(Clone, Debug)]
pub struct Counts {
    /// For each class: the rows that are of it and were called it.
    pub hits: Vec<f64>,
    /// The rows that are of it.
    pub truths: Vec<f64>,
    /// The rows that were called it.
    pub calls: Vec<f64>,
    /// The sum of the costs, or of the squared distances between the ranks of truth and call.
    pub penalty: f64,
}

/// `numerator / denominator`, or zero if there is nothing to divide, as in scikit-learn.
pub fn ratio(numerator: f64, denominator: f64) -> f64 {
    if denominator > 0.0 { numerator / denominator } else { 0.0 }
}

impl Counts {
    pub fn new(classes: usize) -> Self {
        Self { hits: vec![0.0; classes], truths: vec![0.0; classes], calls: vec![0.0; classes], penalty: 0.0 }
    }

    pub fn add_row(&mut self, goal: &Goal, target: Target<'_>, call: usize, weight: f64) {
        self.calls[call] += weight;
        self.hits[call] += weight * target.of(call);
        target.for_each(|class, share| self.truths[class] += weight * share);
        match &goal.aim {
            Aim::Costs(costs) => target.for_each(|class, share| {
                self.penalty += weight * share * costs[class * goal.ranks.len() + call];
            }),
            Aim::Metric(Measure::QuadraticKappa) => target.for_each(|class, share| {
                self.penalty +=
                    weight * share * (goal.ranks[class].abs_diff(goal.ranks[call]) as f64).powi(2);
            }),
            _ => {}
        }
    }

    /// `self += factor × other`.
    pub fn add(&mut self, factor: f64, other: &Self) {
        axpy(&mut self.hits, factor, &other.hits);
        axpy(&mut self.truths, factor, &other.truths);
        axpy(&mut self.calls, factor, &other.calls);
        self.penalty += factor * other.penalty;
    }

    pub fn total(&self) -> f64 {
        self.calls.iter().sum()
    }

    /// The goal's score. A goal that judges no calls gets the accuracy.
    pub fn score(&self, goal: &Goal) -> f64 {
        let classes = 0..self.hits.len();
        let mean = |values: Vec<f64>| ratio(values.iter().sum(), values.len() as f64);
        let recall = |class: usize| ratio(self.hits[class], self.truths[class]);
        let f1 = |class: usize| ratio(2.0 * self.hits[class], self.truths[class] + self.calls[class]);
        // Taking a part out can leave rounding where there should be nothing.
        let is_present = |weight: f64| weight > f64::EPSILON * self.total();
        let positive = goal.class_at(1);
        match goal.aim {
            Aim::Costs(_) => ratio(self.penalty, self.total()),
            Aim::MinPrecision(_) => recall(positive),
            Aim::MinRecall(_) => ratio(self.hits[positive], self.calls[positive]),
            Aim::Metric(Measure::BalancedAccuracy) => {
                mean(classes.filter(|&class| is_present(self.truths[class])).map(recall).collect())
            }
            Aim::Metric(Measure::F1) if classes.len() == 2 => f1(positive),
            Aim::Metric(Measure::F1) => mean(
                classes.filter(|&class| is_present(self.truths[class] + self.calls[class])).map(f1).collect(),
            ),
            Aim::Metric(Measure::Mcc) => {
                let covariance =
                    self.total() * self.hits.iter().sum::<f64>() - dot(&self.truths, &self.calls);
                ratio(covariance, (self.spread(&self.truths) * self.spread(&self.calls)).sqrt())
            }
            Aim::Metric(Measure::QuadraticKappa) => {
                let by_chance = self.penalty_by_chance(goal);
                ratio(by_chance - self.penalty, by_chance)
            }
            Aim::Metric(_) => ratio(self.hits.iter().sum(), self.total()),
        }
    }

    /// The total's square less the margin's squares: a variance in Matthews's coefficient.
    pub fn spread(&self, margin: &[f64]) -> f64 {
        let total: f64 = margin.iter().sum();
        margin.iter().map(|weight| weight * (total - weight)).sum::<f64>().max(0.0)
    }

    /// The mean of a power of the ranks, over the truths or the calls.
    pub fn moment(&self, goal: &Goal, margin: &[f64], power: i32) -> f64 {
        let sum =
            margin.iter().zip(&goal.ranks).map(|(weight, &rank)| weight * (rank as f64).powi(power)).sum();
        ratio(sum, self.total())
    }

    /// The sum of the squared distances, if the calls were shuffled among the rows.
    pub fn penalty_by_chance(&self, goal: &Goal) -> f64 {
        let squares = self.moment(goal, &self.truths, 2) + self.moment(goal, &self.calls, 2);
        self.total()
            * (squares - 2.0 * self.moment(goal, &self.truths, 1) * self.moment(goal, &self.calls, 1))
    }
}
