//! Reads checked rows of more than [`NARROW`](super::rows::NARROW) values. `scales` holds the factor
//! that makes each row sum to one.
#![allow(unsafe_code, reason = "bounds are checked once a group, not once a row")]

use super::ahead::{LINE, QUAD_WIDTH, prefetch};
use super::rows::{StridedRows, positions};
use super::transpose::{Float, Transposer, widen_all};
use super::{Ahead, Lanes, RowGroup, dispatch};
use pulp::Simd;

/// How many cache lines are on their way while scattered rows are read.
const LEAD_LINES: usize = 64;
/// If one output in this many is wanted, turning whole quads is quicker than reading single values.
const OUTPUTS_A_WANTED: usize = 3;
/// The rows that [`add_rows`] adds at once, so that each sum is read and written once for them all.
pub const ADDED_ROWS: usize = 4;

dispatch! {
    /// Writes all outputs of `groups` as a tile.
    pub fn load<T: Float>[simd: S](
        rows: StridedRows<'_, T>,
        scales: StridedRows<'_, f64>,
        groups: &[RowGroup],
        tile: &mut [Lanes],
        ahead: &mut Ahead,
    ) {
        let transposer = Transposer::<S>::new();
        for (g, group) in groups.iter().enumerate() {
            let scale = scales.gather(group, 0);
            for_each_output(rows, transposer, group, ahead, #[inline(always)] |output, lanes| {
                tile[output * groups.len() + g] = lanes.times(simd, scale);
            });
        }
    }
}

dispatch! {
    /// Writes single-precision rows as a tile of the same precision, not yet rescaled.
    pub fn load_single[_simd: S](
        rows: StridedRows<'_, f32>,
        groups: &[RowGroup],
        tile: &mut [[f32; 8]],
        ahead: Ahead,
    ) {
        let transposer = Transposer::<S>::new();
        let mut ahead = ahead;
        for (g, group) in groups.iter().enumerate() {
            for_each_output(rows, transposer, group, &mut ahead, #[inline(always)] |output, lanes| {
                tile[output * groups.len() + g] = std::array::from_fn(|lane| lanes.0[lane] as f32);
            });
        }
    }
}

#[inline(always)]
fn for_each_output<S: Simd, T: Float>(
    rows: StridedRows<'_, T>,
    transposer: Transposer<S>,
    group: &RowGroup,
    ahead: &mut Ahead,
    mut visit: impl FnMut(usize, Lanes),
) {
    if rows.padded_groups(std::slice::from_ref(group)) == 1 {
        // SAFETY: the rows were just compared with `padded_rows`.
        return unsafe { rows.visit(transposer, positions(group), ahead, visit) };
    }
    for output in 0..rows.width {
        visit(output, rows.gather(group, output));
    }
}

dispatch! {
    /// Writes some outputs of `groups` as a tile. They must be in increasing order.
    pub fn gather<T: Float>[simd: S](
        rows: StridedRows<'_, T>,
        scales: StridedRows<'_, f64>,
        groups: &[RowGroup],
        outputs: &[usize],
        tile: &mut [Lanes],
    ) {
        let transposer = Transposer::<S>::new();
        let transposes =
            OUTPUTS_A_WANTED * outputs.len() >= rows.width && outputs.iter().all(|&output| output < rows.width);
        let mut fetcher = RowFetcher::new(rows, scales, groups, outputs);
        for (g, group) in groups.iter().enumerate() {
            let scale = scales.gather(group, 0);
            if transposes && rows.padded_groups(std::slice::from_ref(group)) == 1 {
                let mut slot = 0;
                let mut due = Lanes::COUNT;
                while let Some(quad) = outputs.get(slot).map(|output| output / QUAD_WIDTH) {
                    fetcher.fetch(due.min(1));
                    due = due.saturating_sub(1);
                    // SAFETY: the rows were just compared with `padded_rows`, and the outputs with the width.
                    let turned = unsafe { rows.quad(transposer, positions(group), quad) };
                    while let Some(output) = outputs.get(slot).filter(|&output| output / QUAD_WIDTH == quad) {
                        tile[slot * groups.len() + g] = turned[output % QUAD_WIDTH].times(simd, scale);
                        slot += 1;
                    }
                }
                fetcher.fetch(due);
                continue;
            }
            fetcher.fetch(Lanes::COUNT);
            let own = group.map(|row| rows.row(row as usize));
            for (slot, &output) in outputs.iter().enumerate() {
                tile[slot * groups.len() + g] = widen_all(own.map(|row| row[output])).times(simd, scale);
            }
        }
    }
}

