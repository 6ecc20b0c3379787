//! Products of a tile's columns with each other.

use super::{Lanes, dispatch, flat};
use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, MatMut, MatRef, Par};
use pulp::Simd;
use triangular::BlockStructure::{Rectangular, TriangularLower};

/// Below this many columns, packing a tile for faer costs more than the product.
const FAER_COLUMNS: usize = 64;

/// Adds `tileᵀ × tile` to the lower triangle of the square `gram`. The upper one is unspecified.
pub fn add_gram(tile: &[Lanes], gram: MatMut<'_, f64>) {
    let columns = gram.ncols();
    if columns == 0 || tile.is_empty() {
        return;
    }
    if columns < FAER_COLUMNS {
        return add_small_gram(tile, gram);
    }
    let tile = as_matrix(tile, columns);
    triangular::matmul(
        gram,
        TriangularLower,
        Accum::Add,
        tile.transpose(),
        Rectangular,
        tile,
        Rectangular,
        1.0,
        Par::Seq,
    );
}

/// Adds `leftᵀ × right` to `product`.
pub fn add_tile_product(left: &[Lanes], right: &[Lanes], product: MatMut<'_, f64>) {
    if left.is_empty() || right.is_empty() {
        return;
    }
    let (left, right) = (as_matrix(left, product.nrows()), as_matrix(right, product.ncols()));
    matmul(product, Accum::Add, left.transpose(), right, 1.0, Par::Seq);
}

/// Copies the lower triangle of a column-major square matrix to the upper one.
pub fn mirror_lower(matrix: &mut [f64], size: usize) {
    const BAND: usize = 16;
    for band in (0..size).step_by(BAND) {
        for row in band..size {
            for column in band..row.min(band + BAND) {
                matrix[row * size + column] = matrix[column * size + row];
            }
        }
    }
}

/// A tile with this many columns, as a matrix.
pub fn as_matrix(tile: &[Lanes], columns: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(flat(tile), flat(tile).len() / columns, columns)
}

dispatch! {
    fn add_small_gram[simd: S](tile: &[Lanes], gram: MatMut<'_, f64>) {
        // The square of sums must fit in the registers.
        match (S::F64_LANES, gram.ncols()) {
            (8, 3 | 5 | 6 | 9) => add_squares::<S, 3>(simd, tile, gram),
            (8, 4..) => add_squares::<S, 4>(simd, tile, gram),
            _ => add_squares::<S, 2>(simd, tile, gram),
        }
    }
}

#[inline(always)]
fn add_squares<S: Simd, const SIDE: usize>(simd: S, tile: &[Lanes], mut gram: MatMut<'_, f64>) {
    let columns = gram.ncols();
    let height = tile.len() / columns;
    for left in (0..columns).step_by(SIDE) {
        for top in (left..columns).step_by(SIDE) {
            let (mut down, mut across) = ([tile; SIDE], [tile; SIDE]);
            for i in 0..SIDE {
                down[i] = &tile[(top + i).min(columns - 1) * height..][..height];
                across[i] = &tile[(left + i).min(columns - 1) * height..][..height];
            }
            let mut sums = [[Lanes::ZERO; SIDE]; SIDE];
            for g in 0..height {
                for j in 0..SIDE {
                    for i in 0..SIDE {
                        sums[j][i] = down[i][g].times_plus(simd, across[j][g], sums[j][i]);
                    }
                }
            }
            let mut totals = [[0.0; SIDE]; SIDE];
            for j in 0..SIDE {
                for i in 0..SIDE {
                    totals[j][i] = sums[j][i].sum(simd);
                }
            }
            for (column, totals) in (left..columns).zip(totals) {
                for (row, total) in (top..columns).zip(totals) {
                    gram[(row, column)] += total;
                }
            }
        }
    }
}
