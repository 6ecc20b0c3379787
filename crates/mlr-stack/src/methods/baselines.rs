//! The simple rivals: class frequencies, the best classifier, and ensemble selection.

use crate::Result;
use mlr_core::cost::Quadratic;
use mlr_core::kernels::{axpy, ln, parallel, vectorised};
use mlr_core::{Dataset, Entry, Loss, Statistics};

/// The size of the ensemble that `greedy` builds, with replacement.
pub const GREEDY_ROUNDS: usize = 100;

pub fn prior(data: &Dataset<'_>, smoothing: f64) -> Vec<f64> {
    let weights = data.class_weights();
    let total: f64 = weights.iter().sum();
    weights
        .iter()
        .map(|weight| (1.0 - smoothing) * weight / total + smoothing / weights.len() as f64)
        .collect()
}

/// Caruana, Niculescu-Mizil, Crew and Ksikes's ensemble selection: each round adds the classifier
/// that most lowers the average's loss. Returns the weights of the best round.
pub fn greedy(data: &Dataset<'_>, loss: Loss, smoothing: f64, rounds: usize) -> Result<Vec<f64>> {
    let mut ensemble: Box<dyn Ensemble> = match loss {
        Loss::CrossEntropy => Box::new(Logarithms::new(data, smoothing)),
        Loss::Quadratic => Box::new(Squares::new(data)?),
    };
    let mut counts = vec![0.0; data.shape().classifiers()];
    let mut best = (f64::INFINITY, Vec::new());
    for size in (1..=rounds).map(|size| size as f64) {
        let losses = ensemble.losses_with_each(size);
        let chosen = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
        ensemble.add(chosen);
        counts[chosen] += 1.0;
        if losses[chosen] < best.0 || best.1.is_empty() {
            best = (losses[chosen], counts.iter().map(|count| count / size).collect());
        }
    }
    Ok(best.1)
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
    outputs: Vec<Vec<f64>>,
    sum: Vec<f64>,
}

impl Logarithms {
    fn new(data: &Dataset<'_>, smoothing: f64) -> Self {
        let (mut terms, mut weights, shape) = (Vec::new(), Vec::new(), data.shape());
        for sample in (0..data.samples()).filter(|&sample| data.weight(sample) > 0.0) {
            data.target(sample).for_each(|class, share| {
                terms.push((sample, class));
                weights.push(share * data.weight(sample));
            });
        }
        let floor = (smoothing / shape.classes() as f64).max(1e-15);
        let outputs =
            parallel::map((0..shape.classifiers()).collect(), terms.len() * shape.columns(), |classifier| {
                let output = |&(sample, class): &(usize, usize)| {
                    data.predictions().row(classifier, sample).nth(class).unwrap_or(0.0)
                };
                terms.iter().map(|term| (1.0 - smoothing) * output(term) + floor).collect()
            });
        Self { sum: vec![0.0; weights.len()], weights, outputs }
    }
}

impl Ensemble for Logarithms {
    fn losses_with_each(&self, size: f64) -> Vec<f64> {
        parallel::map(self.outputs.iter().collect(), 8 * self.outputs.len() * self.sum.len(), |outputs| {
            let mut logarithms = vec![0.0; outputs.len()];
            vectorised(
                #[inline(always)]
                || {
                    for ((slot, output), sum) in logarithms.iter_mut().zip(outputs).zip(&self.sum) {
                        *slot = ln((sum + output) * size.recip());
                    }
                },
            );
            -mlr_core::kernels::dot(&logarithms, &self.weights)
        })
    }

    fn add(&mut self, classifier: usize) {
        axpy(&mut self.sum, 1.0, &self.outputs[classifier]);
    }
}

/// The quadratic cost needs only the classifiers' products with each other and with the targets.
struct Squares {
    products: Vec<Vec<f64>>,
    with_target: Vec<f64>,
    /// The sum's product with each classifier, with itself, and with the target.
    sum: (Vec<f64>, f64, f64),
}

impl Squares {
    fn new(data: &Dataset<'_>) -> Result<Self> {
        let (cost, shape) = (Quadratic::new(Statistics::of(data)?)?, data.shape());
        let (classifiers, classes) = (0..shape.classifiers(), 0..shape.classes());
        let product =
            |a, b| classes.clone().map(|m| cost.gram()[(shape.column(a, m), shape.column(b, m))]).sum();
        let with_target = |classifier| {
            classes.clone().map(|class| cost.linear()[Entry { class, classifier, output: class }]).sum()
        };
        Ok(Self {
            products: classifiers
                .clone()
                .map(|a| classifiers.clone().map(|b| product(a, b)).collect())
                .collect(),
            with_target: classifiers.map(with_target).collect(),
            sum: (vec![0.0; shape.classifiers()], 0.0, 0.0),
        })
    }

    fn with(&self, classifier: usize) -> (f64, f64) {
        let (products, square, target) = &self.sum;
        (
            square + 2.0 * products[classifier] + self.products[classifier][classifier],
            target + self.with_target[classifier],
        )
    }
}

impl Ensemble for Squares {
    fn losses_with_each(&self, size: f64) -> Vec<f64> {
        let loss = |(square, target): (f64, f64)| 0.5 * square / (size * size) - target / size;
        (0..self.products.len()).map(|classifier| loss(self.with(classifier))).collect()
    }

    fn add(&mut self, classifier: usize) {
        (self.sum.1, self.sum.2) = self.with(classifier);
        axpy(&mut self.sum.0, 1.0, &self.products[classifier]);
    }
}