/// Asks for scattered rows a few at a time, since a burst of requests stalls the processor.
struct RowFetcher<'a, T> {
    rows: StridedRows<'a, T>,
    scales: StridedRows<'a, f64>,
    later: std::slice::Iter<'a, u32>,
    /// One output for each cache line that may hold any that are wanted.
    lines: Vec<usize>,
}

impl<'a, T: Float> RowFetcher<'a, T> {
    /// Also asks for the first rows.
    #[inline(always)]
    fn new(
        rows: StridedRows<'a, T>,
        scales: StridedRows<'a, f64>,
        groups: &'a [RowGroup],
        outputs: &[usize],
    ) -> Self {
        let mut lines = outputs.to_vec();
        lines.dedup_by(|next, kept| (*next - *kept) * size_of::<T>() < LINE);
        lines.extend(outputs.last().filter(|&last| Some(last) != lines.last()));
        let mut fetcher = Self { rows, scales, later: groups.as_flattened().iter(), lines };
        fetcher.fetch(LEAD_LINES.div_ceil(fetcher.lines.len() + 1));
        fetcher
    }

    #[inline(always)]
    fn fetch(&mut self, count: usize) {
        for &row in self.later.by_ref().take(count) {
            prefetch(self.scales.address(row, 0));
            for &output in &self.lines {
                prefetch(self.rows.address(row, output));
            }
        }
    }
}

dispatch! {
    /// Adds `factor × scale × row` to `sums` for each chosen row. They come in whole batches of [`ADDED_ROWS`].
    pub fn add_rows<T: Float>[simd: S](
        rows: StridedRows<'_, T>,
        scales: StridedRows<'_, f64>,
        chosen: &[u32],
        factors: &[f64],
        sums: &mut [f64],
    ) {
        let (sums, tail) = sums[..rows.width].as_chunks_mut::<8>();
        let batches = chosen.as_chunks::<ADDED_ROWS>().0;
        let lead = (LINE / ADDED_ROWS * LEAD_LINES / size_of::<T>()).div_ceil(rows.width);
        let factors = factors.as_chunks::<ADDED_ROWS>().0;
        for (index, (chosen, factors)) in batches.iter().zip(factors).enumerate() {
            let later = batches[(index + lead).min(batches.len() - 1)];
            for row in later {
                prefetch(rows.address(row, rows.width - 1));
                prefetch(scales.address(row, 0));
            }
            let factors: [f64; ADDED_ROWS] =
                std::array::from_fn(|i| factors[i] * scales.values[chosen[i] as usize]);
            let parts: [_; ADDED_ROWS] =
                std::array::from_fn(|i| rows.row(chosen[i] as usize).as_chunks::<8>());
            for (at, sum) in sums.iter_mut().enumerate() {
                let mut total = Lanes(*sum);
                for i in 0..ADDED_ROWS {
                    prefetch(rows.address(later[i], 8 * at));
                    total = widen_all(parts[i].0[at]).times_plus(simd, Lanes::splat(factors[i]), total);
                }
                *sum = total.0;
            }
            for (at, sum) in tail.iter_mut().enumerate() {
                for i in 0..ADDED_ROWS {
                    *sum += factors[i] * parts[i].1[at].widen();
                }
            }
        }
    }
}
