//! Small seeded problems that vary everything a solver must handle.

use crate::{Family, Generated};
use mlr_core::{Coefficients, Dataset, Entry, FeasibleSet, Loss, Problem, Result, Shape};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// One random problem: a family, a shape, a cost, and perhaps pins, weights, soft targets and a penalty.
#[derive(Clone, Debug)]
pub struct Case {
    /// The seed that reproduces it.
    pub seed: u64,
    /// The kind of classifiers.
    pub family: Family,
    /// The cost.
    pub loss: Loss,
    /// The arrays.
    pub arrays: Generated,
    feasible: FeasibleSet,
    soft_targets: Option<Vec<f64>>,
    weights: Option<Vec<f64>>,
    shrinkage: f64,
}

impl Case {
    /// The case with this seed. It has up to 200 samples, 8 classifiers and 6 classes, or for one
    /// seed in twenty, up to 20 classifiers or 20 classes.
    pub fn draw(seed: u64) -> Result<Self> {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let family = Family::ALL[random.random_range(0..Family::ALL.len())];
        let most_samples = [10, 60, 200][random.random_range(0..3)];
        let (most_classifiers, most_classes) = match random.random_range(0..40) {
            0 => (20, 4),
            1 => (3, 20),
            _ => (8, 6),
        };
        let samples = random.random_range(1..=most_samples);
        let classes = random.random_range(2..=most_classes);
        let arrays = family.generate(samples, random.random_range(1..=most_classifiers), classes, seed)?;
        let shape = arrays.layout.shape();
        let pinned = [0.0, 0.0, 0.0, 0.3, 1.0][random.random_range(0..5)];
        let pins: Vec<bool> = (0..shape.columns()).map(|_| random.random_bool(pinned)).collect();
        let teacher =
            Family::ALL[random.random_range(0..Family::ALL.len())].generate(samples, 1, classes, !seed)?;
        let weight = |row| match random.random_range(0..4) {
            _ if row == 0 => 1.0,
            0 => 0.0,
            1 => 10f64.powi(random.random_range(-8..3)),
            _ => random.random_range(0.5..3.0),
        };
        let weights: Vec<f64> = (0..samples).map(weight).collect();
        Ok(Self {
            seed,
            family,
            loss: Loss::ALL[random.random_range(0..Loss::ALL.len())],
            feasible: FeasibleSet::full(shape).pinning(|l, m| pins[shape.column(l, m)]),
            soft_targets: random
                .random_bool(0.2)
                .then(|| teacher.probabilities.iter().map(|&p| p.into()).collect()),
            weights: random.random_bool(0.3).then_some(weights),
            shrinkage: if random.random_bool(0.2) { random.random_range(0.0..0.3) } else { 0.0 },
            arrays,
        })
    }

    /// The training set.
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let mut data = self.arrays.dataset()?;
        if let Some(targets) = &self.soft_targets {
            data = Dataset::with_soft_targets(data.predictions().clone(), targets)?;
        }
        match &self.weights {
            Some(weights) => data.weighted(weights),
            None => Ok(data),
        }
    }

    /// The problem on this case's [`dataset`](Self::dataset). If its pins leave cross-entropy with
    /// no sample to fit, the cost is the quadratic one.
    pub fn problem<'a>(&self, data: &'a Dataset<'a>) -> Result<Problem<'a>> {
        let problem = match Problem::over(data, self.loss, self.feasible.clone()) {
            Err(mlr_core::Error::NothingReachable) => {
                Problem::over(data, Loss::Quadratic, self.feasible.clone())
            }
            other => other,
        };
        problem?.with_shrinkage(self.shrinkage)
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let samples = self.arrays.labels.len();
        let shape = self.arrays.layout.shape();
        let Self { seed, family, loss, .. } = self;
        write!(f, "seed {seed} ({family}, {samples}×{}×{}, {loss})", shape.classifiers(), shape.classes())
    }
}

/// A seeded vertex of the full model: one classifier, with each output sent to one class.
pub fn random_vertex(shape: Shape, seed: u64) -> Coefficients {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut vertex = Coefficients::zeros(shape);
    let classifier = random.random_range(0..shape.classifiers());
    for output in 0..shape.classes() {
        vertex[Entry { class: random.random_range(0..shape.classes()), classifier, output }] = 1.0;
    }
    vertex
}
