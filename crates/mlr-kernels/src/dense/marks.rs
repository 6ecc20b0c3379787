//! What each row of probabilities scores against its target.

use super::Matrix;
use crate::{ln, vectorised};
use std::hint::select_unpredictable;

/// One mark of each kind for each row, before weights.
pub struct Marks {
    /// The largest probability.
    pub confidence: Vec<f64>,
    /// The target of the likeliest class. A tie goes to the first.
    pub accuracy: Vec<f64>,
    /// The cross-entropy, with each probability raised to a floor.
    pub log_loss: Vec<f64>,
    /// The squared distance from the target.
    pub brier: Vec<f64>,
}

impl Marks {
    /// Against a matrix of targets.
    pub fn of_targets(outputs: &Matrix<f64>, targets: &Matrix<f64>, floor: f64) -> Self {
        let mut marks = Self::without_log_loss(outputs, targets);
        let columns = outputs.values.chunks(outputs.rows).zip(targets.values.chunks(outputs.rows));
        vectorised(
            #[inline(always)]
            || {
                for (outputs, targets) in columns {
                    for ((sum, output), target) in marks.log_loss.iter_mut().zip(outputs).zip(targets) {
                        *sum -= target * ln(output.max(floor));
                    }
                }
            },
        );
        marks
    }

    /// Against each row's class, which takes one logarithm a row.
    pub fn of_labels(outputs: &Matrix<f64>, labels: impl Iterator<Item = u32>, floor: f64) -> Self {
        let mut targets = Matrix::zeros(outputs.rows, outputs.columns());
        for (row, label) in labels.enumerate() {
            targets.set(row, label as usize, 1.0);
        }
        let mut log_loss = outputs.row_dots(&targets.values).values;
        vectorised(
            #[inline(always)]
            || log_loss.iter_mut().for_each(|output| *output = -ln(output.max(floor))),
        );
        Self { log_loss, ..Self::without_log_loss(outputs, &targets) }
    }

    fn without_log_loss(outputs: &Matrix<f64>, targets: &Matrix<f64>) -> Self {
        let rows = outputs.rows;
        let [mut confidence, mut accuracy, log_loss, mut brier] = std::array::from_fn(|_| vec![0.0; rows]);
        vectorised(
            #[inline(always)]
            || {
                for (outputs, targets) in outputs.values.chunks(rows).zip(targets.values.chunks(rows)) {
                    let pairs = || outputs.iter().zip(targets);
                    for ((confidence, accuracy), (&output, &target)) in confidence.iter_mut().zip(&mut accuracy).zip(pairs()) {
                        let is_likelier = output > *confidence;
                        *accuracy = select_unpredictable(is_likelier, target, *accuracy);
                        *confidence = select_unpredictable(is_likelier, output, *confidence);
                    }
                    for (sum, (output, target)) in brier.iter_mut().zip(pairs()) {
                        *sum += (output - target) * (output - target);
                    }
                }
            },
        );
        Self { confidence, accuracy, log_loss, brier }
    }
}
