//! Raises probabilities to a power and rescales them.

use mlr_kernels::{exp, largest, ln, parallel, sum, vectorised};

/// The rows that one thread takes at a time.
pub const CHUNK_ROWS: usize = 1 << 10;
/// The least probability whose logarithm is taken. It is a normal number, as the kernel needs.
pub const LEAST_PROBABILITY: f64 = 1e-300;

pub fn logarithms(probabilities: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || probabilities.iter_mut().for_each(|p| *p = ln(p.max(LEAST_PROBABILITY))),
    );
}

/// Turns rows of logarithms into probabilities, after multiplying them by `power`.
pub fn softmax(power: f64, classes: usize, rows: &mut [f64]) {
    for row in rows.chunks_mut(classes) {
        let most = largest(row);
        row.iter_mut().for_each(|value| *value -= most);
    }
    vectorised(
        #[inline(always)]
        || rows.iter_mut().for_each(|value| *value = exp(power * *value)),
    );
    for row in rows.chunks_mut(classes) {
        let total = sum(row);
        row.iter_mut().for_each(|value| *value /= total);
    }
}

pub fn apply(temperature: f64, classes: usize, probabilities: &mut [f64]) {
    let work = 8 * probabilities.len();
    parallel::map(probabilities.chunks_mut(classes * CHUNK_ROWS).collect(), work, |rows| {
        logarithms(rows);
        softmax(temperature.recip(), classes, rows);
    });
}
