//! Tiles of the core's data, for the workspace's own crates. This is not a stable interface.

use crate::{Dataset, Predictions};
use mlr_kernels::{Lanes, RowGroup};

/// Writes one classifier's rescaled probabilities on `rows` as a tile of Q columns.
pub fn load_predictions(
    predictions: &Predictions<'_>,
    classifier: usize,
    rows: &[RowGroup],
    tile: &mut [Lanes],
) {
    predictions.load(classifier, rows, tile);
}

/// Writes the targets of `rows` as a tile of Q columns.
pub fn load_targets(data: &Dataset<'_>, rows: &[RowGroup], tile: &mut [Lanes]) {
    data.load_targets(rows, tile);
}
