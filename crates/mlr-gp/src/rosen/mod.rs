//! The parts of Rosen's method, in closed form for Ct2.
//!
//! - [`face`] groups entries into the columns and classifiers that Ct2 speaks of.
//! - [`multipliers`] says which bounds of the active set to release.
//! - [`projection`] turns a gradient into a direction that keeps Ct2.
//! - [`bounds`] says how far such a direction may be followed.
//! - [`euclidean`] puts them together as the paper's step. The Newton steps use the same parts.

pub mod bounds;
pub mod euclidean;
mod face;
mod multipliers;
mod projection;

pub use face::Face;
pub use multipliers::FaceMultipliers;
pub use projection::Projector;
