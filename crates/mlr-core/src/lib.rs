//! The problem that `mlr` solves, and everything that its solvers share.
//!
//! Given P classifiers' probabilities `f_l(x)` over Q classes, find the coefficients v that
//!
//! ```text
//! minimise    J(v),   a convex cost of   g_k(x) = Σ_l Σ_m v[k][l][m] f_lm(x),
//! subject to  v ≥ 0,   Σ_k v[k][l][m] = α_l for every m,   Σ_l α_l = 1.
//! ```
//!
//! This is Problem 2 of Guermeur, d'Alché-Buc and Gallinari, *Optimal Linear Regression on
//! Classifier Outputs*: the problem that its Proposition 1 states. The constraints make every g(x) a
//! probability. The equations are the paper's Ct2, with the name α_l, the *weight* of classifier l,
//! for the sum that its Q columns share.
//!
//! Values flow one way, and each type vouches for what it holds:
//!
//! [`Predictions`] → [`Dataset`] → [`Problem`] → [`Solver`] → [`Solution`] → [`Combiner`]
//!
//! The source has a folder for each stage:
//!
//! | folder | holds |
//! | --- | --- |
//! | `data` | predictions, targets, weights and names, checked once where they enter |
//! | `problem` | the coefficients v, the feasible set and the certificate |
//! | [`cost`] | J: the paper's two costs, and the traits for a caller's own |
//! | `solve` | the backends' interface, their limits and the [`crosscheck`] |
//! | `model` | the fitted function and its file |
//! | [`theory`] | the paper's propositions |
//!
//! No backend is trusted. [`Problem::certify`] bounds any feasible point's distance from the
//! optimum with one gradient, and only that bound earns [`Status::Optimal`]. The cross-check does
//! not trust even that, and computes it again from the raw rows.

#![forbid(unsafe_code)]

pub mod cost;
mod data;
mod error;
#[doc(hidden)]
pub mod internal;
mod keyword;
mod model;
mod problem;
mod solve;
mod text;
pub mod theory;

pub use cost::{Cost, Loss, PointwiseCost, Statistics};
pub use data::{
    Axis, Census, ClassifierInput, Conventions, Dataset, Decimal, Delimiter, LabelType, Labels, Layout,
    NameIndex, Names, Predictions, Reading, Real, Summariser, Summary, Target, ValueKind, Values,
    WeightTotals, numeric_value, sorted_order, spread_rows,
};
pub use error::{Error, Result};
pub use keyword::UnknownKeyword;
pub use mlr_kernels::parallel::with_threads;
pub use model::{
    Combiner, FitRecord, Mixture, ModelFile, Scope, check_writable, likeliest, write_atomically,
};
pub use problem::{Certificate, Coefficients, Entry, FeasibleSet, Problem, Shape};
#[doc(hidden)]
pub use solve::working_set;
pub use solve::{Monitor, Observer, Progress, Settings, Solution, Solver, Status, crosscheck};
pub use text::printable;

/// The name of the default backend. It is the same whichever features are on.
pub const DEFAULT_BACKEND: &str = "gp";
