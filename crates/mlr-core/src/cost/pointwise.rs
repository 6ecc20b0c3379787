//! A user's own loss on the combiner's outputs.

use super::Cost;
use crate::{Coefficients, Dataset, Result, Target};
use mlr_kernels::{add, axpy, dot, parallel};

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
        let (shape, total) = (v.shape(), self.data.totals().sum);
        let work = self.data.samples() * shape.coefficients();
        let parts = parallel::map(parallel::stripes(self.data.samples(), work, 8), work, |samples| {
            let (mut value, mut gradient) = (0.0, Coefficients::zeros(shape));
            let mut features = vec![0.0; shape.columns()];
            let (mut outputs, mut slopes) = (vec![0.0; shape.classes()], vec![0.0; shape.classes()]);
            for sample in samples.filter(|&sample| self.data.weight(sample) > 0.0) {
                let share = self.data.weight(sample) / total;
                self.data.predictions().features(sample, &mut features);
                outputs.iter_mut().zip(v.rows()).for_each(|(output, row)| *output = dot(row, &features));
                slopes.fill(0.0);
                value += share * (self.loss)(&outputs, self.data.target(sample), &mut slopes);
                for (row, slope) in gradient.rows_mut().zip(&slopes).filter(|(_, slope)| **slope != 0.0) {
                    axpy(row, share * slope, &features);
                }
            }
            (value, gradient)
        });
        gradient.as_mut_slice().fill(0.0);
        parts.iter().for_each(|(_, part)| add(gradient.as_mut_slice(), part.as_slice()));
        parts.iter().map(|(value, _)| value).sum()
    }
}
