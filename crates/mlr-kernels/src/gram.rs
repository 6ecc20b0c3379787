//! Products of a tile's columns with each other.

use super::{Lanes, dispatch, flat, parallel};
use bytemuck::cast_slice;
use faer::linalg::matmul::{matmul, triangular};
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};
use pulp::Simd;
use triangular::BlockStructure::{Rectangular, TriangularLower};

/// A tile of up to this size (1 MB) stays in cache, so packing it for faer would only cost time.
const UNPACKED_LANES: usize = 1 << 14;
/// The rows of the product whose sums are in registers together.
const BLOCK_ROWS: usize = 4;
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
    if tile.len() <= UNPACKED_LANES {
        return add_unpacked(tile, tile, gram, Needed::LowerTriangle);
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
    if left.len() <= UNPACKED_LANES {
        return add_unpacked(left, right, product, Needed::Whole);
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
    /// Each value of the product is a dot product of two columns, as they lie in their tiles.
    fn add_unpacked[simd: S](left: &[Lanes], right: &[Lanes], product: MatMut<'_, f64>, needed: Needed) {
        // A block's sums, a vector for each of its columns and one more must fit in the registers.
        let widest = if S::REGISTER_COUNT >= 32 { 6 } else { 3 };
        let mut product = product;
        let left: &[S::f64s] = cast_slice(left);
        let right: &[S::f64s] = cast_slice(right);
        let height = left.len() / product.nrows();
        for first in (0..product.ncols()).step_by(widest) {
            let width = widest.min(product.ncols() - first);
            let top = if needed == Needed::LowerTriangle { first } else { 0 };
            let factors = Factors { simd, down: &left[top * height..], across: &right[first * height..], height };
            let strip = product.rb_mut().get_mut(top.., first..first + width);
            match width {
                1 => factors.add_strip::<1>(strip, needed),
                2 => factors.add_strip::<2>(strip, needed),
                3 => factors.add_strip::<3>(strip, needed),
                4 => factors.add_strip::<4>(strip, needed),
                5 => factors.add_strip::<5>(strip, needed),
                _ => factors.add_strip::<6>(strip, needed),
            }
        }
    }
}

/// The tiles' columns from those of a block's first row and first column on.
#[derive(Clone, Copy)]
struct Factors<'a, S: Simd> {
    simd: S,
    down: &'a [S::f64s],
    across: &'a [S::f64s],
    /// The vectors in a column.
    height: usize,
}

impl<S: Simd> Factors<'_, S> {
    /// Adds to a few columns of the product. A strip of a triangle begins on the diagonal.
    #[inline(always)]
    fn add_strip<const COLUMNS: usize>(self, mut strip: MatMut<'_, f64>, needed: Needed) {
        let mut first = 0;
        if needed == Needed::LowerTriangle {
            self.add_block::<COLUMNS, COLUMNS, true>(strip.rb_mut());
            first = COLUMNS;
        }
        for top in (first..strip.nrows()).step_by(BLOCK_ROWS) {
            let factors = Self { down: &self.down[top * self.height..], ..self };
            let rest = strip.rb_mut().get_mut(top.., ..);
            match rest.nrows() {
                1 => factors.add_block::<1, COLUMNS, false>(rest),
                2 => factors.add_block::<2, COLUMNS, false>(rest),
                3 => factors.add_block::<3, COLUMNS, false>(rest),
                _ => factors.add_block::<BLOCK_ROWS, COLUMNS, false>(rest),
            }
        }
    }

    /// Adds to the first rows of a strip. On the diagonal, only the lower triangle is computed.
    #[inline(always)]
    fn add_block<const ROWS: usize, const COLUMNS: usize, const IS_DIAGONAL: bool>(
        self,
        mut strip: MatMut<'_, f64>,
    ) {
        let Self { simd, height, .. } = self;
        let mut down = [self.down; ROWS];
        let mut across = [self.across; COLUMNS];
        for (i, column) in down.iter_mut().enumerate() {
            *column = &column[i * height..][..height];
        }
        for (j, column) in across.iter_mut().enumerate() {
            *column = &column[j * height..][..height];
        }
        let mut sums = [[simd.splat_f64s(0.0); ROWS]; COLUMNS];
        for g in 0..height {
            for i in 0..ROWS {
                let value = if IS_DIAGONAL { across[i][g] } else { down[i][g] };
                for j in 0..COLUMNS {
                    if !IS_DIAGONAL || j <= i {
                        sums[j][i] = simd.mul_add_e_f64s(value, across[j][g], sums[j][i]);
                    }
                }
            }
        }
        let mut totals = [[0.0; ROWS]; COLUMNS];
        for j in 0..COLUMNS {
            for i in 0..ROWS {
                totals[j][i] = simd.reduce_sum_f64s(sums[j][i]);
            }
        }
        assert!(strip.nrows() >= ROWS && strip.ncols() == COLUMNS);
        for (j, totals) in totals.into_iter().enumerate() {
            for (i, total) in totals.into_iter().enumerate() {
                strip[(i, j)] += total;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::Mat;

    /// Small integers, whose sums are exact in any order.
    fn tile(columns: usize, height: usize, seed: usize) -> Vec<Lanes> {
        let value = |at: usize| ((at * at + seed * at) % 19) as f64 - 7.0;
        (0..columns * height).map(|g| Lanes(std::array::from_fn(|lane| value(8 * g + lane)))).collect()
    }

    #[test]
    fn every_shape_of_block_adds_the_dot_products() {
        // The last height is beyond the size at which faer takes over.
        let shapes = (1..15).flat_map(|rows| (1..15).map(move |columns| (rows, columns, 3)));
        for (rows, columns, height) in shapes.chain([(9, 5, UNPACKED_LANES / 8)]) {
            let left = tile(rows, height, 1);
            let right = tile(columns, height, 5);
            let plain = |other: &[Lanes], row: usize, column: usize| {
                let pairs = flat(&left[row * height..][..height]).iter().zip(flat(&other[column * height..]));
                1.0 + pairs.map(|(a, b)| a * b).sum::<f64>()
            };
            let mut product = Mat::ones(rows, columns);
            add_tile_product(&left, &right, product.as_mut());
            assert_eq!(product, Mat::from_fn(rows, columns, |row, column| plain(&right, row, column)));

            let mut gram = Mat::ones(rows, rows);
            add_gram(&left, gram.as_mut());
            for (row, column) in (0..rows).flat_map(|row| (0..=row).map(move |column| (row, column))) {
                assert_eq!(gram[(row, column)], plain(&left, row, column), "{rows} columns");
            }
        }
    }
}
