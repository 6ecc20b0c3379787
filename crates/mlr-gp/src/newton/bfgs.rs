//! A self-scaling BFGS estimate of the Hessian, which survives changes of the working set.

use crate::tuning::bfgs::{LEAST_CURVATURE, LEAST_SELF_SCALING, MAX_DENSE};
use mlr_core::Entry;
use mlr_core::cost::BlockDiagonal;
use mlr_kernels::{axpy, dot};

pub struct Bfgs {
    entries: Vec<Entry>,
    matrix: BlockDiagonal,
    /// The curvature along the last step. An entry about which nothing is known starts with it.
    last_curvature: Option<f64>,
}

impl Bfgs {
    pub fn new() -> Self {
        Self { entries: Vec::new(), matrix: BlockDiagonal::zeros([]), last_curvature: None }
    }

    pub fn matrix(&self) -> &BlockDiagonal {
        &self.matrix
    }

    /// Whether the estimate is anything but the identity that it began as.
    pub fn has_learnt(&self) -> bool {
        self.last_curvature.is_some()
    }

    /// Goes back to the identity.
    pub fn restart(&mut self) {
        for (rows, block) in self.matrix.blocks_mut() {
            block.fill(0.0);
            for value in block.iter_mut().step_by(rows.len() + 1) {
                *value = 1.0;
            }
        }
        self.last_curvature = None;
    }

    /// Moves to another sorted working set, and keeps what is known of the entries that stay.
    pub fn focus(&mut self, entries: &[Entry], classes: usize) {
        let mut matrix = if entries.len() <= MAX_DENSE {
            BlockDiagonal::zeros([entries.len()])
        } else {
            BlockDiagonal::by_class(entries, classes)
        };
        let old_columns: Vec<_> = self.matrix.columns().collect();
        let old_places: Vec<_> = entries.iter().map(|entry| self.entries.binary_search(entry).ok()).collect();
        for (rows, block) in matrix.blocks_mut() {
            let old_places = &old_places[rows];
            for (index, column) in block.chunks_mut(old_places.len().max(1)).enumerate() {
                let Some(old_place) = old_places[index] else {
                    column[index] = self.last_curvature.unwrap_or(1.0);
                    continue;
                };
                let (first_row, old_values) = old_columns[old_place];
                for (value, old_row) in column.iter_mut().zip(old_places) {
                    let old_value = old_row.and_then(|row| old_values.get(row.checked_sub(first_row)?));
                    *value = old_value.copied().unwrap_or(0.0);
                }
            }
        }
        self.entries = entries.to_vec();
        self.matrix = matrix;
    }

    /// Learns from a step and the change in the gradient over it.
    pub fn update(&mut self, step: &[f64], change: &[f64]) {
        if self.has_learnt() {
            self.self_scale(step, change);
        }
        let curvature = dot(step, change) / dot(step, step);
        let is_informative = curvature.is_finite() && curvature > 0.0;
        if !is_informative {
            return;
        }
        // The identity is in no particular unit, so the first step sets one.
        if !self.has_learnt() {
            self.scale(curvature);
        }
        self.last_curvature = Some(curvature);

        let foretold = self.product(step);
        for (rows, block) in self.matrix.blocks_mut() {
            update_block(block, &step[rows.clone()], &change[rows.clone()], &foretold[rows]);
        }
    }

    /// Shrinks the whole estimate if it foretold more curvature than the step met.
    ///
    /// BFGS quickly corrects too little curvature, but too much only slowly, a direction at a time.
    /// One step away from the edge of a logarithm's domain can leave 1e13 times too much.
    fn self_scale(&mut self, step: &[f64], change: &[f64]) {
        let ratio = dot(step, change) / dot(step, &self.product(step));
        if ratio < 1.0 {
            self.scale(ratio.max(LEAST_SELF_SCALING));
        }
    }

    fn scale(&mut self, factor: f64) {
        for (_, block) in self.matrix.blocks_mut() {
            for value in block {
                *value *= factor;
            }
        }
    }

    fn product(&self, step: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; step.len()];
        self.matrix.add_product(step, &mut product);
        product
    }
}

/// `B += yyᵀ/(sᵀy) − (Bs)(Bs)ᵀ/(sᵀBs)`, for the step s, the change y and the foretold change Bs.
fn update_block(block: &mut [f64], step: &[f64], change: &[f64], foretold: &[f64]) {
    let expected = dot(step, foretold);
    let actual = dot(step, change);
    let stays_definite = expected > 0.0 && actual > LEAST_CURVATURE * expected;
    if !stays_definite {
        return;
    }
    for (index, column) in block.chunks_mut(step.len()).enumerate() {
        axpy(column, -foretold[index] / expected, foretold);
        axpy(column, change[index] / actual, change);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, entries};

    fn values(estimate: &Bfgs) -> &[f64] {
        estimate.matrix().blocks().next().unwrap().1
    }

    /// From the identity times 2: `2I − 2e₁e₁ᵀ + yyᵀ/2` with y = (2, 1).
    fn after_one_step() -> Bfgs {
        let mut estimate = Bfgs::new();
        estimate.focus(&entries(1)[..2], 2);
        estimate.update(&[1.0, 0.0], &[2.0, 1.0]);
        estimate
    }

    #[test]
    fn each_update_meets_the_secant_equation() {
        let mut estimate = after_one_step();
        assert_close(values(&estimate), &[2.0, 1.0, 1.0, 2.5]);
        estimate.update(&[1.0, -2.0], &[0.0, -7.0]);
        assert_close(&estimate.product(&[1.0, -2.0]), &[0.0, -7.0]);
    }

    #[test]
    fn too_much_curvature_is_shed_in_every_direction_at_once() {
        let mut estimate = after_one_step();
        estimate.update(&[1.0, 0.0], &[0.02, 0.01]);
        assert_close(values(&estimate), &[0.02, 0.01, 0.01, 0.025]);
    }

    #[test]
    fn a_new_working_set_keeps_what_was_learnt() {
        let mut estimate = after_one_step();
        estimate.focus(&entries(1)[1..3], 2);
        assert_close(values(&estimate), &[2.5, 0.0, 0.0, 2.0]);
    }
}
