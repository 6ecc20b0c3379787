//! Asks for memory before it is needed.
//!
//! A processor finds only long, regular reads on its own. Tiles are short and their rows are often
//! out of order, so without this a kernel would mostly wait.

use super::Lanes;
use std::ops::Range;

/// The bytes in a cache line.
pub const LINE: usize = 64;
/// The values that a quad takes from each row.
pub const QUAD_WIDTH: usize = 4;
/// The values in a quad.
pub const QUAD_VALUES: usize = QUAD_WIDTH * Lanes::COUNT;

/// Rows that will be read soon. A kernel fetches them at the pace at which it reads others.
#[derive(Clone, Copy, Default)]
pub struct Ahead {
    /// The next address to fetch.
    next: usize,
    end: usize,
    /// The bytes from one fetch to the next.
    step: usize,
    /// The fetches that keep up with the read of one quad.
    pace: usize,
}

impl Ahead {
    /// The most to [`fetch`](Self::fetch) at once. With more, the processor stalls on the requests.
    pub const BURST: usize = 16;

    /// Some rows of `width` values that start `stride` apart. They need not exist.
    pub fn new<T>(values: &[T], width: usize, stride: usize, rows: Range<usize>) -> Self {
        let address = |row: usize| values.as_ptr().addr() + (row * stride).min(values.len()) * size_of::<T>();
        let (step, pace) = match stride * size_of::<T>() {
            // The processor follows long rows itself once it has their starts.
            bytes if stride > width && bytes > LINE => {
                (bytes, QUAD_VALUES.div_ceil(width.next_multiple_of(QUAD_WIDTH)))
            }
            bytes => (LINE, (Lanes::COUNT * bytes).div_ceil(LINE * width.div_ceil(QUAD_WIDTH))),
        };
        Self { next: address(rows.start), end: address(rows.end), step, pace }
    }

    /// Every one of these values.
    pub fn all<T>(values: &[T]) -> Self {
        let width = 1;
        Self::new(values, width, width, 0..values.len())
    }

    /// Fetches as much as `quads` reads of four values from each of eight rows.
    #[inline(always)]
    pub fn fetch(&mut self, quads: usize) {
        self.fetch_lines(quads * self.pace);
    }

    /// Fetches this many cache lines, if any are left.
    #[inline(always)]
    pub fn fetch_lines(&mut self, lines: usize) {
        let end = self.end.min(self.next + lines * self.step);
        while self.next < end {
            prefetch(self.next);
            self.next += self.step;
        }
    }
}

/// Starts to bring the line at any address into the cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "the intrinsic has no safe form outside a `target_feature` function")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
}
