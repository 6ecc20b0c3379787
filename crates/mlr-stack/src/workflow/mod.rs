//! Whole jobs, as the command and Python run them: check, fit, diagnose and remember.
//!
//! A caller only reads its input and presents the result, so every interface has one policy.

mod compare;
mod crosscheck;
mod fit;
mod memory;
mod partitioned;
mod uniqueness;

pub use compare::{Explanation, Folds, compare, explain};
pub use crosscheck::{Lineup, crosscheck};
pub use fit::{Losses, Trained, doubts, fit, train, training_losses};
pub use partitioned::{answer, check_partitioned, sample_rows, train_partitioned};
pub use uniqueness::{UniquenessReport, check_uniqueness_applies, test_uniqueness};

use crate::aim::{Aim, Measure};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::recipe::Recipe;
use crate::split::Structure;
use mlr_core::{Conventions, DEFAULT_BACKEND, Dataset};

/// Held-out predictions with their targets, and what else is known of them.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The rows.
    pub data: &'a Dataset<'a>,
    /// What ties them together.
    pub structure: &'a Structure,
    /// How they were read, which the model will remember.
    pub conventions: &'a Conventions,
}

/// Fails if a setting, or a choice of backend, applies to none of the methods.
///
/// Each job does this too. It needs no data, so a caller can refuse before reading any.
pub fn check_settings(recipe: &Recipe<'_>, methods: &[Method]) -> Result<()> {
    let is_solver_used = methods.iter().any(|method| method.uses_solver());
    if recipe.solver.name() != DEFAULT_BACKEND && !is_solver_used {
        return Err(Error::not_applicable("a solver", methods));
    }
    recipe.check_for(methods)
}

/// The order of the classes: the recipe's own, or else the one that the input shows.
fn ranks(recipe: &Recipe<'_>, job: Job<'_>) -> Result<Option<Vec<usize>>> {
    let ranks = recipe
        .ranks
        .map(<[usize]>::to_vec)
        .or_else(|| job.conventions.ranks(job.data.predictions().layout()));
    if ranks.is_none() && *recipe.aim == Aim::Metric(Measure::QuadraticKappa) {
        return Err(Error::Aim(
            "kappa needs the order of the classes; list them in order with --classes".into(),
        ));
    }
    Ok(ranks)
}
