//! The softmax of each row, and the curvature of its log-loss.

use super::{Matrix, Precision, inner, update};
use crate::vectorised;

impl<T: Precision> Matrix<T> {
    /// Turns each row of logits into probabilities, and returns the logarithms of their normalisers.
    pub fn softmax(&mut self) -> Vec<T> {
        let rows = self.rows;
        let mut largest = self.values[..rows].to_vec();
        let mut sums = vec![T::ZERO; rows];
        vectorised(
            #[inline(always)]
            || {
                for column in self.values.chunks_exact(rows).skip(1) {
                    update(&mut largest, column, #[inline(always)] |most, value| if value > most { value } else { most });
                }
                for column in self.values.chunks_exact_mut(rows) {
                    for ((value, &most), sum) in column.iter_mut().zip(&largest).zip(&mut sums) {
                        let shifted = *value - most;
                        *value = if shifted > T::LEAST_LOGIT { shifted } else { T::LEAST_LOGIT }.exp();
                        *sum = *sum + *value;
                    }
                }
                for (most, sum) in largest.iter_mut().zip(&mut sums) {
                    *most = *most + sum.ln();
                    *sum = T::ONE / *sum;
                }
            },
        );
        self.scale_rows(&sums);
        largest
    }
}

/// Adds the lower triangle of the weighted log-loss's Hessian, for logits that are
/// [a combination](Matrix::add_combination) of `count` blocks of `features` plus a bias for each class.
///
/// It is the covariance of the features under the predicted probabilities. The factors come first.
pub fn add_softmax_hessian<T: Precision>(
    features: &Matrix<T>,
    count: usize,
    probabilities: &Matrix<T>,
    weights: &[T],
    hessian: &mut [f64],
) {
    if features.columns() == count {
        return add_two_class_hessian(features, probabilities, weights, hessian);
    }
    let classes = probabilities.columns();
    let size = count + classes;
    let mut roots = probabilities.clone();
    roots.scale_rows(weights);
    let mut masses = vec![0.0; classes];
    roots.add_column_sums(&mut masses);
    roots.sqrt();

    let mut centred = features.clone();
    let blocks = centred.values.chunks_exact_mut(roots.values.len());
    for (block, sums) in blocks.zip(hessian.chunks_mut(size)) {
        let means = probabilities.row_dots(block);
        let columns = block.chunks_exact_mut(roots.rows).zip(roots.values.chunks_exact(roots.rows));
        vectorised(
            #[inline(always)]
            || {
                for ((column, roots), with_bias) in columns.zip(&mut sums[count..]) {
                    for ((value, &mean), &root) in column.iter_mut().zip(&means.values).zip(roots) {
                        *value = root * (*value - mean);
                    }
                    *with_bias += super::products::inner(column, roots);
                }
            },
        );
    }
    centred.add_gram(count, hessian, size);

    // Among the biases it is diag(p) − p pᵀ.
    let mut weight_roots = Matrix { rows: roots.rows, values: weights.to_vec() };
    weight_roots.sqrt();
    let mut scaled = probabilities.clone();
    scaled.scale_rows(&weight_roots.values);
    let mut outer = vec![0.0; classes * classes];
    scaled.add_gram(classes, &mut outer, classes);
    for (class, sums) in hessian.chunks_mut(size).skip(count).enumerate() {
        sums[count + class] += masses[class];
        crate::axpy(&mut sums[count..], -1.0, &outer[class * classes..][..classes]);
    }
}

/// The same where each feature is one column, which goes to the second of two classes.
fn add_two_class_hessian<T: Precision>(
    features: &Matrix<T>,
    probabilities: &Matrix<T>,
    weights: &[T],
    hessian: &mut [f64],
) {
    let count = features.columns();
    let size = count + 2;
    let mut roots = probabilities.take_block(0, 1);
    roots.multiply(probabilities.column(1));
    roots.multiply(weights);
    roots.sqrt();
    let mut scaled = features.clone();
    scaled.scale_rows(&roots.values);
    scaled.add_gram(count, hessian, size);

    let mut with_bias = vec![0.0; count + 1];
    roots.pull_back_product(&scaled, &mut with_bias[..count]);
    with_bias[count] = -inner(&roots.values, &roots.values);
    for (sums, product) in hessian.chunks_mut(size).zip(&with_bias) {
        sums[count] -= product;
        sums[count + 1] += product;
    }
    hessian[size * size - 1] -= with_bias[count];
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: usize = 16;

    fn matrix(columns: usize, seed: usize) -> Matrix<f64> {
        let value = |at: usize| ((at * at + seed) % 23) as f64 / 11.0 - 1.0;
        Matrix { rows: ROWS, values: (0..ROWS * columns).map(value).collect() }
    }

    #[test]
    fn the_hessian_is_the_second_difference_of_the_normalisers() {
        for (classes, span, count) in [(2, 1, 3), (3, 3, 2), (4, 4, 17)] {
            let features = matrix(span * count, 1);
            let weights: Vec<f64> = (0..ROWS).map(|row| (row % 3) as f64).collect();
            let size = count + classes;
            let evaluate = |shifts: [(usize, f64); 2]| {
                let mut x: Vec<f64> = (0..size).map(|at| 0.1 * (at % 4) as f64).collect();
                shifts.iter().for_each(|&(at, shift)| x[at] += shift);
                let mut logits = Matrix::repeating(ROWS, &x[count..]);
                logits.add_combination(&features, &x[..count]);
                (inner(&logits.softmax(), &weights), logits)
            };
            let mut hessian = vec![0.0; size * size];
            add_softmax_hessian(&features, count, &evaluate([(0, 0.0); 2]).1, &weights, &mut hessian);
            for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let value = |a: f64, b: f64| a * b * evaluate([(i, 1e-3 * a), (j, 1e-3 * b)]).0;
                let expected = (value(1.0, 1.0) + value(1.0, -1.0) + value(-1.0, 1.0) + value(-1.0, -1.0)) / 4e-6;
                assert!((hessian[j * size + i] - expected).abs() < 1e-4, "{classes} classes, ({i}, {j})");
            }
        }
    }
}
