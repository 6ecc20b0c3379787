//! The one pass over the rows that the quadratic cost needs.

use crate::cost::terms::Terms;
use crate::data::Seen;
use crate::{Coefficients, Dataset, Error, Result};
use faer::MatMut;
use mlr_kernels::rows::NARROW;
use mlr_kernels::{
    Lanes, add, add_gram, add_tile_product, axpy, flat_mut, group_range, group_rows, memory, mirror_lower,
    parallel, scale_columns, tile_groups,
};
use std::ops::Range;

/// Up to this many columns, each stripe of rows has its own Gram matrix. Beyond it they share one.
const PRIVATE_COLUMNS: usize = 512;

/// Whether the pass multiplies the targets in place of each classifier's last output. With many
/// classes, hard labels are mostly zeros, which that dense product would multiply.
pub fn drops_last_outputs(data: &Dataset<'_>) -> bool {
    data.shape().classes() <= NARROW || data.labels().is_none()
}

/// Adds `Σ w F(x)ᵀF(x)` to the lower triangle of `gram`, and `Σ w y_k F(x)` to `cross`.
pub fn add_sums(data: &Dataset<'_>, gram: &mut [f64], cross: &mut Coefficients) -> Result<()> {
    let classes = data.shape().classes();
    if !drops_last_outputs(data) {
        let terms = Terms::new(data, |_, _| true);
        terms.add_wide_sums(data.predictions(), cross, |run, (): &mut (), factors| {
            factors.clear();
            terms.push_weights(&terms.runs[run], 1.0, factors);
            0.0
        });
        Pass { data, outputs: None, targets: 0 }.add_products(gram);
        return Ok(());
    }
    // Each classifier's last output is one minus the others, so its products follow from theirs.
    let pass = Pass { data, outputs: Some((0..classes - 1).collect()), targets: classes };
    Error::check_memory("the Gram matrix", pass.width().pow(2))?;
    let mut products = memory::zeros(pass.width().pow(2));
    pass.add_products(&mut products);
    mirror_lower(&mut products, pass.width());
    restore_last_outputs(data, &products, gram, cross);
    Ok(())
}

/// Adds the full sums, given the symmetric products of all outputs but the last and of the targets.
fn restore_last_outputs(data: &Dataset<'_>, products: &[f64], gram: &mut [f64], cross: &mut Coefficients) {
    let (shape, seen) = (data.shape(), Seen::in_rows(data).columns);
    let (kept, features) = (shape.classes() - 1, shape.columns() - shape.classifiers());
    let (outputs, targets) = products.split_at(features * (features + shape.classes()));
    // The targets sum to one, so the products with them sum to the product with a constant.
    let restore = |column: &[f64]| {
        let (mut full, total) = (Vec::with_capacity(shape.columns()), column[features..].iter().sum::<f64>());
        for own in column[..features].chunks(kept) {
            full.extend(own.iter().chain([&(total - own.iter().sum::<f64>())]));
        }
        full
    };
    // Subtraction must not leave dust in a column that is exactly zero.
    let accumulate = |sums: &mut [f64], values: &[f64], seen: &[bool]| {
        sums.iter_mut()
            .zip(values)
            .zip(seen)
            .for_each(|((sum, value), &seen)| *sum += if seen { value.max(0.0) } else { 0.0 });
    };
    let mut constant = vec![0.0; shape.columns()];
    for (row, column) in cross.rows_mut().zip(targets.chunks(features + shape.classes()).map(restore)) {
        accumulate(row, &column, &seen);
        add(&mut constant, &column);
    }
    let sums = gram.chunks_mut(shape.classes() * shape.columns());
    let classifiers = outputs.chunks(kept * (features + shape.classes())).zip(sums).enumerate().collect();
    parallel::map(classifiers, products.len(), |(classifier, (own, sums))| {
        let (mut own, mut last): (Vec<_>, _) =
            (own.chunks(features + shape.classes()).map(restore).collect(), constant.clone());
        own.iter().for_each(|column| axpy(&mut last, -1.0, column));
        own.push(last);
        let columns = shape.columns_of(classifier).zip(sums.chunks_mut(shape.columns()));
        for (values, (at, sums)) in own.iter().zip(columns).filter(|(_, (at, _))| seen[*at]) {
            accumulate(&mut sums[at..], &values[at..], &seen[at..]);
        }
    });
}

