//! The quadratic cost's matrix A, held as the one Gram matrix that is each of its blocks.

use super::Statistics;
use crate::cost::BlockDiagonal;
use crate::cost::hessian::FILL_WORK;
use crate::cost::selection::SparsePoint;
use crate::{Coefficients, Entry, Result, Shape};
use mlr_kernels::{axpy, mirror_lower, parallel};

/// This many values that are read in order, and mostly from cache, count as one unit of work.
const VALUES_PER_WORK: usize = 4;

/// `F(X)ᵀF(X) / N`, with weights in place of the count if there are any.
#[derive(Clone, Debug)]
pub struct Gram {
    shape: Shape,
    values: Vec<f64>,
}

impl Gram {
    /// Turns the sums into means. Also returns the paper's b.
    pub fn new(statistics: Statistics) -> Result<(Self, Coefficients)> {
        let Statistics { header, gram: mut values, cross: mut linear } = statistics;
        header.totals.check()?;
        let shape = linear.shape();
        let scale = header.totals.sum.recip();
        let columns = shape.columns();
        let lower = values.chunks_mut(columns).enumerate().map(|(column, values)| &mut values[column..]);
        parallel::map(
            lower.chain(linear.rows_mut()).collect(),
            columns * columns / VALUES_PER_WORK,
            |values| {
                for value in values.iter_mut() {
                    *value *= scale;
                }
            },
        );
        mirror_lower(&mut values, columns);
        Ok((Self { shape, values }, linear))
    }

    /// The products of one column of F(X) with each of them.
    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.shape.columns()..][..self.shape.columns()]
    }

    /// Overwrites `product` with Av.
    pub(super) fn multiply(&self, v: &SparsePoint, product: &mut Coefficients) {
        let work = v.values.len() * self.shape.columns() / VALUES_PER_WORK;
        parallel::map(product.rows_mut().enumerate().collect(), work, |(class, product)| {
            product.fill(0.0);
            let (entries, values) = v.of_class(class);
            for (entry, &value) in entries.iter().zip(values) {
                axpy(product, value, self.column(self.shape.column(entry.classifier, entry.output)));
            }
        });
    }

    /// Fills the blocks of `hessian` with A on sorted entries.
    pub(super) fn fill_hessian(&self, entries: &[Entry], hessian: &mut BlockDiagonal) {
        let columns: Vec<usize> =
            entries.iter().map(|entry| self.shape.column(entry.classifier, entry.output)).collect();
        let work = FILL_WORK * hessian.stored();
        parallel::map(hessian.blocks_mut().collect(), work, |(rows, block)| {
            let columns = &columns[rows];
            for (values, &column) in block.chunks_mut(columns.len().max(1)).zip(columns) {
                let products = self.column(column);
                for (value, &row) in values.iter_mut().zip(columns) {
                    *value = products[row];
                }
            }
        });
    }
}
