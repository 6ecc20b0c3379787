//! The first stage: a log-linear pool.

use super::plan::{Plan, Stacks};
use super::removal::Sensitivity;
use crate::fitting::Fitting;
use crate::rule::Stack;
use crate::rule::stack::pool_logits;
use crate::softmax::lbfgs::{Effort, Whitener};
use crate::softmax::pool::{PoolFit, PoolLoss, Prior};
use crate::softmax::{Design, Features, MARGIN, Rows};
use crate::split::Structure;
use mlr_kernels::{add, axpy, dot, parallel};
use std::collections::BTreeMap;

/// The strengths of the prior. With plentiful rows the middle one is taken untried.
const STRENGTHS: [f64; 3] = [10.0, 1.0, 0.1];
/// A fit is close enough when it could gain less than this many nats, plus this many for each sample.
const ENOUGH: f64 = 0.1;
const ENOUGH_A_SAMPLE: f64 = 1e-5;
/// Newton's method needs far fewer evaluations, unless a sample's Hessian is unlike the whole's.
const MAX_EVALUATIONS: usize = 40;

/// A second sample is worth fitting if it has this many times the rows of the first.
const LEAST_GROWTH: usize = 2;

/// The pool on all rows and on each fold.
struct Pools {
    whole: Vec<f64>,
    folds: Vec<Vec<f64>>,
    /// That of the loss plus the prior, on all rows.
    hessian: Vec<f64>,
}

/// Fits the pools, after setting how much evidence a row is.
pub fn fit(
    fitting: Fitting<'_>,
    plan: &Plan,
    design: &mut Design<f32>,
    features: &Features<'_, f32>,
    structure: &Structure,
) -> (Stacks, Sensitivity) {
    fitting.announce("pooling", 0.0);
    let shape = design.shape;
    let prior = |strength| Prior::of_exponents(shape, plan.transforms, strength);
    let mut start = prior(STRENGTHS[0]).centre;
    if let Some(groups) = &structure.groups {
        let loss = PoolLoss { design, features };
        start = loss
            .fit(fitting, Rows::Tested, &prior(STRENGTHS[0]), &start, effort(design, Rows::All))
            .minimum
            .point;
        design.evidence = design_effect(loss, &start, groups).recip();
    }

    let loss = PoolLoss { design, features };
    let pools = if plan.is_scarce {
        validate(fitting, loss, prior, &start)
    } else {
        fit_plentiful(fitting, loss, &prior(STRENGTHS[1]), &start)
    };
    let stack = |pool| Stack {
        classifiers: (0..shape.classifiers()).collect(),
        transforms: plan.transforms.to_vec(),
        pool,
        correction: Vec::new(),
        mix: None,
    };
    let stacks = Stacks { whole: stack(pools.whole), folds: pools.folds.into_iter().map(stack).collect() };
    (stacks, Sensitivity::new(&pools.hessian, shape.classifiers()))
}

fn effort(design: &Design<f32>, rows: Rows) -> Effort {
    let samples = design.evidence * design.count(rows) as f64;
    Effort { evaluations: MAX_EVALUATIONS, gain: ENOUGH + ENOUGH_A_SAMPLE * samples }
}

