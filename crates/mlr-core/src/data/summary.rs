//! A few numbers that describe a classifier's outputs, by which new input is held against old.

use crate::Predictions;
use serde::{Deserialize, Serialize};

/// The most rows that a summary reads. Their sampling error is far below any plain contradiction.
const SUMMARY_ROWS: usize = 512;

/// Added to each variance, so that a difference under about 0.03 never counts as large.
const LEAST_VARIANCE: f64 = 1e-3;

/// At most `most` of the positions below `count`, in increasing order, one from each equal stretch.
///
/// The place within a stretch follows the golden ratio, so no period in the data is hit or missed.
pub fn spread_rows(count: usize, most: usize) -> Vec<usize> {
    const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;
    if count <= most {
        return (0..count).collect();
    }
    let start = |stretch: usize| (stretch as u64 * count as u64 / most as u64) as usize;
    let mut place = 0.0;
    let pick = |stretch: usize| {
        place += GOLDEN_FRACTION;
        place -= f64::from(place >= 1.0);
        start(stretch) + (place * (start(stretch + 1) - start(stretch)) as f64) as usize
    };
    (0..most).map(pick).collect()
}

/// The first moments of one classifier's rows of probabilities p.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    /// The mean of p.
    pub mean: Vec<f64>,
    /// How many rows the other numbers come from. Zero if only the mean is known.
    pub rows: usize,
    /// The mean squared distance of p from its mean.
    pub variance: f64,
    /// The mean of ‖p‖², which is 1/Q for a uniform row and 1 for a sure one.
    pub sharpness: f64,
    /// The variance of ‖p‖².
    pub sharpness_variance: f64,
}

impl Summary {
    /// A summary of which only the mean is known.
    pub fn from_mean(mean: Vec<f64>) -> Self {
        Self { mean, rows: 0, variance: 0.0, sharpness: 0.0, sharpness_variance: 0.0 }
    }

    /// Summarises one classifier on rows that are spread over its input.
    ///
    /// # Panics
    /// If there is no such classifier.
    pub fn of(predictions: &Predictions<'_>, classifier: usize) -> Self {
        let classes = predictions.shape().classes();
        let rows = spread_rows(predictions.samples(), SUMMARY_ROWS);
        let share = 1.0 / rows.len() as f64;
        let mut mean = vec![0.0; classes];
        let mut sharpness = 0.0;
        let mut squared_sharpness = 0.0;
        predictions.for_each_row(classifier, &rows, |_, row| {
            let own: f64 = row.iter().map(|p| p * p).sum();
            mean.iter_mut().zip(row).for_each(|(mean, p)| *mean += share * p);
            sharpness += share * own;
            squared_sharpness += share * own * own;
        });
        Self {
            rows: rows.len(),
            variance: (sharpness - mean.iter().map(|p| p * p).sum::<f64>()).max(0.0),
            sharpness,
            sharpness_variance: (squared_sharpness - sharpness * sharpness).max(0.0),
            mean,
        }
    }

    /// The squared difference in mean and in sharpness, each in units of the variance between rows.
    pub fn distance(&self, other: &Self) -> f64 {
        let pooled = |ours: f64, theirs: f64| 0.5 * (ours + theirs) + LEAST_VARIANCE;
        let in_mean: f64 = self.mean.iter().zip(&other.mean).map(|(a, b)| (a - b).powi(2)).sum();
        let in_sharpness = (self.sharpness - other.sharpness).powi(2);
        in_mean / pooled(self.variance, other.variance)
            + in_sharpness / pooled(self.sharpness_variance, other.sharpness_variance)
    }

    /// The [`distance`](Self::distance) that sampling alone gives on average.
    pub fn sampling_noise(&self, other: &Self) -> f64 {
        // The distance has two terms, each a squared difference of two sample means.
        2.0 * (1.0 / self.rows as f64 + 1.0 / other.rows as f64)
    }
}
