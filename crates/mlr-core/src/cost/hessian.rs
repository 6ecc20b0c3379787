//! The shape of both costs' Hessians: no second derivative joins two classes.

use super::selection::class_spans;
use crate::Entry;
use mlr_kernels::{Lanes, add_block_products, memory, parallel};
use std::ops::Range;

/// The most stripes in a product. It is short and bound by memory, so more gain nothing.
const PRODUCT_STRIPES: usize = 8;
/// Selecting a value into fresh memory takes about as long as reading this many.
const SELECT_WORK: usize = 8;
/// Filling in a value, from another matrix or from parts, takes about as long as reading this many.
pub(super) const FILL_WORK: usize = 4;

/// A symmetric matrix with dense square blocks on its diagonal. Both triangles are stored.
#[derive(Clone, Debug)]
pub struct BlockDiagonal {
    /// The first row of each block, and then the size.
    starts: Vec<usize>,
    /// The first value of each block, and then the end of the last. A block that has shrunk leaves a gap.
    offsets: Vec<usize>,
    /// Followed by padding, so that a column can be read in whole vectors.
    values: Vec<f64>,
}

impl BlockDiagonal {
    /// Zero blocks of the given sizes.
    pub fn zeros(sizes: impl IntoIterator<Item = usize>) -> Self {
        let mut starts = vec![0];
        let mut offsets = vec![0];
        for (block, size) in sizes.into_iter().enumerate() {
            starts.push(starts[block] + size);
            offsets.push(offsets[block] + size * size);
        }
        let values = memory::lazy_zeros(offsets[offsets.len() - 1] + Lanes::COUNT);
        Self { starts, offsets, values }
    }

    /// One zero block for each class, over sorted entries.
    pub fn by_class(entries: &[Entry], classes: usize) -> Self {
        Self::zeros(class_spans(entries, classes).iter().map(Range::len))
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// The number of stored values.
    pub fn stored(&self) -> usize {
        self.starts.array_windows().map(|[start, end]| (end - start).pow(2)).sum()
    }

    /// Each block's rows and values.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = (Range<usize>, &[f64])> {
        self.starts
            .windows(2)
            .zip(&self.offsets)
            .map(|(ends, &offset)| (ends[0]..ends[1], &self.values[offset..][..(ends[1] - ends[0]).pow(2)]))
    }

    /// Each block's rows and values.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = (Range<usize>, &mut [f64])> {
        let mut rest = self.values.as_mut_slice();
        self.starts.windows(2).zip(self.offsets.windows(2)).map(move |(ends, room)| {
            let room = rest.split_off_mut(..room[1] - room[0]).unwrap_or_default();
            (ends[0]..ends[1], &mut room[..(ends[1] - ends[0]).pow(2)])
        })
    }

    /// Each column's first stored row, and its stored values.
    pub fn columns(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.blocks()
            .flat_map(|(rows, block)| block.chunks(rows.len().max(1)).map(move |column| (rows.start, column)))
    }

    /// The diagonal.
    pub fn diagonal(&self) -> impl Iterator<Item = f64> {
        self.blocks().flat_map(|(rows, block)| block.iter().copied().step_by(rows.len() + 1))
    }

    /// Replaces the diagonal.
    pub fn set_diagonal(&mut self, diagonal: &[f64]) {
        for (rows, block) in self.blocks_mut() {
            block.iter_mut().step_by(rows.len() + 1).zip(&diagonal[rows]).for_each(|(old, new)| *old = *new);
        }
    }

    /// `product += self × x`.
    pub fn add_product(&self, x: &[f64], product: &mut [f64]) {
        let work = self.stored();
        let stripes = parallel::stripes(self.starts.len() - 1, work, PRODUCT_STRIPES);
        let products = parallel::split_mut(
            product,
            stripes.iter().map(|blocks| self.starts[blocks.end] - self.starts[blocks.start]),
        );
        parallel::map(stripes.into_iter().zip(products).collect(), work, |(blocks, product)| {
            let starts = &self.starts[blocks.start..=blocks.end];
            add_block_products(starts, &self.offsets[blocks], &self.values, x, product);
        });
    }

    /// Each block's share of some rows, given in increasing order.
    fn share<'a>(&self, mut chosen: &'a [usize]) -> Vec<&'a [usize]> {
        let own =
            |&end: &usize| chosen.split_off(..chosen.partition_point(|&row| row < end)).unwrap_or_default();
        self.starts[1..].iter().map(own).collect()
    }

    /// [`select`](Self::select) in place. Only the blocks that lose a row are touched.
    pub fn retain(&mut self, chosen: &[usize]) {
        let parts = self.share(chosen);
        let work = self.stored();
        let shrinking = self.blocks_mut().zip(&parts).filter(|((rows, _), part)| part.len() < rows.len());
        parallel::map(shrinking.collect(), work, |((rows, block), part)| {
            for (at, column) in part.iter().enumerate() {
                let from = (column - rows.start) * rows.len();
                for (to, row) in (at * part.len()..).zip(*part) {
                    block[to] = block[from + row - rows.start];
                }
            }
        });
        for (block, part) in parts.iter().enumerate() {
            self.starts[block + 1] = self.starts[block] + part.len();
        }
    }

    /// The matrix on some of its rows and columns, given in increasing order.
    pub fn select(&self, chosen: &[usize]) -> Self {
        let parts = self.share(chosen);
        let mut selected = Self::zeros(parts.iter().map(|part| part.len()));
        let work = SELECT_WORK * selected.stored();
        let blocks = self.blocks().zip(selected.blocks_mut()).zip(parts).collect();
        parallel::map(blocks, work, |(((rows, from), (_, to)), part)| {
            if part.len() == rows.len() {
                return to.copy_from_slice(from);
            }
            for (to, column) in to.chunks_mut(part.len().max(1)).zip(part) {
                let from = &from[(column - rows.start) * rows.len()..];
                for (to, row) in to.iter_mut().zip(part) {
                    *to = from[row - rows.start];
                }
            }
        });
        selected
    }
}
