//! What each classifier is worth to a blend.

use crate::methods::control::solve_subset;
use crate::{Recipe, Result};
use mlr_core::Dataset;
use mlr_core::kernels::parallel;
use serde::Serialize;

/// The cost of doing without one classifier.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importance {
    /// Its position.
    pub classifier: usize,
    /// How much the training loss rises when the blend is refitted without it.
    pub cost: f64,
}

/// Refits the recipe's linear blend without each classifier that it uses. The dearest comes first.
pub fn drop_costs(recipe: &Recipe<'_>, data: &Dataset<'_>) -> Result<Vec<Importance>> {
    let all: Vec<usize> = (0..data.shape().classifiers()).collect();
    let (whole, mut used) = solve_subset(recipe, data, &all)?;
    used.retain(|_| all.len() > 1);
    let costs = parallel::map(used, usize::MAX, |classifier| {
        let (loss, _) = solve_subset(recipe, data, &[&all[..classifier], &all[classifier + 1..]].concat())?;
        Ok(Importance { classifier, cost: loss - whole })
    });
    let mut costs = costs.into_iter().collect::<Result<Vec<_>>>()?;
    costs.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    Ok(costs)
}
