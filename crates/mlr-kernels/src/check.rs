//! The kernel that checks whether rows are probabilities.
#![allow(unsafe_code, reason = "bounds are checked once a tile, not once a row")]

use super::ahead::QUAD_VALUES;
use super::rows::StridedRows;
use super::transpose::{Float, Transposer};
use super::{Ahead, Lanes, dispatch};
use pulp::Simd;
use std::ops::Range;

/// How far a row's sum may be from one. The excess over 0.05 admits 0.95 rounded to `f32`.
pub const SUM_TOLERANCE: f64 = 0.05 + 1e-6;

fn is_near_one(sum: f64) -> bool {
    (sum - 1.0).abs() <= SUM_TOLERANCE
}

/// The extremes of the values and of the rows' sums so far.
struct Extremes {
    least: Lanes,
    low: Lanes,
    high: Lanes,
    /// Minima and maxima can lose a NaN, but a total keeps it.
    total: Lanes,
}

impl Extremes {
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, sum: Lanes, least: Lanes) {
        self.least = self.least.least(simd, least);
        self.total = self.total.plus(simd, sum);
        self.low = self.low.least(simd, sum);
        self.high = self.high.most(simd, sum);
    }

    #[inline(always)]
    fn add_packed<S: Simd, T: Float>(&mut self, simd: S, width: usize, values: &[T], mut ahead: Ahead) {
        let transposer = Transposer::<S>::new();
        let groups = (values.len() - QUAD_VALUES) / (Lanes::COUNT * width) + 1;
        for first in (0..groups).step_by(Ahead::BURST) {
            ahead.fetch(Ahead::BURST);
            for g in first..groups.min(first + Ahead::BURST) {
                let lanes =
                    transposer.apply_packed(width, &values[g * Lanes::COUNT * width..].as_chunks().0[0]);
                let mut sum = lanes[0];
                let mut least = lanes[0];
                for &lanes in &lanes[1..width] {
                    sum = sum.plus(simd, lanes);
                    least = least.least(simd, lanes);
                }
                self.add(simd, sum, least);
            }
        }
    }
}

dispatch! {
    /// Whether every row is non-negative and sums to about one. Fills `scales`, unless it is empty,
    /// as it must be for narrow rows.
    pub fn check<T: Float>[simd: S](rows: StridedRows<'_, T>, range: Range<usize>, scales: &mut [f64]) -> bool {
        let one = Lanes::splat(1.0);
        let mut extremes = Extremes { least: one, low: one, high: one, total: one };
        let mut ahead = rows.following(range.clone());
        // Packed rows are read well past a group's end, so the last rows are left to the loop below.
        let is_packed = rows.packed(range.start, 1).is_some();
        let readable = rows.padded_rows().saturating_sub(if is_packed { Lanes::COUNT } else { 0 });
        let groups = readable.min(range.end).saturating_sub(range.start) / Lanes::COUNT;
        match (rows.width, rows.packed(range.start, groups)) {
            (2, Some(values)) => extremes.add_packed(simd, 2, values, ahead),
            (3, Some(values)) => extremes.add_packed(simd, 3, values, ahead),
            (4, Some(values)) => extremes.add_packed(simd, 4, values, ahead),
            _ => {
                let transposer = Transposer::<S>::new();
                let (scales, _) = scales.as_chunks_mut::<8>();
                for g in 0..groups {
                    let group = std::array::from_fn(|lane| range.start + g * Lanes::COUNT + lane);
                    let mut sum = Lanes::splat(-0.0);
                    let mut least = one;
                    // SAFETY: `groups` counts only whole groups below `padded_rows`.
                    unsafe {
                        rows.visit(transposer, group, &mut ahead, #[inline(always)] |_, lanes| {
                            sum = sum.plus(simd, lanes);
                            least = least.least(simd, lanes);
                        });
                    }
                    extremes.add(simd, sum, least);
                    if let Some(scales) = scales.get_mut(g) {
                        *scales = one.over(simd, sum).0;
                    }
                }
            }
        }
        let is_sound = |at: usize| {
            let mut row = rows.row(range.start + at).iter().map(|value| value.widen());
            let sum: f64 = row.clone().sum();
            if let Some(scale) = scales.get_mut(at) {
                *scale = sum.recip();
            }
            is_near_one(sum) && row.all(|value| value >= 0.0)
        };
        (groups * Lanes::COUNT..range.len()).all(is_sound)
            && extremes.total.sum(simd).is_finite()
            && extremes.least.0.iter().all(|&value| value >= 0.0)
            && extremes.low.0.into_iter().chain(extremes.high.0).all(is_near_one)
    }
}
