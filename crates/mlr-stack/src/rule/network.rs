//! The paper's MLP rival: one hidden layer of tanh units on the probabilities.

use super::features::ones;
use super::stored::{are_parameters, require};
use mlr_core::Shape;
use mlr_kernels::dense::{Matrix, Precision};
use serde::{Deserialize, Serialize};

/// Far more than a fit uses. It bounds the memory that a model file can ask for.
const MAX_HIDDEN: usize = 4_096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    pub hidden: usize,
    pub classes: usize,
    /// For each hidden unit and then each class: a constant, and a weight for each of its inputs.
    pub weights: Vec<f64>,
}

/// What the network makes of a tile.
pub struct Activations<T> {
    /// A column of ones, and then the hidden units.
    pub hidden: Matrix<T>,
    pub logits: Matrix<T>,
}

impl Network {
    pub fn check(&self, shape: Shape) -> mlr_core::Result<()> {
        let count = || self.hidden * (shape.columns() + 1) + self.classes * (self.hidden + 1);
        let has_shape = self.classes == shape.classes() && (1..=MAX_HIDDEN).contains(&self.hidden);
        require(has_shape && are_parameters(&self.weights, count()), "a network weight")
    }

    /// The weights of the hidden units, and those of the classes.
    pub fn layers(&self) -> (&[f64], &[f64]) {
        self.weights.split_at(self.weights.len() - self.classes * (self.hidden + 1))
    }

    /// Takes a column of ones and then the probabilities.
    pub fn forward<T: Precision>(&self, features: &Matrix<T>) -> Activations<T> {
        let (first, second) = self.layers();
        let mut units = Matrix::zeros(features.rows(), self.hidden);
        units.add_product(features, first);
        units.tanh();
        let mut hidden = ones(features.rows(), self.hidden);
        hidden.push(units.values());
        let mut logits = Matrix::zeros(features.rows(), self.classes);
        logits.add_product(&hidden, second);
        Activations { hidden, logits }
    }
}
