//! The logarithms of cross-entropy.

use super::vector::split_exponent;
use super::{Lanes, add, dot, flat, flat_mut, ln, vectorised};

/// An output below this has an infinite cost, so that no derivative overflows.
const LEAST_OUTPUT: f64 = 1e-300;
/// The groups whose costs are computed before they are added. Apart, both loops vectorise.
const BATCH: usize = 64;

/// Returns `−Σ weight × ln(output)`, and turns each weight into the slope `−weight / output`.
pub fn log_loss(outputs: &[Lanes], weights: &mut [Lanes]) -> f64 {
    let mut totals = Lanes::ZERO;
    vectorised(
        #[inline(always)]
        || {
            for (outputs, weights) in outputs.chunks(BATCH).zip(weights.chunks_mut(BATCH)) {
                let outputs = flat(outputs);
                let weights = flat_mut(weights);
                let first = weights[0];
                let is_plain = |(&output, &weight): (&f64, &f64)| {
                    ((weight == first) | (weight == 0.0)) & (LEAST_OUTPUT..f64::INFINITY).contains(&output)
                };
                if outputs.iter().zip(&*weights).fold(true, |all, term| all & is_plain(term)) {
                    add_equal_terms(outputs, weights, &mut totals);
                } else {
                    add_terms(outputs, weights, &mut totals);
                }
                weights.iter_mut().zip(outputs).for_each(|(weight, output)| *weight /= -output);
            }
        },
    );
    totals.0.iter().sum()
}

#[inline(always)]
fn add_terms(outputs: &[f64], weights: &[f64], totals: &mut Lanes) {
    let mut costs = [Lanes::ZERO; BATCH];
    for ((&output, weight), cost) in outputs.iter().zip(weights).zip(flat_mut(&mut costs)) {
        *cost = if output >= LEAST_OUTPUT { -weight * ln(output) } else { f64::INFINITY };
    }
    for costs in &costs[..outputs.len() / Lanes::COUNT] {
        add(&mut totals.0, &costs.0);
    }
}

/// Where every weight is the first one or zero, one logarithm of a product serves. The exponents are
/// summed apart, so that it cannot underflow.
#[inline(always)]
fn add_equal_terms(outputs: &[f64], weights: &[f64], totals: &mut Lanes) {
    let mut products = [1.0; Lanes::COUNT];
    let mut exponents = [0.0; Lanes::COUNT];
    let groups =
        outputs.as_chunks::<{ Lanes::COUNT }>().0.iter().zip(weights.as_chunks::<{ Lanes::COUNT }>().0);
    for (outputs, weights) in groups {
        for lane in 0..Lanes::COUNT {
            let (exponent, m) = split_exponent(if weights[lane] == 0.0 { 1.0 } else { outputs[lane] });
            products[lane] *= m;
            exponents[lane] += exponent;
        }
    }
    for lane in 0..Lanes::COUNT {
        totals.0[lane] -= weights[0] * (ln(products[lane]) + exponents[lane] * std::f64::consts::LN_2);
    }
}

/// Returns `−Σ ln(scale × (first + second))`, for arguments from 1e-15 to 2. It takes one logarithm of many.
pub fn unweighted_log_loss_of_sums(first: &[f64], second: &[f64], scale: f64) -> f64 {
    /// The products that are kept side by side: four of the widest vectors.
    const WIDTH: usize = 4 * Lanes::COUNT;
    /// A product of this many arguments is a normal number.
    const FACTORS: usize = 20;
    let mut totals = [0.0; WIDTH];
    vectorised(
        #[inline(always)]
        || {
            for (first, second) in first.chunks(FACTORS * WIDTH).zip(second.chunks(FACTORS * WIDTH)) {
                let mut products = [1.0; WIDTH];
                let (first, first_rest) = first.as_chunks::<WIDTH>();
                let (second, second_rest) = second.as_chunks::<WIDTH>();
                for (first, second) in first.iter().zip(second) {
                    for lane in 0..WIDTH {
                        products[lane] *= (first[lane] + second[lane]) * scale;
                    }
                }
                let mut rest = [1.0; WIDTH];
                for ((factor, first), second) in rest.iter_mut().zip(first_rest).zip(second_rest) {
                    *factor = (first + second) * scale;
                }
                for lane in 0..WIDTH {
                    totals[lane] -= ln(products[lane] * rest[lane]);
                }
            }
        },
    );
    totals.iter().sum()
}

/// Returns `−Σ weight × ln(scale × (first + second))`, for sums that are positive.
pub fn log_loss_of_sums(first: &[f64], second: &[f64], scale: f64, weights: &[f64]) -> f64 {
    const LENGTH: usize = BATCH * Lanes::COUNT;
    let mut logarithms = [0.0; LENGTH];
    let mut total = 0.0;
    for ((first, second), weights) in
        first.chunks(LENGTH).zip(second.chunks(LENGTH)).zip(weights.chunks(LENGTH))
    {
        vectorised(
            #[inline(always)]
            || {
                for ((logarithm, first), second) in logarithms.iter_mut().zip(first).zip(second) {
                    *logarithm = ln((first + second) * scale);
                }
            },
        );
        total -= dot(&logarithms[..weights.len()], weights);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_and_unequal_weights_give_the_sum_of_the_logarithms() {
        let tiny_to_one = |at: usize| 10f64.powf(-((at * 37 % 300) as f64) * 0.99);
        let weights: [fn(usize) -> f64; 3] = [|_| 0.25, |at| f64::from(at % 7 != 3), |at| (at % 5) as f64];
        for weight in weights {
            let lanes = |of: &dyn Fn(usize) -> f64| -> Vec<Lanes> {
                (0..150).map(|g| Lanes(std::array::from_fn(|lane| of(8 * g + lane)))).collect()
            };
            let mut outputs = lanes(&tiny_to_one);
            let mut slopes = lanes(&weight);
            let expected: f64 = (0..1_200).map(|at| -weight(at) * tiny_to_one(at).ln()).sum();
            assert!((log_loss(&outputs, &mut slopes) / expected - 1.0).abs() < 1e-13);
            assert_eq!(flat(&slopes), flat(&lanes(&|at| -weight(at) / tiny_to_one(at))));

            outputs[70].0[2] = 0.0;
            assert_eq!(log_loss(&outputs, &mut lanes(&weight)), f64::INFINITY);
        }
    }
}
