//! Products of a tile's columns with each other.

use super::{Lanes, dispatch, flat, parallel};
use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, MatMut, MatRef, Par};
use pulp::Simd;
use triangular::BlockStructure::{Rectangular, TriangularLower};

/// Below this many columns, packing a tile for faer costs more than the product.
const FAER_COLUMNS: usize = 64;
/// The side of the squares in which a triangle is mirrored. One and its image fit in the first cache.
const MIRROR_SIDE: usize = 32;

/// The part of a product that must be computed.
#[derive(Clone, Copy, PartialEq)]
enum Needed {
    LowerTriangle,
    Whole,
}

/// Adds `tileᵀ × tile` to the lower triangle of the square `gram`. The upper one is unspecified.
pub fn add_gram(tile: &[Lanes], gram: MatMut<'_, f64>) {
    let columns = gram.ncols();
    if columns == 0 || tile.is_empty() {
        return;
    }
    if columns < FAER_COLUMNS {
        return add_small_product(tile, tile, gram, Needed::LowerTriangle);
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
        return add_small_product(left, right, product, Needed::Whole);
    }
    let left = as_matrix(left, product.nrows());
    let right = as_matrix(right, product.ncols());
    matmul(product, Accum::Add, left.transpose(), right, 1.0, Par::Seq);
}

/// Copies the lower triangle of a column-major square matrix to the upper one.
pub fn mirror_lower(matrix: &mut [f64], size: usize) {
    let mut rest = MatMut::from_column_major_slice_mut(&mut matrix[..size * size], size, size);
    let mut strips = Vec::new();
    while rest.nrows() > MIRROR_SIDE {
        let (corner, right, below, others) = rest.split_at_mut(MIRROR_SIDE, MIRROR_SIDE);
        strips.push((corner, right, below));
        rest = others;
    }
    let mirror_corner = |mut corner: MatMut<'_, f64>| {
        for column in 1..corner.ncols() {
            for row in 0..column {
                corner[(row, column)] = corner[(column, row)];
            }
        }
    };
    mirror_corner(rest);
    parallel::map(strips, size * size, |(corner, mut right, below)| {
        mirror_corner(corner);
        right.copy_from(below.transpose());
    });
}

/// A tile with this many columns, as a matrix.
pub fn as_matrix(tile: &[Lanes], columns: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(flat(tile), flat(tile).len() / columns, columns)
}

dispatch! {
    fn add_small_product[simd: S](left: &[Lanes], right: &[Lanes], product: MatMut<'_, f64>, needed: Needed) {
        // The square of sums must fit in the registers. Threes waste less on some small widths.
        match (S::F64_LANES, product.ncols()) {
            (8, 3 | 5 | 6 | 9) => add_squares::<S, 3>(simd, [left, right], product, needed),
            (8, 4..) => add_squares::<S, 4>(simd, [left, right], product, needed),
            _ => add_squares::<S, 2>(simd, [left, right], product, needed),
        }
    }
}

#[inline(always)]
fn add_squares<S: Simd, const SIDE: usize>(
    simd: S,
    tiles: [&[Lanes]; 2],
    mut product: MatMut<'_, f64>,
    needed: Needed,
) {
    let (rows, columns) = product.shape();
    let height = tiles[0].len() / rows;
    for left in (0..columns).step_by(SIDE) {
        let first_row = if needed == Needed::LowerTriangle { left } else { 0 };
        for top in (first_row..rows).step_by(SIDE) {
            let mut down = [tiles[0]; SIDE];
            let mut across = [tiles[1]; SIDE];
            // A square that overhangs the edge repeats the last column, and those sums are dropped.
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
