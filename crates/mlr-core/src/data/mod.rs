//! Input, checked once where it enters.

mod block;
mod census;
mod conventions;
mod dataset;
mod label;
mod layout;
mod names;
mod predictions;
mod seen;
mod summary;
mod values;

pub use census::Census;
pub use conventions::{ClassifierInput, Conventions, Decimal, Delimiter, Reading, ValueKind};
pub use dataset::{Dataset, Target, WeightTotals};
pub use label::{LabelType, Labels, numeric_value, sorted_order};
pub use layout::Layout;
pub use names::{Axis, NameIndex, Names};
pub use predictions::Predictions;
pub use summary::{Summariser, Summary, spread_rows};
pub use values::{Real, Values};

pub(crate) use seen::Seen;
