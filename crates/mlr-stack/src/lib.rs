//! Every way to combine classifiers that `mlr` offers, and the means to choose among them.
//!
//! - [`Recipe::fit`] fits any [`Method`] and returns a [`Model`], which predicts, saves and loads.
//! - [`Structure`] splits data for validation, keeping groups whole and time in order.
//! - [`compare`] scores methods on held-out rows, and says which differences are noise.
//! - [`TwoStage`] is the paper's stacked generalisation, for classifiers that you supply.
//! - [`diagnose`] looks for the usual mistakes in the input.
//!
//! The crate knows backends only as [`mlr_core::Solver`].

mod error;
mod methods;
mod model;
mod neural;
mod notice;
mod recipe;
mod rule;
mod validation;

pub use error::{Error, Result};
pub use methods::control::{Shrinkage, shrinkage_path};
pub use model::Model;
pub use notice::{Notice, diagnose};
pub use recipe::{Fitted, Method, Recipe};
pub use validation::compare::{Candidate, Comparison, Difference, Entrant, Interval, compare};
pub use validation::importance::{Importance, drop_costs};
pub use validation::scores::{Bin, Scores, classifier_scores};
pub use validation::splits::{Split, Structure};
pub use validation::two_stage::{Learner, LearnerError, Predictor, TwoStage};
