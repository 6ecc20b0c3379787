//! LeBlanc and Tibshirani's two-step combiner (section 2 of the paper).
//!
//! Each class gets its own non-negative least squares fit, and the outputs are then normalised.
//! No constraint joins the classes, so this is not a problem for a `Solver`.

use crate::rule::require;
use mlr_core::cost::Gram;
use mlr_core::kernels::{axpy, dot, parallel};
use mlr_core::{Dataset, Entry, Predictions, Result, Shape, Statistics};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TwoStep {
    pub smoothing: f64,
    /// Class, classifier, output and value.
    coefficients: Vec<(usize, usize, usize, f64)>,
}

impl TwoStep {
    pub fn fit(data: &Dataset<'_>, smoothing: f64) -> Result<Self> {
        let ((gram, linear), classes) = (Gram::new(Statistics::of(data)?)?, data.shape().classes());
        let rows = parallel::map(linear.rows().collect(), 1_000 * data.shape().coefficients(), |linear| {
            non_negative_least_squares(&gram, linear)
        });
        let entries = rows.into_iter().enumerate().flat_map(|(class, row)| {
            row.into_iter().map(move |(column, value)| (class, column / classes, column % classes, value))
        });
        Ok(Self { smoothing, coefficients: entries.collect() })
    }

    pub fn check(&self, shape: Shape) -> Result<()> {
        let is_sound = |&(class, classifier, output, value)| {
            shape.contains(Entry { class, classifier, output }) && (0.0..=1e100).contains(&value)
        };
        require(
            (0.0..=1.0).contains(&self.smoothing) && self.coefficients.iter().all(is_sound),
            "a two-step coefficient",
        )
    }

    pub fn needed(&self) -> Vec<usize> {
        self.coefficients
            .iter()
            .map(|entry| entry.1)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// A row whose outputs are all zero becomes uniform.
    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) {
        let shape = predictions.shape();
        let (mut features, uniform) = (vec![0.0; shape.columns()], 1.0 / shape.classes() as f64);
        for (sample, row) in output.chunks_mut(shape.classes()).enumerate() {
            predictions.features(sample, &mut features);
            row.fill(0.0);
            self.coefficients
                .iter()
                .for_each(|&(k, l, m, value)| row[k] += value * features[shape.column(l, m)]);
            let sum: f64 = row.iter().sum();
            for value in row {
                *value = (1.0 - self.smoothing) * if sum > 0.0 { *value / sum } else { uniform }
                    + self.smoothing * uniform;
            }
        }
    }
}

/// The columns in use, with the Cholesky factor of their Gram matrix, row by row.
#[derive(Default)]
struct Passive {
    columns: Vec<usize>,
    factor: Vec<Vec<f64>>,
}

impl Passive {
    fn forward(&self, right: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.columns.len() + 1);
        for (at, (row, &column)) in self.factor.iter().zip(&self.columns).enumerate() {
            solved.push((right(column) - dot(&row[..at], &solved)) / row[at]);
        }
        solved
    }

    /// Adds a column, unless it depends on those in use.
    fn push(&mut self, gram: &Gram, column: usize) -> bool {
        let products = gram.column(column);
        let mut row = self.forward(|other| products[other]);
        let rest = products[column] - dot(&row, &row);
        let is_independent = rest > 1e-12 * products[column];
        if is_independent {
            row.push(rest.sqrt());
            self.factor.push(row);
            self.columns.push(column);
        }
        is_independent
    }

    fn solve(&self, linear: &[f64]) -> Vec<f64> {
        let mut solved = self.forward(|column| linear[column]);
        for (at, row) in self.factor.iter().enumerate().rev() {
            solved[at] /= row[at];
            let value = solved[at];
            axpy(&mut solved[..at], -value, &row[..at]);
        }
        solved
    }
}

/// Lawson and Hanson's method for `min ½ xᵀAx − bᵀx, x ≥ 0`. Returns the non-zeros.
fn non_negative_least_squares(gram: &Gram, linear: &[f64]) -> Vec<(usize, f64)> {
    let (mut x, mut passive) = (vec![0.0; linear.len()], Passive::default());
    let mut is_barred = vec![false; linear.len()];
    for _ in 0..10 * linear.len() {
        let mut gains = linear.to_vec();
        for &used in &passive.columns {
            axpy(&mut gains, -x[used], gram.column(used));
        }
        let candidates = (0..x.len()).filter(|&j| x[j] == 0.0 && !is_barred[j] && gains[j] > 1e-12);
        let Some(entering) = candidates.max_by(|&a, &b| gains[a].total_cmp(&gains[b])) else { break };
        passive.push(gram, entering);
        loop {
            let target = passive.solve(linear);
            let reach = |(&j, &to): (&usize, &f64)| {
                if to > 0.0 {
                    1.0
                } else if x[j] > 0.0 {
                    x[j] / (x[j] - to)
                } else {
                    0.0
                }
            };
            let reaches: Vec<f64> = passive.columns.iter().zip(&target).map(reach).collect();
            let length = reaches.iter().copied().fold(1.0, f64::min);
            for ((&j, &to), &reach) in passive.columns.iter().zip(&target).zip(&reaches) {
                x[j] = if to <= 0.0 && reach <= length { 0.0 } else { x[j] + length * (to - x[j]) };
            }
            let Some(first) = passive.columns.iter().position(|&j| x[j] <= 0.0) else { break };
            passive.factor.truncate(first);
            for j in passive.columns.split_off(first) {
                if x[j] <= 0.0 || !passive.push(gram, j) {
                    x[j] = 0.0;
                }
            }
        }
        // A column that could not enter stays out until some other has.
        if x[entering] > 0.0 { is_barred.fill(false) } else { is_barred[entering] = true }
    }
    x.into_iter().enumerate().filter(|(_, value)| *value > 0.0).collect()
}
