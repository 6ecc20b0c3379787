//! The function of LeBlanc and Tibshirani's combiner: non-negative sums, then normalised.

use super::features::for_each_tile;
use super::stored::{MAX_PARAMETER, require};
use mlr_core::{Entry, Predictions, Result, Shape};
use mlr_kernels::dense::{Matrix, add_scaled};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TwoStep {
    pub smoothing: f64,
    /// Class, classifier, output and value.
    pub coefficients: Vec<(usize, usize, usize, f64)>,
}

impl TwoStep {
    pub fn check(&self, shape: Shape) -> Result<()> {
        let is_sound = |&(class, classifier, output, value)| {
            shape.contains(Entry { class, classifier, output }) && (0.0..=MAX_PARAMETER).contains(&value)
        };
        require(
            (0.0..=1.0).contains(&self.smoothing) && self.coefficients.iter().all(is_sound),
            "a two-step coefficient",
        )
    }

    pub fn needed(&self) -> Vec<usize> {
        let mut needed: Vec<usize> =
            self.coefficients.iter().map(|&(_, classifier, ..)| classifier).collect();
        needed.sort_unstable();
        needed.dedup();
        needed
    }

    /// A row whose outputs are all zero becomes uniform.
    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) {
        let shape = predictions.shape();
        let uniform = 1.0 / shape.classes() as f64;
        for_each_tile(predictions, output, |probabilities, output| {
            let rows = probabilities.rows();
            let mut sums = Matrix::zeros(rows, shape.classes());
            for &(class, classifier, output, value) in &self.coefficients {
                let column = probabilities.column(shape.column(classifier, output));
                add_scaled(&mut sums.values_mut()[class * rows..][..rows], value, column);
            }
            for (at, row) in output.chunks_mut(shape.classes()).enumerate() {
                sums.copy_row(at, row);
                let sum: f64 = row.iter().sum();
                for value in row {
                    let share = if sum > 0.0 { *value / sum } else { uniform };
                    *value = (1.0 - self.smoothing) * share + self.smoothing * uniform;
                }
            }
        });
    }
}
