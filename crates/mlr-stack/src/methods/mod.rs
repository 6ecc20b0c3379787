//! The methods that are not trained by gradient descent.

pub mod auto;
pub mod baselines;
pub mod control;
mod fold_statistics;
pub mod linear;
pub mod temperature;
pub mod two_step;
