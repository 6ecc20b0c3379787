//! The automatic blend.
//!
//! It derives one member from the classifiers, the [`Stack`](crate::rule::Stack), in stages. Each
//! stage is fitted on all rows and on each fold, and is added only if the rows give evidence for it.
//!
//! 1. [`pool`]: a log-linear pool, under a prior of validated strength.
//! 2. [`correction`]: a ridge-penalised matrix that moves logits between classes.
//! 3. [`mix`]: with scarce rows, a geometric mix with a pool of separately calibrated classifiers.
//! 4. [`worth`]: what each classifier adds. Those that add nothing are dropped.
//! 5. [`blend`]: the paper's certified MLR, on the stack and, if they help, on the classifiers too.

mod blend;
mod correction;
mod mix;
pub mod partition;
mod plan;
mod pool;
mod removal;
mod screen;
mod worth;

use super::outcome::Outcome;
use super::{control, log_pool, temperature};
use crate::elsewhere::Elsewhere;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::method::Method;
use crate::notice::Notice;
use crate::recipe::{Recipe, Shrinkage};
use crate::rule::features::FEATURE_WORK;
use crate::rule::{HeldOut, Rule};
use crate::softmax::{Design, KEPT_BYTES, Origin};
use crate::split::Structure;
use mlr_core::{Dataset, Scope};
use mlr_kernels::parallel;
use plan::Plan;
pub use plan::least_held_out_rows;

/// About how many times a fit reads its rows' features.
const PASSES: usize = 30;

pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    // A sample that holds every row is fitted as in memory.
    let fitting = fitting.with_elsewhere(fitting.elsewhere.filter(|all| all.other_rows() > 0));
    let plan = match fitting.elsewhere {
        Some(_) => Plan::of_sample(data),
        None => Plan::new(data, structure, fitting.recipe.seed),
    };
    let plan = match plan {
        Ok(plan) => plan,
        Err(reason) => return Ok(fit_simply(fitting, data, structure)?.noting(Notice::Simplified { reason })),
    };
    let work = PASSES * FEATURE_WORK * data.samples() * data.shape().columns();
    parallel::enter(work, || fit_planned(fitting, data, structure, &plan))
}

fn fit_planned(
    fitting: Fitting<'_>,
    data: &Dataset<'_>,
    structure: &Structure,
    plan: &Plan,
) -> Result<Outcome> {
    let classifiers = data.shape().classifiers();
    let cap = fitting.recipe.max_classifiers.filter(|&cap| cap < classifiers);
    let whole = fitting;
    let fitting = if cap.is_some() { whole.part(0.0..0.5) } else { whole };

    let mut design = Design::new(data, &plan.splits).with_others(fitting.elsewhere);
    let features = log_pool::pool_features(&design, data, plan.transforms)
        .also(fitting.elsewhere, Origin::Pool(plan.transforms));
    let (mut stacks, mut sensitivity) =
        pool::fit(fitting.stage(0.0..0.35), plan, &mut design, &features, structure);
    sensitivity.centre =
        correction::fit(fitting.stage(0.35..0.6), plan, &design, data, &features, &mut stacks);
    drop(features);
    if plan.is_scarce && !fitting.must_end() {
        fitting.announce("calibrating", 0.6);
        mix::fit(fitting, &design, data, &mut stacks)?;
    }

    fitting.announce("weighing the classifiers", 0.7);
    let judge = worth::Judge::new(fitting, &design, data);
    let elimination = judge.eliminate(&stacks, &sensitivity);
    if let Some(cap) = cap {
        let ending = fitting.ending();
        return Ok(fit_subset(whole.part(0.5..1.0), data, structure, &elimination, cap)?.after(ending));
    }
    for &classifier in elimination.idle() {
        sensitivity.remove(&mut stacks, classifier);
    }

    fitting.announce("blending", 0.8);
    let ending = fitting.ending();
    let (blend, outcome) = blend::fit(fitting, plan, &design, data, &stacks)?;
    let worth = judge.worth_in_blend(&stacks, &sensitivity, &blend, &elimination);
    let loss_by_count = if fitting.must_end() { Vec::new() } else { elimination.loss_by_count() };
    let stack = sensitivity.compact(&stacks.whole);
    let rule = Rule::Auto { stack, blend, held_out: HeldOut { worth, loss_by_count } };
    Ok(Outcome { rule, ..outcome }.after(ending))
}

/// Fits again on the classifiers that the elimination leaves last.
fn fit_subset(
    fitting: Fitting<'_>,
    data: &Dataset<'_>,
    structure: &Structure,
    elimination: &worth::Elimination,
    cap: usize,
) -> Result<Outcome> {
    let chosen = elimination.last(cap);
    let subset = data.with_predictions(data.predictions().select(&chosen)?)?;
    let fitting =
        fitting.with_elsewhere(fitting.elsewhere.map(|all| Elsewhere { classifiers: Some(&chosen), ..all }));
    let mut outcome = control::restore(fit(fitting, &subset, structure)?, &chosen, data.shape())?;
    if let Rule::Auto { held_out, .. } = &mut outcome.rule {
        held_out.loss_by_count = elimination.loss_by_count();
    }
    Ok(outcome)
}

/// Shrunk MLR and a temperature, which need no validation.
fn fit_simply(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    let samples = data.totals().effective_samples() + fitting.elsewhere.map_or(0.0, |all| all.other_weight());
    let recipe = Recipe {
        method: Method::Mlr,
        shrinkage: Shrinkage::Fixed(blend::shrinkage(data.shape().classes(), samples)),
        smoothing: Some(blend::smoothing(&fitting.recipe, samples)),
        ..fitting.recipe
    };
    let mut outcome = control::fit(fitting.with(recipe), data, structure)?;
    if let Some(record) = &mut outcome.record {
        record.scope = Scope::FinalBlend;
    }
    temperature::calibrate(fitting, outcome, data)
}

/// About how many bytes a fit takes.
pub fn memory(data: &Dataset<'_>) -> u64 {
    /// A row's position in the splits, and its term in the final blend.
    const BYTES_A_ROW: usize = 24;
    /// The pool's logits and then the stack's outputs, with one copy.
    const BYTES_A_CLASS: usize = 2 * size_of::<f32>();
    let shape = data.shape();
    let rows = data.samples() * (BYTES_A_ROW + BYTES_A_CLASS * shape.classes());
    let correction = (data.samples() * shape.columns() * size_of::<f32>()).min(KEPT_BYTES);
    let blend = mlr_core::Problem::memory_estimate(data, mlr_core::Loss::CrossEntropy);
    let transforms = plan::transforms(shape);
    let pool =
        transforms.map_or(0, |transforms| log_pool::memory::<f32>(shape, data.samples(), transforms.len()));
    (rows + correction) as u64 + blend + pool
}
