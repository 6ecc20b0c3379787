//! Compares methods on held-out rows, and fits what a report explains.

use super::{Job, check_settings, memory};
use crate::diagnosis::diagnose;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::method::Method;
use crate::model::Model;
use crate::recipe::{Recipe, Shrinkage};
use crate::split::Split;
use crate::validation::compare::{self as validation, Candidate, Comparison};
use crate::validation::importance::{Importance, drop_costs};
use std::sync::atomic::{AtomicUsize, Ordering};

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

/// Scores the methods, or else all of them, each with those of the recipe's settings that apply to it.
pub fn compare(
    recipe: &Recipe<'_>,
    job: Job<'_>,
    methods: Option<&[Method]>,
    folds: Folds<'_>,
) -> Result<Comparison> {
    let Job { data, structure, .. } = job;
    let methods = methods.unwrap_or(Method::ALL);
    check_settings(recipe, methods)?;
    let candidates = Candidate::each(methods, Recipe { progress: None, ..*recipe });
    for candidate in &candidates {
        memory::check(&candidate.recipe, data)?;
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
    let fitting = Fitting::start(*recipe);
    let finished = AtomicUsize::new(0);
    let announce = |name: &str| {
        let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
        fitting.announce(name, finished as f64 / (splits.len() * candidates.len()) as f64);
    };
    let mut comparison = validation::compare(data, structure, &splits, &candidates, &announce)?;
    comparison.notices.extend(diagnose(data)?);
    Ok(comparison)
}

/// A blend on all the rows, with what each classifier is worth to it.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The blend.
    pub model: Model,
    /// The cost of doing without each classifier that it uses.
    pub drop_costs: Vec<Importance>,
}

/// Fits `mlr` with the recipe's settings, and again without each classifier that it uses.
pub fn explain(recipe: &Recipe<'_>, job: Job<'_>) -> Result<Explanation> {
    let recipe = recipe.for_method(Method::Mlr);
    let model = super::fit(&recipe, job)?.model;
    let shrinkage = Shrinkage::Fixed(model.record().map_or(0.0, |record| record.shrinkage));
    let allowed = match recipe.max_classifiers {
        Some(_) => model.needed(),
        None => (0..job.data.shape().classifiers()).collect(),
    };
    let drop_costs = drop_costs(&Recipe { shrinkage, ..recipe }, job.data, &allowed)?;
    Ok(Explanation { model, drop_costs })
}
