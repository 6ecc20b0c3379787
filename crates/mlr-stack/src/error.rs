//! What can go wrong beyond the core's own errors.

use crate::method::Method;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whatever a base classifier fails with.
pub type LearnerError = Box<dyn std::error::Error + Send + Sync>;

/// Whatever a round of [`Partitions`](crate::Partitions) fails with.
pub type PartitionError = Box<dyn std::error::Error + Send + Sync>;

/// Why a fit or a comparison could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its fields")]
pub enum Error {
    #[error("cannot split the data: {0}")]
    Split(String),

    #[error("{option} does not apply to {target}")]
    NotApplicable { option: &'static str, target: String },

    #[error("{0} needs the method mlr or pool, with no validation, cap, calibration or metric")]
    NeedsOneProblem(&'static str),

    #[error("early stopping needs feasible iterates, which the {0} solver does not show; use gp")]
    NoIterates(String),

    #[error("this fit needs about {:.2} GB of memory, which is more than it can have{advice}", *.bytes as f64 / 1e9)]
    Memory { bytes: u64, advice: &'static str },

    #[error("the classifier {name:?} failed: {error}")]
    Learner { name: String, error: LearnerError },

    #[error("the partitions did not answer: {0}")]
    Partitions(PartitionError),
    #[error("{0} needs the rows in memory; fit it on a sample of them")]
    NeedsRows(String),
    #[error("{0}")]
    Aim(String),

    #[error("no method had finished when the comparison ended ({0})")]
    NothingFinished(mlr_core::Status),

    #[error(transparent)]
    Core(#[from] mlr_core::Error),
}

impl Error {
    pub(crate) fn not_applicable(option: &'static str, methods: &[Method]) -> Self {
        let names: Vec<&str> = methods.iter().map(|method| method.name()).collect();
        Self::NotApplicable { option, target: format!("the method {}", names.join(" or ")) }
    }
}