/// Weakens the prior for as long as the held-out loss falls by the margin.
fn validate(
    fitting: Fitting<'_>,
    loss: PoolLoss<'_, f32>,
    prior: impl Fn(f64) -> Prior,
    start: &[f64],
) -> Pools {
    let design = loss.design;
    let effort = effort(design, Rows::All);
    let cross_fit = |prior: &Prior, whole: PoolFit| {
        let share = design.total(Rows::Train(design.splits - 1)) / design.total(Rows::All);
        let whitener = Whitener::of(&prior.hessian(&whole.curvature, share));
        let work = loss.features.work * design.count(Rows::All) * design.splits;
        let folds = parallel::map((0..design.splits).collect(), work, |fold| {
            let start = step_without(loss, fold, &whole.minimum.point, &whitener);
            let x = loss.refine(fitting, Rows::Train(fold), prior, &start, &whitener, effort).point;
            (loss.value(Rows::Test(fold), &x), x)
        });
        let (losses, folds): (Vec<f64>, _) = folds.into_iter().unzip();
        let hessian = prior.hessian(&whole.curvature, 1.0);
        (losses.iter().sum::<f64>(), Pools { whole: whole.minimum.point, folds, hessian })
    };

    let strongest = prior(STRENGTHS[0]);
    let mut last = loss.fit(fitting, Rows::All, &strongest, start, effort);
    let (mut least, mut best) = cross_fit(&strongest, last.clone());
    for weaker in STRENGTHS[1..].iter().map(|&strength| prior(strength)) {
        let whole = loss.resume(fitting, Rows::All, &weaker, last, effort);
        // Held-out rows gain less than the training rows do.
        let training_gain = loss.value(Rows::All, &best.whole) - loss.value(Rows::All, &whole.minimum.point);
        if training_gain < MARGIN || fitting.must_end() {
            break;
        }
        last = whole.clone();
        let (held_out, pools) = cross_fit(&weaker, whole);
        if held_out > least - MARGIN || fitting.must_end() {
            break;
        }
        least = held_out;
        best = pools;
    }
    best
}

/// Starts from a sample's optimum, and keeps that sample's Hessian for the steps on all rows.
fn fit_plentiful(fitting: Fitting<'_>, loss: PoolLoss<'_, f32>, prior: &Prior, start: &[f64]) -> Pools {
    let design = loss.design;
    let mut rows = Rows::Tested;
    let mut sample = loss.fit(fitting, rows, prior, start, effort(design, Rows::All));
    // The Hessian of a small share of the rows is a poor guide to the rest, and costs many more steps.
    if design.count(Rows::Thinned) > LEAST_GROWTH * design.count(rows) && !fitting.must_end() {
        rows = Rows::Thinned;
        sample = loss.fit(fitting, rows, prior, &sample.minimum.point, effort(design, rows));
    }
    let hessian = prior.hessian(&sample.curvature, design.total(Rows::All) / design.total(rows));
    let whitener = Whitener::of(&hessian);
    let start = &sample.minimum.point;
    let whole = loss.refine(fitting, Rows::All, prior, start, &whitener, effort(design, Rows::All)).point;
    // The fold is so like the whole that one step is enough.
    Pools { folds: vec![step_without(loss, 0, &whole, &whitener)], whole, hessian }
}

/// A Newton step from the optimum of all rows toward that without a fold's test rows.
fn step_without(loss: PoolLoss<'_, f32>, fold: usize, optimum: &[f64], whitener: &Whitener) -> Vec<f64> {
    // There the other rows' gradient is minus that of the test rows.
    let mut x = loss.slope(Fitting::unlimited(), Rows::Test(fold), optimum).gradient;
    whitener.whiten(&mut x);
    whitener.unwhiten(&mut x);
    add(&mut x, optimum);
    x
}

/// Kish's design effect: the variance of the groups' sums of residuals, over what independent rows would give.
///
/// It is one if a group's rows err apart, and their number if they are copies.
fn design_effect(loss: PoolLoss<'_, f32>, x: &[f64], groups: &[u32]) -> f64 {
    let classes = loss.design.shape.classes();
    let mut sums = BTreeMap::new();
    let mut squares = 0.0;
    let mut residuals = vec![0.0; classes];
    for tile in loss.design.tiles_of(Rows::Tested) {
        let mut outputs = pool_logits(&loss.features.of(tile), x, classes);
        outputs.softmax();
        tile.residuals(&mut outputs);
        for (row, &sample) in tile.samples.iter().enumerate() {
            outputs.copy_row(row, &mut residuals);
            squares += dot(&residuals, &residuals);
            axpy(sums.entry(groups[sample]).or_insert_with(|| vec![0.0; classes]), 1.0, &residuals);
        }
    }
    (sums.values().map(|sum| dot(sum, sum)).sum::<f64>() / squares).max(1.0)
}
