//! Weighted scores of probabilities, of their order, and of the classes that are called.

pub(crate) mod area;
pub(crate) mod counts;
mod goal;
mod linear;
pub(crate) mod ranking;
mod tally;

pub use goal::Outputs;
pub(crate) use linear::LinearLoss;
pub use ranking::OperatingPoint;
pub(crate) use tally::{PROBABILITY_FLOOR, Sums, Tally};

use mlr_core::{Dataset, Loss, Mixture, Result};
use mlr_kernels::parallel;
use serde::Serialize;

/// How many probabilities are held at a time while a model is scored.
const CHUNK_VALUES: usize = 1 << 19;

/// The quality of some predictions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// The mean of −ln p at the true class, with p at least 1e-15.
    pub log_loss: f64,
    /// The share of samples whose likeliest class is right.
    pub accuracy: f64,
    /// The mean squared distance to the target: twice the quadratic cost.
    pub brier: f64,
    /// The mean distance between confidence and accuracy, over 15 bins of equal width. With two
    /// classes it is that between one class's probability and its frequency, which is the same for either.
    pub calibration_error: f64,
    /// The bins that hold any weight: the points of a reliability diagram.
    #[serde(skip)]
    pub reliability: Vec<Bin>,
}

/// Samples whose likeliest class, or the second of two, has about the same probability.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bin {
    /// Their share of the weight.
    pub weight: f64,
    /// Their mean probability for that class.
    pub confidence: f64,
    /// How often that class was right.
    pub accuracy: f64,
}

impl Scores {
    /// Scores row-major N×Q probabilities against the data's targets.
    ///
    /// They are checked and rescaled like one classifier's [`Predictions`](mlr_core::Predictions).
    pub fn of(outputs: &[f64], data: &Dataset<'_>) -> Result<Self> {
        data.totals().check()?;
        let mut tally = Tally::default();
        tally.add_outputs(outputs, data, 0..data.samples(), |_, _| {})?;
        Ok(tally.scores())
    }

    /// Like [`of`](Self::of) for the output of `predict(chunk, buffer)`, a chunk of rows at a time.
    pub fn streamed(
        data: &Dataset<'_>,
        mut predict: impl FnMut(&mlr_core::Predictions<'_>, &mut [f64]) -> Result<()>,
    ) -> Result<Self> {
        data.totals().check()?;
        let classes = data.shape().classes();
        let height = CHUNK_VALUES.div_ceil(classes);
        let mut tally = Tally::default();
        let mut outputs = Vec::new();
        for first in (0..data.samples()).step_by(height) {
            let chunk = data.predictions().slice(first..first + height);
            outputs.resize(chunk.samples() * classes, 0.0);
            predict(&chunk, &mut outputs)?;
            tally.add_outputs(&outputs, data, first..first + chunk.samples(), |_, _| {})?;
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
    LinearLoss::new(data, loss)?.of(mixture)
}

/// Each classifier's own scores.
pub fn classifier_scores(data: &Dataset<'_>) -> Result<Vec<Scores>> {
    data.totals().check()?;
    let shape = data.shape();
    Ok(parallel::map(
        (0..shape.classifiers()).collect(),
        4 * data.samples() * shape.columns(),
        |classifier| {
            let mut tally = Tally::default();
            tally.add_classifier(classifier, data, 0..data.samples(), |_, _| {});
            tally.scores()
        },
    ))
}
