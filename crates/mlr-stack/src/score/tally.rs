//! Running sums from which [`Scores`] follow.

use super::{Bin, Scores};
use mlr_core::{Dataset, Error, Layout, Predictions, Result};
use mlr_kernels::{Lanes, flat, group_rows, grown, ln, vectorised};
use std::hint::select_unpredictable;

/// Log-loss counts a smaller probability as this, so that one zero does not hide everything else.
pub const PROBABILITY_FLOOR: f64 = 1e-15;
const BINS: usize = 15;

/// Weighted sums of the weight, log-loss, accuracy and Brier score.
pub type Sums = [f64; 4];

#[derive(Clone, Default)]
pub struct Tally {
    sums: Sums,
    bins: [Bin; BINS],
}

/// What each row of a tile scores, before weights.
#[derive(Default)]
struct Marks {
    confidence: Vec<f64>,
    accuracy: Vec<f64>,
    log_loss: Vec<f64>,
    brier: Vec<f64>,
}

impl Marks {
    /// Takes tiles of outputs and of targets with this many rows. A tie goes to the first class.
    #[inline(always)]
    fn assign(&mut self, rows: usize, outputs: &[f64], targets: &[f64], are_labels: bool) {
        let [confidence, accuracy, log_loss, brier] =
            [&mut self.confidence, &mut self.accuracy, &mut self.log_loss, &mut self.brier].map(|marks| {
                marks.clear();
                marks.resize(rows, 0.0);
                marks.as_mut_slice()
            });
        for (outputs, targets) in outputs.chunks(rows).zip(targets.chunks(rows)) {
            let pairs = || outputs.iter().zip(targets);
            for ((confidence, accuracy), (&output, &target)) in
                confidence.iter_mut().zip(&mut *accuracy).zip(pairs())
            {
                let is_likelier = output > *confidence;
                *accuracy = select_unpredictable(is_likelier, target, *accuracy);
                *confidence = select_unpredictable(is_likelier, output, *confidence);
            }
            brier
                .iter_mut()
                .zip(pairs())
                .for_each(|(sum, (output, target))| *sum += (output - target).powi(2));
            // A label picks out one output, so its logarithm can wait until the end.
            match are_labels {
                true => log_loss
                    .iter_mut()
                    .zip(pairs())
                    .for_each(|(sum, (output, target))| *sum += target * output),
                false => {
                    for (sum, (output, target)) in log_loss.iter_mut().zip(pairs()) {
                        *sum -= target * ln(output.max(PROBABILITY_FLOOR));
                    }
                }
            }
        }
        if are_labels {
            for output in log_loss {
                *output = -ln(output.max(PROBABILITY_FLOOR));
            }
        }
    }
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
        let most = ((200 / classes).clamp(5, 31) | 1) * Lanes::COUNT;
        let (mut chunk, mut sources, mut rows, mut tiles, mut marks) = <(Vec<_>, _, _, _, Marks)>::default();
        loop {
            chunk.clear();
            chunk.extend(pairs.by_ref().take(most));
            if group_rows(chunk.iter().map(|pair| pair.0), &mut sources) == 0 {
                return;
            }
            group_rows(chunk.iter().map(|pair| pair.1), &mut rows);
            let height = rows.len();
            let (outputs, targets) = grown(&mut tiles, 2 * classes * height).split_at_mut(classes * height);
            mlr_core::internal::load_predictions(predictions, classifier, &sources, outputs);
            mlr_core::internal::load_targets(data, &rows, targets);
            vectorised(
                #[inline(always)]
                || marks.assign(height * Lanes::COUNT, flat(outputs), flat(targets), data.labels().is_some()),
            );
            let mut sums = self.sums;
            for (at, &(_, row)) in chunk.iter().enumerate() {
                let (weight, confidence) = (data.weight(row), marks.confidence[at]);
                let own =
                    [1.0, marks.log_loss[at], marks.accuracy[at], marks.brier[at]].map(|mark| weight * mark);
                sums.iter_mut().zip(own).for_each(|(sum, value)| *sum += value);
                let bin = &mut self.bins[((confidence * BINS as f64) as u32 as usize).min(BINS - 1)];
                bin.weight += weight;
                bin.confidence += weight * confidence;
                bin.accuracy += own[2];
                show(row, own);
            }
            self.sums = sums;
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
