//! The simple rivals: class frequencies, the best classifier, and ensemble selection.

use super::outcome::Outcome;
use crate::aim::{Aim, Measure};
use crate::error::Result;
use crate::fitting::Fitting;
use crate::recipe::Recipe;
use crate::rule::Rule;
use crate::score::area::area;
use crate::score::{Outputs, PROBABILITY_FLOOR};
use crate::split::spread_weighted_rows;
use mlr_core::cost::PoolProducts;
use mlr_core::internal::values_at;
use mlr_core::{Dataset, Loss, Mixture, Status};
use mlr_kernels::{axpy, log_loss_of_sums, parallel, unweighted_log_loss_of_sums};

/// The size of the ensemble that `greedy` builds, with replacement. It is AutoGluon's.
const GREEDY_ROUNDS: usize = 100;
/// The classifiers whose products one pass finds. That about doubles its time, and spares most later passes.
const MULTIPLIED_AT_ONCE: usize = 24;
/// The most of a classifier's probabilities that are ranked in order to choose one. More would seldom change the choice.
const MAX_RANKED_VALUES: usize = 1 << 19;
/// The most of all the classifiers' together, if a limit comes first. Ranking them takes some tens of milliseconds.
const HURRIED_VALUES: usize = 1 << 21;
/// The fewest rows that are then ranked, so that several classes are among them.
const LEAST_HURRIED_ROWS: usize = 64;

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
    let shape = data.shape();
    let areas_on = |fitting: Fitting<'_>, most_rows: usize| -> Option<Vec<f64>> {
        let rows = spread_weighted_rows(data, most_rows);
        let areas = parallel::map((0..shape.classifiers()).collect(), parallel::ALWAYS, |classifier| {
            let outputs = (!fitting.must_end()).then(|| Outputs::of_classifier(data, classifier, &rows))?;
            Some(area(&outputs, &goal, measure, data, None).0)
        });
        areas.into_iter().collect()
    };
    let rows = MAX_RANKED_VALUES / shape.classes();
    let hurried_rows = (HURRIED_VALUES / shape.columns()).max(LEAST_HURRIED_ROWS).min(rows);
    let (areas, ending) = match areas_on(fitting, rows) {
        Some(areas) => (areas, None),
        None => (areas_on(fitting.without_limits(), hurried_rows).unwrap_or_default(), fitting.ending()),
    };
    let best = (0..areas.len()).rev().max_by(|&a, &b| areas[a].total_cmp(&areas[b]));
    let weights: Vec<f64> = (0..areas.len()).map(|classifier| f64::from(Some(classifier) == best)).collect();
    Ok(pool(recipe, data, &weights)?.after(ending))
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
        Loss::Quadratic => Box::new(Squares::new(data)),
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
        counts[chosen] += 1.0;
        if losses[chosen] < least_loss || best_weights.is_empty() {
            least_loss = losses[chosen];
            best_weights = counts.iter().map(|count| count / size).collect();
        }
        if round == rounds {
            break;
        }
        ending = fitting.ending();
        if ending.is_some() {
            break;
        }
        ensemble.add(chosen, &losses);
    }
    Ok(pool(recipe, data, &best_weights)?.after(ending))
}

/// About how many bytes selection takes.
pub fn memory(data: &Dataset<'_>, loss: Loss) -> u64 {
    /// A term's row, class, weight and sum.
    const VALUES_A_TERM: usize = 4;
    /// The sets of products that are alive at once: each stripe's sums, and those of a few passes.
    const PRODUCT_SETS: usize = 20;
    let classifiers = data.shape().classifiers();
    let terms = data.samples() * if data.labels().is_some() { 1 } else { data.shape().classes() };
    let values = match loss {
        Loss::CrossEntropy => terms * (classifiers + VALUES_A_TERM),
        Loss::Quadratic => PRODUCT_SETS * MULTIPLIED_AT_ONCE * classifiers,
    };
    (values * size_of::<f64>()) as u64
}

/// A growing sum of classifiers.
trait Ensemble {
    /// For each classifier, the loss of the average of `size` members if it were the last.
    fn losses_with_each(&self, size: f64) -> Vec<f64>;
    /// Adds the classifier with the least of those losses.
    fn add(&mut self, classifier: usize, losses: &[f64]);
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

    fn add(&mut self, classifier: usize, _: &[f64]) {
        axpy(&mut self.sum, 1.0, &self.outputs[classifier]);
    }
}

/// The quadratic cost needs only the classifiers' products with each other and with the targets.
struct Squares<'a> {
    data: &'a Dataset<'a>,
    /// Each classifier's products with all of them, once it has been chosen or has come near that.
    products: Vec<Option<Vec<f64>>>,
    with_itself: Vec<f64>,
    with_target: Vec<f64>,
    /// The sum's product with each classifier, with itself, and with the target.
    sum_with_each: Vec<f64>,
    sum_with_itself: f64,
    sum_with_target: f64,
}

impl<'a> Squares<'a> {
    fn new(data: &'a Dataset<'a>) -> Self {
        let PoolProducts { with_itself, with_target, .. } = PoolProducts::of(data, &[]);
        let classifiers = data.shape().classifiers();
        Self {
            data,
            products: vec![None; classifiers],
            with_itself,
            with_target,
            sum_with_each: vec![0.0; classifiers],
            sum_with_itself: 0.0,
            sum_with_target: 0.0,
        }
    }

    /// The sum's product with itself, if this classifier were added.
    fn square_with(&self, classifier: usize) -> f64 {
        self.sum_with_itself + 2.0 * self.sum_with_each[classifier] + self.with_itself[classifier]
    }

    /// Finds the products of the best few classifiers that lack them.
    fn multiply_best(&mut self, losses: &[f64]) {
        let mut wanted: Vec<usize> = (0..losses.len()).filter(|&at| self.products[at].is_none()).collect();
        wanted.sort_by(|&a, &b| losses[a].total_cmp(&losses[b]));
        wanted.truncate(MULTIPLIED_AT_ONCE);
        for (&classifier, products) in wanted.iter().zip(PoolProducts::of(self.data, &wanted).with_chosen) {
            self.products[classifier] = Some(products);
        }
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

    fn add(&mut self, classifier: usize, losses: &[f64]) {
        self.sum_with_itself = self.square_with(classifier);
        self.sum_with_target += self.with_target[classifier];
        if self.products[classifier].is_none() {
            self.multiply_best(losses);
        }
        axpy(&mut self.sum_with_each, 1.0, self.products[classifier].as_deref().unwrap_or_default());
    }
}
