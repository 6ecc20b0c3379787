//! The log-linear pool: a weighted geometric mean, with a bias for each class.

use super::outcome::Outcome;
use crate::fitting::Fitting;
use crate::rule::features::{Transform, all_probabilities, contrasts, span};
use crate::rule::{LogLinear, Rule};
use crate::softmax::lbfgs::{Effort, Minimum};
use crate::softmax::pool::{PoolFit, PoolLoss, Prior};
use crate::softmax::{Design, Features, Rows};
use mlr_core::{Dataset, Shape};
use mlr_kernels::dense::Precision;

/// The floor keeps one classifier's zero from vetoing a class.
const TRANSFORMS: [Transform; 1] = [Transform::Log(1e-3)];
/// A weak prior, which matters only when rows are few.
const STRENGTH: f64 = 1.0;
/// Newton's method needs a few dozen evaluations to leave a gain far below any that shows in a prediction.
const EFFORT: Effort = Effort { evaluations: 400, gain: 1e-10 };
/// The Hessians that are alive at once: the stripes' sums, the prior and the factor.
const HESSIANS: u64 = 8;

/// The contrasts of every classifier under each transform.
pub fn pool_features<'a, T: Precision>(
    design: &Design<T>,
    data: &'a Dataset<'_>,
    transforms: &'a [Transform],
) -> Features<'a, T> {
    let classes = design.shape.classes();
    let width = transforms.len() * design.shape.classifiers() * span(classes);
    Features::new(design, width, move |tile| {
        contrasts(&all_probabilities(data.predictions(), &tile.samples), classes, transforms)
    })
}

pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>) -> Outcome {
    let design = &Design::<f64>::new(data, &[]);
    let features = &pool_features(design, data, &TRANSFORMS);
    let prior = Prior::of_exponents(data.shape(), &TRANSFORMS, STRENGTH);
    let effort = EFFORT.within(fitting);
    let loss = PoolLoss { design, features };
    let start = PoolFit {
        minimum: Minimum { point: prior.centre.clone(), ending: None },
        curvature: loss.curvature(fitting, Rows::All, &prior.centre),
    };
    let minimum = loss.resume(fitting, Rows::All, &prior, start, effort).minimum;
    let mut exponents = minimum.point;
    let bias = exponents.split_off(data.shape().classifiers());
    let rule = LogLinear { transforms: TRANSFORMS.into(), bias, exponents, matrix: Vec::new() };
    Outcome::of(Rule::LogLinear(rule)).after(minimum.ending)
}

/// About how many bytes a pool's fit takes with this many transforms.
pub fn memory<T: Precision>(shape: Shape, samples: usize, transforms: usize) -> u64 {
    let size = (transforms * shape.classifiers() + shape.classes()) as u64;
    let width = transforms * shape.classifiers() * span(shape.classes());
    HESSIANS * size * size * size_of::<f64>() as u64 + Design::<T>::memory(samples, width)
}
