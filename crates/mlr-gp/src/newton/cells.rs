//! Rosen's projection in a metric that knows which classifiers are nearly copies.
//!
//! A *cell* is the entries of one class k and one output m, across the classifiers. Mass that moves
//! within a cell hardly changes the cost if those are alike, and no diagonal metric can know that.
//! This one keeps the Hessian's block `B` of each cell. With `W = B⁻¹`, and sums over the cells of
//! one output that are indexed by classifier,
//!
//! ```text
//! S_m = Σ_k W_km,    t_m = Σ_k W_km G_km,    λ_m = S_m⁻¹ (δ + t_m),    d_km = W_km (λ_m − G_km).
//! ```
//!
//! The changes δ of the weights sum to zero, and give every classifier the same `Σ_m λ_m`.

use super::conjugate::Preconditioner;
use crate::rosen::Projector;
use crate::tuning::barrier::CELL_DAMPING;
use mlr_core::cost::BlockDiagonal;
use mlr_core::working_set::Face;
use std::ops::Range;

/// A working set's entries, cell by cell.
pub struct Cells<'a> {
    set: &'a Face,
    /// Each entry's position in the set, and its classifier.
    members: Vec<(usize, usize)>,
    /// Each cell's output, and its members.
    cells: Vec<(usize, Range<usize>)>,
    /// Each cell's block of the Hessian in turn.
    blocks: Vec<f64>,
}

impl<'a> Cells<'a> {
    pub fn new(set: &'a Face, hessian: &BlockDiagonal) -> Self {
        let mut all = Self { set, members: Vec::new(), cells: Vec::new(), blocks: Vec::new() };
        let output = |j: usize| set.column[j] % set.classes;
        for (rows, block) in hessian.blocks() {
            let mut order: Vec<usize> = rows.clone().collect();
            order.sort_by_key(|&j| output(j));
            for cell in order.chunk_by(|&a, &b| output(a) == output(b)) {
                all.cells.push((output(cell[0]), all.members.len()..all.members.len() + cell.len()));
                all.members.extend(cell.iter().map(|&j| (j, set.column[j] / set.classes)));
                for j in cell {
                    let column = &block[(j - rows.start) * rows.len()..];
                    all.blocks.extend(cell.iter().map(|i| column[i - rows.start]));
                }
            }
        }
        all
    }

    /// About how many operations [`projector`](Self::projector) takes.
    pub fn work(&self) -> usize {
        let of_cells: usize = self.cells.iter().map(|(_, members)| members.len().pow(3)).sum();
        of_cells + self.set.classes * self.set.classifiers.pow(3)
    }

    /// Each cell's output and members, with its part of some values that are laid out like the blocks.
    fn with<'b>(
        &'b self,
        mut values: &'b [f64],
    ) -> impl Iterator<Item = (usize, &'b [(usize, usize)], &'b [f64])> {
        self.cells.iter().map(move |(output, members)| {
            let own = values.split_off(..members.len().pow(2)).unwrap_or_default();
            (*output, &self.members[members.clone()], own)
        })
    }

    /// The projection for the Hessian with another diagonal, unless rounding leaves that indefinite.
    pub fn projector(&self, diagonal: &[f64]) -> Option<CellProjector<'_>> {
        let count = self.set.classifiers;
        let mut mobilities = Vec::with_capacity(self.blocks.len());
        let mut by_output = vec![0.0; self.set.classes * count * count];
        for (output, members, block) in self.with(&self.blocks) {
            let first = mobilities.len();
            mobilities.extend_from_slice(block);
            let mobility = &mut mobilities[first..];
            for (value, &(j, _)) in mobility.iter_mut().step_by(members.len() + 1).zip(members) {
                *value = (1.0 + CELL_DAMPING) * diagonal[j];
            }
            invert(mobility, members.len())?;
            for (column, &(_, across)) in mobility.chunks(members.len()).zip(members) {
                for (value, &(_, down)) in column.iter().zip(members) {
                    by_output[(output * count + across) * count + down] += value;
                }
            }
        }

        let mut of_weights = vec![0.0; count * count];
        for sum in by_output.chunks_mut(count * count) {
            invert(sum, count)?;
            of_weights.iter_mut().zip(sum).for_each(|(total, value)| *total += *value);
        }
        invert(&mut of_weights, count)?;
        let pivots = Projector::new(self.set, diagonal.iter().map(|value| value.recip()).collect());
        Some(CellProjector { cells: self, mobilities, by_output, of_weights, pivots })
    }
}

pub struct CellProjector<'a> {
    cells: &'a Cells<'a>,
    /// W of each cell.
    mobilities: Vec<f64>,
    /// `S_m⁻¹` of each output.
    by_output: Vec<f64>,
    /// The inverse of their sum.
    of_weights: Vec<f64>,
    /// It makes a direction keep Ct2 exactly.
    pivots: Projector<'a>,
}

