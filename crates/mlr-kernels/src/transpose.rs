//! Turns four values from each of eight rows into four [`Lanes`].

use super::Lanes;
#[cfg(target_arch = "x86_64")]
use {
    pulp::cast,
    pulp::x86::{V3, V4},
    std::arch::x86_64::{__m256d, __m512i},
};

/// A float that the kernels can read.
pub trait Float: Copy + Default + Send + Sync + 'static {
    /// The same value in double precision.
    fn widen(self) -> f64;

    /// The transposition in AVX shuffles. Compilers do not find them on their own.
    #[cfg(target_arch = "x86_64")]
    fn shuffle(simd: V3, rows: [&[Self; 4]; 8]) -> [Lanes; 4];

    /// The transposition in AVX-512 permutations.
    #[cfg(target_arch = "x86_64")]
    fn permute(permuter: Permuter, rows: [&[Self; 4]; 8]) -> [Lanes; 4];

    /// [`permute`](Self::permute) for rows of up to four values that follow each other with no gap.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn permute_packed(permuter: Permuter, width: usize, values: &[Self; 32]) -> [Lanes; 4] {
        Self::permute(permuter, unpack(width, values))
    }
}

/// AVX-512, with the positions from which each of its permutations picks.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub struct Permuter {
    simd: V4,
    rows: __m512i,
    doubles: [__m512i; 2],
}

#[cfg(target_arch = "x86_64")]
impl Permuter {
    #[inline(always)]
    fn new(simd: V4) -> Self {
        const ROWS: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0, 0, 0, 0, 0, 0];
        const DOUBLES: [[u64; 8]; 2] = [[0, 4, 8, 12, 1, 5, 9, 13], [2, 6, 10, 14, 3, 7, 11, 15]];
        // A compiler that knows the positions turns each permutation into a dozen slower steps.
        let (rows, doubles) = std::hint::black_box((&ROWS, &DOUBLES));
        Self { simd, rows: cast(*rows), doubles: cast(*doubles) }
    }
}

/// The fastest transposition that the instruction set `S` allows.
#[derive(Clone, Copy)]
pub(crate) struct Transposer<S> {
    #[cfg(target_arch = "x86_64")]
    avx: Option<V3>,
    #[cfg(target_arch = "x86_64")]
    avx512: Option<Permuter>,
    set: std::marker::PhantomData<S>,
}

impl<S: pulp::Simd> Transposer<S> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            // With the choice known at compile time, no kernel carries more than one path.
            #[cfg(target_arch = "x86_64")]
            avx: if S::F64_LANES == 4 { Some(V3::try_new().expect("the width implies AVX2")) } else { None },
            #[cfg(target_arch = "x86_64")]
            avx512: match S::F64_LANES {
                8 => Some(Permuter::new(V4::try_new().expect("the width implies AVX-512"))),
                _ => None,
            },
            set: std::marker::PhantomData,
        }
    }

    #[inline(always)]
    pub fn apply<T: Float>(self, rows: [&[T; 4]; 8]) -> [Lanes; 4] {
        #[cfg(target_arch = "x86_64")]
        match (self.avx512, self.avx) {
            (Some(permuter), _) => return T::permute(permuter, rows),
            (_, Some(simd)) => return T::shuffle(simd, rows),
            _ => {}
        }
        portable(rows)
    }

    /// [`apply`](Self::apply) for rows of up to four values that follow each other with no gap.
    #[inline(always)]
    pub fn apply_packed<T: Float>(self, width: usize, values: &[T; 32]) -> [Lanes; 4] {
        #[cfg(target_arch = "x86_64")]
        if let Some(permuter) = self.avx512 {
            return T::permute_packed(permuter, width, values);
        }
        self.apply(unpack(width, values))
    }
}

#[inline(always)]
fn unpack<T>(width: usize, values: &[T; 32]) -> [&[T; 4]; 8] {
    let mut rows = [&values.as_chunks().0[0]; 8];
    for (at, row) in rows.iter_mut().enumerate() {
        *row = &values[at * width..].as_chunks().0[0];
    }
    rows
}

#[inline(always)]
fn portable<T: Float>(rows: [&[T; 4]; 8]) -> [Lanes; 4] {
    let mut columns = [Lanes::ZERO; 4];
    for (lane, row) in rows.into_iter().enumerate() {
        for (column, value) in columns.iter_mut().zip(row) {
            column.0[lane] = value.widen();
        }
    }
    columns
}