/// Tiles hold √w times the chosen outputs of each classifier, followed by `targets` columns of √w y.
struct Pass<'a> {
    data: &'a Dataset<'a>,
    outputs: Option<Vec<usize>>,
    targets: usize,
}

impl Pass<'_> {
    fn block_width(&self) -> usize {
        self.outputs.as_ref().map_or(self.data.shape().classes(), Vec::len)
    }

    fn width(&self) -> usize {
        self.data.shape().classifiers() * self.block_width() + self.targets
    }

    /// Calls `visit` on consecutive tiles of the rows that have weight.
    fn for_each_tile(
        &self,
        mut rows: Range<usize>,
        height: usize,
        work: usize,
        mut visit: impl FnMut(&[Lanes]),
    ) {
        let (mut groups, mut tile, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let count = match self.data.weights() {
                Some(weights) => group_rows(
                    rows.by_ref().filter(|&row| weights[row] > 0.0).take(height * Lanes::COUNT),
                    &mut groups,
                ),
                None => {
                    let next = rows.start..rows.end.min(rows.start + height * Lanes::COUNT);
                    rows.start = next.end;
                    group_range(next, &mut groups)
                }
            };
            if count == 0 {
                return;
            }
            tile.resize(self.width() * groups.len(), Lanes::ZERO);
            let (features, targets) = tile.split_at_mut((self.width() - self.targets) * groups.len());
            let blocks = self
                .data
                .predictions()
                .blocks()
                .iter()
                .zip(features.chunks_mut(self.block_width() * groups.len()));
            parallel::map(blocks.collect(), work, |(block, columns)| {
                block.load(&groups, self.outputs.as_deref(), columns)
            });
            if self.targets > 0 {
                self.data.load_targets(&groups, targets);
            }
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

    /// Adds the products of the tiles' columns to the lower triangle of `products`.
    fn add_products(&self, products: &mut [f64]) {
        if self.width() <= PRIVATE_COLUMNS { self.by_stripes(products) } else { self.by_panels(products) }
    }

    fn by_stripes(&self, products: &mut [f64]) {
        let (width, samples) = (self.width(), self.data.samples());
        let work = samples * (self.data.shape().columns() + width * width / 32);
        // Each stripe maps its own matrix, which takes as long as some hundreds of rows.
        let most = ((1 << 20) / width.pow(2)).clamp(4, 64).min((samples / 4_096).next_power_of_two().max(2));
        let parts = parallel::map(parallel::stripes(samples, work, most), work, |rows| {
            let mut sums = vec![0.0; width * width];
            self.for_each_tile(rows, tile_groups(width), 0, |tile| {
                add_gram(tile, MatMut::from_column_major_slice_mut(&mut sums, width, width));
            });
            sums
        });
        parts.iter().for_each(|part| add(products, part));
    }

    fn by_panels(&self, products: &mut [f64]) {
        const HEIGHT: usize = 127;
        let width = self.width();
        let (side, work) =
            (width.div_ceil((width / 900).max(4)).next_multiple_of(48), HEIGHT * Lanes::COUNT * width);
        let add_tile = |tile: &[Lanes]| {
            let parts: Vec<&[Lanes]> = tile.chunks(side * (tile.len() / width)).collect();
            let mut blocks = Vec::new();
            for (across, strip) in products.chunks_mut(side * width).enumerate() {
                let count = strip.len() / width;
                let mut rest = MatMut::from_column_major_slice_mut(strip, width, count)
                    .split_at_row_mut(across * side)
                    .1;
                for down in across..parts.len() {
                    let rows = side.min(rest.nrows());
                    let (block, below) = rest.split_at_row_mut(rows);
                    blocks.push((down, across, block));
                    rest = below;
                }
            }
            parallel::map(blocks, 16 * work, |(down, across, block)| match down == across {
                true => add_gram(parts[down], block),
                false => add_tile_product(parts[down], parts[across], block),
            });
        };
        parallel::enter(work, || self.for_each_tile(0..self.data.samples(), HEIGHT, 4 * work, add_tile));
    }
}
