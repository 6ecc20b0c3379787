//! The second stage: a matrix that moves the pool's logits between classes.
//!
//! It reads the pool's own outputs and, if they are few, the classifiers' too. Its ridge penalty is
//! weakened step by step for as long as the held-out loss falls.

use super::plan::{Plan, Stacks};
use crate::fitting::Fitting;
use crate::methods::log_pool::pool_features;
use crate::rule::Stack;
use crate::rule::features::{all_probabilities, contrasts, span};
use crate::rule::stack::{correction_features, pool_logits};
use crate::softmax::lbfgs::Effort;
use crate::softmax::ridge::{Penalty, RidgeLoss};
use crate::softmax::{Design, Features, MARGIN, Origin, Rows, Tile, walk_path};
use mlr_core::Dataset;
use mlr_kernels::dense::Matrix;
use mlr_kernels::{axpy, dot, parallel};

/// The most features of either kind: the pool's own outputs, or all the classifiers'. With more,
/// the Gram matrix and each product would cost many times what the features do.
const MAX_FEATURES: usize = 256;
const STRENGTHS: [f64; 6] = [1_000.0, 200.0, 40.0, 8.0, 1.6, 0.3];
/// The penalty on the constants, as a share of the strength. It only keeps an absent class's finite.
const CONSTANT_SHARE: f64 = 1e-3;
/// Stopping L-BFGS early costs no held-out accuracy, since each fit starts from a close one.
const EVALUATIONS: usize = 7;
/// A fit is close enough when it could gain less than this many nats, plus this many for each sample.
const ENOUGH: f64 = 0.1;
const ENOUGH_A_SAMPLE: f64 = 2e-5;

/// What a correction is fitted to.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    design: &'a Design<f32>,
    data: &'a Dataset<'a>,
    pool_features: &'a Features<'a, f32>,
    /// The number of the classifiers' own features: all of them, or none.
    own_width: usize,
}

impl<'a> Inputs<'a> {
    fn new(design: &'a Design<f32>, data: &'a Dataset<'a>, pool_features: &'a Features<'a, f32>) -> Self {
        let width = design.shape.classifiers() * span(design.shape.classes());
        Self { design, data, pool_features, own_width: if width <= MAX_FEATURES { width } else { 0 } }
    }

