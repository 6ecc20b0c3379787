//! The third stage: a geometric mix with the optimal pool of the classifiers, each under its own temperature.
//!
//! That pool has few parameters and suffers little from one classifier's confident error, so it
//! helps where rows are scarce and classifiers differ in sharpness.

use super::plan::Stacks;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::rule::features::{FEATURE_WORK, all_probabilities, contrasts, span};
use crate::rule::stack::{Mix, tempered};
use crate::softmax::lbfgs::Effort;
use crate::softmax::pool::{Firmness, PoolLoss, Prior};
use crate::softmax::{Design, Features, Rows};
use mlr_core::{Dataset, Layout, Loss, Mixture, Predictions, Problem, Settings};
use mlr_kernels::dense::{Matrix, inner};
use mlr_kernels::parallel;

/// The floor is this many samples' worth of uniform mass, as in Laplace's rule of succession.
const FLOOR_SAMPLES: f64 = 2.0;
/// A Newton step changes a power by at most this factor, since the loss is far from quadratic in it.
const MAX_STEP: f64 = 3.0;
/// Once no power changes by this share, the last step has left an error of about its square.
const SETTLED: f64 = 0.1;
const MAX_STEPS: usize = 8;
/// The gap to which a pool is solved, in nats over all its rows.
const POOL_GAP: f64 = 0.05;
/// With this many rows for each weight the pool hardly overfits, so the folds share it too.
const ROWS_A_SHARED_WEIGHT: f64 = 100.0;
/// The prior on the mix is centred on equal shares. It is about as firm as one sample for each.
const FIRMNESS: Firmness = Firmness { apart: 8.0, total: 30.0 };
/// The stack's biases have been fitted already.
const BIAS_PRECISION: f64 = 100.0;
const EFFORT: Effort = Effort { evaluations: 20, gain: 0.02 };

/// Adds the mix to the stacks, unless the fit must end first.
pub fn fit(
    fitting: Fitting<'_>,
    design: &Design<f32>,
    data: &Dataset<'_>,
    stacks: &mut Stacks,
) -> Result<()> {
    let shape = design.shape;
    let classes = shape.classes();
    let floor = (FLOOR_SAMPLES / (design.total(Rows::All) * classes as f64)).min(1.0);
    let probabilities =
        Features::new(design, shape.columns(), |tile| all_probabilities(data.predictions(), &tile.samples));
    // One number for each classifier hardly overfits, so the folds share the temperatures.
    let powers = fit_powers(fitting, design, &probabilities, floor);
    let calibrated =
        Features::new(design, shape.columns(), |tile| tempered(&probabilities.of(tile), &powers, floor));
    let pools = fit_weights(fitting, design, &calibrated)?;
    let mut mixes: Vec<Mix> = pools
        .into_iter()
        .map(|weights| Mix { floor, powers: powers.clone(), weights, shares: Vec::new() })
        .collect();

    let held_out = Features::new(design, 2 * span(classes), |tile| {
        let stack = stacks.unseen(tile);
        let logits = stack.unmixed_logits(&contrasts(&probabilities.of(tile), classes, &stack.transforms));
        mixes[tile.tested_by().map_or(0, |fold| 1 + fold)].features(&logits, &calibrated.of(tile))
    });
    let prior = Prior::new(2, &[FIRMNESS], classes, BIAS_PRECISION);
    let loss = PoolLoss { design, features: &held_out };
    let shares = loss.fit(fitting, Rows::Tested, &prior, &prior.centre, EFFORT).minimum.point;
    drop(held_out);
    mixes.retain(|_| !fitting.must_end());
    for (stack, mix) in stacks.each_mut().zip(mixes) {
        stack.mix = Some(Mix { shares: shares.clone(), ..mix });
    }
    Ok(())
}

