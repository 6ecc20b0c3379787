//! Input, checked once where it enters.

mod block;
mod conventions;
mod dataset;
mod layout;
mod names;
mod predictions;
mod seen;

pub use block::{Real, Values};
pub use conventions::{Conventions, ValueKind};
pub use dataset::{Dataset, Target, WeightTotals};
pub use layout::Layout;
pub use names::{Axis, NameIndex, Names};
pub use predictions::Predictions;

pub(crate) use seen::Seen;
