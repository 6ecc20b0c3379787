//! Asks whether a quadratic fit's optimum is the only one.

use crate::error::{Error, Result};
use crate::model::Model;
use crate::recipe::Recipe;
use mlr_core::theory::{Uniqueness, paper_uniqueness_test, uniqueness};
use mlr_core::{Dataset, Loss, Mixture};
use serde::Serialize;

const NAME: &str = "the test of uniqueness";

/// The result of [`test_uniqueness`].
#[derive(Clone, Debug, Serialize)]
pub struct UniquenessReport {
    /// `unique`, `not-unique` or `undetermined`.
    pub verdict: &'static str,
    /// The reason, in a sentence.
    pub detail: String,
    /// Whether the condition of the paper's Proposition 2 holds.
    pub paper_test: bool,
    /// A second optimum, if there is one.
    pub witness: Option<Mixture>,
}

/// Fails unless the recipe is one problem with the quadratic cost.
pub fn check_uniqueness_applies(recipe: &Recipe<'_>) -> Result<()> {
    if !recipe.is_one_problem() {
        return Err(Error::NeedsOneProblem(NAME));
    }
    if recipe.loss != Loss::Quadratic {
        return Err(mlr_core::Error::NeedsQuadratic(NAME).into());
    }
    Ok(())
}

/// Tests the model that the recipe fitted on this data.
pub fn test_uniqueness(recipe: &Recipe<'_>, model: &Model, data: &Dataset<'_>) -> Result<UniquenessReport> {
    check_uniqueness_applies(recipe)?;
    let v = model.mixture().ok_or(Error::NeedsOneProblem(NAME))?.coefficients();
    let paper_test = paper_uniqueness_test(&v);
    let report = |verdict, detail: String| UniquenessReport { verdict, detail, paper_test, witness: None };
    Ok(match uniqueness(&recipe.problem(data)?, &v)? {
        Uniqueness::Unique => report("unique", "No other coefficients are optimal.".into()),
        Uniqueness::Undetermined(reason) => {
            report("undetermined", format!("Neither could be shown: {reason}."))
        }
        Uniqueness::NotUnique(other) => {
            let differences = other.as_slice().iter().zip(v.as_slice()).map(|(a, b)| (a - b).abs());
            let distance = differences.fold(0.0, f64::max);
            let detail = format!("A second optimum differs by {distance:.3} in one coefficient.");
            UniquenessReport { witness: Some(Mixture::new(&other)?), ..report("not-unique", detail) }
        }
    })
}
