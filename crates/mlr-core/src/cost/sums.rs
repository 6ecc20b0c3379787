//! The one pass over the rows that the quadratic cost needs.

use super::terms::Terms;
use crate::kernels::rows::NARROW;
use crate::kernels::{
    Lanes, RowGroup, add, add_gram, add_tile_product, flat_mut, group_rows, parallel, scale_columns,
    tile_groups,
};
use crate::{Coefficients, Dataset};
use faer::MatMut;
use faer::reborrow::ReborrowMut;
use std::ops::Range;

/// Up to this many columns, each stripe of rows has its own Gram matrix. Beyond it they share one.
const PRIVATE_COLUMNS: usize = 512;

/// Adds `Σ w F(x)ᵀF(x)` to the lower triangle of `gram`, and `Σ w y_k F(x)` to `cross`.
pub fn add_sums(data: &Dataset<'_>, gram: &mut [f64], cross: &mut Coefficients) {
    let shape = data.shape();
    // With many classes, hard labels are mostly zeros, which a dense product would multiply.
    let is_sparse = shape.classes() > NARROW && data.labels().is_some();
    let pass = Pass { data, targets: if is_sparse { 0 } else { shape.classes() } };
    if is_sparse {
        let terms = Terms::new(data, |_, _| true);
        terms.add_wide_sums(data.predictions(), cross, |run, (): &mut (), factors| {
            terms.weights(run, 1.0, factors);
            0.0
        });
    }
    if pass.width() <= PRIVATE_COLUMNS { pass.by_stripes(gram, cross) } else { pass.by_panels(gram, cross) }
}

/// Tiles hold √w F(x), followed by `targets` columns of √w y.
struct Pass<'a> {
    data: &'a Dataset<'a>,
    targets: usize,
}

impl Pass<'_> {
    fn width(&self) -> usize {
        self.data.shape().columns() + self.targets
    }

    /// Calls `visit` on consecutive tiles of the rows that have weight.
    fn for_each_tile(&self, rows: Range<usize>, height: usize, work: usize, mut visit: impl FnMut(&[Lanes])) {
        let (shape, predictions) = (self.data.shape(), self.data.predictions());
        let mut rows = rows.filter(|&row| self.data.weight(row) > 0.0);
        let (mut groups, mut tile, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let count = group_rows(rows.by_ref().take(height * Lanes::COUNT), &mut groups);
            if count == 0 {
                return;
            }
            tile.resize(self.width() * groups.len(), Lanes::ZERO);
            let (features, targets) = tile.split_at_mut(shape.columns() * groups.len());
            let blocks = features.chunks_mut(shape.classes() * groups.len()).enumerate();
            parallel::map(blocks.collect(), work, |(classifier, block)| {
                predictions.load(classifier, &groups, block)
            });
            self.load_targets(&groups, targets);
            if self.data.weights().is_some() || count % Lanes::COUNT != 0 {
                roots.clear();
                roots.extend(
                    groups.iter().map(|group| Lanes(group.map(|row| self.data.weight(row as usize).sqrt()))),
                );
                flat_mut(&mut roots)[count..].fill(0.0);
                scale_columns(None, &mut tile, &roots);
            }
            visit(&tile);
        }
    }

    fn load_targets(&self, groups: &[RowGroup], columns: &mut [Lanes]) {
        if self.targets == 0 {
            return;
        }
        let (rows, columns) = (groups.as_flattened(), flat_mut(columns));
        columns.fill(0.0);
        for (at, &row) in rows.iter().enumerate() {
            self.data.target(row as usize).for_each(|class, share| columns[class * rows.len() + at] = share);
        }
    }

    fn by_stripes(&self, gram: &mut [f64], cross: &mut Coefficients) {
        let (width, columns) = (self.width(), self.data.shape().columns());
        let work = self.data.samples() * width * (1 + width / 32);
        let stripes = parallel::stripes(self.data.samples(), work, ((1 << 20) / width.pow(2)).clamp(4, 64));
        let parts = parallel::map(stripes, work, |rows| {
            let mut sums = vec![0.0; width * width];
            self.for_each_tile(rows, tile_groups(width), 0, |tile| {
                add_gram(tile, MatMut::from_column_major_slice_mut(&mut sums, width, width));
            });
            sums
        });
        for part in parts {
            for (column, (gram, part)) in gram.chunks_mut(columns).zip(part.chunks(width)).enumerate() {
                add(&mut gram[column..], &part[column..]);
                cross.rows_mut().zip(&part[columns..]).for_each(|(row, sum)| row[column] += sum);
            }
        }
    }

    fn by_panels(&self, gram: &mut [f64], cross: &mut Coefficients) {
        const HEIGHT: usize = 63;
        let columns = self.data.shape().columns();
        let strip = (columns / 8).next_multiple_of(24).clamp(96, 384);
        let work = HEIGHT * Lanes::COUNT * columns;
        self.for_each_tile(0..self.data.samples(), HEIGHT, 4 * work, |tile| {
            let height = tile.len() / self.width();
            let (features, targets) = tile.split_at(columns * height);
            parallel::map(
                gram.chunks_mut(strip * columns).enumerate().collect(),
                16 * work,
                |(index, gram)| {
                    let (start, count) = (index * strip, gram.len() / columns);
                    let (own, below) = features[start * height..].split_at(count * height);
                    let mut gram = MatMut::from_column_major_slice_mut(gram, columns, count);
                    add_gram(own, gram.rb_mut().subrows_mut(start, count));
                    add_tile_product(below, own, gram.subrows_mut(start + count, columns - start - count));
                },
            );
            if self.targets > 0 {
                let cross = MatMut::from_column_major_slice_mut(cross.as_mut_slice(), columns, self.targets);
                add_tile_product(features, targets, cross);
            }
        });
    }
}