impl Float for f32 {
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
        let low_ab = avx._mm256_unpacklo_ps(a, b);
        let high_ab = avx._mm256_unpackhi_ps(a, b);
        let low_cd = avx._mm256_unpacklo_ps(c, d);
        let high_cd = avx._mm256_unpackhi_ps(c, d);
        [
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0x44>(low_ab, low_cd))),
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0xEE>(low_ab, low_cd))),
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0x44>(high_ab, high_cd))),
            widen_all::<f32>(cast(avx._mm256_shuffle_ps::<0xEE>(high_ab, high_cd))),
        ]
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn permute(permuter: Permuter, rows: [&[f32; 4]; 8]) -> [Lanes; 4] {
        let avx = permuter.simd.avx512f;
        let mut halves = [avx._mm512_setzero_ps(); 2];
        for (half, rows) in halves.iter_mut().zip(rows.as_chunks::<4>().0) {
            *half = avx._mm512_broadcast_f32x4(cast(*rows[0]));
            *half = avx._mm512_insertf32x4::<1>(*half, cast(*rows[1]));
            *half = avx._mm512_insertf32x4::<2>(*half, cast(*rows[2]));
            *half = avx._mm512_insertf32x4::<3>(*half, cast(*rows[3]));
        }
        Self::permute_packed(permuter, 4, &cast(halves))
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn permute_packed(Permuter { simd, rows, .. }: Permuter, width: usize, values: &[f32; 32]) -> [Lanes; 4] {
        let avx = simd.avx512f;
        let [low, high]: [_; 2] = cast(*values);
        let starts = avx._mm512_mullo_epi32(rows, avx._mm512_set1_epi32(width as i32));
        let mut columns = [Lanes::ZERO; 4];
        for (output, column) in (0..).zip(&mut columns) {
            let positions = avx._mm512_add_epi32(starts, avx._mm512_set1_epi32(output));
            let picked = avx._mm512_permutex2var_ps(low, positions, high);
            *column = widen_all::<f32>(cast(avx._mm512_castps512_ps256(picked)));
        }
        columns
    }
}

impl Float for f64 {
    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn shuffle(V3 { avx, .. }: V3, rows: [&[f64; 4]; 8]) -> [Lanes; 4] {
        let mut columns = [[avx._mm256_setzero_pd(); 2]; 4];
        for half in 0..2 {
            let a = cast(*rows[4 * half]);
            let b = cast(*rows[4 * half + 1]);
            let c = cast(*rows[4 * half + 2]);
            let d = cast(*rows[4 * half + 3]);
            let even_ab = avx._mm256_unpacklo_pd(a, b);
            let odd_ab = avx._mm256_unpackhi_pd(a, b);
            let even_cd = avx._mm256_unpacklo_pd(c, d);
            let odd_cd = avx._mm256_unpackhi_pd(c, d);
            columns[0][half] = avx._mm256_permute2f128_pd::<0x20>(even_ab, even_cd);
            columns[1][half] = avx._mm256_permute2f128_pd::<0x20>(odd_ab, odd_cd);
            columns[2][half] = avx._mm256_permute2f128_pd::<0x31>(even_ab, even_cd);
            columns[3][half] = avx._mm256_permute2f128_pd::<0x31>(odd_ab, odd_cd);
        }
        cast(columns)
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn permute(Permuter { simd, doubles, .. }: Permuter, rows: [&[f64; 4]; 8]) -> [Lanes; 4] {
        let avx = simd.avx512f;
        let mut pairs = [avx._mm512_setzero_pd(); 4];
        for (pair, rows) in pairs.iter_mut().zip(rows.as_chunks::<2>().0) {
            let first: __m256d = cast(*rows[0]);
            let second: __m256d = cast(*rows[1]);
            *pair = avx._mm512_insertf64x4::<1>(avx._mm512_castpd256_pd512(first), second);
        }
        let mut columns = [Lanes::ZERO; 4];
        for (columns, positions) in columns.as_chunks_mut::<2>().0.iter_mut().zip(doubles) {
            let top = avx._mm512_permutex2var_pd(pairs[0], positions, pairs[1]);
            let bottom = avx._mm512_permutex2var_pd(pairs[2], positions, pairs[3]);
            columns[0] = cast(avx._mm512_shuffle_f64x2::<0x44>(top, bottom));
            columns[1] = cast(avx._mm512_shuffle_f64x2::<0xEE>(top, bottom));
        }
        columns
    }
}

/// Eight values in double precision.
#[inline(always)]
pub(crate) fn widen_all<T: Float>(values: [T; 8]) -> Lanes {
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
        #[cfg(target_arch = "x86_64")]
        results.extend(V4::try_new().map(Permuter::new).into_iter().flat_map(|permuter| {
            [f32::permute(permuter, table.each_ref()), f64::permute(permuter, wide.each_ref())]
        }));
        for columns in results {
            assert_eq!(columns.map(|lanes| lanes.0), expected);
        }
    }
}
