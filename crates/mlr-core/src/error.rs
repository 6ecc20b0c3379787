//! What can be wrong with a caller's input.

use crate::Axis;
use std::path::PathBuf;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Bad input. How a solve ended is a [`Status`](crate::Status), not an error.
///
/// Rows count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its fields")]
pub enum Error {
    #[error(
        "classifier {classifier:?}, row {row}, class {class:?}: {value} is not a probability \
         (convert logits or scores first)"
    )]
    NotAProbability { classifier: String, row: usize, class: String, value: f64 },

    #[error("classifier {classifier:?}, row {row}: the probabilities sum to {sum}, not to 1 ± 0.05")]
    RowSum { classifier: String, row: usize, sum: f64 },

    #[error("{what}: expected {expected}, found {found}")]
    Length { what: String, expected: usize, found: usize },

    #[error("{what} has {values} values, which is not a whole number of rows of {width}")]
    Ragged { what: String, values: usize, width: usize },

    #[error("{what}: at least {least} needed, found {found}")]
    TooFew { what: &'static str, least: usize, found: usize },

    #[error("{what}: {found} is over the limit of {limit}")]
    TooMany { what: &'static str, limit: usize, found: u128 },

    #[error("{what} needs about {:.2} GB of memory, which is not available", *.bytes as f64 / 1e9)]
    OutOfMemory { what: &'static str, bytes: u64 },

    #[error("row {row}: the label {label:?} is not one of the {classes} classes")]
    UnknownLabel { row: usize, label: String, classes: usize },

    #[error("row {row}: soft targets must be non-negative and sum to 1 ± 0.05, found {value}")]
    BadTarget { row: usize, value: f64 },

    #[error("row {row}: the weight {value} is not a number from 0 to 1e100")]
    BadWeight { row: usize, value: f64 },

    #[error("every weight is zero, or below 1e-100")]
    NoWeight,

    #[error(
        "no classifier gives any sample's true class a probability above zero, so a pool has nothing to fit"
    )]
    NothingReachable,

    #[error("the {axis} name {name:?} is used twice")]
    RepeatedName { axis: Axis, name: String },

    #[error("the {axis} {name:?} is missing")]
    MissingName { axis: Axis, name: String },

    #[error("{name} must be {expected}, found {value}")]
    Setting { name: &'static str, expected: &'static str, value: f64 },

    #[error("the coefficients are not feasible: {0}")]
    Infeasible(String),

    #[error("the cost or its gradient is not finite at the starting point")]
    NotFinite,

    #[error("the {solver} solver cannot take this problem: {reason}")]
    Unsupported { solver: String, reason: String },

    #[error("{0} needs the quadratic cost")]
    NeedsQuadratic(&'static str),

    #[error("the statistics cannot be used: {0}")]
    Statistics(String),

    #[error("not a valid model file: {0}")]
    ModelFile(String),

    #[error("{path:?}: {error}")]
    Io { path: PathBuf, error: std::io::Error },
}

impl Error {
    /// Fails unless a length is the expected one.
    pub fn check_length(what: &str, expected: usize, found: usize) -> Result<()> {
        if expected == found {
            return Ok(());
        }
        Err(Self::Length { what: what.to_owned(), expected, found })
    }

    /// Fails unless this many `f64` values can be allocated. Asking first turns an abort into an error.
    pub fn check_memory(what: &'static str, values: usize) -> Result<()> {
        let mut probe = Vec::<f64>::new();
        let outcome = probe.try_reserve_exact(values);
        // Otherwise the optimiser removes the allocation, and with it the failure.
        std::hint::black_box(&probe);
        outcome.map_err(|_| Self::OutOfMemory {
            what,
            bytes: (values as u64).saturating_mul(size_of::<f64>() as u64),
        })
    }

    /// Fails unless a setting is finite and not negative.
    pub fn check_non_negative(name: &'static str, value: f64) -> Result<()> {
        if value.is_finite() && value >= 0.0 {
            return Ok(());
        }
        Err(Self::Setting { name, expected: "finite and at least 0", value })
    }
}
