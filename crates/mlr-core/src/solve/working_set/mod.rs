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
//! | word | meaning |
//! | --- | --- |
//! | entry | One coefficient `v[k][l][m]`. A *column* is the Q entries of one (l, m). |
//! | support | The entries above zero. They, and their classifiers, are *in use*. |
//! | slope | A derivative of the cost: with respect to an entry, unless a direction is named. |
//! | price | `⟨∇J, u⟩` at a classifier's best vertex u. The *current price* is `⟨∇J, v⟩`. |
//! | gap | The current price less the least price. It bounds the distance from the optimal cost. |
//! | pole | Where an output under a logarithm is zero, so that the cost is infinite. |
//! | round | One full gradient, and the steps on the working set that it chooses. |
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
