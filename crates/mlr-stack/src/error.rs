//! What can go wrong beyond the core's own errors.

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a fit or a comparison could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its fields")]
pub enum Error {
    #[error("cannot split the data: {0}")]
    Split(String),

    #[error("{option} does not apply to the method {method}")]
    NotApplicable { option: &'static str, method: crate::Method },

    #[error("early stopping needs feasible iterates, which the {0} solver does not show; use gp")]
    NoIterates(String),

    #[error("the classifier {name:?} failed: {error}")]
    Learner { name: String, error: crate::LearnerError },

    #[error("interrupted")]
    Interrupted,

    #[error(transparent)]
    Core(#[from] mlr_core::Error),
}
