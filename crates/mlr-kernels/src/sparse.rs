//! The product of a small sparse matrix with every row of a tile.

use super::transpose::{Float, widen_all};
use super::{Ahead, Lanes, dispatch};
use pulp::Simd;

/// The rows in a band.
const BAND: usize = 4;
/// The groups whose sums are kept in registers for each row of a band.
const PAIR: usize = 2;
/// About how many [`Lanes`] a tile holds for each group of a pair. It and its sums then fit in the
/// first cache.
const TILE_LANES: usize = 100;
/// The most pairs in a tile. More gain nothing.
const MAX_PAIRS: usize = 31;

/// A matrix's non-zeros, in the order in which the product reads them.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    /// The row, column and value of each non-zero that is in no band.
    singles: Vec<(usize, usize, f64)>,
    /// Each band's rows, and the length of its longest.
    bands: Vec<([u32; BAND], u32)>,
    /// Each band's columns and values, padded with zeros.
    terms: Vec<([u32; BAND], [f64; BAND])>,
}

impl SparseMatrix {
    /// Takes the row, column and value of each non-zero, sorted by row.
    pub fn new(non_zeros: &[(usize, usize, f64)]) -> Self {
        // Rows of like length share a band, so that there is little padding.
        let mut rows: Vec<_> = non_zeros.chunk_by(|a, b| a.0 == b.0).collect();
        rows.sort_by_key(|row| row.len());
        let longer = rows.iter().filter(|row| row.len() > 1).count();
        let (singles, banded) = rows.split_at(rows.len() - longer / BAND * BAND);
        let mut bands = Vec::new();
        let mut terms = Vec::new();
        for band in banded.as_chunks::<BAND>().0 {
            let longest = band[BAND - 1].len();
            bands.push((band.map(|row| row[0].0 as u32), longest as u32));
            for place in 0..longest {
                let padded = band.map(|row| row.get(place).copied().unwrap_or_default());
                terms.push((padded.map(|(_, column, _)| column as u32), padded.map(|(.., value)| value)));
            }
        }
        Self { singles: singles.concat(), bands, terms }
    }

    /// The height of tile that suits a matrix with this many columns.
    pub fn tile_groups(columns: usize) -> usize {
        PAIR * ((TILE_LANES / columns).clamp(1, MAX_PAIRS) | 1)
    }

    /// Adds `scale × matrix × row` to the tile `sums`, for each row of `tile` and its scale.
    pub fn add_product<T: Float>(
        &self,
        tile: &[[T; 8]],
        scales: &[Lanes],
        sums: &mut [Lanes],
        ahead: &mut Ahead,
    ) {
        add_product(self, tile, scales, sums, ahead);
    }
}

dispatch! {
    fn add_product<T: Float>[simd: S](
        matrix: &SparseMatrix,
        tile: &[[T; 8]],
        scales: &[Lanes],
        sums: &mut [Lanes],
        pending: &mut Ahead,
    ) {
        // A local copy stays in registers.
        let mut ahead = *pending;
        let height = scales.len();
        for &(row, column, value) in &matrix.singles {
            ahead.fetch_lines(height.div_ceil(2));
            let inputs = tile[column * height..][..height].iter().zip(scales);
            for (sum, (&input, &scale)) in sums[row * height..][..height].iter_mut().zip(inputs) {
                *sum = widen_all(input).times(simd, Lanes::splat(value)).times_plus(simd, scale, *sum);
            }
        }
        // The first arm repeats the second with a known height, which a large matrix always has.
        match scales.as_chunks::<PAIR>() {
            (scales @ [_], []) => add_bands(simd, matrix, tile, scales, sums, &mut ahead),
            (scales, []) => add_bands(simd, matrix, tile, scales, sums, &mut ahead),
            _ => add_bands(simd, matrix, tile, scales.as_chunks::<1>().0, sums, &mut ahead),
        }
        *pending = ahead;
    }
}

#[inline(always)]
fn add_bands<S: Simd, T: Float, const GROUPS: usize>(
    simd: S,
    matrix: &SparseMatrix,
    tile: &[[T; 8]],
    scales: &[[Lanes; GROUPS]],
    sums: &mut [Lanes],
    ahead: &mut Ahead,
) {
    let tile = tile.as_chunks::<GROUPS>().0;
    let sums = sums.as_chunks_mut::<GROUPS>().0;
    let height = scales.len();
    let mut rest = matrix.terms.as_slice();
    for &(rows, length) in &matrix.bands {
        let terms;
        (terms, rest) = rest.split_at(length as usize);
        for (at, scales) in scales.iter().enumerate() {
            ahead.fetch_lines(BAND * GROUPS);
            let mut own = [[Lanes::ZERO; GROUPS]; BAND];
            for (columns, values) in terms {
                for i in 0..BAND {
                    let inputs = &tile[columns[i] as usize * height + at];
                    for g in 0..GROUPS {
                        own[i][g] = widen_all(inputs[g]).times_plus(simd, Lanes::splat(values[i]), own[i][g]);
                    }
                }
            }
            for i in 0..BAND {
                let sums = &mut sums[rows[i] as usize * height + at];
                for g in 0..GROUPS {
                    sums[g] = own[i][g].times_plus(simd, scales[g], sums[g]);
                }
            }
        }
    }
}
