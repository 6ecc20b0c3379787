//! Products of a matrix of features with parameters, and their derivatives.

use super::{Matrix, Precision, ROW_MULTIPLE, update};
use crate::vectorised;
use faer::{MatMut, MatRef};

/// Up to this many result columns, packing the features for faer costs more than the product.
const FEW_COLUMNS: usize = 3;

#[inline(always)]
pub fn inner<T: Precision>(left: &[T], right: &[T]) -> f64 {
    let mut sums = [T::ZERO; ROW_MULTIPLE];
    let pairs = left.as_chunks::<ROW_MULTIPLE>().0.iter().zip(right.as_chunks::<ROW_MULTIPLE>().0);
    for (left, right) in pairs {
        for lane in 0..ROW_MULTIPLE {
            sums[lane] = sums[lane] + left[lane] * right[lane];
        }
    }
    let (low, high) = sums.split_at(ROW_MULTIPLE / 2);
    let mut quarters = [0.0; 4];
    for (lane, (&low, &high)) in low.iter().zip(high).enumerate() {
        quarters[lane % 4] += (low + high).widened();
    }
    (quarters[0] + quarters[1]) + (quarters[2] + quarters[3])
}

/// `total += Σ factor × block`, where `blocks` is a run of blocks as long as `total`.
fn add_blocks<T: Precision>(total: &mut [T], blocks: &[T], factors: &[f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (block, &factor) in blocks.chunks_exact(total.len()).zip(factors) {
                if factor != 0.0 {
                    let factor = T::of(factor);
                    update(total, block, #[inline(always)] |total, value| total + factor * value);
                }
            }
        },
    );
}

/// `sums += ⟨block, vector⟩` for each block.
fn add_inners<T: Precision>(blocks: &[T], vector: &[T], sums: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (block, sum) in blocks.chunks_exact(vector.len()).zip(sums) {
                *sum += inner(block, vector);
            }
        },
    );
}

fn add_widened<T: Precision>(sums: &mut [f64], part: &[T]) {
    vectorised(
        #[inline(always)]
        || update(sums, part, #[inline(always)] |sum, part| sum + part.widened()),
    );
}

impl<T: Precision> Matrix<T> {
    /// Adds each of the equal blocks of `features`, times its factor, to the last columns.
    pub fn add_combination(&mut self, features: &Self, factors: &[f64]) {
        let first = self.values.len() - features.values.len() / factors.len();
        add_blocks(&mut self.values[first..], &features.values, factors);
    }

    /// Adds the derivatives with respect to the factors of [`add_combination`](Self::add_combination),
    /// where `self` holds those with respect to its result.
    pub fn pull_back_combination(&self, features: &Self, sums: &mut [f64]) {
        let first = self.values.len() - features.values.len() / sums.len();
        add_inners(&features.values, &self.values[first..], sums);
    }

    /// Adds each column's sum.
    pub fn add_column_sums(&self, sums: &mut [f64]) {
        add_inners(&self.values, &vec![T::ONE; self.rows], sums);
    }

    /// `self += features × weights`, where the weights of each of our columns are consecutive.
    pub fn add_product(&mut self, features: &Self, weights: &[f64]) {
        let columns = self.columns();
        let width = features.columns();
        if columns <= FEW_COLUMNS {
            for (column, weights) in self.values.chunks_exact_mut(self.rows).zip(weights.chunks(width)) {
                add_blocks(column, &features.values, weights);
            }
            return;
        }
        let mut narrowed = vec![T::ZERO; weights.len()];
        vectorised(
            #[inline(always)]
            || update(&mut narrowed, weights, #[inline(always)] |_, weight| T::of(weight)),
        );
        T::add_product(
            MatMut::from_column_major_slice_mut(&mut self.values, self.rows, columns),
            features.view(),
            MatRef::from_column_major_slice(&narrowed, width, columns),
        );
    }

    /// `sums += featuresᵀ × self`: the derivatives with respect to the weights of [`add_product`](Self::add_product).
    pub fn pull_back_product(&self, features: &Self, sums: &mut [f64]) {
        let width = features.columns();
        if self.columns() <= FEW_COLUMNS {
            for (column, sums) in self.values.chunks_exact(self.rows).zip(sums.chunks_mut(width)) {
                add_inners(&features.values, column, sums);
            }
            return;
        }
        let mut part = vec![T::ZERO; sums.len()];
        let product = MatMut::from_column_major_slice_mut(&mut part, width, self.columns());
        T::add_product(product, features.view().transpose(), self.view());
        add_widened(sums, &part);
    }

    /// Adds the products of our `count` equal blocks with each other to the lower triangle of the
    /// leading corner of `sums`, which is column-major with `stride` rows.
    pub fn add_gram(&self, count: usize, sums: &mut [f64], stride: usize) {
        /// Up to this many blocks, plain inner products beat faer.
        const FEW_BLOCKS: usize = 16;
        let length = self.values.len() / count;
        let columns = sums.chunks_mut(stride).take(count).enumerate();
        if count <= FEW_BLOCKS {
            for (at, sums) in columns {
                let rest = &self.values[at * length..];
                add_inners(rest, &rest[..length], &mut sums[at..count]);
            }
            return;
        }
        let mut part = vec![T::ZERO; count * count];
        let blocks = MatRef::from_column_major_slice(&self.values, length, count);
        T::gram(MatMut::from_column_major_slice_mut(&mut part, count, count), blocks);
        for (at, sums) in columns {
            add_widened(&mut sums[at..count], &part[at * count + at..(at + 1) * count]);
        }
    }

    fn view(&self) -> MatRef<'_, T> {
        MatRef::from_column_major_slice(&self.values, self.rows, self.columns())
    }
}
