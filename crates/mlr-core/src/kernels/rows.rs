//! The kernels that read the caller's row-major predictions.

use super::transpose::{Transpose, Transposer, widen_all};
use super::{Lanes, RowGroup, dispatch};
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
    /// Calls `visit(output, lanes)` for each output of eight rows, in order.
    #[inline(always)]
    fn visit(self, transposer: Transposer, group: &RowGroup, mut visit: impl FnMut(usize, Lanes)) {
        let quads = self.width.div_ceil(4);
        // Reading in fours runs past the end of a row, and so past the end of the last few.
        let last_start = self.values.len().checked_sub(4 * quads);
        let mut rows: [&[[T; 4]]; 8] = [&[]; 8];
        for (slot, &row) in rows.iter_mut().zip(group) {
            let start = row as usize * self.stride;
            if last_start.is_none_or(|last| start > last) {
                for output in 0..self.width {
                    visit(output, self.gather(group, output));
                }
                return;
            }
            *slot = &self.values[start..].as_chunks().0[..quads];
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
        let transposer = Transposer::new();
        let (mut least, mut low, mut high) = (Lanes::ZERO, Lanes::splat(1.0), Lanes::splat(1.0));
        // Minima and maxima can lose a NaN, but a total keeps it.
        let mut total = Lanes::ZERO;
        let mut scales = scales.chunks_mut(Lanes::COUNT);
        with_known_width!(rows => for start in range.clone().step_by(Lanes::COUNT) {
            let group = std::array::from_fn(|lane| (start + lane).min(range.end - 1) as u32);
            let (mut sum, mut smallest) = (Lanes::ZERO, Lanes::ZERO);
            rows.visit(transposer, &group, #[inline(always)] |_, lanes| {
                sum = sum.plus(simd, lanes);
                smallest = smallest.least(simd, lanes);
            });
            (least, total) = (least.least(simd, smallest), total.plus(simd, sum));
            (low, high) = (low.least(simd, sum), high.most(simd, sum));
            if let Some(scales) = scales.next() {
                scales.copy_from_slice(&Lanes::splat(1.0).over(simd, sum).0[..scales.len()]);
            }
        });
        total.sum(simd).is_finite()
            && least.0.iter().all(|&value| value >= 0.0)
            && low.0.iter().chain(&high.0).all(|sum| (sum - 1.0).abs() <= SUM_TOLERANCE)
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
        let (transposer, height) = (Transposer::new(), groups.len());
        if rows.width > NARROW {
            let scales = Rows { values: scales, width: 1, stride: 1 };
            for (g, group) in groups.iter().enumerate() {
                let scale = scales.gather(group, 0);
                match outputs {
                    Some(outputs) => for (slot, &output) in outputs.iter().enumerate() {
                        tile[slot * height + g] = rows.gather(group, output).times(simd, scale);
                    },
                    None => rows.visit(transposer, group, #[inline(always)] |output, lanes| {
                        tile[output * height + g] = lanes.times(simd, scale);
                    }),
                }
            }
            return;
        }
        let mut slots = [None; NARROW];
        for slot in 0..outputs.map_or(rows.width, <[usize]>::len) {
            slots[outputs.map_or(slot, |outputs| outputs[slot])] = Some(slot * height);
        }
        let mut raw = [Lanes::ZERO; NARROW];
        with_known_width!(rows => for (g, group) in groups.iter().enumerate() {
            let mut sum = Lanes::ZERO;
            rows.visit(transposer, group, #[inline(always)] |output, lanes| {
                sum = sum.plus(simd, lanes);
                raw[output] = lanes;
            });
            let scale = Lanes::splat(1.0).over(simd, sum);
            for output in 0..rows.width {
                if let Some(start) = slots[output] {
                    tile[start + g] = raw[output].times(simd, scale);
                }
            }
        });
    }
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
    pub fn store_rows[_simd: S](tile: &[Lanes], width: usize, output: &mut [f64]) {
        let (values, height) = (super::flat(tile), super::flat(tile).len() / width);
        let rows = Rows { values, width, stride: height };
        with_known_width!(rows => for (row, output) in output.chunks_exact_mut(rows.width).enumerate() {
            for (output, column) in output.iter_mut().zip(rows.values.chunks_exact(rows.stride)) {
                *output = if column[row] > 1.0 { 1.0 } else { column[row] };
            }
        });
    }
}
