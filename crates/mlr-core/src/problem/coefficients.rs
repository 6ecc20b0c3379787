//! The paper's vector v. Only this file knows its layout.

use crate::{Entry, Error, Result, Shape};
use mlr_kernels::{memory, parallel};
use std::ops::{Index, IndexMut, Range};

/// The values that one branch-free test for zeros passes over: four of the widest vectors.
const SCAN_WIDTH: usize = 32;
/// The most stripes in a scan. It is bound by memory, so more gain nothing.
const SCAN_STRIPES: usize = 16;

/// One number for each [`Entry`]: a point v, or a gradient with respect to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients {
    shape: Shape,
    values: Vec<f64>,
}

impl Coefficients {
    /// All zeros.
    pub fn zeros(shape: Shape) -> Self {
        Self { shape, values: memory::lazy_zeros(shape.coefficients()) }
    }

    /// Takes values in the order of [`Shape::entries`], which is `v[k][l][m]` in row-major order.
    pub fn from_vec(shape: Shape, values: Vec<f64>) -> Result<Self> {
        Error::check_length("coefficients", shape.coefficients(), values.len())?;
        Ok(Self { shape, values })
    }

    /// Computes each entry.
    pub fn from_fn(shape: Shape, value: impl FnMut(Entry) -> f64) -> Self {
        Self { shape, values: shape.entries().map(value).collect() }
    }

    /// The linear opinion pool that gives each classifier the weight `weight(classifier)`.
    pub fn pool(shape: Shape, weight: impl Fn(usize) -> f64) -> Self {
        let mut pool = Self::zeros(shape);
        for classifier in 0..shape.classifiers() {
            let weight = weight(classifier);
            for class in 0..shape.classes() {
                pool[Entry { class, classifier, output: class }] = weight;
            }
        }
        pool
    }

    /// The shape.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The values in the order of [`Shape::entries`].
    pub fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// The values in the order of [`Shape::entries`].
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The paper's v_k for each class: one value for each column of F(X).
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.shape.columns())
    }

    /// The paper's v_k for each class.
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f64> {
        self.values.chunks_exact_mut(self.shape.columns())
    }

    /// The matrix whose columns are the paper's v_k.
    pub(crate) fn as_matrix_mut(&mut self) -> faer::MatMut<'_, f64> {
        faer::MatMut::from_column_major_slice_mut(
            &mut self.values,
            self.shape.columns(),
            self.shape.classes(),
        )
    }

    /// The Q values that lead from one classifier to one class.
    pub fn outputs(&self, class: usize, classifier: usize) -> &[f64] {
        &self.values[self.offset(Entry { class, classifier, output: 0 })..][..self.shape.classes()]
    }

    /// The Q values that lead from one classifier to one class.
    pub fn outputs_mut(&mut self, class: usize, classifier: usize) -> &mut [f64] {
        let start = self.offset(Entry { class, classifier, output: 0 });
        &mut self.values[start..][..self.shape.classes()]
    }

    /// The entries that are not exactly zero, in sorted order.
    pub fn non_zeros(&self) -> Vec<(Entry, f64)> {
        let columns = self.shape.columns();
        let classes = self.shape.classes();
        let scan = |part: Range<usize>| {
            let mut found = Vec::new();
            for (first, values) in part.clone().step_by(SCAN_WIDTH).zip(self.values[part].chunks(SCAN_WIDTH))
            {
                // Optima are sparse, and this test is vectorised.
                if values.iter().fold(0, |bits, value| bits | value.to_bits()) == 0 {
                    continue;
                }
                for (offset, &value) in (first..).zip(values).filter(|(_, value)| **value != 0.0) {
                    let class = offset / columns;
                    let column = offset % columns;
                    found.push((
                        Entry { class, classifier: column / classes, output: column % classes },
                        value,
                    ));
                }
            }
            found
        };
        let work = self.values.len();
        parallel::map(parallel::stripes(work, work, SCAN_STRIPES), work, scan).concat()
    }

    /// The sum over the classes, for each column of F(X).
    pub fn column_sums(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.shape.columns()];
        for row in self.rows() {
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum += value;
            }
        }
        sums
    }

    /// Each classifier's weight α_l: the mean of its column sums, which Ct2 makes equal.
    pub fn weights(&self) -> Vec<f64> {
        let classes = self.shape.classes();
        self.column_sums().chunks(classes).map(|sums| sums.iter().sum::<f64>() / classes as f64).collect()
    }

    fn offset(&self, entry: Entry) -> usize {
        debug_assert!(self.shape.contains(entry));
        entry.class * self.shape.columns() + self.shape.column(entry.classifier, entry.output)
    }
}

impl Index<Entry> for Coefficients {
    type Output = f64;

    #[inline]
    fn index(&self, entry: Entry) -> &f64 {
        &self.values[self.offset(entry)]
    }
}

impl IndexMut<Entry> for Coefficients {
    #[inline]
    fn index_mut(&mut self, entry: Entry) -> &mut f64 {
        let offset = self.offset(entry);
        &mut self.values[offset]
    }
}
