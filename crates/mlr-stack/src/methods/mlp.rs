//! Trains the network, by L-BFGS with weight decay.

use super::logistic::plain_features;
use super::outcome::Outcome;
use crate::fitting::Fitting;
use crate::notice::Notice;
use crate::rule::{Network, Rule};
use crate::softmax::lbfgs::{Effort, LIVE_VECTORS, Minimum, Slope, Whitener, minimise};
use crate::softmax::{Design, Features, Rows, walk_path};
use crate::split::Structure;
use mlr_core::{Dataset, Shape};
use mlr_kernels::dense::{Matrix, Precision};
use mlr_kernels::{axpy, dot};
use rand::{RngExt, SeedableRng};

/// The hidden units for each class, and the least and most in all.
const UNITS_A_CLASS: usize = 2;
const LEAST_UNITS: usize = 8;
const MAX_UNITS: usize = 256;
/// One of this many folds is held out to choose the decay.
const FOLDS: usize = 4;
const STRONGEST: f64 = 10.0;
const WEAKER: [f64; 4] = [3.0, 1.0, 0.3, 0.1];
/// The decay for rows that cannot be split.
const DEFAULT_PENALTY: f64 = 1.0;
/// A network is trained for a fixed time, as is usual. More does not help on held-out rows.
const FOLD_EFFORT: Effort = Effort { evaluations: 80, gain: 1e-6 };
const FINAL_EFFORT: Effort = Effort { evaluations: 200, gain: 1e-6 };
/// From this many products in the first layer's pass, a fit takes a good part of a second.
const MANY_PRODUCTS: usize = 1 << 23;
/// The share of the work, and of a time limit, that choosing the decay takes.
const CHOOSING: f64 = 0.5;

pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Outcome {
    let recipe = fitting.recipe;
    let unit_free = data.with_unit_free_weights();
    let data = if recipe.penalty.is_some() { data } else { &unit_free };
    let split = || structure.splits(data, FOLDS, recipe.seed).ok()?.pop();
    let splits = Vec::from_iter(recipe.penalty.is_none().then(split).flatten());
    let design = &Design::<f32>::new(data, &splits);
    let loss = NetworkLoss { design, features: &plain_features(design, data) };

    let untrained = random_network(data.shape(), recipe.seed);
    let choosing = fitting.part(0.0..CHOOSING);
    let (penalty, start) = match splits.is_empty() {
        true => (recipe.penalty.unwrap_or(DEFAULT_PENALTY), untrained),
        // Strong decay can silence a unit for good, so each penalty starts afresh.
        false => walk_path(choosing, STRONGEST, &WEAKER, |penalty| {
            let weights = loss.train(choosing, Rows::Train(0), &untrained, penalty, FOLD_EFFORT).point;
            let trained = Network { weights, ..untrained };
            (
                design.loss(choosing, Rows::Test(0), loss.work(&trained), |tile| {
                    trained.forward(&loss.features.of(tile)).logits
                }),
                trained,
            )
        }),
    };
    let cut_choice = choosing.ending();
    fitting.announce("training", CHOOSING);
    let effort = FINAL_EFFORT.within(fitting);
    let Minimum { point: weights, ending } = loss.train(fitting, Rows::All, &start, penalty, effort);
    let is_as_planned = effort.evaluations >= FINAL_EFFORT.evaluations && !fitting.must_end();
    let outcome =
        Outcome::of(Rule::Network(Network { weights, ..start })).noting(Notice::Penalty { penalty });
    outcome.after(ending.filter(|_| !is_as_planned)).after(cut_choice)
}

fn hidden_units(classes: usize) -> usize {
    (UNITS_A_CLASS * classes).clamp(LEAST_UNITS, MAX_UNITS)
}

pub fn is_large(data: &Dataset<'_>) -> bool {
    let shape = data.shape();
    data.samples().saturating_mul(shape.columns() * hidden_units(shape.classes())) >= MANY_PRODUCTS
}

