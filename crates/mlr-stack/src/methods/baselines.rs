//! The simple rivals: class frequencies, the best classifier, and ensemble selection.

use super::outcome::Outcome;
use crate::aim::{Aim, Measure};
use crate::error::Result;
use crate::fitting::Fitting;
use crate::recipe::Recipe;
use crate::rule::Rule;
use crate::score::area::area;
use crate::score::{Outputs, PROBABILITY_FLOOR};
use crate::split::weighted_rows;
use mlr_core::cost::Quadratic;
use mlr_core::internal::values_at;
use mlr_core::{Coefficients, Dataset, Entry, Loss, Mixture, Shape, Status, spread_rows};
use mlr_kernels::{axpy, log_loss_of_sums, parallel, unweighted_log_loss_of_sums};

/// The size of the ensemble that `greedy` builds, with replacement. It is AutoGluon's.
const GREEDY_ROUNDS: usize = 100;
/// The most of a classifier's probabilities that are ranked in order to choose one. More would seldom change the choice.
const MAX_RANKED_VALUES: usize = 1 << 19;

fn smoothing(recipe: &Recipe<'_>, data: &Dataset<'_>) -> f64 {
    recipe.smoothing_for(data.totals().effective_samples())
}

fn pool(recipe: &Recipe<'_>, data: &Dataset<'_>, weights: &[f64]) -> Result<Outcome> {
    let mixture = Mixture::pool(data.shape().classes(), weights)?;
    Ok(Outcome::of(Rule::Linear(mixture.with_smoothing(smoothing(recipe, data))?)))
}

pub fn prior(recipe: &Recipe<'_>, data: &Dataset<'_>) -> Outcome {
    let smoothing = smoothing(recipe, data);
    let weights = data.class_weights();
    let total: f64 = weights.iter().sum();
    let share = |weight: &f64| (1.0 - smoothing) * weight / total + smoothing / weights.len() as f64;
    Outcome::of(Rule::Constant(weights.iter().map(share).collect()))
}

pub fn mean(recipe: &Recipe<'_>, data: &Dataset<'_>) -> Result<Outcome> {
    let classifiers = data.shape().classifiers();
    pool(recipe, data, &vec![1.0 / classifiers as f64; classifiers])
}

pub fn best_single(fitting: Fitting<'_>, data: &Dataset<'_>) -> Result<Outcome> {
    let recipe = &fitting.recipe;
    let measure = match *recipe.aim {
        Aim::Metric(Measure::LogLoss) => return select(fitting, data, 1),
        Aim::Metric(Measure::Brier) => {
            return select(fitting.with(Recipe { loss: Loss::Quadratic, ..*recipe }), data, 1);
        }
        Aim::Metric(Measure::AveragePrecision) => Measure::AveragePrecision,
        // A decision rule recalibrates, so what counts is how a classifier orders the rows.
        _ => Measure::Auc,
    };
    let goal = recipe.goal(data.shape().classes())?;
    let rows = weighted_rows(data);
    let rows: Vec<usize> = spread_rows(rows.len(), MAX_RANKED_VALUES / goal.ranks.len())
        .into_iter()
        .map(|at| rows[at])
        .collect();
    let areas = parallel::map((0..data.shape().classifiers()).collect(), parallel::ALWAYS, |classifier| {
        area(&Outputs::of_classifier(data, classifier, &rows), &goal, measure, data, None).0
    });
    let best = (0..areas.len()).rev().max_by(|&a, &b| areas[a].total_cmp(&areas[b]));
    pool(
        recipe,
        data,
        &(0..areas.len()).map(|classifier| f64::from(Some(classifier) == best)).collect::<Vec<_>>(),
    )
}

pub fn greedy(fitting: Fitting<'_>, data: &Dataset<'_>) -> Result<Outcome> {
    let rounds =
        fitting.recipe.settings.max_iterations.map_or(GREEDY_ROUNDS, |limit| limit.clamp(1, GREEDY_ROUNDS));
    let ending = (rounds < GREEDY_ROUNDS).then_some(Status::IterationLimit);
    Ok(select(fitting, data, rounds)?.after(ending))
}

/// Caruana, Niculescu-Mizil, Crew and Ksikes's ensemble selection: each round adds the classifier
/// that most lowers the average's loss. The result is the average of the best round.
fn select(fitting: Fitting<'_>, data: &Dataset<'_>, rounds: usize) -> Result<Outcome> {
    let recipe = &fitting.recipe;
    let mut ensemble: Box<dyn Ensemble> = match recipe.loss {
        Loss::CrossEntropy => Box::new(Logarithms::new(data, smoothing(recipe, data))),
        Loss::Quadratic => Box::new(Squares::new(data)?),
    };
    let mut counts = vec![0.0; data.shape().classifiers()];
    let mut least_loss = f64::INFINITY;
    let mut best_weights = Vec::new();
    let mut ending = None;
    for round in 1..=rounds {
        fitting.announce("selecting", round as f64 / rounds as f64);
        let size = round as f64;
        let losses = ensemble.losses_with_each(size);
        let chosen = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
        ensemble.add(chosen);
        counts[chosen] += 1.0;
        if losses[chosen] < least_loss || best_weights.is_empty() {
            least_loss = losses[chosen];
            best_weights = counts.iter().map(|count| count / size).collect();
        }
        ending = fitting.ending().filter(|_| round < rounds);
        if ending.is_some() {
            break;
        }
    }
    Ok(pool(recipe, data, &best_weights)?.after(ending))
}

