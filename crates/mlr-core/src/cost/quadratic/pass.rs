//! One pass over the rows that multiplies every column with every other.

use crate::Dataset;
use faer::MatMut;
use mlr_kernels::{
    Lanes, RowGroup, add, add_gram, add_tile_product, flat_mut, group_range, group_rows, parallel,
    scale_columns, tile_groups,
};
use std::ops::Range;

/// Up to this many columns, each stripe of rows has its own Gram matrix. Beyond it they share one.
const PRIVATE_COLUMNS: usize = 512;
/// The stripes' own matrices should together hold about this many values (8 MB).
const PRIVATE_VALUES: usize = 1 << 20;
/// This many stripes are allowed however large their matrices are, so that threads still have work.
const LEAST_STRIPE_LIMIT: usize = 4;
/// The rows that a stripe should have. Mapping its matrix takes as long as some hundreds.
const STRIPE_ROWS: usize = 4_096;
/// Few rows still allow this many stripes, the fewest that can be shared among threads.
const STRIPES_FOR_FEW_ROWS: usize = 2;
/// About how many of a tile's squared columns are multiplied in the time that one value is read.
const PRODUCTS_PER_WORK: usize = 32;

/// The groups in a tile for the shared matrix. It is high, since each tile rewrites that matrix.
const PANEL_HEIGHT: usize = 127;
/// About how many columns a panel of that tile has. Wider ones fall out of the cache.
const PANEL_COLUMNS: usize = 900;
/// The fewest panels. Their pairs are the threads' tasks.
const LEAST_PANELS: usize = 4;
/// A panel's width is a multiple of this, so that the product's register blocks divide it.
const PANEL_ALIGNMENT: usize = 48;
/// Loading a value of such a tile takes about as long as reading this many.
const PANEL_LOAD_WORK: usize = 4;
/// Its products take at least as long as reading this many.
const PANEL_PRODUCT_WORK: usize = 16;

/// Tiles hold √w times the chosen outputs of each classifier, followed by `targets` columns of √w y.
pub struct GramPass<'a> {
    data: &'a Dataset<'a>,
    outputs: Option<Vec<usize>>,
    targets: usize,
}

impl<'a> GramPass<'a> {
    pub fn of_all_outputs(data: &'a Dataset<'a>) -> Self {
        Self { data, outputs: None, targets: 0 }
    }

    pub fn with_targets(data: &'a Dataset<'a>) -> Self {
        Self { data, outputs: None, targets: data.shape().classes() }
    }

    pub fn with_targets_for_last_outputs(data: &'a Dataset<'a>) -> Self {
        let classes = data.shape().classes();
        Self { data, outputs: Some((0..classes - 1).collect()), targets: classes }
    }

    /// The number of columns in a tile.
    pub fn width(&self) -> usize {
        self.data.shape().classifiers() * self.block_width() + self.targets
    }

    fn block_width(&self) -> usize {
        self.outputs.as_ref().map_or(self.data.shape().classes(), Vec::len)
    }

    /// Adds the products of the tiles' columns to the lower triangle of `products`.
    pub fn add_products(&self, products: &mut [f64]) {
        if self.width() <= PRIVATE_COLUMNS { self.by_stripes(products) } else { self.by_panels(products) }
    }

    /// Threads take stripes of the rows.
    fn by_stripes(&self, products: &mut [f64]) {
        let width = self.width();
        let samples = self.data.samples();
        let work = samples * (self.data.shape().columns() + width * width / PRODUCTS_PER_WORK);
        let by_memory = (PRIVATE_VALUES / width.pow(2)).clamp(LEAST_STRIPE_LIMIT, parallel::MAX_STRIPES);
        let by_rows = (samples / STRIPE_ROWS).next_power_of_two().max(STRIPES_FOR_FEW_ROWS);
        let stripes = parallel::stripes(samples, work, by_memory.min(by_rows));
        let parts = parallel::map(stripes, work, |rows| {
            let mut sums = vec![0.0; width * width];
            self.for_each_tile(rows, tile_groups(width), parallel::NEVER, |tile| {
                add_gram(tile, MatMut::from_column_major_slice_mut(&mut sums, width, width));
            });
            sums
        });
        for part in &parts {
            add(products, part);
        }
    }

