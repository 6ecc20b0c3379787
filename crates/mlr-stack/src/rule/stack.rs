//! The member that `auto` derives from the classifiers.
//!
//! ```text
//! z = bias + Σ_t Σ_l exponents[t][l] × x_tl        the log-linear pool
//! z = z + matrix × [1, ln(softmax(z) + floor), x_0] the correction, if there is one
//! z = a z + b ln(Σ_l w_l T_l(f_l) + floor) + c      the mix with the calibrated pool, if there is one
//! ```
//!
//! x are the [contrasts](Transform::push_contrasts), and `T_l` is a temperature.

use super::features::{Transform, contrasts, is_floor, ones, predict_into, span};
use super::log_linear::are_transforms;
use super::stored::{are_parameters, require};
use mlr_core::{Predictions, Shape};
use mlr_kernels::dense::{Matrix, Precision};
use serde::{Deserialize, Serialize};

/// The floor of the calibrated pool, as a share of that of its classifiers. Together they can be surer than one.
pub const POOL_FLOOR: f64 = 0.1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stack {
    /// The positions of the classifiers that it reads, in increasing order. The other fields are about these.
    pub classifiers: Vec<usize>,
    pub transforms: Vec<Transform>,
    /// An exponent for each transform and classifier, and then a bias for each class.
    pub pool: Vec<f64>,
    /// For each class, a weight for each of the [`correction_features`]. Or none.
    pub correction: Vec<f64>,
    pub mix: Option<Mix>,
}

/// The geometric mix of a stack's logits with a pool of the classifiers, each under its own temperature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mix {
    /// Added to each probability before its logarithm is taken.
    pub floor: f64,
    /// Each classifier's 1/temperature.
    pub powers: Vec<f64>,
    /// Each classifier's weight in the pool.
    pub weights: Vec<f64>,
    /// The exponents of the stack and of the pool, and then a bias for each class.
    pub shares: Vec<f64>,
}

/// What a stack reads of a tile. It is the same for all stacks with the same transforms and temperatures.
pub struct StackInputs<T> {
    contrasts: Matrix<T>,
    tempered: Option<Matrix<T>>,
}

/// The logits of a pool: `parameters` has a factor for each block of features, and then the biases.
pub fn pool_logits<T: Precision>(features: &Matrix<T>, parameters: &[f64], classes: usize) -> Matrix<T> {
    let (factors, bias) = parameters.split_at(parameters.len() - classes);
    let mut logits = Matrix::repeating(features.rows(), bias);
    logits.add_combination(features, factors);
    logits
}

/// A column of ones, the contrasts of the pool's own output, and then `own`: the classifiers' contrasts, or none.
pub fn correction_features<T: Precision>(logits: &Matrix<T>, transform: Transform, own: &[T]) -> Matrix<T> {
    let mut pooled = logits.clone();
    pooled.softmax();
    let mut features = ones(logits.rows(), logits.columns() + own.len() / logits.rows());
    transform.push_contrasts(&pooled, logits.columns(), &mut features);
    features.push(own);
    features
}

/// Each classifier's probabilities, raised to its power and rescaled.
pub fn tempered<T: Precision>(probabilities: &Matrix<T>, powers: &[f64], floor: f64) -> Matrix<T> {
    let classes = probabilities.columns() / powers.len();
    let mut all = Matrix::with_room(probabilities.rows(), probabilities.columns());
    for (classifier, &power) in powers.iter().enumerate() {
        let mut own = Matrix::with_room(probabilities.rows(), classes);
        own.push_logarithms(probabilities.block(classifier, classes), floor);
        own.scale(power);
        own.softmax();
        all.push(own.values());
    }
    all
}

impl Mix {
    /// The contrasts of the two things that are mixed.
    pub fn features<T: Precision>(&self, logits: &Matrix<T>, tempered: &Matrix<T>) -> Matrix<T> {
        let classes = logits.columns();
        let mut pooled = Matrix::zeros(logits.rows(), classes);
        pooled.add_combination(tempered, &self.weights);
        let mut features = Matrix::with_room(logits.rows(), 2 * classes);
        Transform::Identity.push_contrasts(logits, classes, &mut features);
        Transform::Log(POOL_FLOOR * self.floor).push_contrasts(&pooled, classes, &mut features);
        features
    }

    fn is_sound(&self, classifiers: usize, classes: usize) -> bool {
        is_floor(self.floor)
            && are_parameters(&self.powers, classifiers)
            && are_parameters(&self.weights, classifiers)
            && self.weights.iter().all(|&weight| weight >= 0.0)
            && are_parameters(&self.shares, 2 + classes)
    }
}

impl Stack {
    pub fn classes(&self) -> usize {
        self.pool.len() - self.transforms.len() * self.classifiers.len()
    }

    /// The number of the correction's features that are not a classifier's own.
    pub fn shared_width(&self) -> usize {
        1 + span(self.classes())
    }

    pub fn check(&self, shape: Shape) -> mlr_core::Result<()> {
        let count = self.classifiers.len();
        let classes = shape.classes();
        let shared = 1 + span(classes);
        let widths = [0, shared, shared + count * span(classes)];
        let is_whole = self.classifiers.is_sorted_by(|a, b| a < b)
            && self.classifiers.last().is_some_and(|&last| last < shape.classifiers())
            && are_transforms(&self.transforms)
            && are_parameters(&self.pool, self.transforms.len() * count + classes)
            && widths.iter().any(|width| are_parameters(&self.correction, width * classes))
            && self.mix.as_ref().is_none_or(|mix| mix.is_sound(count, classes));
        require(is_whole, "a parameter of the stack")
    }

    /// Row-major probabilities, from those of all the classifiers.
    pub fn predict<T: Precision>(&self, predictions: &Predictions<'_>) -> mlr_core::Result<Vec<T>> {
        let mut outputs = vec![T::ZERO; predictions.samples() * self.classes()];
        mlr_kernels::memory::prefer_huge_pages(&mut outputs);
        let own = predictions.select(&self.classifiers)?;
        predict_into(&own, &mut outputs, |tile| self.logits(&self.inputs(tile)));
        Ok(outputs)
    }

    /// Takes the probabilities of the stack's own classifiers.
    pub fn inputs<T: Precision>(&self, probabilities: &Matrix<T>) -> StackInputs<T> {
        StackInputs {
            contrasts: contrasts(probabilities, self.classes(), &self.transforms),
            tempered: self.mix.as_ref().map(|mix| tempered(probabilities, &mix.powers, mix.floor)),
        }
    }

    /// The corrected pool's logits, from the contrasts.
    pub fn unmixed_logits<T: Precision>(&self, contrasts: &Matrix<T>) -> Matrix<T> {
        let classes = self.classes();
        let mut logits = pool_logits(contrasts, &self.pool, classes);
        if !self.correction.is_empty() {
            let own = contrasts.block(0, self.correction.len() / classes - self.shared_width());
            logits.add_product(&correction_features(&logits, self.transforms[0], own), &self.correction);
        }
        logits
    }

    pub fn logits<T: Precision>(&self, inputs: &StackInputs<T>) -> Matrix<T> {
        let logits = self.unmixed_logits(&inputs.contrasts);
        match self.mix.as_ref().zip(inputs.tempered.as_ref()) {
            Some((mix, tempered)) => {
                pool_logits(&mix.features(&logits, tempered), &mix.shares, self.classes())
            }
            None => logits,
        }
    }
}
