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
//! Classifier Outputs*. The constraints make every g(x) a probability.
//!
//! Values flow one way, and each type vouches for what it holds:
//!
//! [`Predictions`] → [`Dataset`] → [`Problem`] → [`Solver`] → [`Solution`] → [`Combiner`]
//!
//! No backend is trusted. [`Problem::certify`] bounds any feasible point's distance from the
//! optimum with one gradient, and only that bound earns [`Status::Optimal`].

mod atomic;
mod coefficients;
mod combiner;
pub mod cost;
pub mod crosscheck;
mod data;
mod error;
mod feasible;
mod idle;
pub mod kernels;
mod keyword;
mod migration;
mod mixture;
mod model_file;
mod monitor;
mod predictor;
mod problem;
mod shape;
mod solver;
pub mod theory;

pub use atomic::{check_writable, write_atomically};
pub use coefficients::Coefficients;
pub use combiner::{Combiner, FitRecord, Scope};
pub use cost::{Cost, Loss, PointwiseCost, Statistics};
pub use data::{
    Axis, ClassifierInput, Conventions, Dataset, Decimal, Delimiter, LabelType, Labels, Layout, NameIndex,
    Names, Predictions, Reading, Real, Summary, Target, ValueKind, Values, WeightTotals, spread_rows,
};
pub use error::{Error, Result};
pub use feasible::FeasibleSet;
pub use keyword::UnknownKeyword;
pub use mixture::{Mixture, likeliest};
pub use model_file::ModelFile;
pub use monitor::Monitor;
pub use problem::{Certificate, Problem};
pub use shape::{Entry, Shape};
pub use solver::{Observer, Progress, Settings, Solution, Solver, Status};
