//! The second stage: a matrix that moves the pool's logits between classes.
//!
//! Its penalty is the one with the most evidence under Laplace's approximation (MacKay's method),
//! which takes one gradient and one Gram matrix. The folds then have to confirm the gain.

use super::plan::{Plan, Stacks};
use crate::fitting::Fitting;
use crate::rule::Stack;
use crate::rule::features::{all_probabilities, contrasts, span};
use crate::rule::stack::{correction_features, pool_logits};
use crate::softmax::lbfgs::Effort;
use crate::softmax::ridge::{Penalty, RidgeLoss};
use crate::softmax::{Design, Features, MARGIN, Rows};
use mlr_core::Dataset;
use mlr_kernels::dense::Matrix;
use mlr_kernels::{axpy, dot, parallel};

/// The most features of either kind: the pool's own outputs, or all the classifiers'. With more,
/// the Gram matrix and each product would cost many times what the features do.
const MAX_FEATURES: usize = 256;
const STRENGTHS: [f64; 9] = [10_000.0, 3_000.0, 1_000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0];
/// The penalty on the constants, as a share of the strength. The pool's biases have taken what is plain.
const CONSTANT_SHARE: f64 = 0.1;
/// Stopping L-BFGS early costs no held-out accuracy. The fit to all rows starts from the folds' mean.
const FOLD_EVALUATIONS: usize = 14;
const FINAL_EVALUATIONS: usize = 6;
/// A fit is close enough when it could gain less than this share of the evidence.
const ENOUGH: f64 = 0.005;

/// What a correction is fitted to.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    design: &'a Design<f32>,
    data: &'a Dataset<'a>,
    pool_features: &'a Features<'a, f32>,
    /// The number of the classifiers' own features: all of them, or none.
    own_width: usize,
}

impl Inputs<'_> {
    /// Gives `work` the loss of a correction to the stack's pool.
    fn with_loss<R>(&self, stack: &Stack, work: impl FnOnce(RidgeLoss<'_, f32>) -> R) -> R {
        let Self { design, data, pool_features, own_width } = *self;
        let classes = design.shape.classes();
        let offsets =
            Features::new(design, classes, |tile| pool_logits(&pool_features.of(tile), &stack.pool, classes));
        let offsets = offsets.all_kept(design);
        let features = Features::new(design, stack.shared_width() + own_width, |tile| {
            let own = match own_width {
                0 => Matrix::default(),
                _ => contrasts(
                    &all_probabilities(data.predictions(), &tile.samples),
                    classes,
                    &stack.transforms[..1],
                ),
            };
            correction_features(&offsets.of(tile), stack.transforms[0], own.values())
        });
        work(RidgeLoss { design, features: &features, offsets: Some(&offsets) })
    }
}

/// Adds a correction to the stacks if it helps. Returns the mean of its features, or else nothing.
pub fn fit(
    fitting: Fitting<'_>,
    plan: &Plan,
    design: &Design<f32>,
    data: &Dataset<'_>,
    pool_features: &Features<'_, f32>,
    stacks: &mut Stacks,
) -> Vec<f64> {
    let shape = design.shape;
    if shape.classes() > MAX_FEATURES || fitting.must_end() {
        return Vec::new();
    }
    let own_width = Some(shape.classifiers() * span(shape.classes())).filter(|&width| width <= MAX_FEATURES);
    let inputs = Inputs { design, data, pool_features, own_width: own_width.unwrap_or(0) };
    let fitted = inputs.with_loss(&stacks.whole, |loss| {
        let zero = loss.zero();
        let gram = loss.gram(&zero);
        let (penalty, evidence) = likeliest_penalty(loss, &gram, stacks.whole.shared_width())?;
        let effort = |evaluations| Effort { evaluations, gain: ENOUGH * evidence };

        let share = design.total(Rows::Train(design.splits - 1)) / design.total(Rows::All);
        let whitener = penalty.whitener(&gram, share);
        let fit_fold = |loss: RidgeLoss<'_, f32>, fold| {
            let matrix = loss
                .fit(fitting, Rows::Train(fold), &penalty, &zero, &whitener, effort(FOLD_EVALUATIONS))
                .point;
            (loss.value(Rows::Test(fold), &zero) - loss.value(Rows::Test(fold), &matrix), matrix)
        };
        let work = FOLD_EVALUATIONS * loss.features.work * design.count(Rows::All);
        let folds = parallel::map(stacks.folds.iter().enumerate().collect(), work, |(fold, stack)| {
            // With plentiful rows the fold's pool is as good as the whole's, whose logits are at hand.
            if plan.is_scarce {
                inputs.with_loss(stack, |own| fit_fold(own, fold))
            } else {
                fit_fold(loss, fold)
            }
        });
        let (gains, folds): (Vec<f64>, Vec<Vec<f64>>) = folds.into_iter().unzip();
        if super::knob("LAP", 0.0) > 0.0 {
            eprint!("[λ {} ev {evidence:.1} gain {:.1}] ", penalty.each[1], gains.iter().sum::<f64>());
        }
        if gains.iter().sum::<f64>() <= 0.0 {
            return None;
        }

        let mut mean = zero.clone();
        folds.iter().for_each(|matrix| axpy(&mut mean, 1.0 / folds.len() as f64, matrix));
        let whitener = penalty.whitener(&gram, 1.0);
        let whole = loss.fit(fitting, Rows::All, &penalty, &mean, &whitener, effort(FINAL_EVALUATIONS)).point;
        Some((whole, folds, penalty.centre))
    });
    let Some((whole, folds, centre)) = fitted else { return Vec::new() };
    for (stack, matrix) in stacks.each_mut().zip([whole].into_iter().chain(folds)) {
        stack.correction = matrix;
    }
    centre
}

/// The penalty with the most evidence against no correction, with that evidence in nats, if it is enough.
fn likeliest_penalty(loss: RidgeLoss<'_, f32>, gram: &[f64], shared_width: usize) -> Option<(Penalty, f64)> {
    let shape = loss.design.shape;
    let width = loss.features.width;
    let gradient = loss.slope(Rows::All, &loss.zero()).gradient;
    let judge = |strength: f64| {
        // All the classifiers' own features together get as much room as the pool's.
        let mut each = vec![strength * shape.classifiers() as f64; width];
        each[..shared_width].fill(strength);
        each[0] = 0.0;
        let centre = gram[..width].iter().map(|sum| sum / gram[0]).collect();
        let penalty = Penalty { each, centre, constant: CONSTANT_SHARE * strength };
        let posterior = penalty.whitener(gram, 1.0);
        let mut step = gradient.clone();
        posterior.whiten(&mut step);
        // The prior's precision is triangular in centred variables, so its determinant is a product.
        let prior_log_determinant =
            penalty.constant.ln() + penalty.each[1..].iter().map(|each| each.ln()).sum::<f64>();
        let occam = (shape.classes() - 1) as f64 * (posterior.log_determinant()? - prior_log_determinant);
        Some((penalty, 0.5 * (dot(&step, &step) - occam)))
    };
    let judged = parallel::map(STRENGTHS.into(), STRENGTHS.len() * width.pow(3) / 8, judge);
    judged.into_iter().flatten().filter(|(_, evidence)| *evidence > MARGIN).max_by(|a, b| a.1.total_cmp(&b.1))
}
