//! The quadratic problems of all the inner splits, from one pass over the rows.

use crate::error::Result;
use crate::fitting::Fitting;
use crate::methods::linear::{gather_statistics, problem_of, uses_statistics};
use crate::recipe::Recipe;
use crate::split::{Split, members};
use mlr_core::{Dataset, Layout, Problem, Statistics};

/// Up to this many columns, a few Gram matrices are small whatever the number of rows.
const FEW_COLUMNS: usize = 256;
/// With this many rows for each column, the folds' Gram matrices take less room than a copy of the rows.
const ROWS_A_COLUMN: usize = 12;

/// The statistics of the rows that the same splits train on.
pub struct FoldStatistics {
    /// A bit for each split that holds the part, and its statistics.
    parts: Vec<(u32, Statistics)>,
}

impl FoldStatistics {
    /// Whether the recipe can use these, in no more memory than a copy of the rows would take.
    pub fn suit(recipe: &Recipe<'_>, data: &Dataset<'_>) -> bool {
        let columns = data.shape().columns();
        uses_statistics(recipe, data) && (columns <= FEW_COLUMNS || data.samples() >= ROWS_A_COLUMN * columns)
    }

    /// Takes up to 32 splits.
    pub fn new(fitting: Fitting<'_>, data: &Dataset<'_>, splits: &[Split]) -> Result<Self> {
        let mut holders = vec![0; data.samples()];
        for (at, split) in splits.iter().enumerate() {
            for &row in &split.train {
                holders[row] |= 1 << at;
            }
        }
        let gather = |rows: Vec<usize>| {
            let (statistics, _) = gather_statistics(fitting.silent(), &data.only(&rows)?)?;
            Ok((holders[rows[0]], statistics))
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
