//! Models whose logits are linear in transformed probabilities.

use super::features::{Transform, affine, contrasts};
use super::stored::{are_parameters, require};
use mlr_core::Shape;
use mlr_kernels::dense::{Matrix, Precision};
use serde::{Deserialize, Serialize};

/// More than any method uses. It bounds the memory that a model file can ask for.
const MAX_TRANSFORMS: usize = 4;

/// `logit_k = bias_k + Σ_t Σ_l exponents[t][l] × x_tlk + Σ_j matrix[k][j] × x_j`, where x is the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogLinear {
    pub transforms: Vec<Transform>,
    pub bias: Vec<f64>,
    /// One for each transform and classifier, or none.
    pub exponents: Vec<f64>,
    /// For each class, a constant and then a weight for each feature of the first transform. Or none.
    pub matrix: Vec<f64>,
}

pub fn are_transforms(transforms: &[Transform]) -> bool {
    (1..=MAX_TRANSFORMS).contains(&transforms.len()) && transforms.iter().all(|transform| transform.is_sound())
}

impl LogLinear {
    /// What kind of model it is.
    pub fn label(&self) -> &'static str {
        if self.matrix.is_empty() { "log-pool" } else { "log-linear stack" }
    }

    pub fn check(&self, shape: Shape) -> mlr_core::Result<()> {
        let is_optional = |values: &[f64], count| values.is_empty() || are_parameters(values, count);
        let is_whole = are_transforms(&self.transforms)
            && are_parameters(&self.bias, shape.classes())
            && is_optional(&self.exponents, self.transforms.len() * shape.classifiers())
            && is_optional(&self.matrix, shape.coefficients() + shape.classes());
        require(is_whole, "a log-linear parameter")
    }

    pub fn logits<T: Precision>(&self, probabilities: &Matrix<T>) -> Matrix<T> {
        let mut logits = Matrix::repeating(probabilities.rows(), &self.bias);
        if !self.exponents.is_empty() {
            logits.add_combination(&contrasts(probabilities, self.bias.len(), &self.transforms), &self.exponents);
        }
        if !self.matrix.is_empty() {
            logits.add_product(&affine(probabilities, self.transforms[0]), &self.matrix);
        }
        logits
    }
}
