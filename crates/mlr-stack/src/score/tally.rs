//! Running sums from which [`Scores`] follow.

use super::{Bin, Scores};
use mlr_core::internal::probabilities;
use mlr_core::{Dataset, Error, Layout, Predictions, Result};
use mlr_kernels::dense::{Marks, Matrix, ROW_MULTIPLE};

/// Log-loss counts a smaller probability as this, so that one zero does not hide everything else.
pub const PROBABILITY_FLOOR: f64 = 1e-15;
/// The usual number for a calibration error, since Guo, Pleiss, Sun and Weinberger.
const BINS: usize = 15;
/// The values in a tile, which then fits in the first cache, and the most rows that are worth taking at once.
const TILE_VALUES: usize = 1 << 12;
const MAX_TILE_ROWS: usize = 496;

/// Weighted sums of the weight, log-loss, accuracy and Brier score.
pub type Sums = [f64; 4];

#[derive(Clone, Default)]
pub struct Tally {
    sums: Sums,
    bins: [Bin; BINS],
}

impl Tally {
    /// Counts row-major probabilities for some rows of `data`, and shows each row's share of the sums.
    pub fn add_outputs(
        &mut self,
        outputs: &[f64],
        data: &Dataset<'_>,
        rows: impl ExactSizeIterator<Item = usize>,
        show: impl FnMut(usize, Sums),
    ) -> Result<()> {
        let classes = data.shape().classes();
        Error::check_length("probabilities to score", rows.len() * classes, outputs.len())?;
        let outputs = Predictions::from_matrix(&Layout::new(1, classes)?, outputs)?;
        self.add((&outputs, 0), data, rows.enumerate(), show);
        Ok(())
    }

    /// Like [`add_outputs`](Self::add_outputs), for one of the data's own classifiers.
    pub fn add_classifier(
        &mut self,
        classifier: usize,
        data: &Dataset<'_>,
        rows: impl Iterator<Item = usize>,
        show: impl FnMut(usize, Sums),
    ) {
        self.add((data.predictions(), classifier), data, rows.map(|row| (row, row)), show);
    }

    /// `pairs` are a row of the predictions and the row of `data` that it is for.
    fn add(
        &mut self,
        (predictions, classifier): (&Predictions<'_>, usize),
        data: &Dataset<'_>,
        mut pairs: impl Iterator<Item = (usize, usize)>,
        mut show: impl FnMut(usize, Sums),
    ) {
        let classes = data.shape().classes();
        let height = (TILE_VALUES / classes).clamp(ROW_MULTIPLE, MAX_TILE_ROWS);
        loop {
            let (sources, rows): (Vec<usize>, Vec<usize>) = pairs.by_ref().take(height).unzip();
            if rows.is_empty() {
                return;
            }
            let outputs = probabilities(predictions, [classifier].into_iter(), &sources);
            let marks = match data.labels() {
                Some(labels) => {
                    Marks::of_labels(&outputs, rows.iter().map(|&row| labels[row]), PROBABILITY_FLOOR)
                }
                None => {
                    let mut targets = Matrix::zeros(rows.len(), classes);
                    for (at, &row) in rows.iter().enumerate() {
                        data.target(row).for_each(|class, share| targets.set(at, class, share));
                    }
                    Marks::of_targets(&outputs, &targets, PROBABILITY_FLOOR)
                }
            };
            let mut sums = self.sums;
            for (at, &row) in rows.iter().enumerate() {
                let weight = data.weight(row);
                let (confidence, outcome) = match classes {
                    2 => (outputs.column(1)[at], data.target(row).of(1)),
                    _ => (marks.confidence[at], marks.accuracy[at]),
                };
                let own =
                    [1.0, marks.log_loss[at], marks.accuracy[at], marks.brier[at]].map(|mark| weight * mark);
                sums.iter_mut().zip(own).for_each(|(sum, value)| *sum += value);
                let bin = &mut self.bins[((confidence * BINS as f64) as u32 as usize).min(BINS - 1)];
                bin.weight += weight;
                bin.confidence += weight * confidence;
                bin.accuracy += weight * outcome;
                show(row, own);
            }
            self.sums = sums;
        }
    }

    /// Adds the tally of other rows.
    pub fn merge(&mut self, other: &Self) {
        mlr_kernels::add(&mut self.sums, &other.sums);
        for (bin, other) in self.bins.iter_mut().zip(&other.bins) {
            bin.weight += other.weight;
            bin.confidence += other.confidence;
            bin.accuracy += other.accuracy;
        }
    }

    pub fn scores(&self) -> Scores {
        let [total, log_loss, accuracy, brier] = self.sums;
        let mean = |bin: &Bin| Bin {
            weight: bin.weight / total,
            confidence: bin.confidence / bin.weight,
            accuracy: bin.accuracy / bin.weight,
        };
        let reliability: Vec<Bin> = self.bins.iter().filter(|bin| bin.weight > 0.0).map(mean).collect();
        let calibration_error =
            reliability.iter().map(|bin| bin.weight * (bin.confidence - bin.accuracy).abs()).sum();
        Scores {
            log_loss: log_loss / total,
            accuracy: accuracy / total,
            brier: brier / total,
            calibration_error,
            reliability,
        }
    }
}
