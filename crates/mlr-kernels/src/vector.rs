//! Arithmetic on vectors and on the columns of a tile.

use super::{Lanes, dispatch};

/// Runs `body` compiled for the best instruction set, so that its plain loops are vectorised.
///
/// Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    super::instructions::arch().dispatch(body)
}

/// `total += part`.
#[inline]
pub fn add(total: &mut [f64], part: &[f64]) {
    for (total, part) in total.iter_mut().zip(part) {
        *total += part;
    }
}

/// The sum, in several chains so that no addition waits for the one before.
#[inline]
pub fn sum(values: &[f64]) -> f64 {
    let mut chains = [0.0; 8];
    let (eights, rest) = values.as_chunks::<8>();
    for eight in eights.iter() {
        add(&mut chains, eight);
    }
    rest.iter().chain(if eights.is_empty() { &[][..] } else { &chains }).sum()
}

/// The largest of some numbers, in several chains like [`sum`].
#[inline]
pub fn largest(values: &[f64]) -> f64 {
    let larger = |most: f64, &value: &f64| if value > most { value } else { most };
    let mut chains = [f64::NEG_INFINITY; 8];
    let (eights, rest) = values.as_chunks::<8>();
    for eight in eights.iter() {
        for (most, value) in chains.iter_mut().zip(eight) {
            *most = larger(*most, value);
        }
    }
    rest.iter().chain(if eights.is_empty() { &[][..] } else { &chains }).fold(f64::NEG_INFINITY, larger)
}

dispatch! {
    /// `total += factor × part`.
    pub fn axpy[_simd: S](total: &mut [f64], factor: f64, part: &[f64]) {
        for (total, part) in total.iter_mut().zip(part) {
            *total += factor * part;
        }
    }
}

dispatch! {
    /// Lowers each of `minima` to the matching value, if that is less.
    pub fn keep_least[_simd: S](minima: &mut [f64], values: &[f64]) {
        for (least, &value) in minima.iter_mut().zip(values) {
            *least = if value < *least { value } else { *least };
        }
    }
}

dispatch! {
    /// The inner product of two slices of equal length.
    pub fn dot[simd: S](left: &[f64], right: &[f64]) -> f64 {
        let (left, left_tail) = left.as_chunks::<8>();
        let (right, right_tail) = right.as_chunks::<8>();
        let mut total = Lanes::ZERO;
        for (&left, &right) in left.iter().zip(right) {
            total = total.plus(simd, Lanes(left).times(simd, Lanes(right)));
        }
        left_tail.iter().zip(right_tail).fold(total.sum(simd), |sum, (left, right)| sum + left * right)
    }
}

dispatch! {
    /// `result = tile × factors`. The tile's columns are as long as `result`.
    pub fn combine_columns[simd: S](tile: &[Lanes], factors: &[f64], result: &mut [Lanes]) {
        /// The columns that are added at once, so that each sum is read and written once for them all.
        const BATCH: usize = 4;
        let height = result.len();
        let mut used = tile.chunks_exact(height).zip(factors.iter().copied()).filter(|&(_, factor)| factor != 0.0);
        let mut is_begun = false;
        while let Some(first) = used.next() {
            // A short batch is filled up with nothing of its first column.
            let mut batch = [(first.0, 0.0); BATCH];
            batch[0] = first;
            batch[1..].iter_mut().zip(&mut used).for_each(|(slot, next)| *slot = next);
            for (column, _) in &mut batch {
                *column = &column[..height];
            }
            for g in 0..height {
                let mut sum = if is_begun { result[g] } else { Lanes::ZERO };
                for (column, factor) in batch {
                    sum = column[g].times_plus(simd, Lanes::splat(factor), sum);
                }
                result[g] = sum;
            }
            is_begun = true;
        }
        if !is_begun {
            result.fill(Lanes::ZERO);
        }
    }
}

dispatch! {
    /// `sums += tileᵀ × vector`. The tile's columns are as long as `vector`.
    pub fn column_dots[simd: S](tile: &[Lanes], vector: &[Lanes], sums: &mut [f64]) {
        let (pairs, odd) = vector.as_chunks::<2>();
        for (column, sum) in tile.chunks_exact(vector.len()).zip(sums) {
            let (column_pairs, column_odd) = column.as_chunks::<2>();
            let mut first = Lanes::ZERO;
            let mut second = Lanes::ZERO;
            for (left, right) in column_pairs.iter().zip(pairs) {
                first = left[0].times_plus(simd, right[0], first);
                second = left[1].times_plus(simd, right[1], second);
            }
            for (left, &right) in column_odd.iter().zip(odd) {
                first = left.times_plus(simd, right, first);
            }
            *sum += first.plus(simd, second).sum(simd);
        }
    }
}

