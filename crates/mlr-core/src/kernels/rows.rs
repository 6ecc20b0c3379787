//! The kernels that read the caller's row-major predictions.
#![allow(unsafe_code, reason = "bounds are checked once a tile, not once a row")]

use super::transpose::{Transpose, Transposer, widen_all};
use super::{Lanes, RowGroup, dispatch};
use pulp::Simd;
use std::ops::Range;

/// The most classes for which a row's sum is recomputed on each read instead of stored.
pub const NARROW: usize = 16;

/// How far a row's sum may be from one. The excess over 0.05 admits 0.95 rounded to `f32`.
pub const SUM_TOLERANCE: f64 = 0.05 + 1e-6;

/// Rows of `width` values that start `stride` apart.
#[derive(Clone, Copy)]
pub struct Rows<'a, T> {
    pub values: &'a [T],
    pub width: usize,
    pub stride: usize,
}

impl<T: Transpose> Rows<'_, T> {
    /// How many rows can be read in fours. That runs past a row's end, and so past the last few.
    #[inline(always)]
    fn padded_rows(self) -> usize {
        self.values.len().checked_sub(self.width.next_multiple_of(4)).map_or(0, |last| last / self.stride + 1)
    }

    fn row(self, row: usize) -> impl Iterator<Item = f64> + Clone {
        self.values[row * self.stride..][..self.width].iter().map(|value| value.widen())
    }

    /// Calls `visit(output, lanes)` for each output of eight rows, in order.
    ///
    /// # Safety
    /// Each row must be below [`padded_rows`](Self::padded_rows). Checking them one by one would
    /// cost as much as the rest of the kernel.
    #[inline(always)]
    unsafe fn visit<S: Simd>(
        self,
        transposer: Transposer<S>,
        group: [usize; 8],
        mut visit: impl FnMut(usize, Lanes),
    ) {
        let quads = self.width.div_ceil(4);
        let mut rows: [&[[T; 4]]; 8] = [&[]; 8];
        for (slot, row) in rows.iter_mut().zip(group) {
            // SAFETY: that is what `padded_rows` promises.
            let values =
                unsafe { self.values.get_unchecked(row * self.stride..row * self.stride + 4 * quads) };
            *slot = &values.as_chunks().0[..quads];
        }
        let [a, b, c, d, e, f, g, h] = rows;
        for i in 0..quads {
            let [first, second, third, fourth] =
                transposer.apply([&a[i], &b[i], &c[i], &d[i], &e[i], &f[i], &g[i], &h[i]]);
            let left = self.width - 4 * i;
            visit(4 * i, first);
            if left > 1 {
                visit(4 * i + 1, second);
            }
            if left > 2 {
                visit(4 * i + 2, third);
            }
            if left > 3 {
                visit(4 * i + 3, fourth);
            }
        }
    }

    #[inline(always)]
    fn gather(self, group: &RowGroup, output: usize) -> Lanes {
        let mut lanes = Lanes::ZERO;
        for (lane, &row) in lanes.0.iter_mut().zip(group) {
            *lane = self.values[row as usize * self.stride + output].widen();
        }
        lanes
    }
}

/// Repeats `$body` with a constant width for the commonest cases, so that its loops unroll.
macro_rules! with_known_width {
    ($rows:ident => $body:expr) => {
        match $rows.width {
            2 => with_known_width!($rows, 2, $body),
            3 => with_known_width!($rows, 3, $body),
            4 => with_known_width!($rows, 4, $body),
            _ => $body,
        }
    };
    ($rows:ident, $width:literal, $body:expr) => {{
        let $rows = Rows { width: $width, ..$rows };
        $body
    }};
}

