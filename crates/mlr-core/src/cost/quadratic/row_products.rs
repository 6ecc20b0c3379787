//! The quadratic cost's matrix A, applied straight from the rows.
//!
//! A product costs N·PQ² operations, against N·(PQ)² for the Gram matrix, and needs no such memory.

use crate::cost::BlockDiagonal;
use crate::cost::selection::{SCATTERED_READ, Selection, SparsePoint, TileRequest};
use crate::{Coefficients, Dataset, Entry, Predictions};
use faer::MatMut;
use faer::reborrow::ReborrowMut;
use mlr_kernels::{
    Lanes, RowGroup, add, add_gram, add_tile_product, combine_columns, flat_mut, group_rows, grown,
    mirror_lower, parallel, scale_columns,
};

/// The groups of rows in a tile. With [`WIDTH`] columns, it fits in the first cache.
const HEIGHT: usize = 31;
/// About how many columns of F(X) are multiplied at once.
const WIDTH: usize = 12;
/// The most stripes of rows for one block of the Hessian. The classes are shared out too.
const HESSIAN_STRIPES: usize = 4;

/// The rows that have weight.
#[derive(Clone, Debug)]
pub struct RowProducts<'a> {
    predictions: &'a Predictions<'a>,
    rows: Vec<RowGroup>,
    /// Each row's share of the total weight, with zeros as padding.
    shares: Vec<Lanes>,
}

impl<'a> RowProducts<'a> {
    /// Also returns the paper's b.
    pub fn new(data: &'a Dataset<'a>) -> (Self, Coefficients) {
        let mut rows = Vec::new();
        let total = data.totals().sum;
        let count = group_rows((0..data.samples()).filter(|&row| data.weight(row) > 0.0), &mut rows);
        let share = |row| data.weight(row as usize) / total;
        let mut shares: Vec<_> = rows.iter().map(|group| Lanes(group.map(share))).collect();
        flat_mut(&mut shares)[count..].fill(0.0);
        let products = Self { predictions: data.predictions(), rows, shares };
        let mut linear = Coefficients::zeros(data.shape());
        let inputs_read = 0;
        products.correlate(inputs_read, |rows, tile| data.load_targets(rows, tile), &mut linear);
        (products, linear)
    }

    pub fn work(&self) -> usize {
        self.rows.len() * Lanes::COUNT * self.predictions.shape().columns()
    }

    /// Overwrites `product` with Av.
    pub fn multiply(&self, v: &SparsePoint, product: &mut Coefficients) {
        let outputs = |rows: &[RowGroup], outputs: &mut [Lanes]| {
            let mut buffer = Vec::new();
            for (class, outputs) in outputs.chunks_mut(rows.len()).enumerate() {
                let (entries, values) = v.of_class(class);
                let tile = grown(&mut buffer, entries.len() * rows.len());
                self.load(&v.support, class, rows, tile);
                combine_columns(tile, values, outputs);
            }
        };
        self.correlate(v.values.len(), outputs, product);
    }

    /// Overwrites row k of `means` with the weighted mean of `z_k(x) F(x)`.
    ///
    /// `fill` writes z on some rows as a tile of Q columns, from `reads` values a row.
    fn correlate(
        &self,
        reads: usize,
        fill: impl Fn(&[RowGroup], &mut [Lanes]) + Sync,
        means: &mut Coefficients,
    ) {
        let shape = self.predictions.shape();
        let samples = self.rows.len() * Lanes::COUNT;
        let classes = shape.classes();
        let mut factors = vec![Lanes::ZERO; classes * self.rows.len()];
        let tiles = self.tiles().zip(factors.chunks_mut(classes * HEIGHT)).collect();
        parallel::map(tiles, samples * (SCATTERED_READ * reads + classes), |((rows, shares), tile)| {
            fill(rows, tile);
            scale_columns(None, tile, shares);
        });

        let work = self.work();
        let mut rest = means.as_matrix_mut();
        let mut stripes = Vec::new();
        for classifiers in parallel::stripes(shape.classifiers(), work, parallel::MAX_STRIPES) {
            let (own, below) = rest.split_at_row_mut(classifiers.len() * classes);
            stripes.push((classifiers, own));
            rest = below;
        }
        parallel::map(stripes, work, |(classifiers, mut means)| {
            let mut buffer = Vec::new();
            let batch = WIDTH.div_ceil(classes);
            means.fill(0.0);
            for first in classifiers.clone().step_by(batch) {
                let own = first..classifiers.end.min(first + batch);
                let mut means =
                    means.rb_mut().subrows_mut((first - classifiers.start) * classes, own.len() * classes);
                for ((rows, _), factors) in self.tiles().zip(factors.chunks(classes * HEIGHT)) {
                    let tile = grown(&mut buffer, own.len() * factors.len());
                    for (classifier, columns) in own.clone().zip(tile.chunks_mut(factors.len())) {
                        self.predictions.load(classifier, rows, columns);
                    }
                    add_tile_product(tile, factors, means.rb_mut());
                }
            }
        });
    }

    /// Fills the zero blocks of `hessian` with A on sorted entries.
    pub fn fill_hessian(&self, entries: &[Entry], hessian: &mut BlockDiagonal) {
        let work = self.rows.len() * (SCATTERED_READ * Lanes::COUNT * entries.len() + hessian.stored());
        let selection = Selection::new(entries.to_vec(), self.predictions.shape().classes());
        let tiles: Vec<_> = self.tiles().collect();
        let stripes = parallel::stripes(tiles.len(), work, HESSIAN_STRIPES);
        parallel::map(hessian.blocks_mut().enumerate().collect(), work, |(class, (span, block))| {
            let size = span.len();
            let parts = parallel::map(stripes.clone(), work, |stripe| {
                let mut buffer = Vec::new();
                let mut sums = vec![0.0; size * size];
                for (rows, shares) in &tiles[stripe] {
                    let tile = grown(&mut buffer, size * rows.len());
                    self.load(&selection, class, rows, tile);
                    let roots: Vec<_> = shares.iter().map(|shares| Lanes(shares.0.map(f64::sqrt))).collect();
                    scale_columns(None, tile, &roots);
                    add_gram(tile, MatMut::from_column_major_slice_mut(&mut sums, size, size));
                }
                sums
            });
            for part in parts.iter() {
                add(block, part);
            }
            mirror_lower(block, size);
        });
    }

    fn load(&self, selection: &Selection, class: usize, rows: &[RowGroup], tile: &mut [Lanes]) {
        let request = TileRequest { span: selection.spans[class].clone(), rows, tile };
        let following =
            |position: usize| self.predictions.blocks()[selection.classifiers[position]].following(rows);
        selection.load(self.predictions, &mut [request], following);
    }

    fn tiles(&self) -> impl Iterator<Item = (&[RowGroup], &[Lanes])> {
        self.rows.chunks(HEIGHT).zip(self.shares.chunks(HEIGHT))
    }
}
