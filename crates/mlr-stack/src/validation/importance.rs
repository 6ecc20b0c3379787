//! What each classifier is worth to a blend.

use crate::error::Result;
use crate::fitting::Fitting;
use crate::methods::control::solve_subset;
use crate::recipe::Recipe;
use mlr_core::Dataset;
use mlr_kernels::parallel;
use serde::Serialize;

/// The cost of doing without one classifier.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importance {
    /// Its position.
    pub classifier: usize,
    /// How much the training loss rises when the blend is refitted without it.
    pub cost: f64,
}

/// Refits the recipe's linear blend of the `allowed` classifiers without each that it uses. The
/// dearest comes first.
pub fn drop_costs(recipe: &Recipe<'_>, data: &Dataset<'_>, allowed: &[usize]) -> Result<Vec<Importance>> {
    let fitting = Fitting::start(*recipe);
    if allowed.len() < 2 || fitting.must_end() {
        return Ok(Vec::new());
    }
    let whole = solve_subset(fitting, data, allowed)?;
    let costs = parallel::map(whole.used, parallel::ALWAYS, |classifier| {
        let others: Vec<usize> = allowed.iter().copied().filter(|&other| other != classifier).collect();
        Ok(Importance { classifier, cost: solve_subset(fitting, data, &others)?.loss - whole.loss })
    });
    let mut costs = costs.into_iter().collect::<Result<Vec<_>>>()?;
    // A refit that a limit cut short would overstate its cost.
    costs.retain(|_| !fitting.must_end());
    costs.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    Ok(costs)
}
