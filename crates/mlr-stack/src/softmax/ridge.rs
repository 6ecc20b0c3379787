//! Adds a ridge-penalised matrix of weights to a log-linear model, along a path of penalties.

use super::LogLinear;
use super::design::{Design, add_product, add_pullback};
use super::lbfgs::{Effort, minimise};
use crate::fitting::Fitting;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, Par, Side};
use mlr_kernels::{Lanes, add_gram, flat, flat_mut, scale_columns};

/// The most features for which the parameters are whitened by a full factorisation.
const MAX_WHITENED: usize = 3_000;
/// The penalty on the constants. It only keeps that of an absent class finite.
const CONSTANT_PENALTY: f64 = 1e-6;

/// Minimises `Σ w × log-loss + penalty/2 × ‖matrix‖²` on top of a fixed base model.
///
/// Classifiers are nearly collinear, so L-BFGS works on parameters that are whitened by the
/// features' Gram matrix, with each sample weighted by how unsure the base model is.
pub struct RidgePath {
    design: Design,
    base: LogLinear,
    /// The base model's logits on each tile.
    offsets: Vec<Vec<Lanes>>,
    /// The lower triangle of the weighted Gram matrix, if it is not too large.
    curvature: Option<Mat<f64>>,
    /// Where the next solve starts.
    pub matrix: Vec<f64>,
}

impl RidgePath {
    pub fn new(base: LogLinear, design: Design) -> Self {
        let (width, classes) = (design.shape.columns() + 1, design.shape.classes());
        let offsets: Vec<_> =
            design.tiles.iter().map(|tile| base.logits(&tile.features, tile.height())).collect();
        let curvature = (width <= MAX_WHITENED).then(|| {
            let sums = design.sum(width * width, width * (1 + width / 32), |index, tile, sums| {
                let (mut outputs, mut roots) = (offsets[index].clone(), tile.weights.clone());
                tile.softmax_loss(&mut outputs);
                let rows = flat(&roots).len();
                for (row, root) in flat_mut(&mut roots).iter_mut().enumerate() {
                    let purity: f64 = flat(&outputs)[row..].iter().step_by(rows).map(|p| p * p).sum();
                    *root = (*root * (1.001 - purity) / (classes - 1) as f64).sqrt();
                }
                let mut scaled = tile.features[..width * tile.height()].to_vec();
                scale_columns(None, &mut scaled, &roots);
                add_gram(&scaled, MatMut::from_column_major_slice_mut(sums, width, width));
            });
            faer::MatRef::from_column_major_slice(&sums, width, width).to_owned()
        });
        Self { matrix: vec![0.0; width * classes], design, base, offsets, curvature }
    }

    fn evaluate(&self, matrix: &[f64], penalty: f64) -> (f64, Vec<f64>) {
        let width = self.design.shape.columns() + 1;
        let mut sums = self.design.sum(matrix.len() + 1, width + matrix.len() / 8, |index, tile, sums| {
            let mut outputs = self.offsets[index].clone();
            add_product(&tile.features, matrix, tile.height(), &mut outputs);
            sums[matrix.len()] += tile.softmax_loss(&mut outputs);
            tile.residuals(&mut outputs);
            add_pullback(&tile.features, &outputs, tile.height(), &mut sums[..matrix.len()]);
        });
        let mut value = sums.pop().unwrap_or(0.0);
        for (slopes, weights) in sums.chunks_mut(width).zip(matrix.chunks(width)) {
            for (feature, (slope, weight)) in slopes.iter_mut().zip(weights).enumerate() {
                let penalty = if feature == 0 { CONSTANT_PENALTY } else { penalty };
                *slope += penalty * weight;
                value += 0.5 * penalty * weight * weight;
            }
        }
        (value, sums)
    }

    /// The model at a penalty, starting from the last one.
    pub fn solve(&mut self, penalty: f64, effort: Effort, recipe: Fitting<'_>) -> LogLinear {
        let (width, classes) = (self.design.shape.columns() + 1, self.design.shape.classes());
        let factor = self.curvature.as_ref().and_then(|curvature| {
            let mut damped = curvature.clone();
            (0..width).for_each(|at| {
                damped[(at, at)] += 1e-10 * curvature[(0, 0)] + if at == 0 { 0.0 } else { penalty }
            });
            damped.llt(Side::Lower).ok()
        });
        let scale = (penalty + self.design.total / classes as f64).sqrt().recip();
        let whiten = |values: &mut [f64], is_gradient: bool| match (
            &factor,
            MatMut::from_column_major_slice_mut(values, width, classes),
        ) {
            (Some(factor), values) if is_gradient => {
                solve_lower_triangular_in_place(factor.L(), values, Par::Seq)
            }
            (Some(factor), values) => {
                solve_upper_triangular_in_place(factor.L().transpose(), values, Par::Seq)
            }
            (None, mut values) => values *= faer::Scale(scale),
        };
        let moved = |change: &[f64]| {
            let mut matrix = change.to_vec();
            whiten(&mut matrix, false);
            mlr_kernels::add(&mut matrix, &self.matrix);
            matrix
        };
        let best = minimise(vec![0.0; self.matrix.len()], effort, |change| {
            let (value, mut gradient) = self.evaluate(&moved(change), penalty);
            whiten(&mut gradient, true);
            (!recipe.must_end()).then_some((value, gradient))
        });
        self.matrix = moved(&best);
        LogLinear { matrix: self.matrix.clone(), ..self.base.clone() }
    }
}