/// About how many bytes a fit takes.
pub fn memory(shape: Shape, samples: usize) -> u64 {
    let weights = hidden_units(shape.classes()) * (shape.columns() + shape.classes());
    (LIVE_VECTORS * weights * size_of::<f64>()) as u64 + Design::<f32>::memory(samples, shape.columns())
}

/// Each unit's input starts with a variance near one.
fn random_network(shape: Shape, seed: u64) -> Network {
    /// A classifier's probabilities are mostly on about this many classes.
    const ACTIVE_CLASSES: usize = 4;
    let classes = shape.classes();
    let hidden = hidden_units(classes);
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    let mut layer = |count: usize, active: usize| {
        (0..count).map(|_| random.random_range(-1.0..1.0) / (active as f64).sqrt()).collect::<Vec<_>>()
    };
    let first = layer(hidden * (shape.columns() + 1), ACTIVE_CLASSES * shape.classifiers());
    let second = layer(classes * (hidden + 1), hidden);
    Network { hidden, classes, weights: [first, second].concat() }
}

struct NetworkLoss<'a, T> {
    design: &'a Design<T>,
    features: &'a Features<'a, T>,
}

impl<T: Precision> NetworkLoss<'_, T> {
    fn work(&self, network: &Network) -> usize {
        self.features.work + network.weights.len() / 8
    }

    /// The penalised loss and its gradient, by back-propagation.
    fn slope(&self, fitting: Fitting<'_>, rows: Rows, network: &Network, penalty: f64) -> Slope {
        let weights = &network.weights;
        let (first, second) = network.layers();
        let outgoing = |unit: usize| second[unit..].iter().step_by(network.hidden + 1).copied();
        let backward: Vec<f64> = (1..=network.hidden).flat_map(outgoing).collect();
        let mut slope = Slope::from_sums(self.design.sum(
            fitting,
            rows,
            weights.len() + 1,
            self.work(network),
            |tile, sums| {
                let features = self.features.of(tile);
                let activations = network.forward(&features);
                let mut outputs = activations.logits;
                sums[weights.len()] += tile.loss(&mut outputs);
                tile.residuals(&mut outputs);
                outputs.pull_back_product(&activations.hidden, &mut sums[first.len()..weights.len()]);
                let mut slopes = Matrix::zeros(features.rows(), network.hidden);
                slopes.add_product(&outputs, &backward);
                slopes.times_tanh_slopes(&activations.hidden.values()[features.rows()..]);
                slopes.pull_back_product(&features, &mut sums[..first.len()]);
            },
        ));
        slope.value += 0.5 * penalty * dot(weights, weights);
        axpy(&mut slope.gradient, penalty, weights);
        slope
    }

    fn train(
        &self,
        fitting: Fitting<'_>,
        rows: Rows,
        start: &Network,
        penalty: f64,
        effort: Effort,
    ) -> Minimum {
        let whitener = Whitener::Uniform(self.design.total(rows));
        minimise(fitting, &start.weights, &whitener, effort, &|weights| {
            self.slope(fitting, rows, &Network { weights: weights.to_vec(), ..*start }, penalty)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mlr_core::{Layout, Predictions};

    #[test]
    fn the_gradient_matches_finite_differences() {
        let layout = Layout::new(1, 3).unwrap();
        let values = [0.2, 0.3, 0.5, 0.7, 0.2, 0.1, 0.1, 0.8, 0.1];
        let data = Dataset::new(Predictions::from_stack(&layout, &values).unwrap(), &[2, 0, 0]).unwrap();
        let design = &Design::<f64>::new(&data, &[]);
        let loss = NetworkLoss { design, features: &plain_features(design, &data) };
        let network = random_network(layout.shape(), 1);
        for (at, slope) in
            loss.slope(Fitting::unlimited(), Rows::All, &network, 0.3).gradient.into_iter().enumerate()
        {
            let value = |shift: f64| {
                let mut shifted = network.clone();
                shifted.weights[at] += shift;
                loss.slope(Fitting::unlimited(), Rows::All, &shifted, 0.3).value
            };
            assert!((slope - (value(1e-5) - value(-1e-5)) / 2e-5).abs() < 1e-8, "weight {at}");
        }
    }
}