    /// Threads take pairs of panels of one tile's columns.
    fn by_panels(&self, products: &mut [f64]) {
        let width = self.width();
        let side =
            width.div_ceil((width / PANEL_COLUMNS).max(LEAST_PANELS)).next_multiple_of(PANEL_ALIGNMENT);
        let tile_values = PANEL_HEIGHT * Lanes::COUNT * width;
        let add_tile = |tile: &[Lanes]| {
            let panels: Vec<&[Lanes]> = tile.chunks(side * (tile.len() / width)).collect();
            let mut blocks = Vec::new();
            for (across, strip) in products.chunks_mut(side * width).enumerate() {
                let columns = strip.len() / width;
                let strip = MatMut::from_column_major_slice_mut(strip, width, columns);
                let (_, mut rest) = strip.split_at_row_mut(across * side);
                for down in across..panels.len() {
                    let rows = side.min(rest.nrows());
                    let (block, below) = rest.split_at_row_mut(rows);
                    blocks.push((down, across, block));
                    rest = below;
                }
            }
            parallel::map(blocks, PANEL_PRODUCT_WORK * tile_values, |(down, across, block)| {
                if down == across {
                    add_gram(panels[down], block);
                } else {
                    add_tile_product(panels[down], panels[across], block);
                }
            });
        };
        parallel::enter(tile_values, || {
            self.for_each_tile(0..self.data.samples(), PANEL_HEIGHT, PANEL_LOAD_WORK * tile_values, add_tile);
        });
    }

    /// Calls `visit` on consecutive tiles of the rows that have weight. Loading one is `work`.
    pub fn for_each_tile(
        &self,
        mut rows: Range<usize>,
        height: usize,
        work: usize,
        mut visit: impl FnMut(&[Lanes]),
    ) {
        let mut groups = Vec::new();
        let mut tile = Vec::new();
        let mut roots = Vec::new();
        loop {
            let count = self.take_rows(&mut rows, height * Lanes::COUNT, &mut groups);
            if count == 0 {
                return;
            }
            tile.resize(self.width() * groups.len(), Lanes::ZERO);
            let (features, targets) = tile.split_at_mut((self.width() - self.targets) * groups.len());
            let columns = features.chunks_mut(self.block_width() * groups.len());
            let blocks = self.data.predictions().blocks().iter().zip(columns).collect();
            parallel::map(blocks, work, |(block, columns)| {
                block.load(&groups, self.outputs.as_deref(), columns)
            });
            if self.targets > 0 {
                self.data.load_targets(&groups, targets);
            }
            let has_padding = !count.is_multiple_of(Lanes::COUNT);
            if self.data.weights().is_some() || has_padding {
                let root = |row: u32| self.data.weight(row as usize).sqrt();
                roots.clear();
                roots.extend(groups.iter().map(|group| Lanes(group.map(root))));
                flat_mut(&mut roots)[count..].fill(0.0);
                scale_columns(None, &mut tile, &roots);
            }
            visit(&tile);
        }
    }

    /// Moves up to `most` rows that have weight from the front of `rows` to `groups`, and counts them.
    fn take_rows(&self, rows: &mut Range<usize>, most: usize, groups: &mut Vec<RowGroup>) -> usize {
        if let Some(weights) = self.data.weights() {
            return group_rows(rows.filter(|&row| weights[row] > 0.0).take(most), groups);
        }
        let taken = rows.start..rows.end.min(rows.start + most);
        rows.start = taken.end;
        group_range(taken, groups)
    }
}
