//! Chooses a few of the classifiers, by backward elimination from the optimum.

use crate::error::{Error, Result};
use crate::fitting::Fitting;
use crate::methods::linear;
use crate::methods::outcome::Outcome;
use crate::notice::Notice;
use crate::rule::Rule;
use crate::score::loss_of;
use mlr_core::{Dataset, Entry, Mixture, Scope, Shape};
use mlr_kernels::parallel;

/// How many of the lightest classifiers are each tried for removal. A greater excess is halved at once.
const TRIED: usize = 8;

/// The optimum when only some classifiers may be used.
pub struct SubsetOptimum {
    /// The training loss over all rows, with any penalty. It is infinite if there was no time to find it.
    pub loss: f64,
    /// The classifiers in use, by falling weight.
    pub used: Vec<usize>,
}

pub fn solve_subset(fitting: Fitting<'_>, data: &Dataset<'_>, allowed: &[usize]) -> Result<SubsetOptimum> {
    let recipe = &fitting.recipe;
    let subset = data.with_predictions(data.predictions().select(allowed)?)?;
    let problem = match linear::problem_in_time(fitting.silent(), &subset) {
        Ok(Some(problem)) => problem,
        Ok(None) | Err(Error::Core(mlr_core::Error::NothingReachable)) => {
            return Ok(SubsetOptimum { loss: f64::INFINITY, used: allowed.to_vec() });
        }
        Err(error) => return Err(error),
    };
    let solution = recipe.solver.solve(&problem, &fitting.inner_settings())?;
    let smoothing = recipe.smoothing_for(problem.effective_samples());
    let mixture = Mixture::of_solution(&problem, &solution)?.with_smoothing(smoothing)?;
    let penalty: f64 = mixture.non_zeros().iter().map(|&(entry, value)| value * problem.penalty(entry)).sum();
    let weights = mixture.weights();
    let mut used = mixture.needed();
    used.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let loss = loss_of(&mixture, &subset, recipe.loss)? + penalty;
    Ok(SubsetOptimum { loss, used: used.iter().map(|&at| allowed[at]).collect() })
}

/// From one to `cap` classifiers, in increasing order.
pub fn choose(fitting: Fitting<'_>, data: &Dataset<'_>, cap: usize) -> Result<Vec<usize>> {
    let all: Vec<usize> = (0..data.shape().classifiers()).collect();
    let mut used = solve_subset(fitting, data, &all)?.used;
    while used.len() > cap && !fitting.must_end() {
        fitting.announce("choosing classifiers", cap as f64 / used.len() as f64);
        let excess = used.len() - cap;
        let without = |at: usize| [&used[..at], &used[at + 1..]].concat();
        let candidates: Vec<Vec<usize>> = match excess > TRIED {
            true => vec![used[..used.len() - excess / 2].to_vec()],
            false => (used.len().saturating_sub(TRIED)..used.len()).map(without).collect(),
        };
        let optima =
            parallel::map(candidates, parallel::ALWAYS, |allowed| solve_subset(fitting, data, &allowed));
        let optima = optima.into_iter().collect::<Result<Vec<_>>>()?;
        used = optima.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss)).map_or_default(|best| best.used);
    }
    // A constant uses no classifier, but one must carry it.
    used.resize(used.len().clamp(1, cap), 0);
    used.sort_unstable();
    Ok(used)
}

/// Restates a fit to the `chosen` classifiers in terms of them all.
pub fn restore(mut outcome: Outcome, chosen: &[usize], shape: Shape) -> Result<Outcome> {
    renumber(&mut outcome.rule, chosen, shape)?;
    outcome.column_sums = None;
    if let Some(record) = outcome.record.as_mut().filter(|record| record.scope == Scope::Whole) {
        record.scope = Scope::Subset;
    }
    Ok(outcome.noting(Notice::Subset { classifiers: chosen.len() }))
}

fn renumber(rule: &mut Rule, chosen: &[usize], shape: Shape) -> Result<()> {
    let widen = |mixture: &Mixture| {
        // A derived member follows the classifiers.
        let members = mixture.shape().classifiers() - chosen.len();
        let position = |own: usize| chosen.get(own).copied().unwrap_or(shape.classifiers());
        let moved = |&(entry, value): &(Entry, f64)| {
            (Entry { classifier: position(entry.classifier), ..entry }, value)
        };
        let shape = Shape::new(shape.classifiers() + members, shape.classes())?;
        Mixture::from_non_zeros(shape, mixture.non_zeros().iter().map(moved).collect())?
            .with_smoothing(mixture.smoothing())
    };
    match rule {
        Rule::Linear(mixture) => *mixture = widen(mixture)?,
        Rule::Tempered { inner, .. } => renumber(inner, chosen, shape)?,
        Rule::Auto { stack, blend, held_out } => {
            *blend = widen(blend)?;
            stack.classifiers.iter_mut().for_each(|classifier| *classifier = chosen[*classifier]);
            let own_worth = std::mem::replace(&mut held_out.worth, vec![0.0; shape.classifiers()]);
            chosen.iter().zip(own_worth).for_each(|(&classifier, worth)| held_out.worth[classifier] = worth);
        }
        // No other rule is fitted under a cap.
        _ => {}
    }
    Ok(())
}
