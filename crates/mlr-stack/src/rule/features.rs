//! Turns probabilities into the features of the models that end in a softmax, a tile of rows at a time.

use mlr_core::{Predictions, Shape};
use mlr_kernels::dense::{Matrix, Precision, ROW_MULTIPLE};
use mlr_kernels::parallel;
use serde::{Deserialize, Serialize};

/// The probabilities in a tile. With their features they fit in a second-level cache.
const TILE_VALUES: usize = 48 << 10;
/// With fewer rows, a matrix product would spend much of its time on reading the weights.
const LEAST_TILE_ROWS: usize = 144;
/// With more, a few classes' logits would leave the first-level cache.
const MAX_TILE_ROWS: usize = 496;
/// Making a value's features takes about as long as reading this many values.
pub const FEATURE_WORK: usize = 8;

/// How many samples a tile holds.
pub fn tile_rows(shape: Shape) -> usize {
    let rows = (TILE_VALUES / shape.columns()).clamp(LEAST_TILE_ROWS, MAX_TILE_ROWS);
    // An odd multiple keeps the columns from competing for the same cache sets.
    ((rows / ROW_MULTIPLE) | 1) * ROW_MULTIPLE
}

/// How a probability f becomes a feature.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transform {
    /// f itself.
    Identity,
    /// `ln(f + floor)`.
    Log(f64),
}

impl Transform {
    pub fn is_sound(self) -> bool {
        match self {
            Self::Identity => true,
            Self::Log(floor) => is_floor(floor),
        }
    }

    /// Appends the features of whole columns of probabilities.
    pub fn push<T: Precision>(self, probabilities: &[T], features: &mut Matrix<T>) {
        match self {
            Self::Identity => features.push(probabilities),
            Self::Log(floor) => features.push_logarithms(probabilities, floor),
        }
    }

    /// Appends [`span`] columns for each classifier.
    ///
    /// A softmax sees only differences, so with two classes the second's feature less the first's is enough.
    pub fn push_contrasts<T: Precision>(
        self,
        probabilities: &Matrix<T>,
        classes: usize,
        features: &mut Matrix<T>,
    ) {
        if classes > 2 {
            return self.push(probabilities.values(), features);
        }
        for classifier in 0..probabilities.columns() / 2 {
            let (first, second) = probabilities.block(classifier, 2).split_at(probabilities.rows());
            match self {
                Self::Identity => features.push_differences(first, second),
                Self::Log(floor) => features.push_log_ratios(first, second, floor),
            }
        }
    }
}

/// Whether a stored floor keeps a logarithm finite.
pub fn is_floor(floor: f64) -> bool {
    (1e-300..=1.0).contains(&floor)
}

/// The columns that [`Transform::push_contrasts`] gives a classifier.
pub fn span(classes: usize) -> usize {
    if classes == 2 { 1 } else { classes }
}

/// A block of contrasts for each transform and classifier.
pub fn contrasts<T: Precision>(
    probabilities: &Matrix<T>,
    classes: usize,
    transforms: &[Transform],
) -> Matrix<T> {
    let columns = transforms.len() * probabilities.columns() / classes * span(classes);
    let mut features = Matrix::with_room(probabilities.rows(), columns);
    for transform in transforms {
        transform.push_contrasts(probabilities, classes, &mut features);
    }
    features
}

/// A column of ones, with room for `more` after it.
pub fn ones<T: Precision>(samples: usize, more: usize) -> Matrix<T> {
    let mut features = Matrix::with_room(samples, 1 + more);
    features.push(Matrix::repeating(samples, &[1.0]).values());
    features
}

/// A column of ones, and then the feature of every probability.
pub fn affine<T: Precision>(probabilities: &Matrix<T>, transform: Transform) -> Matrix<T> {
    let mut features = ones(probabilities.rows(), probabilities.columns());
    transform.push(probabilities.values(), &mut features);
    features
}

/// Every classifier's probabilities on some samples.
pub fn all_probabilities<T: Precision>(predictions: &Predictions<'_>, samples: &[usize]) -> Matrix<T> {
    mlr_core::internal::probabilities(predictions, 0..predictions.shape().classifiers(), samples)
}

/// Writes the softmax of `logits(probabilities)` for each sample.
pub fn predict_into<T: Precision>(
    predictions: &Predictions<'_>,
    output: &mut [T],
    logits: impl Fn(&Matrix<T>) -> Matrix<T> + Sync,
) {
    for_each_tile(predictions, output, |probabilities, output| {
        let mut outputs = logits(probabilities);
        outputs.softmax();
        for (row, output) in output.chunks_exact_mut(outputs.columns()).enumerate() {
            outputs.copy_row(row, output);
        }
    });
}

/// Calls `predict` with the probabilities of each tile of samples, and their rows of `output`.
pub fn for_each_tile<T: Precision>(
    predictions: &Predictions<'_>,
    output: &mut [T],
    predict: impl Fn(&Matrix<T>, &mut [T]) + Sync,
) {
    let shape = predictions.shape();
    let rows = tile_rows(shape);
    let work = FEATURE_WORK * predictions.samples() * shape.columns();
    let tiles = (0..).step_by(rows).zip(output.chunks_mut(rows * shape.classes())).collect();
    parallel::map(tiles, work, |(first, output): (usize, &mut [T])| {
        let samples: Vec<usize> = (first..first + output.len() / shape.classes()).collect();
        predict(&all_probabilities(predictions, &samples), output);
    });
}
