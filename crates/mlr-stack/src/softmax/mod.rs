//! The combiners that end in a softmax: log-linear models and the network.

mod design;
mod lbfgs;
mod log_linear;
mod log_pool;
mod network;
mod ridge;

pub use design::{Design, Transform};
pub use lbfgs::Effort;
pub use log_linear::LogLinear;
pub use log_pool::fit_pool;
pub use network::Network;
pub use ridge::RidgePath;