impl CellProjector<'_> {
    /// Calls `visit(entry, output, classifier, value)` with each value of `W G`.
    fn for_each_move(&self, gradient: &[f64], mut visit: impl FnMut(usize, usize, usize, f64)) {
        for (output, members, mobility) in self.cells.with(&self.mobilities) {
            for (column, &(j, classifier)) in mobility.chunks_exact(members.len()).zip(members) {
                visit(
                    j,
                    output,
                    classifier,
                    column.iter().zip(members).map(|(w, &(i, _))| w * gradient[i]).sum(),
                );
            }
        }
    }

    /// λ, output by output, and δ.
    fn multipliers(&self, gradient: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let count = self.cells.set.classifiers;
        let mut totals = vec![0.0; self.cells.set.columns()];
        self.for_each_move(gradient, |_, output, classifier, value| {
            totals[output * count + classifier] += value
        });

        let mut levels = vec![0.0; totals.len()];
        let mut costs = vec![0.0; count];
        let inverses = || self.by_output.chunks_exact(count * count);
        for ((inverse, total), level) in inverses().zip(totals.chunks(count)).zip(levels.chunks_mut(count)) {
            add_product(inverse, total, level);
            costs.iter_mut().zip(level).for_each(|(cost, level)| *cost += *level);
        }

        let mut mobility = vec![0.0; count];
        add_product(&self.of_weights, &vec![1.0; count], &mut mobility);
        let mean_cost = mlr_kernels::dot(&mobility, &costs) / mobility.iter().sum::<f64>();
        let gains: Vec<f64> = costs.iter().map(|cost| mean_cost - cost).collect();
        let mut changes = vec![0.0; count];
        add_product(&self.of_weights, &gains, &mut changes);
        for (inverse, level) in inverses().zip(levels.chunks_mut(count)) {
            add_product(inverse, &changes, level);
        }
        (levels, changes)
    }
}

impl Preconditioner for CellProjector<'_> {
    fn precondition(&self, residual: &mut [f64]) -> Vec<f64> {
        let set = self.cells.set;
        let (levels, mut changes) = self.multipliers(residual);
        for (output, members) in &self.cells.cells {
            for &(j, classifier) in &self.cells.members[members.clone()] {
                residual[j] -= levels[output * set.classifiers + classifier];
            }
        }
        let mut direction = vec![0.0; residual.len()];
        self.for_each_move(residual, |j, _, _, value| direction[j] = -value);

        self.pivots.pivots.iter().for_each(|&pivot| direction[pivot] = 0.0);
        self.pivots.balance(&mut changes);
        let sums = set.column_sums(&direction);
        self.pivots.set_pivots(&mut direction, &sums, &changes);
        direction
    }
}

/// `product += matrix × vector`, for a symmetric matrix.
#[inline]
fn add_product(matrix: &[f64], vector: &[f64], product: &mut [f64]) {
    for (sum, column) in product.iter_mut().zip(matrix.chunks_exact(vector.len())) {
        *sum += column.iter().zip(vector).map(|(a, b)| a * b).sum::<f64>();
    }
}

/// Inverts a positive definite matrix in place, by Goodnight's sweep operator, which keeps it symmetric.
///
/// Most have under five rows, where a library call would cost many times the arithmetic.
fn invert(matrix: &mut [f64], size: usize) -> Option<()> {
    for at in 0..size {
        let inverse =
            Some(matrix[at * size + at].recip()).filter(|&value| value > 0.0 && value.is_finite())?;
        let others = || (0..size).filter(|&other| other != at);
        for column in others() {
            for row in others() {
                matrix[column * size + row] -= matrix[at * size + row] * matrix[at * size + column] * inverse;
            }
        }
        for other in others() {
            matrix[at * size + other] *= inverse;
            matrix[other * size + at] = matrix[at * size + other];
        }
        matrix[at * size + at] = -inverse;
    }
    matrix.iter_mut().for_each(|value| *value = -*value);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::newton::QuadraticModel;
    use crate::newton::conjugate::{self, Stopping};
    use crate::testing::{assert_close, newton_system, whole_face};

    #[test]
    fn a_matrix_is_inverted_unless_it_is_indefinite() {
        let mut matrix = [2.0, -1.0, 0.0, -1.0, 2.0, -1.0, 0.0, -1.0, 2.0];
        invert(&mut matrix, 3).unwrap();
        assert_close(&matrix, &[0.75, 0.5, 0.25, 0.5, 1.0, 0.5, 0.25, 0.5, 0.75]);
        assert!(invert(&mut [1.0, 2.0, 2.0, 1.0], 2).is_none());
    }

    #[test]
    fn conjugate_gradients_reach_the_newton_direction_in_this_metric() {
        let (hessian, gradient, expected) = newton_system();
        let face = whole_face(2);
        let cells = Cells::new(&face, &hessian);
        let projector = cells.projector(&hessian.diagonal().collect::<Vec<_>>()).unwrap();
        let model = QuadraticModel { x: &[100.0; 8], gradient: &gradient, hessian: &hessian };
        let stopping = Stopping { residual_goal: &mut Some(1e-26), grace: 0, max_iterations: 5 };
        assert_close(&conjugate::direction(&projector, model, stopping, || false).direction, &expected);
    }
}
