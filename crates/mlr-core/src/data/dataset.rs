//! The training sample: predictions with their targets and weights.

use crate::{Error, Predictions, Result, Shape};
use mlr_kernels::check::SUM_TOLERANCE;
use mlr_kernels::{Lanes, RowGroup, column_dots, dot, flat_mut, group_range, memory, parallel, tile_groups};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The least sum of squared weights, so that nothing that is divided by it overflows.
const LEAST_SQUARES: f64 = 1e-200;
/// The position of a label that names no class. It is above every class's.
const NO_CLASS: u32 = u32::MAX;
/// The labels that one task converts: one huge page of positions.
const CONVERTED_LABELS: usize = 1 << 19;

/// Predictions with a target and a weight for each sample.
///
/// An integer weight equals repeating the row, and zero equals deleting it.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    predictions: Predictions<'a>,
    targets: TargetTable<'a>,
    weights: Option<Cow<'a, [f64]>>,
}

#[derive(Clone, Debug)]
enum TargetTable<'a> {
    Labels(Cow<'a, [u32]>),
    Soft(Cow<'a, [f64]>),
}

/// What one sample should be predicted as.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// The position of its class.
    Label(usize),
    /// A probability for each class.
    Soft(&'a [f64]),
}

impl Target<'_> {
    /// Calls `visit(class, probability)` for each class with a target above zero.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Label(class) => visit(class, 1.0),
            Self::Soft(row) => {
                for (class, &p) in row.iter().enumerate().filter(|(_, p)| **p > 0.0) {
                    visit(class, p);
                }
            }
        }
    }

    /// The class with the largest target.
    pub fn likeliest(self) -> usize {
        match self {
            Self::Label(class) => class,
            Self::Soft(row) => crate::likeliest(row),
        }
    }

    /// The target for one class.
    #[inline]
    pub fn of(self, class: usize) -> f64 {
        match self {
            Self::Label(label) => f64::from(label == class),
            Self::Soft(row) => row[class],
        }
    }
}

/// Σw and Σw² over the samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WeightTotals {
    /// Σw.
    pub sum: f64,
    /// Σw².
    pub squares: f64,
}

impl WeightTotals {
    /// The effective sample size, `max(Σw, (Σw)²/Σw²)`.
    ///
    /// The plain sum would treat weights that were normalised to one as a single sample.
    pub fn effective_samples(self) -> f64 {
        self.sum.max(self.kish_samples())
    }

    /// Kish's effective sample size, `(Σw)²/Σw²`, which does not depend on the weights' unit.
    pub fn kish_samples(self) -> f64 {
        self.sum * (self.sum / self.squares)
    }

    /// Fails if there is no weight to fit on.
    pub fn check(self) -> Result<()> {
        (self.squares >= LEAST_SQUARES).ok_or(Error::NoWeight)
    }
}

impl<'a> Dataset<'a> {
    /// The largest weight. The sum of all the squares is then far from overflow.
    pub const MAX_WEIGHT: f64 = 1e100;

