//! Logistic regression on the probabilities, with scikit-learn's penalty.

use super::outcome::Outcome;
use crate::fitting::Fitting;
use crate::notice::Notice;
use crate::rule::features::{Transform, affine, all_probabilities};
use crate::rule::{LogLinear, Rule};
use crate::softmax::lbfgs::{Effort, LIVE_VECTORS, Minimum, Whitener};
use crate::softmax::ridge::{MAX_WHITENED, Penalty, RidgeLoss};
use crate::softmax::{Design, Features, Rows, walk_path};
use crate::split::{Split, Structure};
use mlr_core::{Dataset, Shape};
use mlr_kernels::dense::Precision;
use mlr_kernels::{axpy, parallel};

const FOLDS: usize = 3;
const STRONGEST: f64 = 100.0;
const WEAKER: [f64; 8] = [30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01];
/// scikit-learn's default, for rows that cannot be split.
const DEFAULT_PENALTY: f64 = 1.0;
/// The penalty on the constants. It only keeps that of an absent class finite.
const CONSTANT_PENALTY: f64 = 1e-6;
/// A fold's fit need only be well within the margin by which a penalty is chosen.
const FOLD_EFFORT: Effort = Effort { evaluations: 60, gain: 0.3 };
/// The first steps are long, so the Gram matrix is then taken afresh.
const ROUGH_EFFORT: Effort = Effort { evaluations: 8, gain: 0.1 };
/// This leaves the probabilities within about 1e-6 of the optimum's. It needs double precision.
const FINAL_EFFORT: Effort = Effort { evaluations: 2_000, gain: 5e-11 };
/// From this many products in a pass, a fit takes a good part of a second. It then stays in single
/// precision, and holds out one fold.
const MANY_PRODUCTS: usize = 1 << 24;
/// That gets the mean objective this close to the optimum.
const SINGLE_GAIN_A_SAMPLE: f64 = 1e-10;
/// The share of the work, and of a time limit, that choosing the penalty takes.
const CHOOSING: f64 = 0.6;

/// A column of ones and then every probability.
pub fn plain_features<'a, T: Precision>(design: &Design<T>, data: &'a Dataset<'_>) -> Features<'a, T> {
    Features::new(design, 1 + design.shape.columns(), |tile| {
        affine(&all_probabilities(data.predictions(), &tile.samples), Transform::Identity)
    })
}

pub fn is_large(data: &Dataset<'_>) -> bool {
    data.samples().saturating_mul(data.shape().coefficients()) >= MANY_PRODUCTS
}

fn ridge(shape: Shape, strength: f64) -> Penalty {
    // scikit-learn gives two classes one vector of weights, and each of ours is half of that.
    let strength = if shape.classes() == 2 { 2.0 * strength } else { strength };
    let mut each = vec![strength; 1 + shape.columns()];
    each[0] = CONSTANT_PENALTY;
    Penalty { centre: vec![0.0; each.len()], each, constant: 0.0 }
}

/// The model of the Hessian at a matrix, for a share of the rows.
fn whitener<T: Precision>(
    fitting: Fitting<'_>,
    loss: RidgeLoss<'_, T>,
    penalty: &Penalty,
    matrix: &[f64],
    share: f64,
) -> Whitener {
    if loss.features.width > MAX_WHITENED {
        let rows_a_class = share * loss.design.total(Rows::All) / loss.design.shape.classes() as f64;
        return Whitener::Uniform(penalty.each[1] + rows_a_class);
    }
    penalty.whitener(&loss.gram(fitting, matrix), share)
}

pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Outcome {
    if let Some(strength) = fitting.recipe.penalty {
        return fit_at(fitting, data, strength, None);
    }
    let data = &data.with_unit_free_weights();
    let Ok(mut splits) = structure.splits(data, FOLDS, fitting.recipe.seed) else {
        return fit_at(fitting, data, DEFAULT_PENALTY, None);
    };
    if is_large(data) {
        splits.drain(..splits.len() - 1);
    }
    let choosing = fitting.part(0.0..CHOOSING);
    let (strength, start) = choose(choosing, data, &splits);
    let ending = choosing.ending();
    fit_at(fitting.part(CHOOSING..1.0), data, strength, Some(start)).after(ending)
}

