//! Tiles of the core's data, for the workspace's own crates. This is not a stable interface.

use crate::{Predictions, Result};
use mlr_kernels::dense::{Matrix, Precision};
use mlr_kernels::{Lanes, group_rows, parallel};

/// The rescaled probabilities of some samples, with Q columns for each of the classifiers in turn.
///
/// # Panics
/// If a position is out of range.
pub fn probabilities<T: Precision>(
    predictions: &Predictions<'_>,
    classifiers: impl ExactSizeIterator<Item = usize>,
    samples: &[usize],
) -> Matrix<T> {
    let classes = predictions.shape().classes();
    let mut matrix = Matrix::with_room(samples.len(), classifiers.len() * classes);
    let padded = samples.iter().chain(samples.last().into_iter().cycle()).take(matrix.rows());
    let mut groups = Vec::new();
    group_rows(padded.copied(), &mut groups);
    let mut tile = vec![Lanes::ZERO; classes * groups.len()];
    for classifier in classifiers {
        predictions.load(classifier, &groups, &mut tile);
        matrix.push_tile(&tile);
    }
    matrix
}

/// Fills `output` with Q values for each of some samples, by a `predict` that reads only the `needed` classifiers.
///
/// It is given copies of a few rows at a time, which stay in the cache.
pub fn predict_rows(
    predictions: &Predictions<'_>,
    samples: &[usize],
    needed: &[usize],
    output: &mut [f64],
    predict: impl Fn(&Predictions<'_>, &mut [f64]) -> Result<()> + Sync,
) -> Result<()> {
    const CHUNK_VALUES: usize = 1 << 17;
    /// Fewer rows would not repay the setting up of a prediction.
    const LEAST_ROWS: usize = 512;
    let classes = predictions.shape().classes();
    let width = needed.len().max(1) * classes;
    let height = (CHUNK_VALUES / width).max(LEAST_ROWS);
    let chunks = samples.chunks(height).zip(output.chunks_mut(height * classes)).collect();
    let outcomes = parallel::map(chunks, 2 * samples.len() * width, |(samples, output)| {
        predictions.with_taken(samples, needed, |taken| predict(taken, output))?
    });
    outcomes.into_iter().collect()
}

/// One classifier's rescaled probability at each pair of a sample and a class.
///
/// # Panics
/// If a position is outside the classifier's memory.
pub fn values_at(predictions: &Predictions<'_>, classifier: usize, places: &[(usize, usize)]) -> Vec<f64> {
    predictions.blocks()[classifier].values_at(places)
}
