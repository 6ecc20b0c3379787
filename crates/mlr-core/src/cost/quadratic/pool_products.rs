//! What the quadratic cost needs of a pool: products of whole classifiers, `Σ w ⟨f_l(x), f_j(x)⟩`.
//!
//! They are the traces of the Gram matrix's blocks, and take a Qth of its work.

use super::pass::GramPass;
use crate::Dataset;
use faer::MatMut;
use mlr_kernels::{Lanes, add, add_tile_product, dot, flat, parallel};

/// About the size of a tile (1 MB), which stays in cache.
const TILE_LANES: usize = 1 << 14;
/// The most stripes of rows. Each has sums of its own.
const MAX_STRIPES: usize = 16;

/// One value for each classifier in every vector.
pub struct PoolProducts {
    /// Its product with itself.
    pub with_itself: Vec<f64>,
    /// Its product with the target.
    pub with_target: Vec<f64>,
    /// Its products with each of the chosen classifiers in turn.
    pub with_chosen: Vec<Vec<f64>>,
}

impl PoolProducts {
    /// The quadratic cost of each classifier alone.
    pub fn single_costs(data: &Dataset<'_>) -> Vec<f64> {
        let Self { with_itself, with_target, .. } = Self::of(data, &[]);
        let target_squares = data.target_squares();
        let scale = 0.5 / data.totals().sum;
        // Rounding could take a perfect classifier below zero.
        let cost = |(square, hit): (&f64, &f64)| scale * (square - 2.0 * hit + target_squares).max(0.0);
        with_itself.iter().zip(&with_target).map(cost).collect()
    }

    /// Takes one pass over the rows.
    ///
    /// # Panics
    /// If there is no such classifier.
    pub fn of(data: &Dataset<'_>, chosen: &[usize]) -> Self {
        let count = data.shape().classifiers();
        let pass = GramPass::with_targets(data);
        let height = (TILE_LANES / pass.width()).max(1);
        let work = data.samples() * pass.width();
        let size = count * (2 + chosen.len());
        let parts = parallel::map(parallel::stripes(data.samples(), work, MAX_STRIPES), work, |rows| {
            let mut sums = vec![0.0; size];
            let (squares, products) = sums.split_at_mut(count);
            let mut partners = Vec::new();
            pass.for_each_tile(rows, height, parallel::NEVER, |tile| {
                // A classifier's Q columns follow one another, so they serve as one long column.
                let columns: Vec<&[Lanes]> = tile.chunks(tile.len() / (count + 1)).collect();
                for (square, column) in squares.iter_mut().zip(&columns) {
                    *square += dot(flat(column), flat(column));
                }
                let target = columns[count];
                partners.clear();
                partners.extend_from_slice(target);
                chosen.iter().for_each(|&classifier| partners.extend_from_slice(columns[classifier]));
                let products = MatMut::from_column_major_slice_mut(products, count, 1 + chosen.len());
                add_tile_product(&tile[..count * target.len()], &partners, products);
            });
            sums
        });
        let mut sums = vec![0.0; size];
        parts.iter().for_each(|part| add(&mut sums, part));
        Self {
            with_itself: sums[..count].into(),
            with_target: sums[count..2 * count].into(),
            with_chosen: sums[2 * count..].chunks(count).map(Into::into).collect(),
        }
    }
}
