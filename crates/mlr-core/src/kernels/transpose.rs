//! Turns four values from each of eight rows into four [`Lanes`].

use super::Lanes;
#[cfg(target_arch = "x86_64")]
use {pulp::cast, pulp::x86::V3};

/// A float that the kernels can read.
pub trait Transpose: Copy + Default + Send + Sync + 'static {
    /// The same value in double precision.
    fn widen(self) -> f64;

    /// [`portable`] in AVX shuffles. Compilers do not find them on their own.
    #[cfg(target_arch = "x86_64")]
    fn shuffle(simd: V3, rows: [&[Self; 4]; 8]) -> [Lanes; 4];
}

/// The fastest transposition that the instruction set `S` allows.
#[derive(Clone, Copy)]
pub(crate) struct Transposer<S> {
    #[cfg(target_arch = "x86_64")]
    avx: Option<V3>,
    set: std::marker::PhantomData<S>,
}

impl<S: pulp::Simd> Transposer<S> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            // Four lanes mean AVX2. With that known at compile time, no kernel carries both paths.
            #[cfg(target_arch = "x86_64")]
            avx: if S::F64_LANES >= 4 { Some(V3::try_new().expect("wide vectors imply AVX2")) } else { None },
            set: std::marker::PhantomData,
        }
    }

    #[inline(always)]
    pub fn apply<T: Transpose>(self, rows: [&[T; 4]; 8]) -> [Lanes; 4] {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.avx {
            return T::shuffle(simd, rows);
        }
        portable(rows)
    }
}

#[inline(always)]
fn portable<T: Transpose>(rows: [&[T; 4]; 8]) -> [Lanes; 4] {
    let mut columns = [Lanes::ZERO; 4];
    for (lane, row) in rows.into_iter().enumerate() {
        for (column, value) in columns.iter_mut().zip(row) {
            column.0[lane] = value.widen();
        }
    }
    columns
}

impl Transpose for f32 {
    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn shuffle(V3 { avx, .. }: V3, rows: [&[f32; 4]; 8]) -> [Lanes; 4] {
        let a = avx._mm256_set_m128(cast(*rows[4]), cast(*rows[0]));
        let b = avx._mm256_set_m128(cast(*rows[5]), cast(*rows[1]));
        let c = avx._mm256_set_m128(cast(*rows[6]), cast(*rows[2]));
        let d = avx._mm256_set_m128(cast(*rows[7]), cast(*rows[3]));
        let (low_ab, high_ab) = (avx._mm256_unpacklo_ps(a, b), avx._mm256_unpackhi_ps(a, b));
        let (low_cd, high_cd) = (avx._mm256_unpacklo_ps(c, d), avx._mm256_unpackhi_ps(c, d));
        [
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0x44>(low_ab, low_cd))),
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0xEE>(low_ab, low_cd))),
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0x44>(high_ab, high_cd))),
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0xEE>(high_ab, high_cd))),
        ]
    }
}

impl Transpose for f64 {
    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn shuffle(V3 { avx, .. }: V3, rows: [&[f64; 4]; 8]) -> [Lanes; 4] {
        let mut columns = [[avx._mm256_setzero_pd(); 2]; 4];
        for half in 0..2 {
            let (a, b) = (cast(*rows[4 * half]), cast(*rows[4 * half + 1]));
            let (c, d) = (cast(*rows[4 * half + 2]), cast(*rows[4 * half + 3]));
            let (even_ab, odd_ab) = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpackhi_pd(a, b));
            let (even_cd, odd_cd) = (avx._mm256_unpacklo_pd(c, d), avx._mm256_unpackhi_pd(c, d));
            columns[0][half] = avx._mm256_permute2f128_pd::<0x20>(even_ab, even_cd);
            columns[1][half] = avx._mm256_permute2f128_pd::<0x20>(odd_ab, odd_cd);
            columns[2][half] = avx._mm256_permute2f128_pd::<0x31>(even_ab, even_cd);
            columns[3][half] = avx._mm256_permute2f128_pd::<0x31>(odd_ab, odd_cd);
        }
        cast(columns)
    }
}

/// Eight values in double precision.
#[inline(always)]
pub(crate) fn widen_all<T: Transpose>(values: [T; 8]) -> Lanes {
    let mut lanes = Lanes::ZERO;
    for (lane, value) in lanes.0.iter_mut().zip(values) {
        *lane = value.widen();
    }
    lanes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_transposes() {
        let table: [[f32; 4]; 8] = std::array::from_fn(|row| std::array::from_fn(|m| (10 * row + m) as f32));
        let wide = table.map(|row| row.map(f64::from));
        let expected: [[f64; 8]; 4] =
            std::array::from_fn(|m| std::array::from_fn(|row| (10 * row + m) as f64));
        let mut results = vec![portable(table.each_ref()), portable(wide.each_ref())];
        #[cfg(target_arch = "x86_64")]
        results.extend(
            V3::try_new()
                .into_iter()
                .flat_map(|simd| [f32::shuffle(simd, table.each_ref()), f64::shuffle(simd, wide.each_ref())]),
        );
        for columns in results {
            assert_eq!(columns.map(|lanes| lanes.0), expected);
        }
    }
}
