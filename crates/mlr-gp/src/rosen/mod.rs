//! The parts of Rosen's method, in closed form for Ct2.
//!
//! - [`projection`] turns a gradient into a direction that keeps Ct2.
//! - [`bounds`] says how far such a direction may be followed.
//! - [`euclidean`] puts them together as the paper's step. The Newton steps use the same parts.
//!
//! The face and the multipliers, which say what bounds to release, are in [`mlr_core::working_set`].

pub mod bounds;
pub mod euclidean;
mod projection;

pub use projection::Projector;