/// About how many bytes selection by cross-entropy takes.
pub fn memory(data: &Dataset<'_>) -> u64 {
    /// A term's row, class, weight and sum.
    const VALUES_A_TERM: usize = 4;
    let terms = data.samples() * if data.labels().is_some() { 1 } else { data.shape().classes() };
    (terms * (data.shape().classifiers() + VALUES_A_TERM) * size_of::<f64>()) as u64
}

/// A growing sum of classifiers.
trait Ensemble {
    /// For each classifier, the loss of the average of `size` members if it were the last.
    fn losses_with_each(&self, size: f64) -> Vec<f64>;
    fn add(&mut self, classifier: usize);
}

/// Cross-entropy needs only the outputs that have a target.
struct Logarithms {
    weights: Vec<f64>,
    are_weights_equal: bool,
    outputs: Vec<Vec<f64>>,
    sum: Vec<f64>,
}

impl Logarithms {
    fn new(data: &Dataset<'_>, smoothing: f64) -> Self {
        let shape = data.shape();
        let mut terms = Vec::new();
        let mut weights = Vec::new();
        for sample in (0..data.samples()).filter(|&sample| data.weight(sample) > 0.0) {
            data.target(sample).for_each(|class, share| {
                terms.push((sample, class));
                weights.push(share * data.weight(sample));
            });
        }
        let floor = (smoothing / shape.classes() as f64).max(PROBABILITY_FLOOR);
        let outputs =
            parallel::map((0..shape.classifiers()).collect(), terms.len() * shape.columns(), |classifier| {
                let mut outputs = values_at(data.predictions(), classifier, &terms);
                outputs.iter_mut().for_each(|output| *output = (1.0 - smoothing) * *output + floor);
                outputs
            });
        let are_weights_equal = weights.iter().all(|&weight| weight == weights[0]);
        Self { sum: vec![0.0; weights.len()], weights, are_weights_equal, outputs }
    }
}

impl Ensemble for Logarithms {
    fn losses_with_each(&self, size: f64) -> Vec<f64> {
        let values = self.outputs.len() * self.sum.len();
        let scale = size.recip();
        let outputs = self.outputs.iter().collect();
        if self.are_weights_equal {
            return parallel::map(outputs, values, |own| unweighted_log_loss_of_sums(&self.sum, own, scale));
        }
        parallel::map(outputs, 8 * values, |own| log_loss_of_sums(&self.sum, own, scale, &self.weights))
    }

    fn add(&mut self, classifier: usize) {
        axpy(&mut self.sum, 1.0, &self.outputs[classifier]);
    }
}

/// The quadratic cost needs only the classifiers' products with each other and with the targets.
struct Squares<'a> {
    cost: Quadratic<'a>,
    /// Each classifier's products with all of them, once it has been chosen.
    products: Vec<Option<Vec<f64>>>,
    with_itself: Vec<f64>,
    with_target: Vec<f64>,
    /// The sum's product with each classifier, with itself, and with the target.
    sum_with_each: Vec<f64>,
    sum_with_itself: f64,
    sum_with_target: f64,
}

/// The entries that pass a classifier's outputs on unchanged.
fn diagonal(shape: Shape, classifier: usize) -> impl Iterator<Item = Entry> {
    (0..shape.classes()).map(move |class| Entry { class, classifier, output: class })
}

/// The product of `vector` with each classifier's identity.
fn traces(vector: &Coefficients) -> Vec<f64> {
    let trace = |classifier| diagonal(vector.shape(), classifier).map(|entry| vector[entry]).sum();
    (0..vector.shape().classifiers()).map(trace).collect()
}

impl<'a> Squares<'a> {
    fn new(data: &'a Dataset<'a>) -> Result<Self> {
        let cost = Quadratic::of(data)?;
        let shape = data.shape();
        let classifiers = shape.classifiers();
        let square = |l| cost.hessian(&diagonal(shape, l).collect::<Vec<_>>()).diagonal().sum();
        Ok(Self {
            products: vec![None; classifiers],
            with_itself: parallel::map((0..classifiers).collect(), 1_000 * shape.columns(), square),
            with_target: traces(cost.linear()),
            sum_with_each: vec![0.0; classifiers],
            sum_with_itself: 0.0,
            sum_with_target: 0.0,
            cost,
        })
    }

    /// The sum's product with itself, if this classifier were added.
    fn square_with(&self, classifier: usize) -> f64 {
        self.sum_with_itself + 2.0 * self.sum_with_each[classifier] + self.with_itself[classifier]
    }
}

impl Ensemble for Squares<'_> {
    fn losses_with_each(&self, size: f64) -> Vec<f64> {
        let loss = |classifier: usize| {
            let with_target = self.sum_with_target + self.with_target[classifier];
            0.5 * self.square_with(classifier) / (size * size) - with_target / size
        };
        (0..self.products.len()).map(loss).collect()
    }

    fn add(&mut self, classifier: usize) {
        self.sum_with_itself = self.square_with(classifier);
        self.sum_with_target += self.with_target[classifier];
        let products = self.products[classifier].get_or_insert_with(|| {
            let shape = self.cost.linear().shape();
            let mut product = Coefficients::zeros(shape);
            self.cost.multiply(&Coefficients::pool(shape, |l| f64::from(l == classifier)), &mut product);
            traces(&product)
        });
        axpy(&mut self.sum_with_each, 1.0, products);
    }
}