dispatch! {
    /// Whether every row is non-negative and sums to about one. Fills `scales`, unless it is empty.
    pub fn check<T: Transpose>[simd: S](rows: Rows<'_, T>, range: Range<usize>, scales: &mut [f64]) -> bool {
        let transposer = Transposer::<S>::new();
        let (mut least, mut low, mut high) = (Lanes::ZERO, Lanes::splat(1.0), Lanes::splat(1.0));
        // Minima and maxima can lose a NaN, but a total keeps it.
        let mut total = Lanes::ZERO;
        let groups = rows.padded_rows().min(range.end).saturating_sub(range.start) / Lanes::COUNT;
        let (group_scales, _) = scales.as_chunks_mut::<8>();
        with_known_width!(rows => for g in 0..groups {
            let group = std::array::from_fn(|lane| range.start + g * Lanes::COUNT + lane);
            let (mut sum, mut smallest) = (Lanes::splat(-0.0), Lanes::ZERO);
            // SAFETY: `groups` counts only whole groups below `padded_rows`.
            unsafe {
                rows.visit(transposer, group, #[inline(always)] |_, lanes| {
                    (sum, smallest) = (sum.plus(simd, lanes), smallest.least(simd, lanes));
                });
            }
            (least, total) = (least.least(simd, smallest), total.plus(simd, sum));
            (low, high) = (low.least(simd, sum), high.most(simd, sum));
            if let Some(scales) = group_scales.get_mut(g) {
                *scales = Lanes::splat(1.0).over(simd, sum).0;
            }
        });
        let is_near_one = |sum: &f64| (sum - 1.0).abs() <= SUM_TOLERANCE;
        let is_sound = |at: usize| {
            let sum: f64 = rows.row(range.start + at).sum();
            scales.get_mut(at).into_iter().for_each(|scale| *scale = sum.recip());
            is_near_one(&sum) && rows.row(range.start + at).all(|value| value >= 0.0)
        };
        (groups * Lanes::COUNT..range.len()).all(is_sound)
            && total.sum(simd).is_finite()
            && least.0.iter().all(|&value| value >= 0.0)
            && low.0.iter().chain(&high.0).all(is_near_one)
    }
}

/// [`load`] for a tile that holds one of the last rows. It gives the same bits.
#[inline(never)]
fn load_one_by_one<T: Transpose>(
    rows: Rows<'_, T>,
    groups: &[RowGroup],
    outputs: Option<&[usize]>,
    tile: &mut [f64],
) {
    let chosen = groups.as_flattened();
    for (at, &row) in chosen.iter().enumerate() {
        let (values, scale) =
            (&rows.values[row as usize * rows.stride..], rows.row(row as usize).sum::<f64>().recip());
        for slot in 0..outputs.map_or(rows.width, <[usize]>::len) {
            tile[slot * chosen.len() + at] =
                values[outputs.map_or(slot, |outputs| outputs[slot])].widen() * scale;
        }
    }
}

dispatch! {
    /// Writes the chosen outputs (or all) of `groups` as a tile, with each row rescaled to sum to one.
    pub fn load<T: Transpose>[simd: S](
        rows: Rows<'_, T>,
        scales: &[f64],
        groups: &[RowGroup],
        outputs: Option<&[usize]>,
        tile: &mut [Lanes],
    ) {
        let (transposer, height) = (Transposer::<S>::new(), groups.len());
        let scales = Rows { values: scales, width: 1, stride: 1 };
        if let Some(outputs) = outputs.filter(|_| rows.width > NARROW) {
            for (g, group) in groups.iter().enumerate() {
                let scale = scales.gather(group, 0);
                for (slot, &output) in outputs.iter().enumerate() {
                    tile[slot * height + g] = rows.gather(group, output).times(simd, scale);
                }
            }
            return;
        }
        if groups.as_flattened().iter().fold(0, |last, &row| row.max(last)) as usize >= rows.padded_rows() {
            return load_one_by_one(rows, groups, outputs, super::flat_mut(tile));
        }
        if rows.width > NARROW {
            for (g, group) in groups.iter().enumerate() {
                let scale = scales.gather(group, 0);
                // SAFETY: every row was compared with `padded_rows` above.
                unsafe {
                    rows.visit(transposer, positions(group), #[inline(always)] |output, lanes| {
                        tile[output * height + g] = lanes.times(simd, scale);
                    });
                }
            }
            return;
        }
        let mut slots = [None; NARROW];
        for slot in 0..outputs.map_or(rows.width, <[usize]>::len) {
            slots[outputs.map_or(slot, |outputs| outputs[slot])] = Some(slot * height);
        }
        with_known_width!(rows => {
            let mut raw = [Lanes::ZERO; NARROW];
            for (g, group) in groups.iter().enumerate() {
                let mut sum = Lanes::splat(-0.0);
                // SAFETY: every row was compared with `padded_rows` above.
                unsafe {
                    rows.visit(transposer, positions(group), #[inline(always)] |output, lanes| {
                        (sum, raw[output]) = (sum.plus(simd, lanes), lanes);
                    });
                }
                let scale = Lanes::splat(1.0).over(simd, sum);
                for output in 0..rows.width {
                    if let Some(start) = slots[output] {
                        tile[start + g] = raw[output].times(simd, scale);
                    }
                }
            }
        });
    }
}

