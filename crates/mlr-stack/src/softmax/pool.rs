//! Fits a pool: logits that are a factor for each block of features, plus a bias for each class.
//!
//! It has few parameters, so its whole Hessian is cheap, and serves for several steps and every fold.

use super::design::{Design, Rows};
use super::features::{Features, Sum};
use super::lbfgs::{Effort, Minimum, Slope, Whitener, minimise};
use crate::fitting::Fitting;
use crate::rule::features::{Transform, span};
use crate::rule::stack::pool_logits;
use mlr_core::{Shape, Status};
use mlr_kernels::dense::{Precision, add_softmax_hessian};
use mlr_kernels::{axpy, dot};

/// The evaluations after which a fit that has not converged takes the Hessian afresh.
const EVALUATIONS_A_HESSIAN: usize = 4;
/// The precision of a class's bias at strength one, as if it had been seen right about forty times.
const BIAS_PRECISION: f64 = 10.0;
/// A logarithm with a lower floor has a wider range, so its exponents are held this much more firmly.
const WIDE_FEATURE: f64 = 10.0;

/// A Gaussian prior on the parameters.
pub struct Prior {
    pub centre: Vec<f64>,
    /// Column-major, and whole.
    precision: Vec<f64>,
}

/// How firmly a group of factors is held.
pub struct Firmness {
    /// The precision of each one's difference from their mean.
    pub apart: f64,
    /// The precision of their sum, which is only a temperature.
    pub total: f64,
}

impl Prior {
    /// Takes groups of `count` factors. Those of the first share a total of one, and the others are zero.
    pub fn new(count: usize, groups: &[Firmness], classes: usize, bias_precision: f64) -> Self {
        let factors = groups.len() * count;
        let size = factors + classes;
        let mut centre = vec![0.0; size];
        centre[..count].fill(1.0 / count as f64);
        let mut precision = vec![0.0; size * size];
        for (at, column) in precision.chunks_mut(size).enumerate() {
            let Some(Firmness { apart, total }) = groups.get(at / count) else {
                column[at] = bias_precision;
                continue;
            };
            column[at / count * count..][..count].fill(total - apart / count as f64);
            column[at] += apart;
        }
        Self { centre, precision }
    }

    /// The prior of a log-linear pool, which is centred on the plain geometric mean.
    pub fn of_exponents(shape: Shape, transforms: &[Transform], strength: f64) -> Self {
        let firmness = |(at, transform): (usize, &Transform)| {
            let total = if at > 0 && *transform != Transform::Identity { WIDE_FEATURE } else { 1.0 };
            Firmness { apart: strength * total * shape.classifiers() as f64, total }
        };
        let groups: Vec<Firmness> = transforms.iter().enumerate().map(firmness).collect();
        Self::new(shape.classifiers(), &groups, shape.classes(), BIAS_PRECISION * strength.sqrt())
    }

    /// The Hessian of the objective, if the loss's is `share × curvature`.
    pub fn hessian(&self, curvature: &[f64], share: f64) -> Vec<f64> {
        let mut hessian = self.precision.clone();
        axpy(&mut hessian, share, curvature);
        hessian
    }

    fn add_to(&self, slope: &mut Slope, x: &[f64]) {
        let offset: Vec<f64> = x.iter().zip(&self.centre).map(|(x, centre)| x - centre).collect();
        for ((column, own), slot) in self.precision.chunks(x.len()).zip(&offset).zip(&mut slope.gradient) {
            let pull = dot(column, &offset);
            slope.value += 0.5 * own * pull;
            *slot += pull;
        }
    }
}

/// The log-loss of a pool, as a function of its parameters.
#[derive(Clone, Copy)]
pub struct PoolLoss<'a, T> {
    pub design: &'a Design<T>,
    pub features: &'a Features<'a, T>,
}

/// The result of [`PoolLoss::fit`].
#[derive(Clone)]
pub struct PoolFit {
    pub minimum: Minimum,
    /// The lower triangle of the loss's Hessian, at or near the minimum.
    pub curvature: Vec<f64>,
}

