//! Models whose logits are linear in transformed probabilities.

use super::design::{self, Design, Transform, add_product};
use super::lbfgs::Effort;
use super::{RidgePath, fit_pool};
use crate::rule::{are_parameters, require};
use crate::split::walk_path;
use crate::{Notice, Result, Structure, fitting::Fitting, methods::Outcome, rule::Rule};
use mlr_core::{Dataset, Predictions, Shape};
use mlr_kernels::{Lanes, axpy, flat, flat_mut};
use serde::{Deserialize, Serialize};

/// `logit_k = bias_k + Σ_t Σ_l exponents[t][l] × x_tlk + Σ_j matrix[k][j] × x_j`, where x is the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogLinear {
    pub(super) transforms: Vec<Transform>,
    pub(super) bias: Vec<f64>,
    /// One for each transform and classifier, or none.
    pub(super) exponents: Vec<f64>,
    /// For each class, a constant and then a weight for each feature of the first transform. Or none.
    pub(super) matrix: Vec<f64>,
}

impl LogLinear {
    /// The model that predicts uniformly.
    pub(super) fn zero(design: &Design) -> Self {
        let bias = vec![0.0; design.shape.classes()];
        Self { transforms: design.transforms.clone(), bias, exponents: Vec::new(), matrix: Vec::new() }
    }

    /// The method `log-pool`.
    pub fn log_pool(recipe: Fitting<'_>, data: &Dataset<'_>) -> Result<Outcome> {
        mlr_core::Error::check_memory(
            "the log-linear pool",
            8 * (data.shape().classifiers() + data.shape().classes()).pow(2),
        )?;
        let pool = fit_pool(
            &Design::new(data, 0..data.samples(), &[Transform::Log(1e-3)])?,
            1.0,
            None,
            1e-9,
            recipe,
        );
        Ok(Outcome::of(Rule::LogLinear(pool)).after(recipe.ending()))
    }

    /// The method `logistic`, with its penalty.
    pub fn logistic(recipe: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
        let free = data.with_unit_free_weights();
        let data = if recipe.recipe.penalty.is_some() { data } else { &free };
        // scikit-learn gives two classes one vector of weights, and each of ours is half of that.
        let doubling = if data.shape().classes() == 2 { 2.0 } else { 1.0 };
        let design = |samples: &[usize]| Design::new(data, samples.iter().copied(), &[Transform::Identity]);
        let start = |design: Design| RidgePath::new(Self::zero(&design), design);
        let penalty = match (recipe.recipe.penalty, structure.splits(data, 3, recipe.recipe.seed)) {
            (Some(penalty), _) => penalty,
            (None, Err(_)) => 1.0,
            (None, Ok(splits)) => {
                let folds =
                    splits.iter().map(|split| Ok((start(design(&split.train)?), design(&split.test)?)));
                let penalties = [100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01];
                let (best, _) = walk_path(
                    &mut folds.collect::<Result<Vec<_>>>()?,
                    &penalties,
                    |(path, test), penalty| {
                        (
                            path.solve(
                                doubling * penalty,
                                Effort { evaluations: 100, gradient: 0.1 },
                                recipe,
                            )
                            .evaluate(test)
                            .0,
                            (),
                        )
                    },
                );
                penalties[best]
            }
        };
        let mut path = start(design(&(0..data.samples()).collect::<Vec<_>>())?);
        let model = path.solve(doubling * penalty, Effort { evaluations: 2_000, gradient: 1e-5 }, recipe);
        Ok(Outcome::of(Rule::LogLinear(model)).after(recipe.ending()).noting(Notice::Penalty { penalty }))
    }

    /// What kind of model it is.
    pub fn label(&self) -> &'static str {
        if self.matrix.is_empty() { "log-pool" } else { "log-linear stack" }
    }

    pub fn check(&self, shape: Shape) -> mlr_core::Result<()> {
        let is_sound = |transform: &Transform| !matches!(transform, Transform::Log(floor) if !(1e-300..=1.0).contains(floor));
        let is_optional = |values: &[f64], count| values.is_empty() || are_parameters(values, count);
        let is_whole = (1..=4).contains(&self.transforms.len())
            && self.transforms.iter().all(is_sound)
            && are_parameters(&self.bias, shape.classes())
            && is_optional(&self.exponents, self.transforms.len() * shape.classifiers())
            && is_optional(&self.matrix, shape.coefficients() + shape.classes());
        require(is_whole, "a log-linear parameter")
    }

    pub(super) fn logits(&self, features: &[Lanes], height: usize) -> Vec<Lanes> {
        let mut logits: Vec<Lanes> =
            self.bias.iter().flat_map(|&bias| std::iter::repeat_n(Lanes([bias; 8]), height)).collect();
        for (&exponent, block) in self.exponents.iter().zip(features[height..].chunks(logits.len())) {
            axpy(flat_mut(&mut logits), exponent, flat(block));
        }
        if !self.matrix.is_empty() {
            add_product(features, &self.matrix, height, &mut logits);
        }
        logits
    }

    /// The total log-loss and the row-major probabilities on a design with the same transforms.
    pub fn evaluate(&self, design: &Design) -> (f64, Vec<f64>) {
        design.evaluate(|features, height| self.logits(features, height))
    }

    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) {
        design::predict_into(predictions, &self.transforms, output, |features, height| {
            self.logits(features, height)
        });
    }

    /// The model with the mean of the parameters of several of one form.
    pub fn average(models: &[&Self]) -> Self {
        let mean = |part: fn(&Self) -> &Vec<f64>| {
            let mut mean = vec![0.0; part(models[0]).len()];
            models.iter().for_each(|model| axpy(&mut mean, 1.0 / models.len() as f64, part(model)));
            mean
        };
        let transforms = models[0].transforms.clone();
        Self {
            transforms,
            bias: mean(|m| &m.bias),
            exponents: mean(|m| &m.exponents),
            matrix: mean(|m| &m.matrix),
        }
    }
}
