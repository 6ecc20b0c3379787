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
