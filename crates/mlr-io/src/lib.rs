//! Reads classifiers' predictions as people keep them, and never misaligns them.
//!
//! Files and arrays in memory take the same steps. Each refuses input that it could take in two ways:
//!
//! 1. `format` and `memory`: bytes become a table or an array, which `source` names.
//! 2. `side` and `layout`: columns get their roles, and are grouped into classifiers (`member`).
//! 3. `classes`, `labels` and `rows`: everything is put in one order of classes and of rows.
//! 4. `input`: missing values are settled, and `mlr-core` checks the numbers.
//! 5. `evidence`: the numbers must not plainly contradict the way they were read.
//!
//! [`Training`] takes these steps for a fit, and [`NewInput`] for a prediction, where what
//! the model remembers comes before any inference. The rules are in `docs/input.md`.

mod account;
mod buffer;
mod by_class;
mod classes;
mod error;
mod evidence;
mod format;
mod inert;
mod input;
mod labels;
mod layout;
mod member;
mod memory;
mod model;
mod options;
mod output;
mod rows;
mod side;
mod source;
mod table;
mod training;

pub use account::{Account, SourceAccount};
pub use by_class::{CostTable, ModelClasses, parse_balance};
pub use error::{Error, Place, Result};
pub use format::read_array;
pub use inert::printable;
pub use labels::Coded;
pub use memory::{Floats, Frame, FrameColumn, FrameContents, SideData};
pub use mlr_core::write_atomically;
pub use model::{ModelNeeds, NewInput};
pub use options::{Custom, Missing, ReadOptions, split_list};
pub use output::{OutputFormat, OutputTable, RowPredictor, Wants, check_output};
pub use training::{Training, TrainingData, TrainingFiles};