/// The best penalty, and the mean of the folds' fits at it.
fn choose(fitting: Fitting<'_>, data: &Dataset<'_>, splits: &[Split]) -> (f64, Vec<f64>) {
    let design = &Design::<f32>::new(data, splits);
    let loss = RidgeLoss { design, features: &plain_features(design, data), offsets: None };
    let share = design.total(Rows::Train(splits.len() - 1)) / design.total(Rows::All);
    let mut folds = vec![loss.zero(); splits.len()];
    walk_path(fitting, STRONGEST, &WEAKER, |strength| {
        let penalty = ridge(data.shape(), strength);
        let whitener = whitener(fitting, loss, &penalty, &folds[0], share);
        let losses =
            parallel::map(folds.iter_mut().enumerate().collect(), parallel::ALWAYS, |(fold, matrix)| {
                *matrix =
                    loss.fit(fitting, Rows::Train(fold), &penalty, matrix, &whitener, FOLD_EFFORT).point;
                loss.value(fitting, Rows::Test(fold), matrix)
            });
        let mut mean = loss.zero();
        folds.iter().for_each(|matrix| axpy(&mut mean, 1.0 / folds.len() as f64, matrix));
        (losses.iter().sum(), mean)
    })
}

fn fit_at(fitting: Fitting<'_>, data: &Dataset<'_>, strength: f64, start: Option<Vec<f64>>) -> Outcome {
    let shape = data.shape();
    let penalty = ridge(shape, strength);
    fitting.announce("solving", 0.0);
    let is_limited = fitting.recipe.settings.max_iterations.is_some();
    let start = match start {
        Some(start) => start,
        None if is_limited => vec![0.0; (1 + shape.columns()) * shape.classes()],
        None => descend::<f32>(fitting, data, &penalty, None, ROUGH_EFFORT).point,
    };
    let effort = FINAL_EFFORT.within(fitting);
    let Minimum { point, ending } = if is_large(data) {
        let gain = SINGLE_GAIN_A_SAMPLE * data.totals().effective_samples();
        descend::<f32>(fitting, data, &penalty, Some(start), Effort { gain, ..effort })
    } else {
        descend::<f64>(fitting, data, &penalty, Some(start), effort)
    };
    let bias = vec![0.0; shape.classes()];
    let rule =
        LogLinear { transforms: vec![Transform::Identity], bias, exponents: Vec::new(), matrix: point };
    Outcome::of(Rule::LogLinear(rule)).after(ending).noting(Notice::Penalty { penalty: strength })
}

fn descend<T: Precision>(
    fitting: Fitting<'_>,
    data: &Dataset<'_>,
    penalty: &Penalty,
    start: Option<Vec<f64>>,
    effort: Effort,
) -> Minimum {
    let design = &Design::<T>::new(data, &[]);
    let loss = RidgeLoss { design, features: &plain_features(design, data), offsets: None };
    let start = start.unwrap_or_else(|| loss.zero());
    if fitting.must_end() {
        return Minimum { point: start, ending: fitting.ending() };
    }
    loss.fit(fitting, Rows::All, penalty, &start, &whitener(fitting, loss, penalty, &start, 1.0), effort)
}

/// About how many bytes a fit takes: the kept features, the Gram matrices, and the vectors of L-BFGS.
pub fn memory(shape: Shape, samples: usize) -> u64 {
    const GRAM_MATRICES: usize = 5;
    let gram = if shape.columns() < MAX_WHITENED { shape.columns().pow(2) } else { 0 };
    let values = LIVE_VECTORS * shape.coefficients() + GRAM_MATRICES * gram;
    (values * size_of::<f64>()) as u64 + Design::<f64>::memory(samples, shape.columns())
}