    /// Labels are class positions, counted from 0, of any integer type.
    pub fn new<L>(predictions: Predictions<'a>, labels: &[L]) -> Result<Self>
    where
        L: Copy + TryInto<u32> + ToString + Sync,
    {
        let mut positions = memory::lazy_zeros(labels.len());
        let parts = positions.chunks_mut(CONVERTED_LABELS).zip(labels.chunks(CONVERTED_LABELS)).collect();
        parallel::map(parts, labels.len(), |(positions, labels): (&mut [u32], _)| {
            for (slot, &label) in positions.iter_mut().zip(labels) {
                *slot = label.try_into().unwrap_or(NO_CLASS);
            }
        });
        Self::from_positions(predictions, positions, |row| labels[row].to_string())
    }

    /// Labels are class names, matched as [`NameIndex::find`](crate::NameIndex::find) does.
    pub fn with_named_labels(predictions: Predictions<'a>, labels: &[impl AsRef<str>]) -> Result<Self> {
        let index = predictions.layout().classes().index();
        let position = |label: &str| index.find(label).map_or(NO_CLASS, |class| class as u32);
        let positions = labels.iter().map(|label| position(label.as_ref())).collect();
        Self::from_positions(predictions, positions, |row| labels[row].as_ref().to_owned())
    }

    fn from_positions(
        predictions: Predictions<'a>,
        labels: Vec<u32>,
        spell: impl Fn(usize) -> String,
    ) -> Result<Self> {
        Error::check_length("labels", predictions.samples(), labels.len())?;
        let classes = predictions.shape().classes();
        let is_unknown = |label: &u32| *label >= classes as u32;
        // The first scan has no early exit, so it is vectorised.
        if labels.iter().fold(false, |any, label| any | is_unknown(label))
            && let Some(row) = labels.iter().position(is_unknown)
        {
            return Err(Error::UnknownLabel { row, label: spell(row), classes });
        }
        Ok(Self { predictions, targets: TargetTable::Labels(labels.into()), weights: None })
    }

    /// Targets are a row-major N×Q table of probabilities, checked and rescaled like predictions.
    pub fn with_soft_targets(predictions: Predictions<'a>, targets: &[f64]) -> Result<Self> {
        let classes = predictions.shape().classes();
        Error::check_length("soft target values", predictions.samples() * classes, targets.len())?;
        let mut rescaled = Vec::with_capacity(targets.len());
        for (row, target) in targets.chunks(classes).enumerate() {
            let sum: f64 = target.iter().sum();
            let bad_value = target.iter().copied().find(|value| !(value.is_finite() && *value >= 0.0));
            if let Some(value) = bad_value.or(((sum - 1.0).abs() > SUM_TOLERANCE).then_some(sum)) {
                return Err(Error::BadTarget { row, value });
            }
            rescaled.extend(target.iter().map(|value| value / sum));
        }
        Ok(Self { predictions, targets: TargetTable::Soft(rescaled.into()), weights: None })
    }

    /// Sets a weight for each sample.
    pub fn weighted(mut self, weights: impl Into<Cow<'a, [f64]>>) -> Result<Self> {
        let weights = weights.into();
        Error::check_length("weights", self.samples(), weights.len())?;
        if let Some(row) = weights.iter().position(|weight| !(0.0..=Self::MAX_WEIGHT).contains(weight)) {
            return Err(Error::BadWeight { row, value: weights[row] });
        }
        self.weights = Some(weights);
        Ok(self)
    }

    /// A view with weights that are sums of its own, and so may be above the limit on one.
    pub(crate) fn with_any_weights(&self, weights: Vec<f64>) -> Dataset<'_> {
        Dataset { weights: Some(weights.into()), ..self.slice(0..self.samples()) }
    }

