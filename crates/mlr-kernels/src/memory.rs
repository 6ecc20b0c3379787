//! Large buffers. Mapping fresh memory a small page at a time takes ten times as long as reading it.

use super::{Lanes, parallel};
use bytemuck::Zeroable;

/// The size of a huge page.
const HUGE_PAGE: usize = 2 << 20;

/// Zeros that are mapped only when they are touched.
pub fn lazy_zeros<T: Zeroable>(count: usize) -> Vec<T> {
    let mut zeros = bytemuck::zeroed_vec(count);
    prefer_huge_pages(&mut zeros);
    zeros
}

/// A large buffer that is mapped by whichever thread first writes a part of it. An allocator would
/// write zeros all over one that is aligned as [`Lanes`] are.
#[derive(Default)]
pub struct LazyLanes(Vec<f64>);

impl LazyLanes {
    /// Unless it has room for `needed`, it gets room for `wanted`, and loses its contents.
    pub fn reserve(&mut self, needed: usize, wanted: usize) {
        if self.lanes().len() < needed {
            self.0 = Vec::new();
            self.0 = lazy_zeros((wanted.max(needed) + 1) * Lanes::COUNT);
        }
    }

    /// All of it.
    pub fn lanes(&mut self) -> &mut [Lanes] {
        bytemuck::pod_align_to_mut(&mut self.0).1
    }
}

/// Zeros to add to. Fresh memory is mapped far faster if it is written before it is read.
pub fn zeros(count: usize) -> Vec<f64> {
    let mut zeros = lazy_zeros(count);
    clear(&mut zeros);
    zeros
}

/// Writes zeros.
pub fn clear(values: &mut [f64]) {
    let work = values.len();
    // Otherwise the optimiser sees that fresh memory is zero already, and writes nothing.
    parallel::map(values.chunks_mut(HUGE_PAGE / size_of::<f64>()).collect(), work, |chunk| {
        std::hint::black_box(chunk).fill(0.0)
    });
}

/// Asks Linux for huge pages under any whole ones in a vector's allocation. It is only a hint.
pub fn prefer_huge_pages<T>(buffer: &mut Vec<T>) {
    let start = buffer.as_mut_ptr().cast::<u8>();
    let bytes = buffer.capacity() * size_of::<T>();
    let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code, reason = "the system call has no safe form")]
        // SAFETY: the range is within the allocation, and this advice changes no contents.
        unsafe {
            libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE);
        }
    }
}
