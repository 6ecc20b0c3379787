#![doc = include_str!("guide.md")]

mod backends;

// To fit and predict.
pub use mlr_core::{
    Combiner, Dataset, Error, FitRecord, Layout, Loss, Mixture, Names, Predictions, Real, Result, Status,
    Values, likeliest, with_threads,
};

// To take a fit step by step.
pub use backends::{BackendError, backend, backends};
pub use mlr_core::{
    Coefficients, DEFAULT_BACKEND, Entry, FeasibleSet, Problem, Settings, Shape, Solution, Solver, Statistics,
};
#[cfg(feature = "gp")]
pub use mlr_gp::{GradientProjection, Metric};
#[cfg(feature = "osqp")]
pub use mlr_qp::Osqp;
#[cfg(feature = "clarabel")]
pub use mlr_qp::{Clarabel, ClarabelDirect, Factorisation};

// The guide and the examples show these at the root. Their pages are in their modules.
#[doc(no_inline)]
pub use cost::{Cost, PointwiseCost, Target};
#[doc(no_inline)]
pub use solver::Monitor;

/// What a model remembers of its input, and the parts of names and weights.
pub mod input {
    pub use mlr_core::{
        Axis, ClassifierInput, Conventions, Decimal, Delimiter, LabelType, Labels, NameIndex, Reading,
        Summary, UnknownKeyword, ValueKind, WeightTotals,
    };
}

/// The paper's two costs, and what the writer of another needs.
pub mod cost {
    pub use mlr_core::Target;
    pub use mlr_core::cost::{
        BlockDiagonal, Cost, CrossEntropy, Curvature, Form, PointwiseCost, Quadratic, Restriction,
        SecondOrder,
    };
}

/// What the writer of a backend, or the watcher of one, needs.
pub mod solver {
    pub use mlr_core::{Certificate, Monitor, Observer, Progress, Scope};
}

pub use mlr_core::{crosscheck, theory};
#[cfg(feature = "stack")]
#[doc(inline)]
pub use mlr_stack as stack;

/// Fits the paper's model with the default backend, settings and smoothing.
#[cfg(feature = "gp")]
pub fn fit(data: &Dataset<'_>, loss: Loss) -> Result<Combiner> {
    Combiner::fit(&Problem::new(data, loss)?, &GradientProjection::default(), &Settings::default())
}

#[cfg(all(doctest, feature = "gp"))]
#[doc = include_str!("../../../README.md")]
struct Readme;
