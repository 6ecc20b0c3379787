//! Small dense matrices of a few hundred rows, for models that end in a softmax.
//!
//! A [`Matrix`] is a tile whose rows are samples, in either precision. Training is twice as fast in
//! `f32`, and prediction uses `f64`. Parameters and sums are always `f64`.

mod cholesky;
mod marks;
mod precision;
mod products;
mod softmax;

pub use cholesky::Cholesky;
pub use marks::Marks;
pub use precision::Precision;
pub use softmax::add_softmax_hessian;

use crate::{Lanes, flat, vectorised};

/// The rows of a matrix are a multiple of this, so that no loop has a remainder.
pub const ROW_MULTIPLE: usize = 16;

/// A column-major matrix. Its last rows may be padding, which holds finite values and gets no weight.
#[derive(Clone, Debug, Default)]
pub struct Matrix<T> {
    rows: usize,
    values: Vec<T>,
}

/// `target[i] = operation(target[i], source[i])`.
#[inline(always)]
fn update<T: Copy, U: Copy>(target: &mut [T], source: &[U], operation: impl Fn(T, U) -> T) {
    for (target, &source) in target.iter_mut().zip(source) {
        *target = operation(*target, source);
    }
}

impl<T: Precision> Matrix<T> {
    /// A matrix with no columns yet, and room for `columns`.
    pub fn with_room(samples: usize, columns: usize) -> Self {
        let rows = samples.next_multiple_of(ROW_MULTIPLE);
        Self { rows, values: Vec::with_capacity(rows * columns) }
    }

    /// A matrix whose every row is `row`.
    pub fn repeating(samples: usize, row: &[f64]) -> Self {
        let mut matrix = Self::with_room(samples, row.len());
        for &value in row {
            matrix.values.resize(matrix.values.len() + matrix.rows, T::of(value));
        }
        matrix
    }

    /// A matrix of zeros.
    pub fn zeros(samples: usize, columns: usize) -> Self {
        let rows = samples.next_multiple_of(ROW_MULTIPLE);
        Self { rows, values: vec![T::ZERO; rows * columns] }
    }

