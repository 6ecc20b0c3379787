//! The problem evaluated again, in plain loops over the raw rows.
//!
//! Every backend is certified by the same costs, so an error in a kernel, a Gram matrix or an index
//! would move them all together. This file therefore repeats logic on purpose. It takes the statement
//! of the problem (rows, targets, weights, pins and shrinkage) and must call nothing that computes.

use crate::cost::{LEAST_INPUT, LEAST_SHARE};
use crate::{Certificate, Dataset, FeasibleSet, Loss, Problem};
use std::ops::Range;

/// Rows are summed this many at a time, so that rounding does not grow with their number.
const BLOCK_ROWS: usize = 4_096;
/// Each class sees this many rows in turn, so that its part of a large gradient stays in cache.
const BATCH_ROWS: usize = 16;

/// A point is a slice with `v[k][l][m]` in row-major order.
pub struct Reference<'a> {
    data: &'a Dataset<'a>,
    loss: Loss,
    pins: &'a FeasibleSet,
    shrinkage: f64,
    classifiers: usize,
    classes: usize,
    /// Once it says so, rows are skipped, and the results mean nothing.
    must_end: &'a dyn Fn() -> bool,
}

/// One class of one sample, where the cost looks at it.
struct Term<'a> {
    class: usize,
    /// The sample's weight.
    weight: f64,
    target: f64,
    /// `f_lm(x)`, by classifier and then output.
    inputs: &'a [f64],
    /// `g_k(x)`.
    output: f64,
}

impl<'a> Reference<'a> {
    /// There is none unless the problem has one of the paper's costs, on rows that are at hand.
    pub fn of(problem: &'a Problem<'_>, must_end: &'a dyn Fn() -> bool) -> Option<Self> {
        Some(Self {
            data: problem.rows()?,
            loss: problem.form().loss()?,
            pins: problem.feasible(),
            shrinkage: problem.shrinkage(),
            classifiers: problem.shape().classifiers(),
            classes: problem.shape().classes(),
            must_end,
        })
    }

    /// Fails with the first constraint that `v` breaks.
    pub fn check_feasible(&self, v: &[f64]) -> Result<(), String> {
        let is_close = |a: f64, b: f64| (a - b).abs() <= FeasibleSet::TOLERANCE;
        let mut total_weight = 0.0;
        for l in 0..self.classifiers {
            let weight: f64 = (0..self.classes).map(|k| v[self.position(k, l, 0)]).sum();
            for m in 0..self.classes {
                let mut sum = 0.0;
                for k in 0..self.classes {
                    let value = v[self.position(k, l, m)];
                    let is_allowed = value == 0.0 || (value > 0.0 && self.allows(k, l, m));
                    if !is_allowed {
                        return Err(format!("v[{k}][{l}][{m}] cannot be {value}"));
                    }
                    sum += value;
                }
                if !is_close(sum, weight) {
                    return Err(format!("columns of classifier {l} sum to {weight} and to {sum}"));
                }
            }
            total_weight += weight;
        }
        if !is_close(total_weight, 1.0) {
            return Err(format!("the classifiers' weights sum to {total_weight}"));
        }
        Ok(())
    }

    /// The objective and the gap at a feasible point.
    pub fn certify(&self, v: &[f64]) -> Certificate {
        let (mut objective, mut gradient) = self.cost(v);
        let mut level = 0.0;
        let mut least_price = f64::INFINITY;
        for l in 0..self.classifiers {
            let mut price = 0.0;
            for m in 0..self.classes {
                let mut least_slope = f64::INFINITY;
                for k in (0..self.classes).filter(|&k| self.allows(k, l, m)) {
                    let at = self.position(k, l, m);
                    let penalty = if k == m { 0.0 } else { self.shrinkage / self.classes as f64 };
                    objective += penalty * v[at];
                    gradient[at] += penalty;
                    level += gradient[at] * v[at];
                    least_slope = least_slope.min(gradient[at]);
                }
                price += least_slope;
            }
            least_price = least_price.min(price);
        }
        let gap = level - least_price;
        Certificate { objective, gap: if gap.is_finite() { gap.max(0.0) } else { f64::INFINITY } }
    }

    /// The mean of `g_k(x)²`, weighted as the cost weights its terms.
    pub fn mean_square_output(&self, v: &[f64]) -> f64 {
        let mut sum = 0.0;
        let mut mass = 0.0;
        self.for_each_term(v, 0..self.data.samples(), self.least_weight(), |term| {
            let share = if self.loss == Loss::Quadratic { 1.0 } else { term.target };
            sum += term.weight * share * term.output * term.output;
            mass += term.weight * term.target;
        });
        sum / mass
    }

