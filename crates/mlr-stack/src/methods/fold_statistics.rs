//! The quadratic problems of all the inner splits, from one pass over the rows.

use super::linear::{problem_of, uses_statistics};
use crate::validation::splits::members;
use crate::{Recipe, Result, Split};
use mlr_core::{Dataset, Layout, Problem, Statistics};

/// The statistics of the rows that the same splits train on.
pub struct FoldStatistics {
    /// A bit for each split that holds the part, and its statistics.
    parts: Vec<(u32, Statistics)>,
}

impl FoldStatistics {
    /// Whether the recipe can use these, in no more memory than a copy of the rows would take.
    pub fn suit(recipe: &Recipe<'_>, data: &Dataset<'_>) -> bool {
        let columns = data.shape().columns();
        uses_statistics(recipe, data) && (columns <= 256 || data.samples() >= 12 * columns)
    }

    /// Takes up to 32 splits.
    pub fn new(recipe: &Recipe<'_>, data: &Dataset<'_>, splits: &[Split]) -> Result<Self> {
        let mut holders = vec![0; data.samples()];
        for (at, split) in splits.iter().enumerate() {
            split.train.iter().for_each(|&row| holders[row] |= 1 << at);
        }
        let gather = |rows: Vec<usize>| {
            recipe.check_interrupt()?;
            Ok((holders[rows[0]], Statistics::of(&data.take(&rows)?)?))
        };
        let parts = members((0..data.samples()).filter(|&row| holders[row] != 0), |row| holders[row]);
        Ok(Self { parts: parts.into_iter().map(gather).collect::<Result<_>>()? })
    }

    /// The recipe's problem on the training rows of one split.
    pub fn problem(&self, recipe: &Recipe<'_>, layout: &Layout, split: usize) -> Result<Problem<'static>> {
        let mut total = Statistics::new(layout)?;
        for (_, part) in self.parts.iter().filter(|(holders, _)| holders >> split & 1 == 1) {
            total.merge(part)?;
        }
        problem_of(recipe, total)
    }
}
