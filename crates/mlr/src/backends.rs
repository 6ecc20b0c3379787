//! Choosing a backend at run time.

use mlr_core::Solver;

/// Every backend's name.
const KNOWN: [&str; 5] = ["gp", "gp-euclidean", "clarabel", "clarabel-direct", "osqp"];

/// The feature that builds a backend. It is the first word of the name.
fn feature_of(name: &str) -> &str {
    name.split_once('-').map_or(name, |(feature, _)| feature)
}

/// Why a backend cannot be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BackendError {
    /// There is no backend of this name.
    #[error("there is no solver {0:?}; the solvers are {list}", list = KNOWN.join(", "))]
    Unknown(String),
    /// The backend exists, but its feature is off.
    #[error(
        "the {0} solver is not compiled in; build or install with `--features {feature}`{needs}",
        feature = feature_of(.0),
        needs = if .0 == "osqp" { ", which needs cmake, make and a C++ compiler" } else { "" }
    )]
    NotCompiled(String),
}

/// The backends that are compiled in, with their default settings.
pub fn backends() -> Vec<Box<dyn Solver>> {
    vec![
        #[cfg(feature = "gp")]
        Box::new(mlr_gp::GradientProjection::default()),
        #[cfg(feature = "clarabel")]
        Box::new(mlr_qp::Clarabel),
        #[cfg(feature = "osqp")]
        Box::new(mlr_qp::Osqp),
        #[cfg(feature = "clarabel")]
        Box::new(mlr_qp::ClarabelDirect::default()),
    ]
}

/// The backend with this name. `gp-euclidean` is `gp` in the paper's own metric.
pub fn backend(name: &str) -> Result<Box<dyn Solver>, BackendError> {
    #[cfg(feature = "gp")]
    if name == "gp-euclidean" {
        return Ok(Box::new(mlr_gp::GradientProjection { metric: mlr_gp::Metric::Euclidean }));
    }
    let missing = if KNOWN.contains(&name) { BackendError::NotCompiled } else { BackendError::Unknown };
    backends().into_iter().find(|solver| solver.name() == name).ok_or_else(|| missing(name.to_owned()))
}
