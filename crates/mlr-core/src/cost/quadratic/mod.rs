//! The quadratic cost, `J(v) = ½ vᵀAv − bᵀv + ½` (equation 6).
//!
//! Its gradient is `Av − b`. A has Q equal blocks, each the Gram matrix `F(X)ᵀF(X) / N`. That matrix
//! is either summed in one pass (`statistics`, `sums`, `pass`, `sparse`) and kept (`gram`), or never formed
//! (`row_products`). [`Quadratic::prefers_rows`] chooses.

mod gram;
mod pass;
mod pool_products;
mod row_products;
mod sparse;
mod statistics;
mod sums;

pub use gram::Gram;
pub use pool_products::PoolProducts;
pub use statistics::Statistics;

use super::selection::SparsePoint;
use super::{BlockDiagonal, Cost, Curvature, Form, Restriction, SecondOrder};
use crate::{Coefficients, Dataset, Entry, Result};
use mlr_kernels::{axpy, dot, parallel};
use row_products::RowProducts;

// Measured times, in units of one product for the Gram matrix.
/// Mapping the Gram matrix's memory takes as long as this many more rows.
const MAPPING_ROWS: f64 = 2_000.0;
/// A fit from the rows takes about seven gradients, which read each input in this time.
const ROW_FIT_TIME_PER_INPUT: f64 = 700.0;
/// They also multiply each input once for each class, in this time.
const ROW_FIT_TIME_PER_PRODUCT: f64 = 80.0;

/// A gradient from the Gram matrix reads one of its columns for each non-zero of v. This many for
/// each class is typical.
const NON_ZEROS_PER_CLASS: usize = 8;

/// Half the weighted mean of ‖g(x) − y‖².
#[derive(Clone, Debug)]
pub struct Quadratic<'a> {
    matrix: MatrixSource<'a>,
    linear: Coefficients,
    constant: f64,
}

/// Where products with A come from.
#[derive(Clone, Debug)]
enum MatrixSource<'a> {
    Gram(Gram),
    Rows(RowProducts<'a>),
}

impl<'a> Quadratic<'a> {
    /// Whether [`from_rows`](Self::from_rows) should give the quicker fit: with many classifiers,
    /// or few rows.
    pub fn prefers_rows(data: &Dataset<'_>) -> bool {
        let shape = data.shape();
        let samples = data.samples() as f64;
        let columns = shape.columns() as f64;
        let independent_columns = columns - shape.classifiers() as f64;
        let gram_time = sums::time_per_row(data) * samples + independent_columns.powi(2) * MAPPING_ROWS;
        let time_per_input = ROW_FIT_TIME_PER_INPUT + ROW_FIT_TIME_PER_PRODUCT * shape.classes() as f64;
        gram_time > samples * columns * time_per_input
    }

    /// The cost in whichever form suits the data.
    pub fn of(data: &'a Dataset<'a>) -> Result<Self> {
        if Self::prefers_rows(data) {
            Self::from_rows(data)
        } else {
            Self::from_statistics(Statistics::of(data)?)
        }
    }

    /// The cost over the rows that the statistics hold. It keeps their PQ×PQ Gram matrix.
    pub fn from_statistics(statistics: Statistics) -> Result<Self> {
        let constant = 0.5 * statistics.header.target_squares / statistics.totals().sum;
        let (gram, linear) = Gram::new(statistics)?;
        Ok(Self { matrix: MatrixSource::Gram(gram), linear, constant })
    }

    /// The same cost with no Gram matrix. Each gradient reads the rows again.
    pub fn from_rows(data: &'a Dataset<'a>) -> Result<Self> {
        let totals = data.totals();
        totals.check()?;
        let (rows, linear) = RowProducts::new(data);
        Ok(Self {
            matrix: MatrixSource::Rows(rows),
            linear,
            constant: 0.5 * data.target_squares() / totals.sum,
        })
    }

    /// Overwrites `product` with Av.
    ///
    /// # Panics
    /// If either has another shape than the cost.
    pub fn multiply(&self, v: &Coefficients, product: &mut Coefficients) {
        self.multiply_sparse(&SparsePoint::new(v), product);
    }

    fn multiply_sparse(&self, v: &SparsePoint, product: &mut Coefficients) {
        match &self.matrix {
            MatrixSource::Gram(gram) => gram.multiply(v, product),
            MatrixSource::Rows(rows) => rows.multiply(v, product),
        }
    }

    /// The rows and columns of A that belong to sorted entries.
    ///
    /// # Panics
    /// If an entry is outside the cost's shape.
    pub fn hessian(&self, entries: &[Entry]) -> BlockDiagonal {
        let mut hessian = BlockDiagonal::by_class(entries, self.linear.shape().classes());
        match &self.matrix {
            MatrixSource::Gram(gram) => gram.fill_hessian(entries, &mut hessian),
            MatrixSource::Rows(rows) => rows.fill_hessian(entries, &mut hessian),
        }
        hessian
    }

    /// The paper's b.
    pub fn linear(&self) -> &Coefficients {
        &self.linear
    }

    /// J at zero: half the mean of ‖y‖², which is ½ for hard labels.
    pub fn constant(&self) -> f64 {
        self.constant
    }

    /// J with no second product, since `vᵀAv = ⟨∇J, v⟩ + ⟨b, v⟩`. Rounding could take a perfect fit
    /// below zero.
    fn value(&self, gradient_dot_v: f64, b_dot_v: f64) -> f64 {
        (0.5 * (gradient_dot_v - b_dot_v) + self.constant).max(0.0)
    }
}

impl Cost for Quadratic<'_> {
    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64 {
        let v = SparsePoint::new(v);
        self.multiply_sparse(&v, gradient);
        let rows = gradient.rows_mut().zip(self.linear.rows()).collect();
        parallel::map(rows, self.linear.shape().coefficients(), |(slopes, b)| axpy(slopes, -1.0, b));
        self.value(v.dot(gradient), v.dot(&self.linear))
    }

    fn shape(&self) -> Option<crate::Shape> {
        Some(self.linear.shape())
    }

    fn second_order(&self) -> Option<&dyn SecondOrder> {
        Some(self)
    }

    fn form(&self) -> Form<'_> {
        Form::Quadratic(self)
    }
}

impl SecondOrder for Quadratic<'_> {
    fn restriction(&self) -> Box<dyn Restriction + '_> {
        Box::new(QuadraticRestriction { cost: self, hessian: BlockDiagonal::zeros([]), linear: Vec::new() })
    }

    fn work(&self) -> usize {
        match &self.matrix {
            MatrixSource::Gram(_) => NON_ZEROS_PER_CLASS * self.linear.shape().coefficients(),
            MatrixSource::Rows(rows) => rows.work(),
        }
    }
}

struct QuadraticRestriction<'a> {
    cost: &'a Quadratic<'a>,
    hessian: BlockDiagonal,
    linear: Vec<f64>,
}

impl Restriction for QuadraticRestriction<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        self.linear = entries.iter().map(|&entry| self.cost.linear[entry]).collect();
        self.hessian = self.cost.hessian(entries);
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], curvature: Option<Curvature<'_>>) -> f64 {
        for (slope, b) in gradient.iter_mut().zip(&self.linear) {
            *slope = -b;
        }
        self.hessian.add_product(x, gradient);
        if let Some(curvature) = curvature {
            for ((_, to), (_, from)) in curvature.hessian.blocks_mut().zip(self.hessian.blocks()) {
                to.copy_from_slice(from);
            }
        }
        self.cost.value(dot(gradient, x), dot(&self.linear, x))
    }
}
