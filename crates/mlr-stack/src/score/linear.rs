//! One of the paper's costs for many linear blends on the same rows.

use super::{CHUNK_VALUES, PROBABILITY_FLOOR};
use mlr_core::cost::CrossEntropy;
use mlr_core::{Dataset, FeasibleSet, Loss, Mixture, Result};
use mlr_kernels::parallel;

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

    /// The weighted mean, as [`Scores::loss`](super::Scores::loss) gives it.
    pub fn of(&self, mixture: &Mixture) -> Result<f64> {
        match self {
            Self::CrossEntropy(cost) => cost.of_mixture(mixture, PROBABILITY_FLOOR),
            Self::Quadratic(data) => quadratic_cost(mixture, data),
        }
    }
}

fn quadratic_cost(mixture: &Mixture, data: &Dataset<'_>) -> Result<f64> {
    let totals = data.totals();
    totals.check()?;
    let classes = data.shape().classes();
    let height = CHUNK_VALUES.div_ceil(classes);
    let firsts = (0..data.samples()).step_by(height).collect();
    let parts = parallel::map(firsts, data.samples() * data.shape().columns(), |first| {
        let chunk = data.slice(first..first + height);
        let mut outputs = vec![0.0; chunk.samples() * classes];
        mixture.predict_into(chunk.predictions(), &mut outputs)?;
        let mut total = 0.0;
        for (row, errors) in outputs.chunks_mut(classes).enumerate() {
            chunk.target(row).for_each(|class, share| errors[class] -= share);
            total += chunk.weight(row) * errors.iter().map(|error| error * error).sum::<f64>();
        }
        Ok(total)
    });
    Ok(0.5 * parts.into_iter().sum::<Result<f64>>()? / totals.sum)
}
