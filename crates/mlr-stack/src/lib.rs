//! Every way to combine classifiers that `mlr` offers, and the means to choose among them.
//!
//! - [`Recipe::fit`] fits any [`Method`] and returns a [`Model`], which predicts, saves and loads.
//! - [`Structure`] splits data for validation, keeping groups whole and time in order.
//! - [`compare`] scores methods on held-out rows, and says which differences are noise.
//! - [`TwoStage`] is the paper's stacked generalisation, for classifiers that you supply.
//! - [`diagnose`] looks for the usual mistakes in the input.
//! - [`workflow`] joins these into the jobs that the command and Python run.
//!
//! The crate knows backends only as [`mlr_core::Solver`].

// Each group of modules uses only the groups above it.
mod error;
mod method;
mod notice;

mod fitting;
mod recipe;
mod score;
mod split;

mod rule;

mod softmax;

mod diagnosis;
mod model;
mod overview;

mod methods;

mod validation;

pub mod workflow;

pub use diagnosis::diagnose;
pub use error::{Error, LearnerError, Result};
pub use method::Method;
pub use methods::Fitted;
pub use methods::control::shrinkage_path;
pub use model::Model;
pub use notice::Notice;
pub use overview::{Correction, Overview};
pub use recipe::{Recipe, Shrinkage, Stage};
pub use rule::HeldOut;
pub use score::{Bin, Scores, classifier_scores};
pub use split::{Split, Structure};
pub use validation::compare::{Candidate, Comparison, Difference, Entrant, Interval, compare};
pub use validation::importance::{Importance, drop_costs};
pub use validation::two_stage::{Learner, Predictor, TwoStage};
