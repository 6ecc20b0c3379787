//! Vectorised building blocks, shared by the workspace's crates. Most users never need them.
//!
//! Work is done on *tiles*: column-major `f64` matrices that fit in cache, whose columns are
//! slices of [`Lanes`]. A lane is a sample, so the speed does not depend on the number of classes.
//! The instruction set is chosen at run time, and the order of every sum is fixed.

mod ahead;
pub(crate) mod check;
mod gram;
pub mod instructions;
mod lanes;
pub mod memory;
pub(crate) mod narrow;
pub mod parallel;
mod pool;
pub(crate) mod rows;
mod store;
pub(crate) mod transpose;
mod vector;
pub(crate) mod wide;

pub use gram::{add_gram, add_tile_product, as_matrix, mirror_lower};
pub use lanes::{Lanes, RowGroup, flat, flat_mut, group_range, group_rows, grown, tile_groups};
pub use store::store_rows;
pub use vector::{add, axpy, column_dots, combine_columns, dot, exp, ln, scale_columns, sum, vectorised};

pub(crate) use ahead::Ahead;
pub(crate) use lanes::dispatch;
