//! Compares methods on held-out rows, and fits what a report explains.

use super::{Job, check_settings, memory, ranks};
use crate::diagnosis::diagnose;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::method::Method;
use crate::model::Model;
use crate::notice::Notice;
use crate::recipe::{Recipe, Shrinkage};
use crate::split::Split;
use crate::validation::compare::{self as validation, Candidate};
use crate::validation::comparison::Comparison;
use crate::validation::importance::{Importance, drop_costs};
use mlr_core::Dataset;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

/// How the rows are split.
#[derive(Clone, Copy, Debug)]
pub enum Folds<'a> {
    /// Into this many folds, which respect the job's structure.
    Count(usize),
    /// By each row's own fold.
    Given(&'a [u32]),
    /// By the caller's own splits.
    Splits(&'a [Split]),
}

/// Scores the methods, each with those of the recipe's settings that apply to it.
///
/// By default that is all of them, less any rival that would take most of the time or too much memory.
pub fn compare(
    recipe: &Recipe<'_>,
    job: Job<'_>,
    methods: Option<&[Method]>,
    folds: Folds<'_>,
) -> Result<Comparison> {
    let fitting = Fitting::start(*recipe);
    let started = Instant::now();
    let Job { data, structure, .. } = job;
    let is_default = methods.is_none();
    let methods = methods.unwrap_or(Method::ALL);
    check_settings(recipe, methods)?;
    let ranks = ranks(recipe, job)?;
    let mut candidates =
        Candidate::each(methods, Recipe { progress: None, ranks: ranks.as_deref(), ..*recipe });
    let left_out = if is_default { leave_out_heavy_rivals(&mut candidates, data) } else { None };
    for candidate in &candidates {
        memory::check_comparison(&candidate.recipe, data)?;
    }
    let splits = match folds {
        Folds::Count(count) => structure.splits(data, count, recipe.seed)?,
        Folds::Given(folds) => {
            mlr_core::Error::check_length("folds", data.samples(), folds.len())?;
            structure.splits_from(folds)?
        }
        Folds::Splits(splits) => {
            structure.check_splits(splits, data.samples())?;
            splits.to_vec()
        }
    };
    // Dealing millions of rows into folds has taken a part of the time.
    for candidate in &mut candidates {
        candidate.recipe.settings.time_limit = fitting.settings().time_limit;
    }
    let finished = AtomicUsize::new(0);
    let announce = |name: &str| {
        let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
        fitting.announce(name, finished as f64 / (splits.len() * candidates.len()) as f64);
    };
    let mut comparison = validation::compare(data, structure, &splits, &candidates, &announce)?;
    comparison.notices.extend(left_out);
    comparison.notices.extend(diagnose(data)?);
    comparison.elapsed = started.elapsed();
    Ok(comparison)
}

fn leave_out_heavy_rivals(candidates: &mut Vec<Candidate<'_>>, data: &Dataset<'_>) -> Option<Notice> {
    let is_heavy = |Candidate { recipe, .. }: &mut Candidate<'_>| {
        // A penalty is a setting of the slow rivals alone, so it asks for them.
        let is_slow = recipe.is_slow_rival(data) && recipe.penalty.is_none();
        is_slow || (!recipe.method.uses_solver() && memory::check_comparison(recipe, data).is_err())
    };
    let methods: Vec<String> = candidates.extract_if(.., is_heavy).map(|candidate| candidate.name).collect();
    let reason = "at this size that saves most of the time or memory, and --methods can ask for any".into();
    (!methods.is_empty()).then_some(Notice::NotCompared { methods, reason })
}

/// A comparison's best method, fitted on all the rows.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The model.
    pub model: Model,
    /// For `mlr` and `pool`, the cost of doing without each classifier that it uses, if there was time.
    pub drop_costs: Vec<Importance>,
}

/// Fits the method that a comparison ranks first, in what is left of the recipe's time.
pub fn explain(recipe: &Recipe<'_>, job: Job<'_>, comparison: &Comparison) -> Result<Explanation> {
    let method = comparison.methods.first().and_then(|best| best.name.parse().ok()).unwrap_or_default();
    let mut recipe = Recipe { ranks: Some(&comparison.goal.ranks), ..recipe.for_method(method) };
    recipe.settings.time_limit =
        recipe.settings.time_limit.map(|limit| limit.saturating_sub(comparison.elapsed));
    let fitting = Fitting::start(recipe);
    let model = recipe.fit(job.data, job.structure)?.model.with_conventions(job.conventions.clone())?;
    if !method.is_certified() {
        return Ok(Explanation { model, drop_costs: Vec::new() });
    }
    let shrinkage = Shrinkage::Fixed(model.record().map_or(0.0, |record| record.shrinkage));
    let allowed = match recipe.max_classifiers {
        Some(_) => model.needed(),
        None => (0..job.data.shape().classifiers()).collect(),
    };
    let drop_costs =
        drop_costs(&Recipe { shrinkage, settings: fitting.settings(), ..recipe }, job.data, &allowed)?;
    Ok(Explanation { model, drop_costs })
}