impl<T: Precision> PoolLoss<'_, T> {
    fn factors(&self) -> usize {
        self.features.width / span(self.design.shape.classes())
    }

    pub fn value(&self, rows: Rows, x: &[f64]) -> f64 {
        let classes = self.design.shape.classes();
        self.design.loss(Fitting::unlimited(), rows, self.features.work, |tile| {
            pool_logits(&self.features.of(tile), x, classes)
        })
    }

    pub fn slope(&self, fitting: Fitting<'_>, rows: Rows, x: &[f64]) -> Slope {
        let sums = self.design.sum(fitting, rows, x.len() + 1, self.features.work, |tile, sums| {
            let features = self.features.of(tile);
            let mut outputs = pool_logits(&features, x, self.design.shape.classes());
            sums[x.len()] += tile.loss(&mut outputs);
            tile.residuals(&mut outputs);
            let (factors, biases) = sums[..x.len()].split_at_mut(self.factors());
            outputs.pull_back_combination(&features, factors);
            outputs.add_column_sums(biases);
        });
        Slope::from_sums(self.features.completed(sums, Sum::Slope, rows, x))
    }

    pub fn curvature(&self, fitting: Fitting<'_>, rows: Rows, x: &[f64]) -> Vec<f64> {
        let work = self.features.work * (3 + self.factors() / 16);
        self.design.sum(fitting, rows, x.len() * x.len(), work, |tile, sums| {
            let features = self.features.of(tile);
            let mut outputs = pool_logits(&features, x, self.design.shape.classes());
            outputs.softmax();
            add_softmax_hessian(&features, self.factors(), &outputs, &tile.weights, sums);
        })
    }

    /// Minimises the loss plus the prior, with a Hessian that the caller has.
    pub fn refine(
        &self,
        fitting: Fitting<'_>,
        rows: Rows,
        prior: &Prior,
        start: &[f64],
        whitener: &Whitener,
        effort: Effort,
    ) -> Minimum {
        minimise(fitting, start, whitener, effort, &|x| {
            let mut slope = self.slope(fitting, rows, x);
            prior.add_to(&mut slope, x);
            slope
        })
    }

    /// Minimises the loss plus the prior, taking the Hessian afresh every few steps.
    pub fn fit(
        &self,
        fitting: Fitting<'_>,
        rows: Rows,
        prior: &Prior,
        start: &[f64],
        effort: Effort,
    ) -> PoolFit {
        let minimum = Minimum { point: start.to_vec(), ending: None };
        // Later fits rely on the Hessian, even if this one is cut short.
        let curvature = self.curvature(fitting.without_limits(), rows, start);
        self.resume(fitting, rows, prior, PoolFit { minimum, curvature }, effort)
    }

    /// The same from an earlier fit, whose Hessian serves for the first steps.
    pub fn resume(
        &self,
        fitting: Fitting<'_>,
        rows: Rows,
        prior: &Prior,
        mut fit: PoolFit,
        effort: Effort,
    ) -> PoolFit {
        let mut left = effort.evaluations;
        let mut evaluations = EVALUATIONS_A_HESSIAN.min(left);
        loop {
            let start = fit.minimum.point;
            let whitener = Whitener::of(&prior.hessian(&fit.curvature, 1.0));
            fit.minimum =
                self.refine(fitting, rows, prior, &start, &whitener, Effort { evaluations, ..effort });
            left -= evaluations;
            if fit.minimum.ending != Some(Status::IterationLimit) || left == 0 {
                return fit;
            }
            // A first step that overshoots far needs a longer search, not another Hessian.
            let has_moved = fit.minimum.point != start;
            evaluations = if has_moved { EVALUATIONS_A_HESSIAN.min(left) } else { left };
            if has_moved {
                let curvature = self.curvature(fitting, rows, &fit.minimum.point);
                if !fitting.must_end() {
                    fit.curvature = curvature;
                }
            }
        }
    }
}
