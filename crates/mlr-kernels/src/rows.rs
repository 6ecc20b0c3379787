//! The caller's row-major predictions.
#![allow(unsafe_code, reason = "bounds are checked once a tile, not once a row")]

use super::ahead::{QUAD_VALUES, QUAD_WIDTH};
use super::transpose::{Float, Transposer};
use super::{Ahead, Lanes, RowGroup};
use pulp::Simd;
use std::ops::Range;

/// The most classes for which a row's sum is recomputed on each read instead of stored. Recomputing
/// saves memory, but reads the whole row even if few of its outputs are wanted.
pub const NARROW: usize = 16;

/// How far ahead of a read in order its memory is fetched.
const LEAD_BYTES: usize = 8 << 10;

/// Rows of `width` values that start `stride` apart.
#[derive(Clone, Copy)]
pub struct StridedRows<'a, T> {
    /// The values from the first row's start on.
    pub values: &'a [T],
    /// The length of a row.
    pub width: usize,
    /// The distance from one row's start to the next.
    pub stride: usize,
}

#[inline(always)]
pub(super) fn positions(group: &RowGroup) -> [usize; Lanes::COUNT] {
    std::array::from_fn(|lane| group[lane] as usize)
}

impl<'a, T: Float> StridedRows<'a, T> {
    /// How many rows can be read in fours. That runs past a row's end, and so past the last few.
    #[inline(always)]
    pub(super) fn padded_rows(self) -> usize {
        self.values
            .len()
            .checked_sub(self.width.next_multiple_of(QUAD_WIDTH))
            .map_or(0, |last| last / self.stride + 1)
    }

    /// How many groups from the first on hold only [`padded_rows`](Self::padded_rows).
    #[inline(always)]
    pub(super) fn padded_groups(self, groups: &[RowGroup]) -> usize {
        let padded = self.padded_rows();
        let is_padded = |rows: &[u32]| (rows.iter().fold(0, |last, &row| row.max(last)) as usize) < padded;
        if is_padded(groups.as_flattened()) {
            return groups.len();
        }
        groups.iter().take_while(|&group| is_padded(group)).count()
    }

    /// What to fetch before these rows are read.
    pub fn ahead(self, rows: Range<usize>) -> Ahead {
        Ahead::new(self.values, self.width, self.stride, rows)
    }

    /// What to fetch while these rows are read in order.
    pub fn following(self, rows: Range<usize>) -> Ahead {
        let lead = (LEAD_BYTES / size_of::<T>() / self.width).max(Lanes::COUNT);
        self.ahead(rows.start + lead..rows.end + lead)
    }

    #[inline(always)]
    pub(super) fn row(self, row: usize) -> &'a [T] {
        &self.values[row * self.stride..][..self.width]
    }

    /// Where a value is, or would be.
    #[inline(always)]
    pub(super) fn address(self, row: u32, output: usize) -> usize {
        self.values.as_ptr().addr() + (row as usize * self.stride + output) * size_of::<T>()
    }

    /// The values from a row on, if `groups` of eight rows can be read from them as packed.
    #[inline(always)]
    pub(super) fn packed(self, first: usize, groups: usize) -> Option<&'a [T]> {
        let is_packed = self.width <= QUAD_WIDTH && self.stride == self.width;
        let values = self.values.get(first * self.width..).filter(|_| is_packed)?;
        values.get(..groups.checked_sub(1)? * Lanes::COUNT * self.width + QUAD_VALUES)
    }

    /// The outputs from `4 × quad` on of eight rows. Those past the width mean nothing.
    ///
    /// # Safety
    /// Each row must be below [`padded_rows`](Self::padded_rows), and `4 × quad` below the width.
    /// Checking the rows one by one would cost as much as the rest of a kernel.
    #[inline(always)]
    pub(super) unsafe fn quad<S: Simd>(
        self,
        transposer: Transposer<S>,
        group: [usize; Lanes::COUNT],
        quad: usize,
    ) -> [Lanes; QUAD_WIDTH] {
        let blank = [T::default(); QUAD_WIDTH];
        let mut rows = [&blank; Lanes::COUNT];
        for (slot, row) in rows.iter_mut().zip(group) {
            // SAFETY: that is what `padded_rows` promises.
            *slot = unsafe { &*self.values.as_ptr().add(QUAD_WIDTH * quad).add(row * self.stride).cast() };
        }
        transposer.apply(rows)
    }

    /// Calls `visit(output, lanes)` for each output of eight rows, in order.
    ///
    /// # Safety
    /// Each row must be below [`padded_rows`](Self::padded_rows).
    #[inline(always)]
    pub(super) unsafe fn visit<S: Simd>(
        self,
        transposer: Transposer<S>,
        group: [usize; Lanes::COUNT],
        ahead: &mut Ahead,
        mut visit: impl FnMut(usize, Lanes),
    ) {
        let whole = self.width / QUAD_WIDTH;
        for first in (0..whole).step_by(Ahead::BURST) {
            let last = whole.min(first + Ahead::BURST);
            ahead.fetch(last - first);
            for quad in first..last {
                // SAFETY: the caller vouches for the rows, and the quad is within the width.
                let lanes = unsafe { self.quad(transposer, group, quad) };
                for (at, lanes) in lanes.into_iter().enumerate() {
                    visit(QUAD_WIDTH * quad + at, lanes);
                }
            }
        }
        if QUAD_WIDTH * whole < self.width {
            ahead.fetch(1);
            // SAFETY: as above.
            let [first, second, third, _] = unsafe { self.quad(transposer, group, whole) };
            visit(QUAD_WIDTH * whole, first);
            if self.width % QUAD_WIDTH > 1 {
                visit(QUAD_WIDTH * whole + 1, second);
            }
            if self.width % QUAD_WIDTH > 2 {
                visit(QUAD_WIDTH * whole + 2, third);
            }
        }
    }

    /// One output of eight rows.
    #[inline(always)]
    pub(super) fn gather(self, group: &RowGroup, output: usize) -> Lanes {
        let mut lanes = Lanes::ZERO;
        for (lane, &row) in lanes.0.iter_mut().zip(group) {
            *lane = self.values[row as usize * self.stride + output].widen();
        }
        lanes
    }
}