    /// J and its gradient, without the penalty.
    fn cost(&self, v: &[f64]) -> (f64, Vec<f64>) {
        let least_weight = self.least_weight();
        let mut value = 0.0;
        let mut mass = 0.0;
        let mut gradient = vec![0.0; v.len()];
        for first in (0..self.data.samples()).step_by(BLOCK_ROWS).take_while(|_| !(self.must_end)()) {
            let samples = first..self.data.samples().min(first + BLOCK_ROWS);
            let mut block_value = 0.0;
            let mut block_mass = 0.0;
            let mut block_gradient = vec![0.0; v.len()];
            self.for_each_term(v, samples, least_weight, |Term { class, weight, target, inputs, output }| {
                let (loss, slope) = match self.loss {
                    Loss::Quadratic => (0.5 * (output - target) * (output - target), output - target),
                    Loss::CrossEntropy => (-target * output.ln(), -target / output),
                };
                block_value += weight * loss;
                block_mass += weight * target;
                for (sum, input) in block_gradient[self.position(class, 0, 0)..].iter_mut().zip(inputs) {
                    *sum += weight * slope * input;
                }
            });
            value += block_value;
            mass += block_mass;
            for (sum, part) in gradient.iter_mut().zip(block_gradient) {
                *sum += part;
            }
        }
        (value / mass, gradient.into_iter().map(|sum| sum / mass).collect())
    }

    fn for_each_term(
        &self,
        v: &[f64],
        samples: Range<usize>,
        least_weight: f64,
        mut visit: impl FnMut(Term<'_>),
    ) {
        let width = self.classifiers * self.classes;
        let non_zeros = |row: &[f64]| (0..width).filter(|&column| row[column] != 0.0).collect();
        let supports: Vec<Vec<usize>> = v.chunks(width).map(non_zeros).collect();
        for first in samples.clone().step_by(BATCH_ROWS).take_while(|_| !(self.must_end)()) {
            let batch = first..samples.end.min(first + BATCH_ROWS);
            let batch: Vec<(usize, Vec<f64>)> = batch.map(|sample| (sample, self.inputs(sample))).collect();
            for (class, row) in v.chunks(width).enumerate() {
                for &(sample, ref inputs) in &batch {
                    let weight = self.data.weight(sample);
                    let target = self.data.target(sample).of(class);
                    let counts = match self.loss {
                        Loss::Quadratic => true,
                        Loss::CrossEntropy => {
                            weight * target >= least_weight && self.can_reach(sample, class)
                        }
                    };
                    if counts {
                        let output = supports[class].iter().map(|&column| row[column] * inputs[column]).sum();
                        visit(Term { class, weight, target, inputs, output });
                    }
                }
            }
        }
    }

    /// Each classifier's outputs on a sample, rescaled to sum to one.
    fn inputs(&self, sample: usize) -> Vec<f64> {
        let mut inputs = Vec::with_capacity(self.classifiers * self.classes);
        for l in 0..self.classifiers {
            let sum: f64 = (0..self.classes).map(|m| self.raw(sample, l, m)).sum();
            inputs.extend((0..self.classes).map(|m| self.raw(sample, l, m) / sum));
        }
        inputs
    }

    /// Cross-entropy leaves out a term with less weight than this.
    fn least_weight(&self) -> f64 {
        LEAST_SHARE * (0..self.data.samples()).map(|sample| self.data.weight(sample)).sum::<f64>()
    }

    /// Whether some feasible point gives the class a probability on this sample.
    fn can_reach(&self, sample: usize, k: usize) -> bool {
        let feeds = |l, m| self.allows(k, l, m) && self.raw(sample, l, m) >= LEAST_INPUT;
        (0..self.classifiers).any(|l| (0..self.classes).any(|m| feeds(l, m)))
    }

    fn raw(&self, sample: usize, l: usize, m: usize) -> f64 {
        self.data.predictions().blocks()[l].raw(sample, m)
    }

    fn allows(&self, k: usize, l: usize, m: usize) -> bool {
        k == m || !self.pins.is_pinned(l, m)
    }

    fn position(&self, k: usize, l: usize, m: usize) -> usize {
        (k * self.classifiers + l) * self.classes + m
    }
}
