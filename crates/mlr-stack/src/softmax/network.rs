//! The paper's MLP rival: one hidden layer of tanh units on the probabilities.

use super::design::{self, Design, Transform, add_product, add_pullback};
use super::lbfgs::{Effort, minimise};
use crate::rule::{are_parameters, require};
use crate::split::walk_path;
use crate::{Notice, Result, Structure, fitting::Fitting, methods::Outcome, rule::Rule};
use mlr_core::{Dataset, Predictions, Shape};
use mlr_kernels::{Lanes, exp, flat, flat_mut, vectorised};
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

const PENALTIES: [f64; 5] = [10.0, 3.0, 1.0, 0.3, 0.1];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    hidden: usize,
    classes: usize,
    /// For each hidden unit and then each class: a constant, and a weight for each of its inputs.
    weights: Vec<f64>,
}

impl Network {
    /// The network and its weight decay, which is chosen on one held-out quarter unless it is given.
    pub fn fit(recipe: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
        let free = data.with_unit_free_weights();
        let data = if recipe.recipe.penalty.is_some() { data } else { &free };
        let design = |samples: &[usize]| Design::new(data, samples.iter().copied(), &[Transform::Identity]);
        let mut network = Self::random(data.shape(), recipe.recipe.seed);
        let split = structure.splits(data, 4, recipe.recipe.seed).ok().and_then(|mut splits| splits.pop());
        let penalty = match (recipe.recipe.penalty, split) {
            (Some(penalty), _) => penalty,
            (None, None) => 1.0,
            (None, Some(split)) => {
                let (train, test) = (design(&split.train)?, design(&split.test)?);
                // Strong decay can silence a unit for good, so each penalty starts afresh.
                let (best, mut trained) = walk_path(&mut [()], &PENALTIES, |(), penalty| {
                    let trained = network.trained(&train, penalty, 80, recipe);
                    (
                        test.evaluate(|features, height| {
                            trained.forward(&trained.weights, features, height).1
                        })
                        .0,
                        trained,
                    )
                });
                network = trained.pop().unwrap_or(network);
                PENALTIES[best]
            }
        };
        let network =
            network.trained(&design(&(0..data.samples()).collect::<Vec<_>>())?, penalty, 200, recipe);
        Ok(Outcome::of(Rule::Network(network)).after(recipe.ending()).noting(Notice::Penalty { penalty }))
    }

    fn random(shape: Shape, seed: u64) -> Self {
        let (hidden, classes) = ((2 * shape.classes()).clamp(8, 256), shape.classes());
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let mut layer = |count: usize, active: usize| {
            (0..count).map(|_| random.random_range(-1.0..1.0) / (active as f64).sqrt()).collect::<Vec<_>>()
        };
        let weights = [
            layer(hidden * (shape.columns() + 1), 4 * shape.classifiers()),
            layer(classes * (hidden + 1), hidden),
        ]
        .concat();
        Self { hidden, classes, weights }
    }

    fn layers<'a>(&self, weights: &'a [f64]) -> (&'a [f64], &'a [f64]) {
        weights.split_at(weights.len() - self.classes * (self.hidden + 1))
    }

    /// The hidden layer, after a column of ones, and the logits.
    fn forward(&self, weights: &[f64], features: &[Lanes], height: usize) -> (Vec<Lanes>, Vec<Lanes>) {
        let (first, second) = self.layers(weights);
        let (mut hidden, mut logits) =
            (vec![Lanes::ZERO; (self.hidden + 1) * height], vec![Lanes::ZERO; self.classes * height]);
        let (ones, units) = hidden.split_at_mut(height);
        ones.fill(Lanes([1.0; 8]));
        add_product(features, first, height, units);
        vectorised(
            #[inline(always)]
            || flat_mut(units).iter_mut().for_each(|unit| *unit = 1.0 - 2.0 / (1.0 + exp(2.0 * *unit))),
        );
        add_product(&hidden, second, height, &mut logits);
        (hidden, logits)
    }

    /// The penalised loss and its gradient.
    fn evaluate(&self, weights: &[f64], design: &Design, penalty: f64) -> (f64, Vec<f64>) {
        let (first, second) = self.layers(weights);
        let back: Vec<f64> = (1..=self.hidden)
            .flat_map(|unit| second[unit..].iter().step_by(self.hidden + 1).copied())
            .collect();
        let mut sums = design.sum(weights.len() + 1, weights.len() / 4, |_, tile, sums| {
            let (hidden, mut outputs) = self.forward(weights, &tile.features, tile.height());
            sums[weights.len()] += tile.softmax_loss(&mut outputs);
            tile.residuals(&mut outputs);
            add_pullback(&hidden, &outputs, tile.height(), &mut sums[first.len()..weights.len()]);
            let mut slopes = vec![Lanes::ZERO; self.hidden * tile.height()];
            add_product(&outputs, &back, tile.height(), &mut slopes);
            flat_mut(&mut slopes)
                .iter_mut()
                .zip(flat(&hidden[tile.height()..]))
                .for_each(|(slope, unit)| *slope *= 1.0 - unit * unit);
            add_pullback(&tile.features, &slopes, tile.height(), &mut sums[..first.len()]);
        });
        let value = sums.pop().unwrap_or(0.0) + 0.5 * penalty * mlr_kernels::dot(weights, weights);
        sums.iter_mut()
            .zip(weights)
            .for_each(|(slope, weight)| *slope = (*slope + penalty * weight) / design.total);
        (value / design.total, sums)
    }

    fn trained(&self, design: &Design, penalty: f64, evaluations: usize, recipe: Fitting<'_>) -> Self {
        let evaluate =
            |weights: &[f64]| (!recipe.must_end()).then(|| self.evaluate(weights, design, penalty));
        Self {
            weights: minimise(self.weights.clone(), Effort { evaluations, gradient: 1e-5 }, evaluate),
            ..*self
        }
    }

    pub fn check(&self, shape: Shape) -> mlr_core::Result<()> {
        let count = || self.hidden * (shape.columns() + 1) + self.classes * (self.hidden + 1);
        require(
            self.classes == shape.classes()
                && (1..=4096).contains(&self.hidden)
                && are_parameters(&self.weights, count()),
            "a network weight",
        )
    }

    pub fn predict_into(&self, predictions: &Predictions<'_>, output: &mut [f64]) {
        design::predict_into(predictions, &[Transform::Identity], output, |features, height| {
            self.forward(&self.weights, features, height).1
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mlr_core::Layout;

    #[test]
    fn gradient_matches_finite_differences() {
        let (layout, values) = (Layout::new(1, 3).unwrap(), [0.2, 0.3, 0.5, 0.7, 0.2, 0.1, 0.1, 0.8, 0.1]);
        let data = Dataset::new(Predictions::from_stack(&layout, &values).unwrap(), &[2, 0, 0]).unwrap();
        let (design, network) =
            (Design::new(&data, 0..3, &[Transform::Identity]).unwrap(), Network::random(layout.shape(), 1));
        for (at, slope) in network.evaluate(&network.weights, &design, 0.3).1.into_iter().enumerate() {
            let value = |shift: f64| {
                let mut weights = network.weights.clone();
                weights[at] += shift;
                network.evaluate(&weights, &design, 0.3).0
            };
            assert!((slope - (value(1e-5) - value(-1e-5)) / 2e-5).abs() < 1e-8, "weight {at}");
        }
    }
}
