//! Reads classifiers' predictions from files as people save them, and never misaligns them.
//!
//! Reading has four steps, and each refuses input that it could take in two ways:
//!
//! 1. `format`: bytes become a table or an array.
//! 2. `layout`: a table's columns get their roles, and are grouped into classifiers.
//! 3. `classes` and `rows`: the classifiers are put in one order of classes and of rows.
//! 4. `input` and `training`: missing values are settled, and `mlr-core` checks the numbers.
//!
//! The rules are in `docs/input.md`.

mod buffer;
mod classes;
mod error;
mod for_model;
mod format;
mod input;
mod labels;
mod layout;
mod member;
mod options;
mod output;
mod rows;
mod side;
mod table;
mod training;

pub use error::{Error, Place, Result};
pub use for_model::ModelNeeds;
pub use format::read_array;
pub use input::Input;
pub use mlr_core::{Decimal, Delimiter};
pub use options::{Missing, ReadOptions, split_list};
pub use output::{OutputFormat, PredictionWriter, check_not_an_input, printable};
pub use training::{Training, TrainingFiles};
