//! Judging methods on rows that they have not seen.

pub mod compare;
pub mod importance;
pub mod two_stage;
