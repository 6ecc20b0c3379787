//! Sums of the outer products of sparse rows with wide, dense ones.

use super::rows::StridedRows;
use super::transpose::{Float, widen_all};
use super::{Lanes, dispatch};
use pulp::Simd;
use std::ops::Range;

/// The dense rows that are widened at once. Up to [`PART_VECTORS`] of each fit in the first cache.
const BATCH_ROWS: usize = 96;
/// The vectors of a dense row that are multiplied at once.
const PART_VECTORS: usize = 4;
/// The non-zeros that are multiplied at once, so that their column's sums are read and written once for them all.
const BUNDLED: usize = 4;

/// Non-zeros of one column in one batch of rows. Zeros pad it.
#[derive(Clone, Copy, Default)]
struct Bundle {
    column: u32,
    /// Their rows' places in the batch.
    rows: [u8; BUNDLED],
    values: [f64; BUNDLED],
}

/// Bundles a batch's non-zeros, given as their row's place, their column and their value.
fn bundles(width: usize, non_zeros: impl ExactSizeIterator<Item = (u8, usize, f64)>) -> Vec<Bundle> {
    let mut bundles = Vec::with_capacity(non_zeros.len() / BUNDLED + width.min(non_zeros.len()));
    // Each column's last bundle, and how full that is.
    let mut open = vec![(0, BUNDLED); width];
    for (row, column, value) in non_zeros {
        let (last, count) = &mut open[column];
        if *count == BUNDLED {
            (*last, *count) = (bundles.len(), 0);
            bundles.push(Bundle { column: column as u32, ..Bundle::default() });
        }
        bundles[*last].rows[*count] = row;
        bundles[*last].values[*count] = value;
        *count += 1;
    }
    bundles
}

/// Consecutive rows of a sparse matrix.
pub struct SparseRows {
    batches: Vec<Vec<Bundle>>,
}

impl SparseRows {
    /// One non-zero a row. `of_row` gives its column and value.
    pub fn one_hot(width: usize, rows: Range<usize>, of_row: impl Fn(usize) -> (usize, f64)) -> Self {
        let batch = |own: Range<usize>| {
            bundles(
                width,
                own.map(&of_row).enumerate().map(|(at, (column, value))| (at as u8, column, value)),
            )
        };
        Self { batches: batches(rows).map(batch).collect() }
    }

    /// The non-zeros of some dense rows, each times its row's `factor`.
    pub fn of_dense<T: Float>(
        dense: StridedRows<'_, T>,
        rows: Range<usize>,
        factor: impl Fn(usize) -> f64,
    ) -> Self {
        let mut places = vec![0; BATCH_ROWS * dense.width + 1];
        let batch = |own: Range<usize>| {
            // A branch on each value would often be mispredicted. A place's low byte is its row.
            let mut count = 0;
            for (at, row) in own.clone().enumerate().filter(|&(_, row)| factor(row) != 0.0) {
                for (column, value) in dense.row(row).iter().enumerate() {
                    places[count] = column << u8::BITS | at;
                    count += usize::from(value.widen() != 0.0);
                }
            }
            let non_zero = |&place: &usize| {
                let row = own.start + usize::from(place as u8);
                let column = place >> u8::BITS;
                (place as u8, column, factor(row) * dense.row(row)[column].widen())
            };
            bundles(dense.width, places[..count].iter().map(non_zero))
        };
        Self { batches: batches(rows).map(batch).collect() }
    }

    /// The number of non-zeros, with padding.
    pub fn count(&self) -> usize {
        BUNDLED * self.batches.iter().map(Vec::len).sum::<usize>()
    }
}

fn batches(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BATCH_ROWS).map(move |first| first..rows.end.min(first + BATCH_ROWS))
}

/// The products of the columns of some sparse matrices with those of a dense one. All are equally wide.
pub struct OuterSums {
    width: usize,
    /// A few vectors for each sparse column. The last one ends at the dense row's end, and so may overlap the one before.
    sums: Vec<Lanes>,
}

impl OuterSums {
    /// Zeros for this many sparse matrices. The width must be at least eight.
    pub fn new(matrices: usize, width: usize) -> Self {
        Self { width, sums: vec![Lanes::ZERO; matrices * width * width.div_ceil(Lanes::COUNT)] }
    }

    /// Adds the products with the rescaled `dense` matrix on `rows`. Sparse matrices beyond its own number are ignored.
    pub fn add<T: Float>(
        &mut self,
        sparse: &[SparseRows],
        dense: StridedRows<'_, T>,
        scales: &[f64],
        rows: Range<usize>,
    ) {
        add_products(sparse, dense, scales, rows, &mut self.sums);
    }

    /// One sparse column's product with each dense one. The columns are counted through all the matrices.
    pub fn of_column(&self, column: usize) -> impl Iterator<Item = f64> {
        let vectors = self.width.div_ceil(Lanes::COUNT);
        let sums = super::flat(&self.sums[column * vectors..][..vectors]);
        let (whole, last) = sums.split_at(sums.len() - Lanes::COUNT);
        whole.iter().chain(&last[sums.len() - self.width..]).copied()
    }
}

dispatch! {
    fn add_products<T: Float>[simd: S](
        sparse: &[SparseRows],
        dense: StridedRows<'_, T>,
        scales: &[f64],
        rows: Range<usize>,
        sums: &mut [Lanes],
    ) {
        let vectors = dense.width.div_ceil(Lanes::COUNT);
        let mut widened = vec![Lanes::ZERO; BATCH_ROWS * vectors];
        for (batch, rows) in batches(rows).enumerate() {
            let mut ahead = dense.ahead(rows.end..rows.end + BATCH_ROWS);
            for (row, widened) in rows.zip(widened.chunks_exact_mut(vectors)) {
                ahead.fetch_lines(vectors);
                let values = dense.row(row);
                for (at, lanes) in widened.iter_mut().enumerate() {
                    let first = (at * Lanes::COUNT).min(dense.width - Lanes::COUNT);
                    *lanes = widen_all(values[first..].as_chunks().0[0]).times(simd, Lanes::splat(scales[row]));
                }
            }
            for (matrix, sums) in sparse.iter().zip(sums.chunks_exact_mut(dense.width * vectors)) {
                let bundles = &matrix.batches[batch];
                for first in (0..vectors).step_by(PART_VECTORS) {
                    let widened = &widened[first..];
                    let sums = &mut sums[first..];
                    match vectors - first {
                        1 => add_part::<S, 1>(simd, bundles, widened, sums, vectors),
                        2 => add_part::<S, 2>(simd, bundles, widened, sums, vectors),
                        3 => add_part::<S, 3>(simd, bundles, widened, sums, vectors),
                        _ => add_part::<S, PART_VECTORS>(simd, bundles, widened, sums, vectors),
                    }
                }
            }
        }
    }
}

/// Both the rows and the columns' sums are `stride` apart.
#[inline(always)]
fn add_part<S: Simd, const VECTORS: usize>(
    simd: S,
    bundles: &[Bundle],
    widened: &[Lanes],
    sums: &mut [Lanes],
    stride: usize,
) {
    for Bundle { column, rows, values } in bundles {
        let sums = &mut sums[*column as usize * stride..][..VECTORS];
        let mut totals = [Lanes::ZERO; VECTORS];
        totals.copy_from_slice(sums);
        for (&row, &value) in rows.iter().zip(values) {
            let row = &widened[usize::from(row) * stride..][..VECTORS];
            for at in 0..VECTORS {
                totals[at] = row[at].times_plus(simd, Lanes::splat(value), totals[at]);
            }
        }
        sums.copy_from_slice(&totals);
    }
}
