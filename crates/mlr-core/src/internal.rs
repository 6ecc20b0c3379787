//! Tiles of the core's data, for the workspace's own crates. This is not a stable interface.

use crate::Predictions;
use mlr_kernels::dense::{Matrix, Precision};
use mlr_kernels::{Lanes, group_rows};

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
