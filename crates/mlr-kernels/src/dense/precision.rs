//! Single and double precision behind one trait.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use std::ops::{Add, Div, Mul, Sub};

/// `f32` or `f64`.
pub trait Precision:
    Copy + Default + Send + Sync + PartialOrd + 'static
    + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// A softmax raises lower logits to this, since products of smaller probabilities could be
    /// subnormal, which is slow.
    const LEAST_LOGIT: Self;

    /// The nearest value.
    fn of(value: f64) -> Self;
    /// The same value.
    fn widened(self) -> f64;
    /// A positive floor for a logarithm, whose reciprocal does not overflow.
    fn floor(floor: f64) -> Self;
    /// The logarithm of a positive, normal number, without branches.
    fn ln(self) -> Self;
    /// The exponential, clipped to the type's range, without branches.
    fn exp(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// `product += left × right`.
    fn add_product(product: MatMut<'_, Self>, left: MatRef<'_, Self>, right: MatRef<'_, Self>);
    /// Writes the lower triangle of `matrixᵀ × matrix`.
    fn gram(gram: MatMut<'_, Self>, matrix: MatRef<'_, Self>);
}

macro_rules! precision {
    ($type:ty, least_logit: $logit:literal, least_floor: $floor:literal, ln: $ln:path, exp: $exp:path) => {
        impl Precision for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const LEAST_LOGIT: Self = $logit;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widened(self) -> f64 {
                self.into()
            }

            fn floor(floor: f64) -> Self {
                Self::of(floor.max($floor))
            }

            #[inline(always)]
            fn ln(self) -> Self {
                $ln(self)
            }

            #[inline(always)]
            fn exp(self) -> Self {
                $exp(self)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                Self::sqrt(self)
            }

            fn add_product(product: MatMut<'_, Self>, left: MatRef<'_, Self>, right: MatRef<'_, Self>) {
                matmul(product, Accum::Add, left, right, 1.0, Par::Seq);
            }

            fn gram(gram: MatMut<'_, Self>, matrix: MatRef<'_, Self>) {
                let whole = BlockStructure::Rectangular;
                let lower = BlockStructure::TriangularLower;
                triangular::matmul(gram, lower, Accum::Replace, matrix.transpose(), whole, matrix, whole, 1.0, Par::Seq);
            }
        }
    };
}

precision!(f32, least_logit: -36.0, least_floor: 1e-30, ln: single_ln, exp: single_exp);
precision!(f64, least_logit: -200.0, least_floor: 1e-300, ln: crate::ln, exp: crate::exp);

/// The bits of an `f32`'s fraction.
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// [`ln`](crate::ln) with the terms that single precision needs.
#[inline(always)]
fn single_ln(x: f32) -> f32 {
    let shifted = x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32;
    let exponent = shifted >> FRACTION_BITS;
    let m = f32::from_bits(x.to_bits().wrapping_sub((exponent << FRACTION_BITS) as u32));
    let s = (m - 1.0) / (m + 1.0);
    let s2 = s * s;
    let series = 2.0 + s2 * (2.0 / 3.0 + s2 * (2.0 / 5.0 + s2 * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + s * series
}

/// [`exp`](crate::exp) with the terms that single precision needs, of a number that is clipped to ±80.
#[inline(always)]
fn single_exp(x: f32) -> f32 {
    /// Adding this to a small float leaves its nearest integer in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << FRACTION_BITS) as f32;
    let x = x.clamp(-80.0, 80.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << FRACTION_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_precision_matches_the_standard_library() {
        for step in -7_900..=7_900 {
            let x = step as f32 / 99.7;
            let rounding = f32::EPSILON * (4.0 + x.abs());
            assert!((single_exp(x) / x.exp() - 1.0).abs() < rounding, "exp({x})");
            assert!((single_ln(x.exp()) - x).abs() < 2.0 * rounding, "ln(exp({x}))");
        }
    }
}
