//! Products of a tile's columns with each other.

use super::{Lanes, dispatch, flat, parallel};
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
        return add_small_product(tile, tile, gram, true);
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
    if product.nrows().max(product.ncols()) < FAER_COLUMNS {
        return add_small_product(left, right, product, false);
    }
    let (left, right) = (as_matrix(left, product.nrows()), as_matrix(right, product.ncols()));
    matmul(product, Accum::Add, left.transpose(), right, 1.0, Par::Seq);
}

/// Copies the lower triangle of a column-major square matrix to the upper one.
pub fn mirror_lower(matrix: &mut [f64], size: usize) {
    const BAND: usize = 32;
    let (mut rest, mut bands) =
        (MatMut::from_column_major_slice_mut(&mut matrix[..size * size], size, size), Vec::new());
    while rest.nrows() > BAND {
        let (corner, right, below, others) = rest.split_at_mut(BAND, BAND);
        bands.push((corner, right, below));
        rest = others;
    }
    let mirror_corner = |mut corner: MatMut<'_, f64>| {
        for column in 1..corner.ncols() {
            (0..column).for_each(|row| corner[(row, column)] = corner[(column, row)]);
        }
    };
    mirror_corner(rest);
    parallel::map(bands, size * size, |(corner, mut right, below)| {
        mirror_corner(corner);
        right.copy_from(below.transpose());
    });
}

/// A tile with this many columns, as a matrix.
pub fn as_matrix(tile: &[Lanes], columns: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(flat(tile), flat(tile).len() / columns, columns)
}

dispatch! {
    /// With `is_gram`, only the lower triangle is needed.
    fn add_small_product[simd: S](left: &[Lanes], right: &[Lanes], product: MatMut<'_, f64>, is_gram: bool) {
        // The square of sums must fit in the registers.
        match (S::F64_LANES, product.ncols()) {
            (8, 3 | 5 | 6 | 9) => add_squares::<S, 3>(simd, [left, right], product, is_gram),
            (8, 4..) => add_squares::<S, 4>(simd, [left, right], product, is_gram),
            _ => add_squares::<S, 2>(simd, [left, right], product, is_gram),
        }
    }
}

#[inline(always)]
fn add_squares<S: Simd, const SIDE: usize>(
    simd: S,
    tiles: [&[Lanes]; 2],
    mut product: MatMut<'_, f64>,
    is_gram: bool,
) {
    let (rows, columns) = product.shape();
    let height = tiles[0].len() / rows;
    for left in (0..columns).step_by(SIDE) {
        for top in (if is_gram { left } else { 0 }..rows).step_by(SIDE) {
            let (mut down, mut across) = ([tiles[0]; SIDE], [tiles[1]; SIDE]);
            for i in 0..SIDE {
                down[i] = &tiles[0][(top + i).min(rows - 1) * height..][..height];
                across[i] = &tiles[1][(left + i).min(columns - 1) * height..][..height];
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
                for (row, total) in (top..rows).zip(totals) {
                    product[(row, column)] += total;
                }
            }
        }
    }
}
