//! Every way to combine classifiers that `mlr` offers, and the means to choose among them.
//!
//! - [`Recipe::fit`] fits any [`Method`] and returns a [`Model`], which predicts, saves, loads and exports to ONNX.
//! - An [`Aim`] gives the model a [`Decision`] rule for the user's own metric or costs.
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

mod aim;
mod recipe;
mod score;
mod split;

mod rule;

mod elsewhere;
mod fitting;

mod softmax;

mod diagnosis;
mod model;
mod onnx;
mod overview;

mod methods;

mod validation;

pub mod workflow;

pub use aim::{Aim, Goal, Measure};
pub use diagnosis::diagnose;
pub use elsewhere::Partitions;
pub use error::{Error, LearnerError, PartitionError, Result};
pub use method::Method;
pub use methods::Fitted;
pub use methods::control::shrinkage_path;
pub use model::Model;
pub use notice::Notice;
pub use overview::{Correction, Overview};
pub use recipe::{Recipe, Shrinkage, Stage};
pub use rule::{Calibration, Choice, Decision, HeldOut, Shift};
pub use score::{Bin, OperatingPoint, Outputs, Scores, classifier_scores};
pub use split::{Split, Structure};
pub use validation::card::Predicted;
pub use validation::compare::{Candidate, compare};
pub use validation::comparison::{Comparison, Difference, Entrant, ScoreColumn, Winner};
pub use validation::importance::{Importance, drop_costs};
pub use validation::interval::Interval;
pub use validation::two_stage::{Learner, Predictor, TwoStage};
