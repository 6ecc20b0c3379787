//! One of the paper's costs for many linear blends on the same rows.

use super::{PROBABILITY_FLOOR, Scores};
use mlr_core::cost::CrossEntropy;
use mlr_core::{Dataset, FeasibleSet, Loss, Mixture, Result};

pub enum LinearLoss<'a> {
    CrossEntropy(CrossEntropy<'a>),
    Quadratic(&'a Dataset<'a>),
}

impl<'a> LinearLoss<'a> {
    pub fn new(data: &'a Dataset<'a>, loss: Loss) -> Result<Self> {
        Ok(match loss {
            Loss::CrossEntropy => {
                Self::CrossEntropy(CrossEntropy::new(data, &FeasibleSet::full(data.shape()))?)
            }
            Loss::Quadratic => Self::Quadratic(data),
        })
    }

    /// The weighted mean, as [`Scores::loss`] gives it.
    pub fn of(&self, mixture: &Mixture) -> Result<f64> {
        match self {
            Self::CrossEntropy(cost) => cost.of_mixture(mixture, PROBABILITY_FLOOR),
            Self::Quadratic(data) => {
                let scores = Scores::streamed(data, |chunk, outputs| mixture.predict_into(chunk, outputs))?;
                Ok(scores.loss(Loss::Quadratic))
            }
        }
    }
}
