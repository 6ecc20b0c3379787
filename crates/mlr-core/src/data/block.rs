//! One classifier's N×Q outputs in the caller's own memory and precision.

use super::values::{Values, either};
use mlr_kernels::check::{SUM_TOLERANCE, check};
use mlr_kernels::outer::{OuterSums, SparseRows};
use mlr_kernels::rows::{NARROW, StridedRows};
use mlr_kernels::{Ahead, Float, Lanes, RowGroup, memory, narrow, wide};
use std::borrow::Cow;
use std::ops::Range;

/// About how many values one task checks: enough to outweigh its start, and few enough to share.
const CHECKED_VALUES: usize = 1 << 18;

#[derive(Clone, Debug)]
pub(crate) struct Block<'a> {
    values: Values<'a>,
    classes: usize,
    stride: usize,
    /// One over each row's sum. Empty for narrow rows, where it would rival the input in size.
    scales: Cow<'a, [f64]>,
}

/// The first thing wrong in a block.
pub(crate) enum Fault {
    Value { row: usize, class: usize, value: f64 },
    Sum { row: usize, sum: f64 },
}

/// Consecutive rows that one thread checks.
pub(crate) struct UncheckedRows<'a> {
    block: Block<'a>,
    rows: Range<usize>,
    scales: &'a mut [f64],
}

impl<'a> Block<'a> {
    pub fn new(values: Values<'a>, classes: usize, stride: usize) -> Self {
        Self { values, classes, stride, scales: Cow::Borrowed(&[]) }
    }

