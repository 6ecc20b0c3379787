//! Fits a matrix of weights from features to logits, under a ridge penalty.
//!
//! Classifiers are nearly collinear, so L-BFGS works on weights that are whitened by the features'
//! Gram matrix, in which each sample counts by how unsure the model is of it.

use super::design::{Design, Rows, Tile};
use super::features::{Features, Sum};
use super::lbfgs::{Effort, Minimum, Slope, Whitener, minimise};
use crate::fitting::Fitting;
use mlr_kernels::dense::{Matrix, Precision, add_scaled};
use mlr_kernels::{axpy, dot};

/// The most features whose Gram matrix is formed. Beyond that its factor would cost more than it saves.
pub const MAX_WHITENED: usize = 3_000;
/// Even a sure sample counts this much, since it may be wrong.
const LEAST_DOUBT: f64 = 1e-3;
/// The share of its diagonal that is added to the Gram matrix, to cover single precision's rounding.
const DAMPING: f64 = 1e-6;

/// `½ Σ_k (Σ_j each_j m_kj² + constant × ⟨centre, m_k⟩²)`, where `m_k` are the weights of class k.
#[derive(Clone)]
pub struct Penalty {
    pub each: Vec<f64>,
    /// The features at which a logit counts as the constant term.
    pub centre: Vec<f64>,
    pub constant: f64,
}

impl Penalty {
    fn add_to(&self, slope: &mut Slope, matrix: &[f64]) {
        for (weights, slopes) in
            matrix.chunks(self.each.len()).zip(slope.gradient.chunks_mut(self.each.len()))
        {
            let level = dot(&self.centre, weights);
            slope.value += 0.5 * self.constant * level * level;
            axpy(slopes, self.constant * level, &self.centre);
            for ((slot, weight), each) in slopes.iter_mut().zip(weights).zip(&self.each) {
                slope.value += 0.5 * each * weight * weight;
                *slot += each * weight;
            }
        }
    }

    /// The model of each class's block of the Hessian, if the loss's is `share × gram`.
    pub fn whitener(&self, gram: &[f64], share: f64) -> Whitener {
        let width = self.each.len();
        let mut hessian = vec![0.0; gram.len()];
        axpy(&mut hessian, share, gram);
        for (at, column) in hessian.chunks_mut(width).enumerate() {
            column[at] += DAMPING * column[at] + self.each[at];
            axpy(column, self.constant * self.centre[at], &self.centre);
        }
        Whitener::of(&hessian)
    }
}

/// The log-loss of `offsets + features × matrix`, as a function of the matrix.
#[derive(Clone, Copy)]
pub struct RidgeLoss<'a, T> {
    pub design: &'a Design<T>,
    /// The first is a column of ones.
    pub features: &'a Features<'a, T>,
    pub offsets: Option<&'a Features<'a, T>>,
}

impl<T: Precision> RidgeLoss<'_, T> {
    /// The matrix that adds nothing.
    pub fn zero(&self) -> Vec<f64> {
        vec![0.0; self.features.width * self.design.shape.classes()]
    }

    fn work(&self) -> usize {
        self.features.work + self.features.width * self.design.shape.classes() / 8
    }

    fn logits(&self, tile: &Tile<T>, features: &Matrix<T>, matrix: &[f64]) -> Matrix<T> {
        let zeros = || Matrix::zeros(features.rows(), self.design.shape.classes());
        let mut logits = self.offsets.map_or_else(zeros, |offsets| offsets.of(tile).into_owned());
        if matrix.iter().any(|&weight| weight != 0.0) {
            logits.add_product(features, matrix);
        }
        logits
    }

    pub fn value(&self, fitting: Fitting<'_>, rows: Rows, matrix: &[f64]) -> f64 {
        self.design
            .loss(fitting, rows, self.work(), |tile| self.logits(tile, &self.features.of(tile), matrix))
    }

    pub fn slope(&self, fitting: Fitting<'_>, rows: Rows, matrix: &[f64]) -> Slope {
        let sums = self.design.sum(fitting, rows, matrix.len() + 1, self.work(), |tile, sums| {
            let features = self.features.of(tile);
            let mut outputs = self.logits(tile, &features, matrix);
            sums[matrix.len()] += tile.loss(&mut outputs);
            tile.residuals(&mut outputs);
            outputs.pull_back_product(&features, &mut sums[..matrix.len()]);
        });
        Slope::from_sums(self.features.completed(sums, Sum::Slope, rows, matrix))
    }

    /// The lower triangle of the features' Gram matrix on all rows, each weighted by the mean curvature of its logits.
    pub fn gram(&self, fitting: Fitting<'_>, matrix: &[f64]) -> Vec<f64> {
        let width = self.features.width;
        let free_logits = (self.design.shape.classes() - 1) as f64;
        let sums = self.design.sum(
            fitting,
            Rows::All,
            width * width,
            self.work() + width * width / 16,
            |tile, sums| {
                let mut features = self.features.of(tile).into_owned();
                let mut outputs = self.logits(tile, &features, matrix);
                outputs.softmax();
                let mut roots = Matrix::repeating(features.rows(), &[(1.0 + LEAST_DOUBT) / free_logits]);
                add_scaled(
                    roots.values_mut(),
                    -free_logits.recip(),
                    outputs.row_dots(outputs.values()).values(),
                );
                roots.multiply(&tile.weights);
                roots.sqrt();
                features.scale_rows(roots.values());
                features.add_gram(width, sums, width);
            },
        );
        self.features.completed(sums, Sum::Gram, Rows::All, matrix)
    }

    pub fn fit(
        &self,
        fitting: Fitting<'_>,
        rows: Rows,
        penalty: &Penalty,
        start: &[f64],
        whitener: &Whitener,
        effort: Effort,
    ) -> Minimum {
        minimise(fitting, start, whitener, effort, &|matrix| {
            let mut slope = self.slope(fitting, rows, matrix);
            penalty.add_to(&mut slope, matrix);
            slope
        })
    }
}