dispatch! {
    /// Adds the squared length of each row of a tile to `sums`.
    pub fn add_row_squares[simd: S](tile: &[Lanes], sums: &mut [Lanes]) {
        for column in tile.chunks_exact(sums.len()) {
            for (sum, &lanes) in sums.iter_mut().zip(column) {
                *sum = lanes.times_plus(simd, lanes, *sum);
            }
        }
    }
}

dispatch! {
    /// Multiplies each row of `source`, or of `tile` itself, by its factor and puts it in `tile`.
    pub fn scale_columns[simd: S](source: Option<&[Lanes]>, tile: &mut [Lanes], factors: &[Lanes]) {
        for (index, column) in tile.chunks_exact_mut(factors.len()).enumerate() {
            let scaled = column.iter_mut().zip(factors);
            match source {
                Some(source) => for ((lanes, &factor), from) in scaled.zip(&source[index * factors.len()..]) {
                    *lanes = from.times(simd, factor);
                },
                None => for (lanes, &factor) in scaled {
                    *lanes = lanes.times(simd, factor);
                },
            }
        }
    }
}

/// The bits of an `f64` below its exponent.
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// What an `f64` adds to its exponent before it stores it.
const EXPONENT_BIAS: u64 = 1023;
/// Adding this to a small float leaves its nearest integer in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << FRACTION_BITS) as f64;
/// A round bound within which the exponential is a normal number. That ends near ±708.
const MAX_EXP_ARGUMENT: f64 = 700.0;

/// The exponent and the m in [√½, √2) for which a positive, normal number is 2^exponent × m.
#[inline(always)]
pub(crate) fn split_exponent(x: f64) -> (f64, f64) {
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - std::f64::consts::FRAC_1_SQRT_2.to_bits());
    let biased = shifted >> FRACTION_BITS;
    let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + EXPONENT_BIAS as f64);
    let m = x.to_bits().wrapping_sub(biased << FRACTION_BITS).wrapping_add(EXPONENT_BIAS << FRACTION_BITS);
    (exponent, f64::from_bits(m))
}

/// The natural logarithm of a positive, normal number, without branches so that loops vectorise.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // ln m = 2 atanh((m − 1)/(m + 1)).
    let (exponent, m) = split_exponent(x);
    let s = (m - 1.0) / (m + 1.0);
    let s2 = s * s;
    let s4 = (s * s) * (s * s);
    // The series 2 atanh s = Σ 2sⁿ/n over odd n up to 19, in two chains that overlap in the processor.
    let even = 2.0 / 3.0 + s4 * (2.0 / 7.0 + s4 * (2.0 / 11.0 + s4 * (2.0 / 15.0 + s4 * (2.0 / 19.0))));
    let odd = 2.0 / 5.0 + s4 * (2.0 / 9.0 + s4 * (2.0 / 13.0 + s4 * (2.0 / 17.0)));
    exponent * std::f64::consts::LN_2 + (2.0 * s + s * (s2 * even + s4 * odd))
}

/// The exponential of a number that is clipped to ±700, without branches so that loops vectorise.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // ln 2 in two parts, the first short enough that its multiples are exact.
    const LN_2_HIGH: f64 = 11_629_080.0 / 16_777_216.0;
    const LN_2_LOW: f64 = -1.904_654_299_957_768e-9;
    let x = x.clamp(-MAX_EXP_ARGUMENT, MAX_EXP_ARGUMENT);
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let r = (x - (rounded - ROUNDER) * LN_2_HIGH) - (rounded - ROUNDER) * LN_2_LOW;
    let r2 = r * r;
    // x = n ln 2 + r, so exp x = 2ⁿ exp r. This is Taylor's series for exp r, up to r¹²/12!.
    let even = 1.0 / 720.0 + r2 * (1.0 / 40_320.0 + r2 * (1.0 / 3_628_800.0 + r2 * (1.0 / 479_001_600.0)));
    let odd = 1.0 / 120.0 + r2 * (1.0 / 5_040.0 + r2 * (1.0 / 362_880.0 + r2 * (1.0 / 39_916_800.0)));
    let series = 1.0 + (r + r2 * (0.5 + r2 * (1.0 / 24.0 + r2 * even) + r * (1.0 / 6.0 + r2 * odd)));
    series * f64::from_bits(rounded.to_bits().wrapping_add(EXPONENT_BIAS) << FRACTION_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logarithm_and_exponential_match_the_standard_library() {
        for step in -69_000..=69_000 {
            let x = f64::from(step) / 99.7;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-15, "exp({x})");
            assert!((ln(x.exp()) - x.exp().ln()).abs() <= 1e-15 * x.abs(), "ln(exp({x}))");
        }
    }
}