    /// The logits of a stack's pool.
    fn offsets(self, stack: &'a Stack) -> Features<'a, f32> {
        let classes = self.design.shape.classes();
        let logits = move |tile: &Tile<f32>| pool_logits(&self.pool_features.of(tile), &stack.pool, classes);
        Features::new(self.design, classes, logits).all_kept(self.design)
    }

    fn features(self, stack: &'a Stack, offsets: &'a Features<'a, f32>) -> Features<'a, f32> {
        Features::new(self.design, stack.shared_width() + self.own_width, move |tile| {
            let probabilities = || all_probabilities(self.data.predictions(), &tile.samples);
            let own = match self.own_width {
                0 => Matrix::default(),
                _ => contrasts(&probabilities(), stack.classes(), &stack.transforms[..1]),
            };
            correction_features(&offsets.of(tile), stack.transforms[0], own.values())
        })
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
    let inputs = Inputs::new(design, data, pool_features);

    // With plentiful rows the fold's pool is as good as the whole's, so they share their features.
    let pools: Vec<&Stack> =
        [&stacks.whole].into_iter().chain(stacks.folds.iter().filter(|_| plan.is_scarce)).collect();
    let offsets: Vec<_> = pools.iter().map(|stack| inputs.offsets(stack)).collect();
    let features: Vec<_> = pools
        .iter()
        .zip(&offsets)
        .map(|(stack, offsets)| {
            inputs.features(stack, offsets).also(fitting.elsewhere, Origin::Correction(stack))
        })
        .collect();
    let loss = |at: usize| RidgeLoss { design, features: &features[at], offsets: Some(&offsets[at]) };
    let fold_losses: Vec<_> =
        (0..design.splits).map(|fold| loss(if plan.is_scarce { 1 + fold } else { 0 })).collect();

    let path = Path::new(fitting, loss(0), stacks.whole.shared_width());
    let Some((strength, folds)) = path.is_promising(loss(0)).then(|| path.validate(&fold_losses)).flatten()
    else {
        return Vec::new();
    };
    let mut mean = loss(0).zero();
    folds.iter().for_each(|matrix| axpy(&mut mean, 1.0 / folds.len() as f64, matrix));
    let penalty = path.penalty(strength);
    let whitener = penalty.whitener(&path.gram, 1.0);
    let whole = loss(0).fit(fitting, Rows::All, &penalty, &mean, &whitener, path.effort).point;
    drop(features);
    drop(offsets);
    for (stack, matrix) in stacks.each_mut().zip([whole].into_iter().chain(folds)) {
        stack.correction = matrix;
    }
    penalty.centre
}

/// Calls `sum` with the loss of a correction to a stack's pool.
pub fn with_loss<T>(
    design: &Design<f32>,
    data: &Dataset<'_>,
    stack: &Stack,
    sum: impl FnOnce(RidgeLoss<'_, f32>) -> T,
) -> T {
    let pool_features = pool_features(design, data, &stack.transforms).none_kept();
    let inputs = Inputs::new(design, data, &pool_features);
    let offsets = inputs.offsets(stack);
    sum(RidgeLoss {
        design,
        features: &inputs.features(stack, &offsets).none_kept(),
        offsets: Some(&offsets),
    })
}

/// What the fits at every strength share.
struct Path<'a> {
    fitting: Fitting<'a>,
    gram: Vec<f64>,
    /// The penalty at strength one.
    unit: Penalty,
    effort: Effort,
}

impl<'a> Path<'a> {
    fn new(fitting: Fitting<'a>, loss: RidgeLoss<'_, f32>, shared_width: usize) -> Self {
        let design = loss.design;
        let width = loss.features.width;
        let gram = loss.gram(Fitting::unlimited(), &loss.zero());
        // The classifiers' own features are many and alike, so each is held more firmly than the pool's.
        let mut each = vec![design.shape.classifiers() as f64; width];
        each[..shared_width].fill(1.0);
        each[0] = 0.0;
        let centre = gram[..width].iter().map(|sum| sum / gram[0]).collect();
        let effort =
            Effort { evaluations: EVALUATIONS, gain: ENOUGH + ENOUGH_A_SAMPLE * design.total(Rows::All) };
        Self { fitting, gram, unit: Penalty { each, centre, constant: CONSTANT_SHARE }, effort }
    }

    fn penalty(&self, strength: f64) -> Penalty {
        let each = self.unit.each.iter().map(|each| strength * each).collect();
        Penalty { each, centre: self.unit.centre.clone(), constant: strength * self.unit.constant }
    }

    /// Whether a Newton step at the first strength gains enough on all rows. Held-out ones gain less.
    fn is_promising(&self, loss: RidgeLoss<'_, f32>) -> bool {
        let mut step = loss.slope(Fitting::unlimited(), Rows::All, &loss.zero()).gradient;
        self.penalty(STRENGTHS[0]).whitener(&self.gram, 1.0).whiten(&mut step);
        // The step gains half its square in the loss plus the penalty, and about as much again in the loss alone.
        dot(&step, &step) > MARGIN
    }

    /// The best strength with each fold's matrix, unless no correction is better.
    fn validate(&self, losses: &[RidgeLoss<'_, f32>]) -> Option<(f64, Vec<Vec<f64>>)> {
        let design = losses[0].design;
        let share = design.total(Rows::Train(design.splits - 1)) / design.total(Rows::All);
        let work = EVALUATIONS * losses[0].features.work * design.count(Rows::All);
        let mut folds = vec![losses[0].zero(); losses.len()];
        // An infinite penalty leaves the matrices at zero.
        let (strength, best) = walk_path(self.fitting, f64::INFINITY, &STRENGTHS, |strength| {
            if strength.is_finite() {
                let penalty = self.penalty(strength);
                let whitener = penalty.whitener(&self.gram, share);
                folds = parallel::map(folds.iter().enumerate().collect(), work, |(fold, start)| {
                    losses[fold]
                        .fit(self.fitting, Rows::Train(fold), &penalty, start, &whitener, self.effort)
                        .point
                });
            }
            let held_out = losses
                .iter()
                .zip(&folds)
                .enumerate()
                .map(|(fold, (loss, matrix))| loss.value(Fitting::unlimited(), Rows::Test(fold), matrix));
            (held_out.sum(), folds.clone())
        });
        strength.is_finite().then_some((strength, best))
    }
}
