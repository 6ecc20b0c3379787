//! A few numbers that describe a classifier's outputs, by which new input is held against old.

use crate::Predictions;
use mlr_kernels::{
    Lanes, RowGroup, add_row_squares, column_dots, dot, flat, flat_mut, group_rows, grown, sum, tile_groups,
};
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

/// Summarises classifiers on rows that are spread over their input.
pub struct Summariser<'a> {
    predictions: &'a Predictions<'a>,
    rows: usize,
    groups: Vec<RowGroup>,
    /// Each row's share of a mean, with zeros as padding.
    shares: Vec<Lanes>,
}

impl<'a> Summariser<'a> {
    /// Chooses the rows.
    pub fn new(predictions: &'a Predictions<'a>) -> Self {
        let mut groups = Vec::new();
        let rows = group_rows(spread_rows(predictions.samples(), SUMMARY_ROWS), &mut groups);
        let mut shares = vec![Lanes::ZERO; groups.len()];
        flat_mut(&mut shares)[..rows].fill(1.0 / rows as f64);
        Self { predictions, rows, groups, shares }
    }

    /// The values that are read to summarise every classifier.
    pub fn work(&self) -> usize {
        self.rows * self.predictions.shape().columns()
    }

    /// One classifier's summary.
    ///
    /// # Panics
    /// If there is no such classifier.
    pub fn of(&self, classifier: usize) -> Summary {
        let classes = self.predictions.shape().classes();
        let height = tile_groups(classes);
        let mut mean = vec![0.0; classes];
        let mut squares = vec![Lanes::ZERO; self.groups.len()];
        let mut buffer = Vec::new();
        let tiles = self.groups.chunks(height).zip(self.shares.chunks(height));
        for ((groups, shares), squares) in tiles.zip(squares.chunks_mut(height)) {
            let tile = grown(&mut buffer, classes * groups.len());
            self.predictions.load(classifier, groups, tile);
            column_dots(tile, shares, &mut mean);
            add_row_squares(tile, squares);
        }
        let squares = &flat(&squares)[..self.rows];
        let count = self.rows.max(1) as f64;
        let sharpness = sum(squares) / count;
        Summary {
            rows: self.rows,
            variance: (sharpness - dot(&mean, &mean)).max(0.0),
            sharpness,
            sharpness_variance: (dot(squares, squares) / count - sharpness * sharpness).max(0.0),
            mean,
        }
    }
}
