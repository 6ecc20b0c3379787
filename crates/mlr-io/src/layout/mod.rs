//! What a table's columns mean.

mod grouping;
mod header;
pub mod roles;
pub mod words;

pub use grouping::{Group, Grouping, Hints, group_columns};
pub use header::settle_header;
