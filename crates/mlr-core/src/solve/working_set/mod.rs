//! The parts of a Newton method on a working set, which `mlr-gp` and `mlr-qp` share.
//!
//! Optima are very sparse, so both work on a few entries at a time, and differ only in how they
//! minimise the second-order model there.
//!
//! | part | job |
//! | --- | --- |
//! | [`start`] | makes a feasible, sparse point of finite cost |
//! | [`Certifier`] | takes each round's full gradient, and tells when a run has stalled |
//! | [`pricing`] | chooses the working set from that gradient |
//! | [`Face`], [`FaceMultipliers`] | Ct2 and its multipliers on the working set |
//! | [`damp`] | makes the model's Hessian definite |
//! | [`line_search`] | finds a lower point on the way to the model's minimiser |
//!
//! This module serves the workspace's own backends, and is not a stable interface.

mod certifier;
mod damping;
mod face;
mod lift;
pub mod line_search;
mod multipliers;
pub mod pricing;
pub mod start;
mod tuning;

pub use certifier::Certifier;
pub use damping::damp;
pub use face::Face;
pub use multipliers::FaceMultipliers;
pub use tuning::ROUNDING;
