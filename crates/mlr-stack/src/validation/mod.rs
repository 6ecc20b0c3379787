//! Judging methods on rows that they have not seen.

mod advice;
pub mod card;
pub mod compare;
pub mod comparison;
mod contest;
pub mod importance;
pub mod interval;
mod singles;
pub mod two_stage;