    /// Splits the work of checking. The block is ready for use once every part has passed.
    pub fn unchecked_parts(&mut self, samples: usize) -> Vec<UncheckedRows<'_>> {
        let height = (CHECKED_VALUES / self.classes).max(1).next_multiple_of(Lanes::COUNT);
        if self.classes > NARROW {
            self.scales = Cow::Owned(memory::lazy_zeros(samples));
        }
        let values = &self.values;
        let classes = self.classes;
        let stride = self.stride;
        let mut scales = self.scales.to_mut().chunks_mut(height);
        let part = |start: usize| UncheckedRows {
            block: Block::new(either!(values, values => values[..].into()), classes, stride),
            rows: start..samples.min(start + height),
            scales: scales.next().unwrap_or_default(),
        };
        (0..samples).step_by(height).map(part).collect()
    }

    pub fn view(&self, rows: Range<usize>) -> Block<'_> {
        let start = rows.start * self.stride;
        Block {
            values: either!(&self.values, values => values.get(start..).unwrap_or_default().into()),
            scales: Cow::Borrowed(self.scales.get(rows).unwrap_or_default()),
            ..*self
        }
    }

    pub fn take(&self, rows: &[usize]) -> Block<'static> {
        let runs = rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        self.take_runs(runs, rows.len())
    }

    /// A copy of runs of consecutive rows, which number `count` in all.
    pub fn take_runs(
        &self,
        runs: impl Iterator<Item = Range<usize>> + Clone,
        count: usize,
    ) -> Block<'static> {
        let values = either!(&self.values, values => {
            let mut taken = Vec::with_capacity(count * self.classes);
            memory::prefer_huge_pages(&mut taken);
            for run in runs.clone() {
                if self.stride == self.classes {
                    taken.extend_from_slice(&values[run.start * self.stride..run.end * self.stride]);
                } else {
                    run.for_each(|row| taken.extend_from_slice(&values[row * self.stride..][..self.classes]));
                }
            }
            taken.into()
        });
        let scales = match self.scales.is_empty() {
            true => Cow::default(),
            false => runs.flat_map(|run| &self.scales[run]).copied().collect(),
        };
        Block { values, classes: self.classes, stride: self.classes, scales }
    }

    /// A copy whose class `k` is this block's class `order[k]`.
    pub fn permuted(&self, samples: usize, order: &[usize]) -> Block<'_> {
        let values = either!(&self.values, values => {
            let rows = values.chunks(self.stride).take(samples);
            rows.flat_map(|row| order.iter().map(|&class| row[class])).collect::<Vec<_>>().into()
        });
        Block { values, classes: self.classes, stride: self.classes, scales: Cow::Borrowed(&self.scales) }
    }

    /// A value before rescaling.
    #[inline]
    pub fn raw(&self, row: usize, output: usize) -> f64 {
        self.values.get(row * self.stride + output)
    }

    /// A row before rescaling, as it is in memory.
    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        either!(&self.values, values => bytemuck::cast_slice(&values[row * self.stride..][..self.classes]))
    }

    fn raw_row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        (0..self.classes).map(move |output| self.raw(row, output))
    }

    /// The factor that makes a row sum to one.
    #[inline]
    pub fn scale(&self, row: usize) -> f64 {
        self.scales.get(row).copied().unwrap_or_else(|| self.raw_row(row).sum::<f64>().recip())
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        let scale = self.scale(row);
        self.raw_row(row).map(move |value| value * scale)
    }

    /// The rescaled value at each pair of a row and an output.
    pub fn values_at(&self, places: &[(usize, usize)]) -> Vec<f64> {
        // In a loop this short, many reads are on their way at once.
        let mut found: Vec<f64> = either!(&self.values, values => {
            places.iter().map(|&(row, output)| values[row * self.stride + output].widen()).collect()
        });
        found.iter_mut().zip(places).for_each(|(value, &(row, _))| *value *= self.scale(row));
        found
    }

    /// Writes the chosen outputs (or all) of `rows` as a tile, rescaled.
    pub fn load(&self, rows: &[RowGroup], outputs: Option<&[usize]>, tile: &mut [Lanes]) {
        self.load_fetching(rows, outputs, tile, &mut self.following(rows));
    }

    /// What to fetch while `rows` are read: if they are nearly consecutive, those after them.
    pub fn following(&self, rows: &[RowGroup]) -> Ahead {
        match rows.as_flattened() {
            all @ &[first, .., last] if last.wrapping_sub(first) as usize <= 2 * all.len() => {
                either!(&self.values, values => self.rows(values).following(first as usize..last as usize + 1))
            }
            _ => Ahead::default(),
        }
    }

    /// Writes `rows` in half the memory of a tile, and the factor that rescales each. Only a wide
    /// block of single precision can, and the result says whether this is one.
    pub fn load_single(&self, rows: &[RowGroup], tile: &mut [[f32; 8]], scales: &mut [Lanes]) -> bool {
        let Values::F32(values) = &self.values else { return false };
        if self.scales.is_empty() {
            return false;
        }
        wide::load_single(self.rows(values), rows, tile, self.following(rows));
        for (scales, group) in scales.iter_mut().zip(rows) {
            scales.0 = group.map(|row| self.scales[row as usize]);
        }
        true
    }

    /// Like [`load`](Self::load), with the caller's choice of what to fetch.
    pub fn load_fetching(
        &self,
        rows: &[RowGroup],
        outputs: Option<&[usize]>,
        tile: &mut [Lanes],
        ahead: &mut Ahead,
    ) {
        either!(&self.values, values => match outputs {
            _ if self.classes <= NARROW => narrow::load(self.rows(values), rows, outputs, tile, ahead),
            Some(outputs) => wide::gather(self.rows(values), self.scales(), rows, outputs, tile),
            None => wide::load(self.rows(values), self.scales(), rows, tile, ahead),
        });
    }

    /// What to fetch before these rows are read.
    pub fn ahead(&self, rows: Range<usize>) -> Ahead {
        either!(&self.values, values => self.rows(values).ahead(rows))
    }

    /// Adds `factor × rescaled row` to `sums` for each row. Wide blocks only.
    pub fn add_rows(&self, rows: &[u32], factors: &[f64], sums: &mut [f64]) {
        either!(&self.values, values => {
            wide::add_rows(self.rows(values), self.scales(), rows, factors, sums)
        });
    }

    /// The non-zeros of some rescaled rows, times their weights. Wide blocks only.
    pub fn non_zeros(&self, rows: Range<usize>, weights: Option<&[f64]>) -> SparseRows {
        let scales = &self.scales[..];
        let factor = |row: usize| scales[row] * weights.map_or(1.0, |weights| weights[row]);
        either!(&self.values, values => SparseRows::of_dense(self.rows(values), rows, factor))
    }

    /// Adds the products of some sparse matrices with this block, on `rows`. Wide blocks only.
    pub fn add_outer_products(&self, sparse: &[SparseRows], rows: Range<usize>, sums: &mut OuterSums) {
        either!(&self.values, values => sums.add(sparse, self.rows(values), &self.scales, rows));
    }

    fn scales(&self) -> StridedRows<'_, f64> {
        StridedRows { values: &self.scales, width: 1, stride: 1 }
    }

    fn rows<'b, T>(&self, values: &'b [T]) -> StridedRows<'b, T> {
        StridedRows { values, width: self.classes, stride: self.stride }
    }
}

impl UncheckedRows<'_> {
    pub fn check(self) -> Option<Fault> {
        let Self { block, mut rows, scales } = self;
        if either!(&block.values, values => check(block.rows(values), rows.clone(), scales)) {
            return None;
        }
        rows.find_map(|row| {
            let bad = block.raw_row(row).enumerate().find(|(_, value)| !(value.is_finite() && *value >= 0.0));
            if let Some((class, value)) = bad {
                return Some(Fault::Value { row, class, value });
            }
            let sum: f64 = block.raw_row(row).sum();
            ((sum - 1.0).abs() > SUM_TOLERANCE).then_some(Fault::Sum { row, sum })
        })
    }
}
