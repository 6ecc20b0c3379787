//! Complexity control (section 6): shrinkage, early stopping and a cap on the classifiers.

mod cap;
mod early_stopping;
mod fold_statistics;
mod folds;
mod shrinkage;

pub use cap::{restore, solve_subset};
pub use folds::validation_memory;
pub use shrinkage::shrinkage_path;

use super::linear;
use super::outcome::Outcome;
use crate::error::Result;
use crate::fitting::Fitting;
use crate::notice::Notice;
use crate::recipe::{Recipe, Shrinkage};
use crate::split::Structure;
use mlr_core::Dataset;

/// The share of the work, and of a time limit, that a choice takes. The rest is the fit that uses it.
const CHOOSING: f64 = 0.7;

/// Fits `mlr` or `pool` under the recipe's controls. Each is chosen under those before it.
pub fn fit(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    if fitting.recipe.shrinkage != Shrinkage::Validated {
        return fit_under_cap(fitting, data, structure);
    }
    let choosing = fitting.part(0.0..CHOOSING);
    let strength = shrinkage::choose(choosing, data, structure)?;
    let ending = choosing.ending();
    let recipe = Recipe { shrinkage: Shrinkage::Fixed(strength), ..fitting.recipe };
    let outcome = fit_under_cap(fitting.with(recipe).part(CHOOSING..1.0), data, structure)?;
    Ok(outcome.after(ending).noting(Notice::Shrinkage { strength }))
}

fn fit_under_cap(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    let Some(cap) = fitting.recipe.max_classifiers.filter(|&cap| cap < data.shape().classifiers()) else {
        return fit_chosen(fitting, data, structure);
    };
    let choosing = fitting.part(0.0..CHOOSING);
    let chosen = cap::choose(choosing, data, cap)?;
    let ending = choosing.ending();
    let subset = data.with_predictions(data.predictions().select(&chosen)?)?;
    let outcome = fit_chosen(fitting.part(CHOOSING..1.0), &subset, structure)?;
    Ok(cap::restore(outcome, &chosen, data.shape())?.after(ending))
}

fn fit_chosen(fitting: Fitting<'_>, data: &Dataset<'_>, structure: &Structure) -> Result<Outcome> {
    if !fitting.recipe.early_stopping {
        return linear::fit(fitting, data);
    }
    let choosing = fitting.part(0.0..CHOOSING);
    let point = early_stopping::choose(choosing, data, structure)?;
    let ending = choosing.ending();
    Ok(early_stopping::fit(fitting.part(CHOOSING..1.0), data, point)?.after(ending))
}
