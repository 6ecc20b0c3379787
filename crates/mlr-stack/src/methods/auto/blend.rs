//! The last stage: the paper's MLR, on the stack's outputs and perhaps the classifiers' too.

use super::plan::{Plan, Stacks};
use crate::aim::DEFAULT_AIM;
use crate::elsewhere::Members;
use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::methods::decision::{self, Evidence};
use crate::methods::linear;
use crate::methods::outcome::Outcome;
use crate::recipe::Recipe;
use crate::rule::Rule;
use crate::rule::features::{FEATURE_WORK, all_probabilities};
use crate::score::Outputs;
use crate::softmax::{Design, MARGIN, Rows};
use mlr_core::{Dataset, Entry, FeasibleSet, Layout, Mixture, Predictions, Scope, Settings, spread_rows};
use mlr_kernels::parallel;

/// The gap, in nats over all the rows, to which the two blends are solved in order to compare them.
const COMPARISON_GAP: f64 = 1.0;

/// The pull toward the pool. The noise in a mixing matrix falls as the root of the samples in each class.
pub fn shrinkage(classes: usize, samples: f64) -> f64 {
    2.0 * (classes as f64 / samples).sqrt()
}

/// The uniform mass. It is below the usual, since what is blended is already calibrated.
pub fn smoothing(recipe: &Recipe<'_>, samples: f64) -> f64 {
    const SHARE_OF_USUAL: f64 = 0.3;
    recipe.smoothing.unwrap_or(SHARE_OF_USUAL * Mixture::default_smoothing(samples))
}

/// The blend of the classifiers followed by the stack, and the record of its solve.
pub fn fit(
    fitting: Fitting<'_>,
    plan: &Plan,
    design: &Design<f32>,
    data: &Dataset<'_>,
    stacks: &Stacks,
) -> Result<(Mixture, Outcome)> {
    let shape = data.shape();
    // After a limit the solver takes no step, so a pass over all the rows would be wasted.
    let is_late = fitting.must_end() && fitting.elsewhere.is_none();
    let rows = if plan.is_scarce || is_late { Rows::Tested } else { Rows::All };
    let samples = design.total(rows);
    let outputs = stack_outputs(design, data, stacks, rows);
    let stack = Predictions::from_blocks(&Layout::new(1, shape.classes())?, [outputs])?;
    let mut all = data.with_predictions(data.predictions().join(&stack)?)?;
    if design.count(rows) < design.count(Rows::All) {
        let mut weights = vec![0.0; data.samples()];
        for &sample in design.tiles_of(rows).into_iter().flat_map(|tile| &tile.samples) {
            weights[sample] = data.weight(sample);
        }
        all = all.weighted(weights)?;
    }
    let alone = all.with_predictions(all.predictions().select(&[shape.classifiers()])?)?;

    let problem = |members, data| {
        let problem = linear::entropy_problem(fitting, members, data, FeasibleSet::full(data.shape()))?;
        Ok::<_, Error>(problem.with_shrinkage(shrinkage(shape.classes(), samples))?)
    };
    let solver = fitting.recipe.solver;
    let mut chosen = problem(Members::Stack(stacks.whole.clone()), &alone)?;
    let mut solution = solver.solve(&chosen, &fitting.settings())?;
    if !fitting.must_end() {
        let larger = problem(Members::ClassifiersAndStack(stacks.whole.clone()), &all)?;
        let rough = solver
            .solve(&larger, &Settings { tolerance: COMPARISON_GAP / samples, ..fitting.inner_settings() })?;
        if samples * (solution.objective - rough.objective) > price(&Mixture::new(&rough.coefficients)?) {
            let settings = Settings { warm_start: Some(&rough.coefficients), ..fitting.settings() };
            solution = solver.solve(&larger, &settings)?;
            chosen = larger;
        }
    }

    let mut outcome = linear::outcome(&fitting.recipe, &chosen, &solution)?;
    if let Some(record) = &mut outcome.record {
        record.scope = Scope::FinalBlend;
    }
    let first = all.shape().classifiers() - chosen.shape().classifiers();
    let renumber =
        |&(entry, value): &(Entry, f64)| (Entry { classifier: first + entry.classifier, ..entry }, value);
    let non_zeros = Mixture::of_solution(&chosen, &solution)?.non_zeros().iter().map(renumber).collect();
    let blend = Mixture::from_non_zeros(all.shape(), non_zeros)?
        .with_smoothing(smoothing(&fitting.recipe, samples))?;
    let rule = Rule::Linear(blend.clone());
    if *fitting.recipe.aim != DEFAULT_AIM {
        let unseen = design.count(Rows::Tested);
        let mut outputs = Outputs::zeros(evidence_rows(fitting, design, rows), shape.classes());
        rule.predict_rows(all.predictions(), &outputs.rows, &mut outputs.probabilities)?;
        outcome.evidence = Some(Evidence { outputs, unseen, is_calibrated: true });
    }
    Ok((blend, Outcome { rule, ..outcome }))
}

/// The rows that were held out, and then as many of the others as a decision rule can use.
fn evidence_rows(fitting: Fitting<'_>, design: &Design<f32>, rows: Rows) -> Vec<usize> {
    // The tiles that are tested come first.
    let mut tested: Vec<usize> =
        design.tiles_of(rows).into_iter().flat_map(|tile| &tile.samples).copied().collect();
    let others = tested.split_off(design.count(Rows::Tested));
    let wanted = decision::rows_wanted(fitting, design.shape);
    tested.into_iter().chain(spread_rows(others.len(), wanted).into_iter().map(|at| others[at])).collect()
}

/// The nats that a blend with the classifiers must gain, since they are fitted to these rows and the stack was not.
///
/// As in Akaike's criterion it is the number of free parameters. If the stack loses its majority
/// it no longer covers the classifiers' confident errors, and then every coefficient counts.
fn price(blend: &Mixture) -> f64 {
    let weights = blend.weights();
    let used = weights.iter().filter(|&&weight| weight > 0.0).count();
    let constraints = used * (blend.shape().classes() - 1) + 1;
    let has_majority = weights.last().is_some_and(|&stack| stack > 0.5);
    let entries = blend.non_zeros().len();
    MARGIN + if has_majority { entries.saturating_sub(constraints) } else { entries } as f64
}

/// The stack's row-major probabilities on `rows`, held out where a split tests them. Other rows are uniform.
fn stack_outputs(design: &Design<f32>, data: &Dataset<'_>, stacks: &Stacks, rows: Rows) -> Vec<f32> {
    let classes = design.shape.classes();
    let tiles = design.tiles_of(rows);
    let work = FEATURE_WORK * design.count(rows) * design.shape.columns();
    let parts = parallel::map(tiles.clone(), work, |tile| {
        let stack = stacks.unseen(tile);
        let mut outputs =
            stack.logits(&stack.inputs(&all_probabilities::<f32>(data.predictions(), &tile.samples)));
        outputs.softmax();
        outputs
    });
    let mut outputs = vec![1.0 / classes as f32; data.samples() * classes];
    for (tile, part) in tiles.into_iter().zip(parts) {
        for (row, sample) in tile.samples.iter().enumerate() {
            part.copy_row(row, &mut outputs[sample * classes..][..classes]);
        }
    }
    outputs
}
