//! The first stage: a log-linear pool.

use super::plan::{Plan, Stacks};
use super::removal::Sensitivity;
use crate::fitting::Fitting;
use crate::rule::Stack;
use crate::rule::stack::pool_logits;
use crate::softmax::lbfgs::{Effort, Whitener};
use crate::softmax::pool::{PoolFit, PoolLoss, Prior};
use crate::softmax::{Design, Features, Rows, walk_path};
use crate::split::Structure;
use mlr_kernels::{add, axpy, dot, parallel};
use std::collections::BTreeMap;

/// The strengths of the prior. With plentiful rows the middle one is taken untried.
const STRONGEST: f64 = 10.0;
const WEAKER: [f64; 2] = [1.0, 0.1];
/// A fit is close enough when it could gain less than this many nats, plus this many for each sample.
const ENOUGH: f64 = 0.05;
const ENOUGH_A_SAMPLE: f64 = 2e-6;
/// Newton's method needs far fewer evaluations, unless a sample's Hessian is unlike the whole's.
const MAX_EVALUATIONS: usize = 40;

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
    let mut start = prior(STRONGEST).centre;
    if let Some(groups) = &structure.groups {
        let loss = PoolLoss { design, features };
        start = loss.fit(fitting, Rows::Tested, &prior(STRONGEST), &start, effort(design)).minimum.point;
        design.evidence = design_effect(loss, &start, groups).recip();
    }

    let loss = PoolLoss { design, features };
    let pools = if plan.is_scarce {
        let (_, pools) = walk_path(fitting, STRONGEST, &WEAKER, |strength| {
            let pools = fit_at(fitting, plan, loss, &prior(strength), &start);
            start.clone_from(&pools.whole);
            let held_out = pools.folds.iter().enumerate().map(|(fold, x)| loss.value(Rows::Test(fold), x));
            (held_out.sum(), pools)
        });
        pools
    } else {
        fit_at(fitting, plan, loss, &prior(WEAKER[0]), &start)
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

fn effort(design: &Design<f32>) -> Effort {
    let samples = design.evidence * design.count(Rows::All) as f64;
    Effort { evaluations: MAX_EVALUATIONS, gain: ENOUGH + ENOUGH_A_SAMPLE * samples }
}

fn fit_at(fitting: Fitting<'_>, plan: &Plan, loss: PoolLoss<'_, f32>, prior: &Prior, start: &[f64]) -> Pools {
    let design = loss.design;
    let effort = effort(design);
    let total = design.total(Rows::All);
    let sample = if plan.is_scarce { Rows::All } else { Rows::Tested };
    let PoolFit { minimum, curvature } = loss.fit(fitting, sample, prior, start, effort);
    let hessian_for = |samples: f64| prior.hessian(&curvature, samples / design.total(sample));
    let hessian = hessian_for(total);
    let whole = match plan.is_scarce {
        true => minimum.point,
        false => {
            loss.refine(fitting, Rows::All, prior, &minimum.point, &Whitener::of(&hessian), effort).point
        }
    };

    let whitener = Whitener::of(&hessian_for(design.total(Rows::Train(design.splits - 1))));
    let work = loss.features.work * design.count(Rows::All) * design.splits;
    let folds = parallel::map((0..design.splits).collect(), work, |fold| {
        // At the whole's optimum, the other rows' gradient is minus that of the test rows.
        let mut x = loss.slope(Rows::Test(fold), &whole).gradient;
        whitener.whiten(&mut x);
        whitener.unwhiten(&mut x);
        add(&mut x, &whole);
        // With plentiful rows the fold is so like the whole that this one Newton step is enough.
        if plan.is_scarce {
            loss.refine(fitting, Rows::Train(fold), prior, &x, &whitener, effort).point
        } else {
            x
        }
    });
    Pools { whole, folds, hessian }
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
    (sums.values().map(|sum| dot(sum, sum)).sum::<f64>() / squares).max(1.0).powf(super::knob("DEFF", 1.0))
}
