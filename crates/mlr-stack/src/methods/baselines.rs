//! The simple rivals: class frequencies, the best classifier, and ensemble selection.

use crate::Result;
use mlr_core::cost::Quadratic;
use mlr_core::kernels::{axpy, ln, parallel, vectorised};
use mlr_core::{Coefficients, Dataset, Entry, Loss, Shape};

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
struct Squares<'a> {
    cost: Quadratic<'a>,
    /// Each classifier's products with all of them, once it has been chosen.
    products: Vec<Option<Vec<f64>>>,
    with_itself: Vec<f64>,
    with_target: Vec<f64>,
    /// The sum's product with each classifier, with itself, and with the target.
    sum: (Vec<f64>, f64, f64),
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
        let (cost, shape) = (Quadratic::of(data)?, data.shape());
        let classifiers = shape.classifiers();
        let square = |l| cost.hessian(&diagonal(shape, l).collect::<Vec<_>>()).diagonal().sum();
        Ok(Self {
            products: vec![None; classifiers],
            with_itself: parallel::map((0..classifiers).collect(), 1_000 * shape.columns(), square),
            with_target: traces(cost.linear()),
            sum: (vec![0.0; classifiers], 0.0, 0.0),
            cost,
        })
    }

    fn with(&self, classifier: usize) -> (f64, f64) {
        let (products, square, target) = &self.sum;
        (
            square + 2.0 * products[classifier] + self.with_itself[classifier],
            target + self.with_target[classifier],
        )
    }
}

impl Ensemble for Squares<'_> {
    fn losses_with_each(&self, size: f64) -> Vec<f64> {
        let loss = |(square, target): (f64, f64)| 0.5 * square / (size * size) - target / size;
        (0..self.products.len()).map(|classifier| loss(self.with(classifier))).collect()
    }

    fn add(&mut self, classifier: usize) {
        (self.sum.1, self.sum.2) = self.with(classifier);
        let products = self.products[classifier].get_or_insert_with(|| {
            let shape = self.cost.linear().shape();
            let mut product = Coefficients::zeros(shape);
            self.cost.multiply(&Coefficients::pool(shape, |l| f64::from(l == classifier)), &mut product);
            traces(&product)
        });
        axpy(&mut self.sum.0, 1.0, products);
    }
}
