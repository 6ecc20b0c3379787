//! The automatic blend.
//!
//! 1. Derive two members from the classifiers: a log-linear pool, and that pool plus a
//!    ridge-penalised matrix whose penalty is validated. Each is cross-fitted.
//! 2. Blend the classifiers and the members' out-of-fold outputs with the paper's MLR.
//! 3. Fit a temperature.

use super::{linear, temperature};
use crate::neural::{Design, Effort, LogLinear, RidgePath, Transform, fit_pool};
use crate::recipe::Outcome;
use crate::rule::Rule;
use crate::validation::splits::walk_path;
use crate::{Notice, Recipe, Result, Split, Structure};
use mlr_core::kernels::parallel;
use mlr_core::{Dataset, Entry, FitRecord, Layout, Loss, Mixture, Predictions, Problem, Scope, Shape};

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

/// A derived member: its outputs on the held-out rows, and its fit to all rows.
struct Member {
    held_out: Vec<f64>,
    model: LogLinear,
}

pub fn fit(recipe: &Recipe<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    let splits = structure.splits(data, knob("K", 4.0) as usize, recipe.seed).unwrap_or_default();
    let members = derive(recipe, data, &splits)?;
    let held_out = data.take(&splits.iter().flat_map(|split| split.test.clone()).collect::<Vec<_>>())?;
    let derived = Predictions::from_blocks(
        &Layout::new(members.len(), data.shape().classes())?,
        members.iter().map(|member| &member.held_out),
    )?;
    let joined = held_out.with_predictions(if knob("NOORIG", 0.0) > 0.0 {
        derived.clone()
    } else {
        held_out.predictions().join(&derived)?
    })?;
    blend(recipe, &joined, members.iter().map(|member| member.model.clone()).collect(), data.shape())
}

fn blend(
    recipe: &Recipe<'_>,
    data: &Dataset<'_>,
    mut members: Vec<LogLinear>,
    shape: Shape,
) -> Result<Outcome> {
    let samples = data.totals().effective_samples();
    let problem = Problem::new(data, Loss::CrossEntropy)?
        .with_shrinkage(knob("SH", 1.0) * (shape.classes() as f64).powf(knob("SQ", 0.5)) / samples.sqrt())?;
    let solution = recipe.solver.solve(&problem, &recipe.settings)?;
    let smoothing = recipe.smoothing.unwrap_or(knob("SM", 0.3) * Mixture::default_smoothing(samples));
    let mixture = Mixture::new(&solution.coefficients)?.with_smoothing(smoothing)?;
    let temperature = if knob("NOT", 0.0) > 0.0 {
        1.0
    } else {
        temperature::fit(Rule::Linear(mixture.clone()).predict(data.predictions())?, data)
    };

    // Members that got no weight are left out of the model.
    let first = data.shape().classifiers() - members.len();
    let used: Vec<usize> = mixture.needed().into_iter().filter(|&member| member >= first).collect();
    let mut position = first..;
    members.retain(|_| position.next().is_some_and(|member| used.contains(&member)));
    let renumber = |&(entry, value): &(Entry, f64)| {
        let classifier =
            used.binary_search(&entry.classifier).map_or(entry.classifier, |at| shape.classifiers() + at);
        (Entry { classifier, ..entry }, value)
    };
    let blended = Shape::new(shape.classifiers() + members.len(), shape.classes())?;
    let blend = Mixture::from_non_zeros(blended, mixture.non_zeros().iter().map(renumber).collect())?
        .with_smoothing(smoothing)?;
    Ok(Outcome {
        rule: Rule::Tempered { temperature, inner: Box::new(Rule::Stacked { members, blend }) },
        record: Some(FitRecord { scope: Scope::FinalBlend, ..FitRecord::new(&problem, &solution) }),
        notices: linear::notices(&problem),
    })
}

fn derive(recipe: &Recipe<'_>, data: &Dataset<'_>, splits: &[Split]) -> Result<Vec<Member>> {
    let mut transforms = vec![Transform::Log(knob("F", 1e-3))];
    if knob("TI", 1.0) > 0.0 {
        transforms.push(Transform::Identity)
    }
    if knob("F2", 0.0) > 0.0 {
        transforms.push(Transform::Log(knob("F2", 0.0)))
    }
    let design = |samples: &[usize]| Design::new(data, samples.iter().copied(), &transforms);
    let folds = parallel::map(splits.iter().collect(), usize::MAX, |split| {
        let train = design(&split.train)?;
        Ok((fit_pool(&train, None, knob("PT", 1e-3), recipe), train, design(&split.test)?))
    });
    let folds = folds.into_iter().collect::<Result<Vec<_>>>()?;
    let whole = design(&(0..data.samples()).collect::<Vec<_>>())?;
    let start = LogLinear::average(&folds.iter().map(|(pool, ..)| pool).collect::<Vec<_>>());
    let pool = Member {
        held_out: folds.iter().flat_map(|(pool, _, test)| pool.evaluate(test).1).collect(),
        model: if knob("AVG", 1.0) > 0.0 { start } else { fit_pool(&whole, Some(&start), 1e-3, recipe) },
    };
    if knob("NOR", 0.0) > 0.0 {
        return Ok(vec![pool]);
    }
    let mut paths =
        parallel::map(folds, usize::MAX, |(pool, train, test)| (RidgePath::new(pool, train), test));
    let penalties: Vec<f64> = (0..6).map(|step| knob("R0", 3000.0) * knob("RS", 0.2).powi(step)).collect();
    let effort = Effort { evaluations: knob("EV", 20.0) as usize, gradient: knob("GT", 0.5) };
    let (best, fits) = walk_path(&mut paths, &penalties, |(path, test), penalty| {
        let model = path.solve(penalty, effort, recipe);
        let (loss, outputs) = model.evaluate(test);
        (loss, (model, outputs))
    });
    if knob("VV", 0.0) > 0.0 {
        eprint!("[{}]", penalties[best]);
    }
    let stack = Member {
        model: LogLinear::average(&fits.iter().map(|(model, _)| model).collect::<Vec<_>>()),
        held_out: fits.into_iter().flat_map(|(_, outputs)| outputs).collect(),
    };
    recipe.check_interrupt()?;
    Ok(if knob("NOP", 0.0) > 0.0 { vec![stack] } else { vec![pool, stack] })
}