    /// The number of rows, with the padding.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.values.len() / self.rows
    }

    /// All the values, column after column.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// All the values, column after column.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// One column.
    pub fn column(&self, column: usize) -> &[T] {
        self.block(column, 1)
    }

    /// The values of the `index`th run of `width` columns.
    pub fn block(&self, index: usize, width: usize) -> &[T] {
        &self.values[index * width * self.rows..][..width * self.rows]
    }

    /// A copy of that run.
    pub fn take_block(&self, index: usize, width: usize) -> Self {
        Self { rows: self.rows, values: self.block(index, width).to_vec() }
    }

    /// Appends whole columns.
    pub fn push(&mut self, columns: &[T]) {
        self.values.extend_from_slice(columns);
    }

    /// Appends the columns of a tile with as many rows.
    pub fn push_tile(&mut self, tile: &[Lanes]) {
        self.push_mapped(
            flat(tile),
            #[inline(always)]
            |value| T::of(value),
        );
    }

    /// Appends a function of each value, a piece at a time. Zeroing the whole room first would take
    /// longer than most functions, once it outgrows the first cache.
    #[inline(always)]
    fn push_mapped<U: Copy>(&mut self, values: &[U], function: impl Fn(U) -> T) {
        const PIECE: usize = 128;
        vectorised(
            #[inline(always)]
            || {
                let mut piece = [T::ZERO; PIECE];
                let (whole, rest) = values.as_chunks::<PIECE>();
                for values in whole {
                    update(
                        &mut piece,
                        values,
                        #[inline(always)]
                        |_, value| function(value),
                    );
                    self.values.extend_from_slice(&piece);
                }
                update(
                    &mut piece,
                    rest,
                    #[inline(always)]
                    |_, value| function(value),
                );
                self.values.extend_from_slice(&piece[..rest.len()]);
            },
        );
    }

    fn room(&mut self, values: usize) -> &mut [T] {
        let start = self.values.len();
        self.values.resize(start + values, T::ZERO);
        &mut self.values[start..]
    }

    /// Appends `ln(value + floor)` of whole columns.
    pub fn push_logarithms(&mut self, columns: &[T], floor: f64) {
        let floor = T::floor(floor);
        self.push_mapped(
            columns,
            #[inline(always)]
            |value| (value + floor).ln(),
        );
    }

    /// Appends `ln(second + floor) − ln(first + floor)`.
    pub fn push_log_ratios(&mut self, first: &[T], second: &[T], floor: f64) {
        let floor = T::floor(floor);
        let room = self.room(first.len());
        vectorised(
            #[inline(always)]
            || {
                for ((slot, &first), &second) in room.iter_mut().zip(first).zip(second) {
                    *slot = ((second + floor) / (first + floor)).ln();
                }
            },
        );
    }

    /// Appends `second − first`.
    pub fn push_differences(&mut self, first: &[T], second: &[T]) {
        let start = self.values.len();
        self.push(second);
        add_scaled(&mut self.values[start..], -1.0, first);
    }

    /// Multiplies every value.
    pub fn scale(&mut self, factor: f64) {
        let factor = T::of(factor);
        self.transform(
            #[inline(always)]
            |value| value * factor,
        );
    }

    /// Applies the hyperbolic tangent to every value.
    pub fn tanh(&mut self) {
        let two = T::of(2.0);
        self.transform(
            #[inline(always)]
            |value| T::ONE - two / (T::ONE + (two * value).exp()),
        );
    }

    /// Takes the square root of every value.
    pub fn sqrt(&mut self) {
        self.transform(T::sqrt);
    }

    #[inline(always)]
    fn transform(&mut self, operation: impl Fn(T) -> T) {
        vectorised(
            #[inline(always)]
            || {
                for value in &mut self.values {
                    *value = operation(*value);
                }
            },
        );
    }

    /// Multiplies each value by the slope of the hyperbolic tangent where that is `units`.
    pub fn times_tanh_slopes(&mut self, units: &[T]) {
        vectorised(
            #[inline(always)]
            || {
                update(
                    &mut self.values,
                    units,
                    #[inline(always)]
                    |value, unit| value * (T::ONE - unit * unit),
                )
            },
        );
    }

    /// Multiplies each row by its factor.
    pub fn scale_rows(&mut self, factors: &[T]) {
        vectorised(
            #[inline(always)]
            || {
                for column in self.values.chunks_exact_mut(self.rows) {
                    update(
                        column,
                        factors,
                        #[inline(always)]
                        |value, factor| value * factor,
                    );
                }
            },
        );
    }

    /// Adds to each row its own term.
    pub fn add_to_rows(&mut self, terms: &[T]) {
        for column in self.values.chunks_exact_mut(self.rows) {
            add_scaled(column, 1.0, terms);
        }
    }

    /// Multiplies each value by the one in its place in `other`.
    pub fn multiply(&mut self, other: &[T]) {
        vectorised(
            #[inline(always)]
            || {
                update(
                    &mut self.values,
                    other,
                    #[inline(always)]
                    |value, factor| value * factor,
                )
            },
        );
    }

    /// One column with each row's inner product with the same row of `other`.
    pub fn row_dots(&self, other: &[T]) -> Self {
        let mut dots = Self::zeros(self.rows, 1);
        vectorised(
            #[inline(always)]
            || {
                for (ours, theirs) in self.values.chunks_exact(self.rows).zip(other.chunks_exact(self.rows)) {
                    for ((dot, &ours), &theirs) in dots.values.iter_mut().zip(ours).zip(theirs) {
                        *dot = *dot + ours * theirs;
                    }
                }
            },
        );
        dots
    }

    /// Sets one value.
    #[inline]
    pub fn set(&mut self, row: usize, column: usize, value: T) {
        self.values[column * self.rows + row] = value;
    }

    /// Writes one row.
    #[inline]
    pub fn copy_row<U: Precision>(&self, row: usize, output: &mut [U]) {
        for (slot, column) in output.iter_mut().zip(self.values.chunks_exact(self.rows)) {
            *slot = U::of(column[row].widened());
        }
    }
}

/// `total += factor × part`.
pub fn add_scaled<T: Precision>(total: &mut [T], factor: f64, part: &[T]) {
    let factor = T::of(factor);
    vectorised(
        #[inline(always)]
        || {
            update(
                total,
                part,
                #[inline(always)]
                |total, part| total + factor * part,
            )
        },
    );
}

/// The inner product of whole columns.
pub fn inner<T: Precision>(left: &[T], right: &[T]) -> f64 {
    vectorised(
        #[inline(always)]
        || products::inner(left, right),
    )
}
