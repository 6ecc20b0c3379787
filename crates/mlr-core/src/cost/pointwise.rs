//! A user's own loss on the combiner's outputs.

use super::Cost;
use crate::{Coefficients, Dataset, Result, Target};
use mlr_kernels::{add, axpy, dot, parallel};

/// The most stripes of samples. Each holds a whole gradient.
const MAX_STRIPES: usize = 8;

/// The weighted mean over the samples of any loss that is convex in the output g(x).
pub struct PointwiseCost<'a, L> {
    data: &'a Dataset<'a>,
    loss: L,
}

impl<'a, L> PointwiseCost<'a, L>
where
    L: Fn(&[f64], Target<'_>, &mut [f64]) -> f64 + Send + Sync,
{
    /// `loss(output, target, slopes)` returns one sample's loss, and writes its derivative with
    /// respect to each output into `slopes`, which start at zero.
    pub fn new(data: &'a Dataset<'a>, loss: L) -> Result<Self> {
        data.totals().check()?;
        Ok(Self { data, loss })
    }
}

impl<L> Cost for PointwiseCost<'_, L>
where
    L: Fn(&[f64], Target<'_>, &mut [f64]) -> f64 + Send + Sync,
{
    fn shape(&self) -> Option<crate::Shape> {
        Some(self.data.shape())
    }

    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64 {
        let shape = v.shape();
        let total = self.data.totals().sum;
        let work = self.data.samples() * shape.coefficients();
        let stripes = parallel::stripes(self.data.samples(), work, MAX_STRIPES);
        let parts = parallel::map(stripes, work, |samples| {
            let mut value = 0.0;
            let mut gradient = Coefficients::zeros(shape);
            let mut features = vec![0.0; shape.columns()];
            let mut outputs = vec![0.0; shape.classes()];
            let mut slopes = vec![0.0; shape.classes()];
            for sample in samples.filter(|&sample| self.data.weight(sample) > 0.0) {
                let share = self.data.weight(sample) / total;
                self.data.predictions().features(sample, &mut features);
                for (output, row) in outputs.iter_mut().zip(v.rows()) {
                    *output = dot(row, &features);
                }
                slopes.fill(0.0);
                value += share * (self.loss)(&outputs, self.data.target(sample), &mut slopes);
                for (row, slope) in gradient.rows_mut().zip(&slopes).filter(|(_, slope)| **slope != 0.0) {
                    axpy(row, share * slope, &features);
                }
            }
            (value, gradient)
        });
        gradient.as_mut_slice().fill(0.0);
        for (_, part) in parts.iter() {
            add(gradient.as_mut_slice(), part.as_slice());
        }
        parts.iter().map(|(value, _)| value).sum()
    }
}
