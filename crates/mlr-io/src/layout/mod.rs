//! What the columns of a table or a matrix mean.

mod grid;
mod grouping;
pub mod header;
pub mod ids;
pub mod matrix;
pub mod selection;
pub mod words;

pub use grid::{Group, named_grids};
pub use grouping::{Grouping, group_columns};

use crate::Custom;
use mlr_core::ValueKind;

/// What is known about the classes before the predictions are read.
#[derive(Clone, Default)]
pub struct Hints {
    /// The distinct labels, or the model's or the user's classes.
    pub classes: Vec<String>,
    /// Whether `classes` is the whole list.
    pub is_complete: bool,
    /// The model's classifiers, if there is a model.
    pub classifiers: Vec<String>,
    /// Whether the model's classifiers each had a column for every class.
    pub had_every_class: bool,
    pub values: ValueKind,
    pub custom: Custom,
    /// Whether one table or matrix is the only input, and so may hold one column a classifier.
    pub is_only_input: bool,
}

/// How far from one a row may sum, as the core allows, with room for rounding.
pub const SUM_TOLERANCE: f64 = 0.051;

/// Two weak classifiers' lone columns also sum to about one, so a pair must do so nearly exactly.
const PAIR_TOLERANCE: f64 = 0.002;
/// What rounding both of a pair up to two decimals adds.
const ROUNDED_PAIR_TOLERANCE: f64 = 0.011;

/// How near to one the sums of a group of columns must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nearness {
    Rough,
    /// For two columns that could also be two classifiers.
    Exact,
}

impl Nearness {
    /// `may_be_lone_columns` says whether each column could be a classifier of its own.
    pub fn for_group(size: usize, may_be_lone_columns: bool) -> Self {
        if size == 2 && may_be_lone_columns { Self::Exact } else { Self::Rough }
    }
}

/// Whether these sums of some rows show a group of columns to be one classifier's probabilities.
///
/// Bad and missing rows are reported later, so a few do not matter here.
pub fn are_near_one(sums: impl Iterator<Item = f64>, nearness: Nearness) -> bool {
    let errors: Vec<f64> = sums.filter(|sum| !sum.is_nan()).map(|sum| (sum - 1.0).abs()).collect();
    let are_mostly_within = |tolerance: f64| {
        let good = errors.iter().filter(|&&error| error <= tolerance).count();
        let bad = errors.len() - good;
        good > 3 * bad || (bad <= 1 && good >= bad)
    };
    if nearness == Nearness::Exact {
        return are_mostly_within(PAIR_TOLERANCE)
            || errors.iter().all(|&error| error <= ROUNDED_PAIR_TOLERANCE);
    }
    are_mostly_within(SUM_TOLERANCE)
}