#[inline(always)]
fn positions(group: &RowGroup) -> [usize; 8] {
    std::array::from_fn(|lane| group[lane] as usize)
}

dispatch! {
    /// Adds `factor × scale × row` to `sums` for each chosen row. Both slices have a multiple of four items.
    pub fn add_rows<T: Transpose>[simd: S](
        rows: Rows<'_, T>,
        scales: &[f64],
        chosen: &[u32],
        factors: &[f64],
        sums: &mut [f64],
    ) {
        let (sums, tail) = sums[..rows.width].as_chunks_mut::<8>();
        for (chosen, factors) in chosen.as_chunks::<4>().0.iter().zip(factors.as_chunks::<4>().0) {
            let factors: [f64; 4] = std::array::from_fn(|i| factors[i] * scales[chosen[i] as usize]);
            let parts: [_; 4] = std::array::from_fn(|i| {
                rows.values[chosen[i] as usize * rows.stride..][..rows.width].as_chunks::<8>()
            });
            for (at, sum) in sums.iter_mut().enumerate() {
                let mut total = Lanes(*sum);
                for i in 0..4 {
                    total = widen_all(parts[i].0[at]).times_plus(simd, Lanes::splat(factors[i]), total);
                }
                *sum = total.0;
            }
            for (at, sum) in tail.iter_mut().enumerate() {
                for i in 0..4 {
                    *sum += factors[i] * parts[i].1[at].widen();
                }
            }
        }
    }
}

dispatch! {
    /// Writes a tile of probabilities as row-major rows, as many as `output` holds.
    ///
    /// Rounding can leave a sum just above one, so values are capped there.
    pub fn store_rows[simd: S](tile: &[Lanes], width: usize, output: &mut [f64]) {
        let (transposer, height) = (Transposer::<S>::new(), tile.len() / width);
        let rows = Rows { values: tile, width, stride: height };
        with_known_width!(rows => for (g, output) in output.chunks_mut(Lanes::COUNT * rows.width).enumerate() {
            let one = Lanes::splat(1.0);
            let whole = if output.len() == Lanes::COUNT * rows.width { rows.width / 8 * 8 } else { 0 };
            for first in (0..whole).step_by(8) {
                let mut block = [Lanes::ZERO; 8];
                for (at, lanes) in block.iter_mut().enumerate() {
                    *lanes = tile[(first + at) * height + g].least(simd, one);
                }
                for half in 0..2 {
                    let turned = transposer.apply(block.each_ref().map(|lanes| &lanes.0.as_chunks::<4>().0[half]));
                    for (row, lanes) in (4 * half..).zip(turned) {
                        output[row * rows.width + first..][..8].copy_from_slice(&lanes.0);
                    }
                }
            }
            for column in whole..rows.width {
                for (row, value) in output.chunks_exact_mut(rows.width).zip(tile[column * height + g].least(simd, one).0) {
                    row[column] = value;
                }
            }
        });
    }
}
