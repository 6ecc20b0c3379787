//! The fitted function `g(x) = Σ_l α_l T_l f_l(x)`, stored by its non-zeros.

use super::predictor::MixingMatrices;
use crate::{Coefficients, Entry, Error, FeasibleSet, Predictions, Result, Shape};
use serde::{Deserialize, Serialize};
use std::hint::select_unpredictable;

/// Feasible coefficients and a smoothing mass, with no names attached.
///
/// [`Combiner`](crate::Combiner) adds the names, and is what most callers want.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredMixture", into = "StoredMixture")]
pub struct Mixture {
    shape: Shape,
    non_zeros: Vec<(Entry, f64)>,
    matrices: MixingMatrices,
    smoothing: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredMixture {
    classifiers: usize,
    classes: usize,
    smoothing: f64,
    /// Class, classifier, output and value.
    coefficients: Vec<(usize, usize, usize, f64)>,
}

impl From<Mixture> for StoredMixture {
    fn from(Mixture { shape, non_zeros, smoothing, .. }: Mixture) -> Self {
        let coefficients =
            non_zeros.iter().map(|&(e, value)| (e.class, e.classifier, e.output, value)).collect();
        Self { classifiers: shape.classifiers(), classes: shape.classes(), smoothing, coefficients }
    }
}

impl TryFrom<StoredMixture> for Mixture {
    type Error = Error;

    fn try_from(stored: StoredMixture) -> Result<Self> {
        let entry = |(class, classifier, output, value)| (Entry { class, classifier, output }, value);
        let shape = Shape::new(stored.classifiers, stored.classes)?;
        Self::from_non_zeros(shape, stored.coefficients.into_iter().map(entry).collect())?
            .with_smoothing(stored.smoothing)
    }
}

impl Mixture {
    /// The bare function of feasible coefficients.
    pub fn new(v: &Coefficients) -> Result<Self> {
        Self::from_non_zeros(v.shape(), v.non_zeros())
    }

    /// The bare function of feasible coefficients, given by their non-zeros in any order.
    pub fn from_non_zeros(shape: Shape, mut non_zeros: Vec<(Entry, f64)>) -> Result<Self> {
        non_zeros.sort_by_key(|(entry, _)| (entry.classifier, entry.class, entry.output));
        if non_zeros.array_windows().any(|[(entry, _), (next, _)]| entry == next) {
            return Err(Error::Infeasible("an entry is given twice".into()));
        }
        FeasibleSet::full(shape).check_non_zeros(&non_zeros)?;
        Ok(Self { shape, matrices: MixingMatrices::new(&non_zeros), non_zeros, smoothing: 0.0 })
    }

    /// The opinion pool with one weight a classifier.
    pub fn pool(classes: usize, weights: &[f64]) -> Result<Self> {
        let used = weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0);
        let diagonal = |(classifier, &weight)| {
            (0..classes).map(move |class| (Entry { class, classifier, output: class }, weight))
        };
        Self::from_non_zeros(Shape::new(weights.len(), classes)?, used.flat_map(diagonal).collect())
    }

    /// The default smoothing for an effective sample size n: `1 / (n + 1)`, the chance that the
    /// next sample is unlike any so far.
    pub fn default_smoothing(effective_samples: f64) -> f64 {
        1.0 / (effective_samples + 1.0)
    }

    /// Mixes each prediction with this much uniform mass, from 0 to 1.
    pub fn with_smoothing(self, smoothing: f64) -> Result<Self> {
        Self::check_smoothing(smoothing)?;
        Ok(Self { smoothing, ..self })
    }

    /// Fails unless a smoothing mass is from 0 to 1.
    pub fn check_smoothing(smoothing: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&smoothing) {
            return Err(Error::Setting { name: "the smoothing", expected: "from 0 to 1", value: smoothing });
        }
        Ok(())
    }

    /// P and Q.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The uniform mass in each prediction.
    pub fn smoothing(&self) -> f64 {
        self.smoothing
    }

    /// The coefficients above zero, sorted by classifier, class and output.
    pub fn non_zeros(&self) -> &[(Entry, f64)] {
        &self.non_zeros
    }

    /// The coefficients in full.
    pub fn coefficients(&self) -> Coefficients {
        let mut v = Coefficients::zeros(self.shape);
        for &(entry, value) in self.non_zeros.iter() {
            v[entry] = value;
        }
        v
    }

    /// Each classifier's weight α_l. They sum to one.
    pub fn weights(&self) -> Vec<f64> {
        let mut weights = vec![0.0; self.shape.classifiers()];
        for (entry, value) in self.non_zeros.iter().filter(|(entry, _)| entry.output == 0) {
            weights[entry.classifier] += value;
        }
        weights
    }

    /// A classifier's column-stochastic matrix T_l as `matrix[class][output]`, unless it is unused.
    pub fn mixing_matrix(&self, classifier: usize) -> Option<Vec<Vec<f64>>> {
        let own = self.by_classifier().find(|own| own[0].0.classifier == classifier)?;
        let weight = self.weights()[classifier];
        let classes = self.shape.classes();
        let mut matrix = vec![vec![0.0; classes]; classes];
        for &(entry, value) in own.iter() {
            matrix[entry.class][entry.output] = value / weight;
        }
        Some(matrix)
    }

    /// The classifiers on which the outputs depend. One that only carries a constant is not among them.
    pub fn needed(&self) -> Vec<usize> {
        let classes = self.shape.classes();
        let is_constant = |own: &[(Entry, f64)]| {
            own.chunk_by(|a, b| a.0.class == b.0.class)
                .all(|row| row.len() == classes && row.iter().all(|&(_, value)| value == row[0].1))
        };
        self.by_classifier().filter(|own| !is_constant(own)).map(|own| own[0].0.classifier).collect()
    }

    fn by_classifier(&self) -> impl Iterator<Item = &[(Entry, f64)]> {
        self.non_zeros.chunk_by(|a, b| a.0.classifier == b.0.classifier)
    }

    /// Writes row-major N×Q probabilities. Classifiers and classes are taken by position.
    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) -> Result<()> {
        let samples = predictions.samples();
        let classes = self.shape.classes();
        self.shape.check_same(predictions.shape())?;
        Error::check_length("output values", samples * classes, output.len())?;
        self.matrices.predict(predictions, self.smoothing, output);
        Ok(())
    }
}

/// The position of the largest probability, and of the first if several tie.
#[inline]
pub fn likeliest(probabilities: &[f64]) -> usize {
    /// In a longer row, one mispredicted branch costs less than a chain of choices.
    const SHORT_ROW: usize = 16;
    if probabilities.len() > SHORT_ROW {
        let most = mlr_kernels::largest(probabilities);
        return probabilities.iter().position(|&probability| probability == most).unwrap_or(0);
    }
    let keep_likelier =
        |best: (usize, f64), next: (usize, f64)| select_unpredictable(next.1 > best.1, next, best);
    probabilities.iter().copied().enumerate().reduce(keep_likelier).map_or(0, |(class, _)| class)
}
