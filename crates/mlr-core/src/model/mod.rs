//! The fitted function: what it predicts, and how it is saved.

mod atomic;
mod combiner;
mod idle;
mod migration;
mod mixture;
mod model_file;
mod predictor;

pub use atomic::{check_writable, write_atomically};
pub use combiner::{Combiner, FitRecord, Scope};
pub use mixture::{Mixture, likeliest};
pub use model_file::ModelFile;
