//! The automatic blend.
//!
//! 1. Derive two members from the classifiers: a log-linear pool, and that pool plus a
//!    ridge-penalised matrix. Each is cross-fitted, and its prior's strength is validated.
//! 2. Blend the classifiers and the members' out-of-fold outputs with the paper's MLR.
//! 3. Fit a temperature, unless a member is in use. Members set their own sharpness, and a second
//!    fit of it only adds noise.

use super::Outcome;
use super::{linear, temperature};
use crate::fitting::Fitting;
use crate::rule::Rule;
use crate::softmax::{Design, Effort, LogLinear, RidgePath, Transform, fit_pool};
use crate::split::walk_path;
use crate::{Notice, Result, Split, Structure};
use mlr_core::{Dataset, Entry, FitRecord, Layout, Loss, Mixture, Predictions, Problem, Scope, Shape};
use mlr_kernels::parallel;

const FOLDS: usize = 4;
/// One floor makes a logarithm robust, and another lets it hear a confident classifier.
const TRANSFORMS: [Transform; 3] = [Transform::Log(3e-3), Transform::Identity, Transform::Log(1e-7)];
const POOL_STRENGTHS: [f64; 3] = [10.0, 1.0, 0.1];
const RIDGE_PENALTIES: [f64; 5] = [1_000.0, 150.0, 22.0, 3.4, 0.5];
/// Stopping L-BFGS early costs no held-out accuracy.
const RIDGE_EFFORT: Effort = Effort { evaluations: 20, gradient: 0.5 };

const LEAST_SAMPLES: usize = 24;
/// The most classifiers for which every transform is used, and for which any is.
const MAX_CLASSIFIERS: (usize, usize) = (100, 1_000);
const MAX_MATRIX: usize = 250_000;
/// The most features held for one fold. Beyond that, evenly spaced rows are used.
const MAX_FEATURES: usize = 1 << 26;

/// A derived member.
struct Member {
    /// Its outputs on each split's test rows in turn, from the fit that did not see them.
    held_out: Vec<f64>,
    /// The mean of the folds' parameters, which predicts as well as a fit to all rows.
    model: LogLinear,
}

impl Member {
    fn new(folds: &[(LogLinear, Vec<f64>)]) -> Self {
        let model = LogLinear::average(&folds.iter().map(|(model, _)| model).collect::<Vec<_>>());
        Self { model, held_out: folds.iter().flat_map(|(_, outputs)| outputs).copied().collect() }
    }
}

pub fn fit(recipe: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    let shape = data.shape();
    let simplified = |outcome: Result<Outcome>, reason| {
        outcome.map(|outcome| Outcome {
            notices: [outcome.notices, vec![Notice::Simplified { reason }]].concat(),
            ..outcome
        })
    };
    if shape.classifiers() > MAX_CLASSIFIERS.1 {
        return simplified(blend(recipe, data, Vec::new(), shape), "there are very many classifiers");
    }
    let transforms =
        &TRANSFORMS[..if shape.classifiers() > MAX_CLASSIFIERS.0 { 1 } else { TRANSFORMS.len() }];
    let rows: Vec<usize> = (0..data.samples()).filter(|&row| data.weight(row) > 0.0).collect();
    let most = (MAX_FEATURES / (transforms.len() * shape.columns() + shape.classes())).max(LEAST_SAMPLES);
    if rows.len() > most {
        let rows: Vec<usize> = (0..most).map(|at| rows[at * rows.len() / most]).collect();
        return simplified(
            fit(recipe, &data.take(&rows)?, &structure.take(&rows)),
            "the data is large, so evenly spaced rows were fitted",
        );
    }
    let Some(splits) =
        structure.splits(data, FOLDS, recipe.recipe.seed).ok().filter(|_| rows.len() >= LEAST_SAMPLES)
    else {
        return simplified(
            blend(recipe, data, Vec::new(), shape),
            "there are too few rows or groups to validate on",
        );
    };

    let members = derive(recipe, data, &splits, transforms)?;
    let held_out = data.take(&splits.iter().flat_map(|split| &split.test).copied().collect::<Vec<_>>())?;
    let derived = Predictions::from_blocks(
        &Layout::new(members.len(), shape.classes())?,
        members.iter().map(|member| &member.held_out),
    )?;
    let joined = held_out.with_predictions(held_out.predictions().join(&derived)?)?;
    let outcome = blend(recipe, &joined, members.iter().map(|member| member.model.clone()).collect(), shape);
    if members.len() == 1 {
        simplified(outcome, "there are too many classes for a matrix of weights")
    } else {
        outcome
    }
}

