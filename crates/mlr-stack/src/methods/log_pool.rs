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
/// A part of the rows is a good guide to the rest if it has this many, and this many for each parameter.
const LEAST_THINNED_ROWS: usize = 5_000;
const ROWS_A_PARAMETER: usize = 100;
/// Its optimum is some nats from theirs, so it need not be found more closely than this.
const THINNED_EFFORT: Effort = Effort { evaluations: 40, gain: 1e-3 };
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
    let start = first_guess(fitting, loss, &prior);
    let minimum = loss.resume(fitting, Rows::All, &prior, start, effort).minimum;
    let mut exponents = minimum.point;
    let bias = exponents.split_off(data.shape().classifiers());
    let rule = LogLinear { transforms: TRANSFORMS.into(), bias, exponents, matrix: Vec::new() };
    Outcome::of(Rule::LogLinear(rule)).after(minimum.ending)
}

/// The prior's centre or, with many rows, the optimum of a part of them. Each comes with its Hessian.
fn first_guess(fitting: Fitting<'_>, loss: PoolLoss<'_, f64>, prior: &Prior) -> PoolFit {
    let design = loss.design;
    let is_tall =
        design.count(Rows::Thinned) >= LEAST_THINNED_ROWS.max(ROWS_A_PARAMETER * prior.centre.len());
    // A user who limits the iterations counts them from the centre.
    let is_thinned = is_tall && fitting.recipe.settings.max_iterations.is_none();
    let rows = if is_thinned { Rows::Thinned } else { Rows::All };
    let minimum = Minimum { point: prior.centre.clone(), ending: None };
    let centre = PoolFit { minimum, curvature: loss.curvature(fitting, rows, &prior.centre) };
    if !is_thinned {
        return centre;
    }
    let mut guess = loss.resume(fitting, rows, prior, centre, THINNED_EFFORT);
    let growth = design.total(Rows::All) / design.total(rows);
    guess.curvature.iter_mut().for_each(|value| *value *= growth);
    guess
}

/// About how many bytes a pool's fit takes with this many transforms.
pub fn memory<T: Precision>(shape: Shape, samples: usize, transforms: usize) -> u64 {
    let size = (transforms * shape.classifiers() + shape.classes()) as u64;
    let width = transforms * shape.classifiers() * span(shape.classes());
    HESSIANS * size * size * size_of::<f64>() as u64 + Design::<T>::memory(samples, width)
}