    /// A view whose weights sum to [Kish's sample size](WeightTotals::kish_samples), whatever their unit was.
    pub fn with_unit_free_weights(&self) -> Dataset<'_> {
        let totals = self.totals();
        let scale = totals.sum / totals.squares;
        let rescaled = |weights: &[f64]| weights.iter().map(|weight| weight * scale).collect();
        Dataset { weights: self.weights().map(rescaled), ..self.slice(0..self.samples()) }
    }

    /// The predictions.
    pub fn predictions(&self) -> &Predictions<'a> {
        &self.predictions
    }

    /// P and Q.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.predictions.shape()
    }

    /// N, counting samples of weight zero.
    pub fn samples(&self) -> usize {
        self.predictions.samples()
    }

    /// One sample's target.
    #[inline(always)]
    pub fn target(&self, sample: usize) -> Target<'_> {
        match &self.targets {
            TargetTable::Labels(labels) => Target::Label(labels[sample] as usize),
            TargetTable::Soft(table) => {
                let classes = self.shape().classes();
                Target::Soft(&table[sample * classes..][..classes])
            }
        }
    }

    /// Writes the targets of `groups` as a tile of Q columns.
    pub(crate) fn load_targets(&self, groups: &[RowGroup], tile: &mut [Lanes]) {
        let rows = groups.as_flattened();
        let tile = flat_mut(tile);
        tile.fill(0.0);
        if let Some(labels) = self.labels() {
            for (at, &row) in rows.iter().enumerate() {
                tile[labels[row as usize] as usize * rows.len() + at] = 1.0;
            }
            return;
        }
        for (at, &row) in rows.iter().enumerate() {
            self.target(row as usize).for_each(|class, share| tile[class * rows.len() + at] = share);
        }
    }

    /// `Σ w ‖y‖²`.
    pub(crate) fn target_squares(&self) -> f64 {
        let TargetTable::Soft(table) = &self.targets else { return self.totals().sum };
        let rows = table.chunks(self.shape().classes()).enumerate();
        rows.map(|(sample, row)| self.weight(sample) * dot(row, row)).sum()
    }

    /// The class positions, unless the targets are soft.
    pub fn labels(&self) -> Option<&[u32]> {
        match &self.targets {
            TargetTable::Labels(labels) => Some(labels),
            TargetTable::Soft(_) => None,
        }
    }

    /// One sample's weight.
    #[inline(always)]
    pub fn weight(&self, sample: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[sample])
    }

    /// The weights, if any were set.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// Σw and Σw².
    pub fn totals(&self) -> WeightTotals {
        match self.weights() {
            Some(weights) => {
                WeightTotals { sum: weights.iter().sum(), squares: weights.iter().map(|w| w * w).sum() }
            }
            None => WeightTotals { sum: self.samples() as f64, squares: self.samples() as f64 },
        }
    }

    /// The total weight of each class.
    pub fn class_weights(&self) -> Vec<f64> {
        if let (Some(labels), None) = (self.labels(), self.weights()) {
            // With one table, a run of one class would wait on each sum in turn.
            const TABLES: usize = 4;
            let mut counts = vec![[0u64; TABLES]; self.shape().classes()];
            let (whole, rest) = labels.as_chunks::<TABLES>();
            for labels in whole {
                labels.iter().enumerate().for_each(|(table, &label)| counts[label as usize][table] += 1);
            }
            rest.iter().for_each(|&label| counts[label as usize][0] += 1);
            return counts.iter().map(|counts| counts.iter().sum::<u64>() as f64).collect();
        }
        let mut totals = vec![0.0; self.shape().classes()];
        for sample in 0..self.samples() {
            self.target(sample).for_each(|class, share| totals[class] += share * self.weight(sample));
        }
        totals
    }

    /// One classifier's weighted mean output.
    pub fn mean_output(&self, classifier: usize) -> Vec<f64> {
        let sums = self.output_sums(classifier);
        let total: f64 = sums.iter().sum();
        sums.iter().map(|sum| sum / total).collect()
    }

    pub(crate) fn output_sums(&self, classifier: usize) -> Vec<f64> {
        let classes = self.shape().classes();
        let mut sums = vec![0.0; classes];
        let height = tile_groups(classes) * Lanes::COUNT;
        let mut groups = Vec::new();
        let mut tile = Vec::new();
        let mut weights = Vec::new();
        for start in (0..self.samples()).step_by(height) {
            let rows = start..self.samples().min(start + height);
            group_range(rows.clone(), &mut groups);
            tile.resize(classes * groups.len(), Lanes::ZERO);
            self.predictions.load(classifier, &groups, &mut tile);
            weights.clear();
            weights.resize(groups.len(), Lanes::ZERO);
            let slots = &mut flat_mut(&mut weights)[..rows.len()];
            match self.weights() {
                Some(own) => slots.copy_from_slice(&own[rows]),
                None => slots.fill(1.0),
            }
            column_dots(&tile, &weights, &mut sums);
        }
        sums
    }

    /// The same targets and weights with other predictions of the same samples.
    pub fn with_predictions<'b>(&'b self, predictions: Predictions<'b>) -> Result<Dataset<'b>> {
        Error::check_length("samples", self.samples(), predictions.samples())?;
        Error::check_length("classes", self.shape().classes(), predictions.shape().classes())?;
        let first_sample = 0;
        Ok(self.view(predictions, first_sample))
    }

    /// A view of consecutive samples. The range is clipped to those that exist.
    pub fn slice(&self, samples: std::ops::Range<usize>) -> Dataset<'_> {
        let start = samples.start.min(self.samples());
        self.view(self.predictions.slice(samples), start)
    }

    fn view<'b>(&'b self, predictions: Predictions<'b>, start: usize) -> Dataset<'b> {
        let count = predictions.samples();
        let classes = self.shape().classes();
        let targets = match &self.targets {
            TargetTable::Labels(labels) => TargetTable::Labels(labels[start..][..count].into()),
            TargetTable::Soft(table) => TargetTable::Soft(table[start * classes..][..count * classes].into()),
        };
        Dataset {
            predictions,
            targets,
            weights: self.weights().map(|weights| weights[start..][..count].into()),
        }
    }

    /// A view in which only the given samples keep their weight. A fit on it equals one on a [copy](Self::take) of them.
    pub fn only(&self, samples: &[usize]) -> Result<Dataset<'_>> {
        super::predictions::check_positions("sample position", samples, self.samples())?;
        let mut weights = vec![0.0; self.samples()];
        samples.iter().for_each(|&sample| weights[sample] += self.weight(sample));
        Ok(self.with_any_weights(weights))
    }

    /// A view in which the given samples have no weight.
    pub fn without(&self, samples: &[usize]) -> Result<Dataset<'_>> {
        super::predictions::check_positions("sample position", samples, self.samples())?;
        if samples.is_empty() {
            return Ok(self.slice(0..self.samples()));
        }
        let mut weights: Vec<f64> = (0..self.samples()).map(|sample| self.weight(sample)).collect();
        samples.iter().for_each(|&sample| weights[sample] = 0.0);
        Ok(self.with_any_weights(weights))
    }

    /// A copy that borrows nothing.
    pub fn to_static(&self) -> Dataset<'static> {
        let targets = match &self.targets {
            TargetTable::Labels(labels) => TargetTable::Labels(labels.to_vec().into()),
            TargetTable::Soft(table) => TargetTable::Soft(table.to_vec().into()),
        };
        let weights = self.weights().map(|weights| weights.to_vec().into());
        Dataset { predictions: self.predictions.to_static(), targets, weights }
    }

    /// A copy of the given samples, in the given order.
    pub fn take(&self, samples: &[usize]) -> Result<Dataset<'static>> {
        self.take_with(self.predictions.take(samples)?, samples)
    }

    /// The targets and weights of the given samples, with other predictions of just those.
    pub fn take_with<'b>(&self, predictions: Predictions<'b>, samples: &[usize]) -> Result<Dataset<'b>> {
        Error::check_length("samples", samples.len(), predictions.samples())?;
        Error::check_length("classes", self.shape().classes(), predictions.shape().classes())?;
        super::predictions::check_positions("sample position", samples, self.samples())?;
        let classes = self.shape().classes();
        let targets = match &self.targets {
            TargetTable::Labels(labels) => TargetTable::Labels(samples.iter().map(|&i| labels[i]).collect()),
            TargetTable::Soft(table) => TargetTable::Soft(
                samples.iter().flat_map(|i| &table[i * classes..][..classes]).copied().collect(),
            ),
        };
        let weights = self.weights().map(|weights| samples.iter().map(|&i| weights[i]).collect());
        Ok(Dataset { predictions, targets, weights })
    }
}
