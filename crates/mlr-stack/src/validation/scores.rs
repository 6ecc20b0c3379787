//! Weighted accuracy, log-loss, Brier score and calibration error.

use mlr_core::kernels::{Lanes, group_rows, parallel, store_rows};
use mlr_core::{Dataset, Error, Loss, Mixture, Result, Target, likeliest};
use serde::Serialize;

/// Log-loss counts a smaller probability as this, so that one zero does not hide everything else.
const FLOOR: f64 = 1e-15;
const BINS: usize = 15;

/// The quality of some predictions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// The mean of −ln p at the true class, with p at least 1e-15.
    pub log_loss: f64,
    /// The share of samples whose likeliest class is right.
    pub accuracy: f64,
    /// The mean squared distance to the target: twice the quadratic cost.
    pub brier: f64,
    /// The mean distance between confidence and accuracy, over 15 bins of equal width.
    pub calibration_error: f64,
    /// The bins that hold any weight: the points of a reliability diagram.
    #[serde(skip)]
    pub reliability: Vec<Bin>,
}

/// Samples whose likeliest class has about the same probability.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bin {
    /// Their share of the weight.
    pub weight: f64,
    /// Their mean probability for the likeliest class.
    pub confidence: f64,
    /// How often that class was right.
    pub accuracy: f64,
}

/// Weighted sums of the weight, log-loss, accuracy and Brier score.
pub(crate) type Sums = [f64; 4];

/// Running sums from which [`Scores`] follow.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    sums: Sums,
    bins: [Bin; BINS],
}

impl Tally {
    /// Counts one sample, and returns its own share of the sums.
    #[inline]
    pub fn add(&mut self, output: &[f64], target: Target<'_>, weight: f64) -> Sums {
        let best = likeliest(output);
        let (mut log_loss, mut brier) = (0.0, output.iter().map(|p| p * p).sum::<f64>());
        target.for_each(|class, share| {
            log_loss -= share * output[class].max(FLOOR).ln();
            brier += share * (share - 2.0 * output[class]);
        });
        let own = [1.0, log_loss, target.of(best), brier].map(|value| weight * value);
        self.sums.iter_mut().zip(own).for_each(|(sum, value)| *sum += value);
        let bin = &mut self.bins[((output[best] * BINS as f64) as usize).min(BINS - 1)];
        *bin = Bin {
            weight: bin.weight + weight,
            confidence: bin.confidence + weight * output[best],
            accuracy: bin.accuracy + own[2],
        };
        own
    }

    fn add_rows(&mut self, outputs: &[f64], data: &Dataset<'_>, first: usize) {
        for (sample, output) in (first..).zip(outputs.chunks(data.shape().classes())) {
            self.add(output, data.target(sample), data.weight(sample));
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

impl Scores {
    /// Scores row-major N×Q probabilities against the data's targets.
    pub fn of(outputs: &[f64], data: &Dataset<'_>) -> Result<Self> {
        Error::check_length(
            "probabilities to score",
            data.samples() * data.shape().classes(),
            outputs.len(),
        )?;
        data.totals().check()?;
        let mut tally = Tally::default();
        tally.add_rows(outputs, data, 0);
        Ok(tally.scores())
    }

    /// Scores the output of `predict(chunk, buffer)`, a chunk of rows at a time.
    pub fn streamed(
        data: &Dataset<'_>,
        mut predict: impl FnMut(&mlr_core::Predictions<'_>, &mut [f64]) -> Result<()>,
    ) -> Result<Self> {
        data.totals().check()?;
        let classes = data.shape().classes();
        let (height, mut tally, mut outputs) = (((1 << 19) / classes).max(64), Tally::default(), Vec::new());
        for first in (0..data.samples()).step_by(height) {
            let chunk = data.predictions().slice(first..first + height);
            outputs.resize(chunk.samples() * classes, 0.0);
            predict(&chunk, &mut outputs)?;
            tally.add_rows(&outputs, data, first);
        }
        Ok(tally.scores())
    }

    /// The score that corresponds to one of the paper's costs.
    pub fn loss(&self, loss: Loss) -> f64 {
        match loss {
            Loss::CrossEntropy => self.log_loss,
            Loss::Quadratic => 0.5 * self.brier,
        }
    }
}

pub(crate) fn loss_of(mixture: &Mixture, data: &Dataset<'_>, loss: Loss) -> Result<f64> {
    Ok(Scores::streamed(data, |chunk, outputs| mixture.predict_into(chunk, outputs))?.loss(loss))
}

/// Each classifier's own scores.
pub fn classifier_scores(data: &Dataset<'_>) -> Result<Vec<Scores>> {
    data.totals().check()?;
    let (shape, height) = (data.shape(), 7 * Lanes::COUNT);
    Ok(parallel::map(
        (0..shape.classifiers()).collect(),
        4 * data.samples() * shape.columns(),
        |classifier| {
            let (mut tally, mut groups, mut tile, mut rows) =
                (Tally::default(), Vec::new(), Vec::new(), Vec::new());
            for first in (0..data.samples()).step_by(height) {
                rows.resize(
                    group_rows(first..data.samples().min(first + height), &mut groups) * shape.classes(),
                    0.0,
                );
                tile.resize(groups.len() * shape.classes(), Lanes::ZERO);
                data.predictions().load(classifier, &groups, &mut tile);
                store_rows(&tile, shape.classes(), &mut rows);
                tally.add_rows(&rows, data, first);
            }
            tally.scores()
        },
    ))
}
