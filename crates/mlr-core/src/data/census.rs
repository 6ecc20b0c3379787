//! The totals of a training set, in a form that adds up over its partitions.

use super::Seen;
use crate::{Dataset, Error, Result, Shape, WeightTotals};
use mlr_kernels::parallel;

/// What a fit must know of all the rows before it begins.
#[derive(Clone, Debug)]
pub struct Census {
    /// The number of rows that have weight.
    pub rows: usize,
    /// Σw and Σw².
    pub totals: WeightTotals,
    /// The total weight of each class.
    pub class_weights: Vec<f64>,
    /// The weighted sum of each column of F(X).
    pub column_sums: Vec<f64>,
}

impl Census {
    /// The numbers that come before the classes' weights.
    const SCALARS: usize = 3;

    /// One partition's share.
    pub fn sums(data: &Dataset<'_>) -> Vec<f64> {
        let shape = data.shape();
        let WeightTotals { sum, squares } = data.totals();
        let rows = (0..data.samples()).filter(|&row| data.weight(row) > 0.0).count();
        let work = data.samples() * shape.columns();
        let columns = parallel::map((0..shape.classifiers()).collect(), work, |l| data.output_sums(l));
        [vec![rows as f64, sum, squares], data.class_weights(), columns.concat()].concat()
    }

    /// The number of those sums.
    pub fn size(shape: Shape) -> usize {
        Self::SCALARS + shape.classes() + shape.columns()
    }

    /// From the total of every partition's [`sums`](Self::sums).
    pub fn from_sums(shape: Shape, sums: &[f64]) -> Result<Self> {
        Error::check_length("sums of a census", Self::size(shape), sums.len())?;
        let (class_weights, column_sums) = sums[Self::SCALARS..].split_at(shape.classes());
        let totals = WeightTotals { sum: sums[1], squares: sums[2] };
        totals.check()?;
        Ok(Self {
            rows: sums[0] as usize,
            totals,
            class_weights: class_weights.into(),
            column_sums: column_sums.into(),
        })
    }

    pub(crate) fn seen(&self) -> Seen {
        let are_positive = |sums: &[f64]| sums.iter().map(|&sum| sum > 0.0).collect();
        Seen { classes: are_positive(&self.class_weights), columns: are_positive(&self.column_sums) }
    }
}
