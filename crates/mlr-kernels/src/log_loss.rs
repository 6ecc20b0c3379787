//! The logarithms of cross-entropy.

use super::{Lanes, add, dot, flat, flat_mut, ln, vectorised};

/// An output below this has an infinite cost, so that no derivative overflows.
const LEAST_OUTPUT: f64 = 1e-300;
/// The groups whose costs are computed before they are added. Apart, both loops vectorise.
const BATCH: usize = 64;

/// Returns `−Σ weight × ln(output)`, and turns each weight into the slope `−weight / output`.
pub fn log_loss(outputs: &[Lanes], weights: &mut [Lanes]) -> f64 {
    let mut costs = [Lanes::ZERO; BATCH];
    let mut totals = Lanes::ZERO;
    vectorised(
        #[inline(always)]
        || {
            for (outputs, weights) in outputs.chunks(BATCH).zip(weights.chunks_mut(BATCH)) {
                let terms = flat(outputs).iter().zip(flat_mut(weights));
                for ((&output, weight), cost) in terms.zip(flat_mut(&mut costs)) {
                    *cost = if output >= LEAST_OUTPUT { -*weight * ln(output) } else { f64::INFINITY };
                    *weight /= -output;
                }
                for costs in &costs[..outputs.len()] {
                    add(&mut totals.0, &costs.0);
                }
            }
        },
    );
    totals.0.iter().sum()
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