fn derive(
    recipe: Fitting<'_>,
    data: &Dataset<'_>,
    splits: &[Split],
    transforms: &[Transform],
) -> Result<Vec<Member>> {
    let design = |samples: &[usize]| Design::new(data, samples.iter().copied(), transforms);
    let scored = |model: LogLinear, test: &Design| {
        let (loss, outputs) = model.evaluate(test);
        (loss, (model, outputs))
    };
    let folds = parallel::map(splits.iter().collect(), parallel::ALWAYS, |split| {
        Ok((None, design(&split.train)?, design(&split.test)?))
    });
    let mut folds = folds.into_iter().collect::<Result<Vec<_>>>()?;
    let (_, pools) = walk_path(&mut folds, &POOL_STRENGTHS, |(last, train, test), strength| {
        scored(last.insert(fit_pool(train, strength, last.as_ref(), 1e-2, recipe)).clone(), test)
    });
    let mut members = vec![Member::new(&pools)];
    if data.shape().coefficients() <= MAX_MATRIX {
        let start = |((_, train, test), (pool, _))| (RidgePath::new(pool, train), test);
        let mut paths = parallel::map(folds.into_iter().zip(pools).collect(), parallel::ALWAYS, start);
        let (_, stacks) = walk_path(&mut paths, &RIDGE_PENALTIES, |(path, test), penalty| {
            scored(path.solve(penalty, RIDGE_EFFORT, recipe), test)
        });
        members.push(Member::new(&stacks));
    }
    Ok(members)
}

/// MLR and a temperature, on data that holds the classifiers followed by the members.
fn blend(recipe: Fitting<'_>, data: &Dataset<'_>, members: Vec<LogLinear>, shape: Shape) -> Result<Outcome> {
    let samples = data.totals().effective_samples();
    let problem = match Problem::new(data, Loss::CrossEntropy) {
        Err(mlr_core::Error::NothingReachable) => {
            return super::baselines::mean(&recipe.recipe, data);
        }
        // The noise in a mixing matrix falls as the root of the samples in each class.
        problem => problem?.with_shrinkage(2.0 * (shape.classes() as f64 / samples).sqrt())?,
    };
    let solution = recipe.recipe.solver.solve(&problem, &recipe.settings())?;
    let smoothing = recipe.recipe.smoothing.unwrap_or(0.3 * Mixture::default_smoothing(samples));
    let mixture = Mixture::of_solution(&problem, &solution)?.with_smoothing(smoothing)?;

    // Members that got no weight are left out of the model.
    let needed = mixture.needed();
    let (used, members): (Vec<usize>, Vec<_>) =
        (shape.classifiers()..).zip(members).filter(|(at, _)| needed.contains(at)).unzip();
    let renumber = |&(entry, value): &(Entry, f64)| {
        let classifier =
            used.binary_search(&entry.classifier).map_or(entry.classifier, |at| shape.classifiers() + at);
        (Entry { classifier, ..entry }, value)
    };
    let blended = Shape::new(shape.classifiers() + members.len(), shape.classes())?;
    let blend = Mixture::from_non_zeros(blended, mixture.non_zeros().iter().map(renumber).collect())?
        .with_smoothing(smoothing)?;
    let rule = if members.is_empty() {
        let outputs = Rule::Linear(mixture).predict(data.predictions())?;
        Rule::Tempered {
            temperature: temperature::fit(recipe, outputs, data),
            inner: Box::new(Rule::Linear(blend)),
        }
    } else {
        Rule::Stacked { members, blend }
    };
    Ok(Outcome {
        rule,
        record: Some(FitRecord { scope: Scope::FinalBlend, ..FitRecord::new(&problem, &solution) }),
        ..linear::outcome(&recipe.recipe, &problem, &solution)?
    })
}
