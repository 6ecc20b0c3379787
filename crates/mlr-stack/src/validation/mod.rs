//! Judging methods on rows that they have not seen.

pub mod compare;
pub mod importance;
pub mod scores;
pub mod splits;
mod tally;
pub mod two_stage;
