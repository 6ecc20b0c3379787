//! Eight samples' values, as one unit of arithmetic on any instruction set.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;
use std::ops::Range;

/// One value for each of eight samples.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; 8]);

/// The positions of eight samples.
pub type RowGroup = [u32; 8];

/// Packs sample positions into groups, and returns their count. Repeats of the first pad the end.
pub fn group_rows(rows: impl IntoIterator<Item = usize>, groups: &mut Vec<RowGroup>) -> usize {
    let rows: Vec<u32> = rows.into_iter().map(|row| row as u32).collect();
    let count = rows.len();
    groups.resize(count.div_ceil(Lanes::COUNT), [0; 8]);
    groups.as_flattened_mut()[..count].copy_from_slice(&rows);
    if let [first, rest @ ..] = groups.as_flattened_mut() {
        rest[count - 1..].fill(*first);
    }
    count
}

/// [`group_rows`] for consecutive rows.
pub fn group_range(rows: Range<usize>, groups: &mut Vec<RowGroup>) -> usize {
    groups.resize(rows.len().div_ceil(Lanes::COUNT), [0; 8]);
    let (own, padding) = groups.as_flattened_mut().split_at_mut(rows.len());
    for (slot, row) in own.iter_mut().zip(rows.start as u32..rows.end as u32) {
        *slot = row;
    }
    padding.fill(rows.start as u32);
    rows.len()
}

/// How many groups of rows a tile of this many columns should hold.
///
/// It is odd, so that columns do not compete for the same cache sets.
pub fn tile_groups(columns: usize) -> usize {
    /// 32 KiB, the size of the first cache.
    const TILE_LANES: usize = 512;
    /// A lower tile spends too much of its time on the sums across lanes.
    const LEAST_GROUPS: usize = 30;
    /// A higher one gains nothing.
    const MOST_GROUPS: usize = 62;
    (TILE_LANES / columns.max(1)).clamp(LEAST_GROUPS, MOST_GROUPS) | 1
}

/// The first `length` items of a buffer, which grows if it must and then loses its contents.
pub fn grown(buffer: &mut Vec<Lanes>, length: usize) -> &mut [Lanes] {
    if buffer.len() < length {
        buffer.clear();
        buffer.reserve(length);
        super::memory::prefer_huge_pages(buffer);
        buffer.resize(length, Lanes::ZERO);
    }
    &mut buffer[..length]
}

/// The lanes as plain numbers.
#[inline(always)]
pub fn flat(lanes: &[Lanes]) -> &[f64] {
    cast_slice(lanes)
}

/// The lanes as plain numbers.
#[inline(always)]
pub fn flat_mut(lanes: &mut [Lanes]) -> &mut [f64] {
    cast_slice_mut(lanes)
}

macro_rules! lanewise {
    ($($name:ident($($other:ident),*) = $operation:ident;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name<S: Simd>(mut self, simd: S, $($other: Self),*) -> Self {
            for i in 0..Self::COUNT / S::F64_LANES {
                let result = simd.$operation(self.part::<S>(i), $($other.part::<S>(i)),*);
                cast_slice_mut::<f64, S::f64s>(&mut self.0)[i] = result;
            }
            self
        }
    )*};
}

impl Lanes {
    /// The number of lanes.
    pub const COUNT: usize = 8;
    /// All zeros.
    pub const ZERO: Self = Self([0.0; 8]);

    lanewise! {
        plus(other) = add_f64s;
        times(other) = mul_f64s;
        over(other) = div_f64s;
        least(other) = min_f64s;
        most(other) = max_f64s;
        times_plus(factor, term) = mul_add_e_f64s;
    }

    /// The same value in every lane.
    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; 8])
    }

    #[inline(always)]
    pub(crate) fn sum<S: Simd>(self, simd: S) -> f64 {
        let mut total = self.part::<S>(0);
        for i in 1..Self::COUNT / S::F64_LANES {
            total = simd.add_f64s(total, self.part::<S>(i));
        }
        simd.reduce_sum_f64s(total)
    }

    #[inline(always)]
    fn part<S: Simd>(&self, i: usize) -> S::f64s {
        cast_slice(&self.0)[i]
    }
}

/// Defines a function whose body is compiled for each instruction set, with the best one chosen
/// at run time. The body sees it as the value and the type named in brackets.
macro_rules! dispatch {
    (
        $(#[$meta:meta])*
        $vis:vis fn $name:ident $(<$T:ident: $bound:path>)? [$simd:ident: $S:ident]
        ($($argument:ident: $kind:ty),* $(,)?) $(-> $output:ty)? $body:block
    ) => {
        $(#[$meta])*
        $vis fn $name $(<$T: $bound>)? ($($argument: $kind),*) $(-> $output)? {
            #[inline(always)]
            fn kernel<$S: pulp::Simd, $($T: $bound)?>($simd: $S, $($argument: $kind),*) $(-> $output)? $body

            // Any other kind of closure is called through a shim that may not be inlined, which
            // would leave the kernel without its instruction set.
            #[cfg(target_arch = "x86_64")]
            fn once<R>(call: impl FnOnce() -> R) -> impl FnOnce() -> R {
                call
            }

            match $crate::instructions::arch() {
                #[cfg(target_arch = "x86_64")]
                pulp::Arch::V4(simd) => simd.vectorize(once(#[inline(always)] move || kernel(simd, $($argument),*))),
                #[cfg(target_arch = "x86_64")]
                pulp::Arch::V3(simd) => simd.vectorize(once(#[inline(always)] move || kernel(simd, $($argument),*))),
                #[cfg(target_arch = "aarch64")]
                pulp::Arch::Neon(simd) => kernel(simd, $($argument),*),
                _ => kernel(pulp::Scalar, $($argument),*),
            }
        }
    };
}
pub(crate) use dispatch;
