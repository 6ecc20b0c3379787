//! Trains models that end in a softmax, on tiles of rows that every inner split shares.

mod design;
mod features;
pub mod lbfgs;
mod path;
pub mod pool;
pub mod ridge;

pub use design::{Design, Rows, Tile};
pub use features::{Features, KEPT_BYTES, Origin};
pub use path::{MARGIN, walk_path};