/// Each classifier's best 1/temperature, by Newton's method under the prior `power − ln power`.
fn fit_powers(
    fitting: Fitting<'_>,
    design: &Design<f32>,
    probabilities: &Features<'_, f32>,
    floor: f64,
) -> Vec<f64> {
    let classes = design.shape.classes();
    let mut powers = vec![1.0; design.shape.classifiers()];
    let mut unsettled: Vec<usize> = (0..powers.len()).collect();
    for _ in 0..MAX_STEPS {
        let work = 2 * FEATURE_WORK * unsettled.len() * classes;
        let sums = design.sum(fitting, Rows::All, 2 * powers.len(), work, |tile, sums| {
            let probabilities = probabilities.of(tile);
            for &classifier in &unsettled {
                let mut logits = Matrix::with_room(probabilities.rows(), classes);
                logits.push_logarithms(probabilities.block(classifier, classes), floor);
                let mut outputs = logits.clone();
                outputs.scale(powers[classifier]);
                outputs.softmax();
                let mut means = outputs.row_dots(logits.values());
                sums[2 * classifier] += inner(means.values(), &tile.weights) - tile.matched(logits.values());
                means.scale(-1.0);
                logits.add_to_rows(means.values());
                outputs.multiply(logits.values());
                sums[2 * classifier + 1] += inner(outputs.row_dots(logits.values()).values(), &tile.weights);
            }
        });
        if fitting.must_end() {
            break;
        }
        unsettled.retain(|&classifier| {
            let power: f64 = powers[classifier];
            let slope = sums[2 * classifier] + 1.0 - power.recip();
            let curvature = sums[2 * classifier + 1] + power.powi(-2);
            powers[classifier] = (power - slope / curvature).clamp(power / MAX_STEP, power * MAX_STEP);
            (powers[classifier] / power - 1.0).abs() > SETTLED
        });
        if unsettled.is_empty() {
            break;
        }
    }
    powers
}

/// The optimal pool's weights on all rows, and then on each split's training rows.
///
/// Only the outputs at the targets matter, so each target is a row of a problem with two classes.
fn fit_weights(
    fitting: Fitting<'_>,
    design: &Design<f32>,
    calibrated: &Features<'_, f32>,
) -> Result<Vec<Vec<f64>>> {
    let shape = design.shape;
    let work = design.count(Rows::All) * FEATURE_WORK * shape.columns();
    let mut blocks = vec![Vec::new(); shape.classifiers()];
    let tiles = parallel::map(design.tiles.iter().collect(), work, |tile| {
        let outputs = calibrated.of(tile);
        let at_targets = |classifier| tile.at_targets(outputs.block(classifier, shape.classes()));
        let pairs = |classifier| at_targets(classifier).flat_map(|(p, _)| [p, (1.0 - p).max(0.0)]).collect();
        let weights: Vec<f32> = at_targets(0).map(|(_, weight)| weight).collect();
        ((0..shape.classifiers()).map(pairs).collect::<Vec<Vec<f32>>>(), weights)
    });
    for (pairs, _) in &tiles {
        blocks.iter_mut().zip(pairs).for_each(|(block, pairs)| block.extend_from_slice(pairs));
    }
    let predictions = Predictions::from_blocks(&Layout::new(shape.classifiers(), 2)?, blocks)?;
    let labels = vec![0u32; predictions.samples()];
    let terms = Dataset::new(predictions, &labels)?;

    let tolerance = POOL_GAP / design.total(Rows::All);
    let solve = |rows: Rows, warm_start| -> Result<_> {
        let weights = design.tiles.iter().zip(&tiles).flat_map(|(tile, (_, weights))| {
            let share = f64::from(tile.is_among(rows));
            weights.iter().map(move |&weight| share * f64::from(weight))
        });
        let data = terms.slice(0..labels.len()).weighted(weights.collect::<Vec<_>>())?;
        let settings = Settings { tolerance, warm_start, ..fitting.inner_settings() };
        Ok(fitting.recipe.solver.solve(&Problem::pool(&data, Loss::CrossEntropy)?, &settings)?.coefficients)
    };
    let whole = solve(Rows::All, None)?;
    if design.total(Rows::All) >= ROWS_A_SHARED_WEIGHT * shape.classifiers() as f64 {
        return Ok(vec![Mixture::new(&whole)?.weights(); 1 + design.splits]);
    }
    let folds =
        parallel::map((0..design.splits).collect(), work, |fold| solve(Rows::Train(fold), Some(&whole)));
    [Ok(whole.clone())].into_iter().chain(folds).map(|v| Ok(Mixture::new(&v?)?.weights())).collect()
}
